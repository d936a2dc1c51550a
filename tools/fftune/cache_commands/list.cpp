#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <span>

#include "cache_commands/selection.hpp"
#include "cache_commands/text.hpp"
#include "cache_commands/versions.hpp"
#include "results.hpp"

namespace fftune::cli::inspect {
namespace {

/// A problem that is pinned but was never tuned has no winner.
const cache::Winner& choice_of(const cache::Record& record) {
  static const cache::Winner kNone;
  return record.winners.empty() ? kNone : record.winners.front();
}

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

/// Calls add(name, value) on each field of a line of JSON or CSV.
void for_each_listed_field(const Listed& line, auto add) {
  const auto& [record, pin] = line.summary;
  const cache::Winner& choice = choice_of(record);
  add("problem", record.key.problem);
  add("device", device_text(record.key.device));
  add("recipe", unless_empty(choice.recipe));
  add("time_ms", if_measured(choice.time_ms));
  add("baseline_ms", if_measured(record.baseline_ms));
  add("workspace_bytes", choice.workspace_bytes);
  add("trials", record.trial_count);
  add("tune_seconds", record.tune_seconds);
  add("complete", record.complete);
  add("provisional", record.provisional);
  add("narrowing", record.narrowing);
  add("versions", record.versions);
  add("tuned_at", record.tuned_at);
  add("pin", pin ? unless_empty(pin->recipe) : std::nullopt);
  add("file", *line.file);
  add("stale", line.is_stale);
}

std::string csv_cell(std::string_view text) {
  std::string cell = printable(text);
  // A spreadsheet would run a cell that starts like a formula.
  const std::size_t first = cell.find_first_not_of(' ');
  if (first != std::string::npos && cell.find_first_of("=+-@") == first) cell.insert(0, "'");
  if (cell.find_first_of("\",;") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

template <class Number>
  requires std::is_arithmetic_v<Number>
std::string csv_cell(Number value) {
  return fmt::format("{}", value);
}

template <class Value>
std::string csv_cell(const std::optional<Value>& value) {
  return value ? csv_cell(*value) : "";
}

void print_list_csv(const std::vector<Listed>& lines) {
  std::string text;
  const auto end_line = [&] {
    text.back() = '\n';
    std::fputs(text.c_str(), stdout);
    text.clear();
  };
  const std::string no_file;
  for_each_listed_field({{}, &no_file}, [&](const char* name, const auto&) { text.append(name) += ','; });
  end_line();
  for (const Listed& line : lines) {
    for_each_listed_field(line, [&](const char*, const auto& value) { text.append(csv_cell(value)) += ','; });
    end_line();
  }
}

void print_list_json(const std::vector<Listed>& lines) {
  for (const Listed& line : lines) {
    JsonObject fields;
    for_each_listed_field(line, [&](const char* name, const auto& value) { fields.add(name, value); });
    fields.print();
  }
}

std::string recipe_with_notes(const Listed& line) {
  const auto& [record, pin] = line.summary;
  if (record.winners.empty()) return pin->recipe + "  (pinned)";
  const std::string& recipe = record.winners.front().recipe;
  std::string notes = caveats_of(record, line.is_stale);
  if (line.is_site) notes += notes.empty() ? "site" : ", site";
  if (pin) {
    notes += notes.empty() ? "pinned" : ", pinned";
    if (!is_same_recipe(pin->recipe, recipe)) notes += " to " + pin->recipe;
  }
  return notes.empty() ? recipe : recipe + "  (" + notes + ")";
}

void print_device_table(std::span<const Listed> lines) {
  constexpr auto kRight = TextTable::Align::right;
  TextTable table({{"problem"},
                   {"time", kRight},
                   {"baseline", kRight},
                   {"gain", kRight},
                   {"workspace", kRight},
                   {"trials", kRight},
                   {"tuned (UTC)"},
                   {"recipe"}});
  for (const Listed& line : lines) {
    const cache::Record& record = line.summary.record;
    const cache::Winner& choice = choice_of(record);
    const bool is_tuned = !record.winners.empty();
    table.add_row({record.key.problem, time_text(choice.time_ms), time_text(record.baseline_ms),
                   gain_text(record.baseline_ms, choice.time_ms),
                   is_tuned ? bytes_text(choice.workspace_bytes) : "-", std::to_string(record.trial_count),
                   is_tuned ? date_text(record.tuned_at) : "-", recipe_with_notes(line)});
  }
  print_line(device_text(lines.front().summary.record.key.device));
  table.print();
}

void print_list_tables(const std::vector<Listed>& lines) {
  if (lines.empty()) print_note("no winners to list");
  for (auto first = lines.begin(); first != lines.end();) {
    const auto last = std::find_if(first, lines.end(), [&](const Listed& line) {
      return line.summary.record.key.device != first->summary.record.key.device;
    });
    if (first != lines.begin()) print_line("");
    print_device_table({first, last});
    first = last;
  }
}

int run_list(const CommandLine& arguments) {
  if (arguments.json() && arguments.has("csv")) throw InputError("give --json or --csv, not both");
  const KeyFilter wanted = filter_from(arguments);
  CacheReader reader = CacheReader::with_sites(arguments);
  const std::vector<Listed> lines = dated_summaries(reader, wanted);
  if (arguments.json()) {
    print_list_json(lines);
  } else if (arguments.has("csv")) {
    print_list_csv(lines);
  } else {
    print_list_tables(lines);
  }
  return kDone;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .summary = "What won, and by how much",
          .flags = with_filter_flags({{"csv", "", "Print comma-separated values"}}),
          .run = run_list};
}

}  // namespace fftune::cli::inspect
