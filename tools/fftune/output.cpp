#include "output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <locale>
#include <system_error>

#include "fftune/error.hpp"
#include "terminal.hpp"

namespace fftune::cli {
namespace {

struct CodePoint {
  char32_t value = 0;
  std::size_t bytes = 0;  ///< 0 for invalid UTF-8
};

CodePoint first_code_point(std::string_view text) {
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const std::u8string bytes(text.begin(), text.begin() + std::min<std::size_t>(text.size(), 4));
  std::mbstate_t state{};
  const char8_t* next = nullptr;
  char32_t value = 0;
  char32_t* written = nullptr;
  std::use_facet<Utf8>(std::locale::classic())
      .in(state, bytes.data(), bytes.data() + bytes.size(), next, &value, &value + 1, written);
  return {value, static_cast<std::size_t>(next - bytes.data())};
}

bool steers_terminal(char32_t c) {
  const bool is_control = c < 0x20 || (c >= 0x7F && c <= 0x9F);
  const bool sets_direction = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  const bool is_surrogate = c >= 0xD800 && c <= 0xDFFF;
  return is_control || sets_direction || is_surrogate;
}

bool is_plain(char c) { return c >= ' ' && c <= '~'; }

/// The text must be printable.
std::size_t columns_taken(std::string_view text) {
  std::size_t columns = 0;
  for (; !text.empty(); ++columns)
    text.remove_prefix(is_plain(text.front()) ? 1 : first_code_point(text).bytes);
  return columns;
}

void write_results(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

std::string three_digits(double value, std::string_view unit) {
  const int decimals = value < 9.995 ? 2 : static_cast<int>(value < 99.95);
  return fmt::format("{:.{}f} {}", value, decimals, unit);
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    const bool is_safe = point.bytes != 0 && !steers_terminal(point.value);
    if (is_safe) {
      result += text.substr(0, point.bytes);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(is_safe ? point.bytes : 1);
  }
  return result;
}

void print_line(std::string_view text) { write_results(printable(text) + '\n'); }

void print_note(std::string_view text) {
  clear_status();
  std::fflush(stdout);  // keeps the order where both go to one file
  std::fputs(fmt::format("fftune: {}\n", printable(text)).c_str(), stderr);
}

void flush_results() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error("cannot write the results: " + std::generic_category().message(errno));
  }
}

std::string format_ms(double milliseconds) {
  if (milliseconds < 1e-3) return three_digits(milliseconds * 1e6, "ns");
  if (milliseconds < 1) return three_digits(milliseconds * 1e3, "us");
  if (milliseconds < 1e3) return three_digits(milliseconds, "ms");
  return three_digits(milliseconds / 1e3, "s");
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes);
  for (const char* unit : {"kB", "MB", "GB"}) {
    value /= 1e3;
    if (value < 999.5) return three_digits(value, unit);
  }
  return three_digits(value / 1e3, "TB");
}

TextTable::TextTable(const std::vector<Column>& columns) : widths_(columns.size()) {
  std::vector<std::string> titles;
  for (const Column& column : columns) {
    titles.push_back(column.title);
    aligns_.push_back(column.align);
  }
  add_row(std::move(titles));
}

void TextTable::add_row(std::vector<std::string> cells) {
  cells.resize(widths_.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = printable(cells[i]);
    widths_[i] = std::max(widths_[i], columns_taken(cells[i]));
  }
  rows_.push_back(std::move(cells));
}

std::string TextTable::text() const {
  std::string result;
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t padding = widths_[i] - columns_taken(row[i]);
      const std::size_t before = aligns_[i] == Align::right ? padding : 0;
      result.append(before, ' ').append(row[i]).append(padding - before + 2, ' ');
    }
    result.erase(result.find_last_not_of(' ') + 1) += '\n';
  }
  return result;
}

void TextTable::print() const { write_results(text()); }

void JsonObject::print() const { write_results(text() + '\n'); }

}  // namespace fftune::cli
