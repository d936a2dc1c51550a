#include "runtime/config/environment.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <numeric>

#include "fftune/error.hpp"
#include "runtime/config/log.hpp"

namespace fftune::detail {
namespace {

constexpr std::string_view kVariablePrefix = "FFTUNE_";
constexpr auto kVariableNames = std::to_array<std::string_view>({
    "MODE",
    "CACHE",
    "SITE_CACHE",
    "TIME_LIMIT",
    "TOTAL_TIME_LIMIT",
    "MEMORY",
    "TILE",
    "STREAMS",
    "BLOCK",
    "GRID",
    "EPT",
    "FPB",
    "STRATEGY",
    "LOG",
    "PROFILE",
    "EXEC_REPORT",
});

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::size_t start = text.find_first_not_of(kBlanks);
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(kBlanks) + 1 - start);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

void warn_if_unknown(std::string_view name) {
  if (std::ranges::count(kVariableNames, name) != 0) return;
  const auto distance = [&](std::string_view known) {
    return edit_distance(lower_case(name), lower_case(known));
  };
  const std::string_view nearest = std::ranges::min(kVariableNames, {}, distance);
  const std::string hint = distance(nearest) <= 2 ? fmt::format("; did you mean FFTUNE_{}?", nearest) : "";
  warn_once(fmt::format("FFTUNE_{} is not a setting and is ignored{}", name, hint));
}

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::optional<std::string> environment_value(const std::string& name) {
  const char* raw = std::getenv(name.c_str());
  const std::string_view value = without_blanks(raw != nullptr ? raw : "");
  return value.empty() ? std::nullopt : std::optional(std::string(value));
}

void warn_of_unknown_variables() {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    if (!text.starts_with(kVariablePrefix)) continue;
    text.remove_prefix(kVariablePrefix.size());
    warn_if_unknown(text.substr(0, text.find('=')));
  }
}

bool is_one_of_several_ranks() {
  // Open MPI's mpirun; then those of MPICH, Intel MPI and MVAPICH, and srun --mpi=pmi2.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"}) {
    if (const auto size = environment_value(name)) return *size != "1";
  }
  // PMIx, as under srun --mpi=pmix, names only the rank. Slurm's count alone is no sign: without a PMI,
  // MPI_Init would fail.
  return environment_value("PMIX_RANK") && environment_value("SLURM_STEP_NUM_TASKS") != "1";
}

std::string lower_case(std::string_view text) {
  std::string result;
  for (const unsigned char letter : text) result += static_cast<char>(std::tolower(letter));
  return result;
}

std::vector<std::string> split_list(std::string_view text, std::string_view separators) {
  std::vector<std::string> items;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    const std::string_view item = without_blanks(text.substr(0, end));
    if (!item.empty()) items.emplace_back(item);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

std::string join_list(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) text.append(text.empty() ? "" : separator).append(item);
  return text;
}

double parse_seconds(std::string_view text) {
  const auto seconds =
      whole_text_as<double>(without_blanks(text.substr(0, text.size() - text.ends_with('s'))));
  if (seconds && *seconds >= 0) return *seconds;
  throw InputError(fmt::format("'{}' is not a time: give zero or more seconds, such as 10 or 0.5", text));
}

std::vector<std::int64_t> parse_counts(std::string_view text) {
  std::vector<std::int64_t> counts;
  for (const std::string& item : split_list(text, ", ")) {
    counts.push_back(whole_text_as<std::int64_t>(item).value_or(0));
  }
  if (!counts.empty() && std::ranges::min(counts) > 0) return counts;
  throw InputError(
      fmt::format("'{}' is not a positive integer or a list of them, such as 4 or 4,8,16", text));
}

}  // namespace fftune::detail
