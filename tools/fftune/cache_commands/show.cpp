#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cache/fields.hpp"
#include "cache_commands/outcome.hpp"
#include "cache_commands/selection.hpp"
#include "cache_commands/text.hpp"
#include "cache_commands/versions.hpp"
#include "expression_flags.hpp"
#include "results.hpp"

namespace fftune::cli::inspect {
namespace {

template <class Row>
JsonObject stored_fields(const Row& row) {
  JsonObject fields;
  cache::for_each_field(row, [&]<class Value>(const char* name, const Value& value) {
    if constexpr (std::is_same_v<Value, cache::Status>) {
      fields.add(name, cache::status_name(value));
    } else {
      fields.add(name, value);
    }
  });
  return fields;
}

template <class Row>
std::vector<JsonObject> stored_rows(const std::vector<Row>& rows) {
  std::vector<JsonObject> all;
  all.reserve(rows.size());
  for (const Row& row : rows) all.push_back(stored_fields(row));
  return all;
}

template <class Row>
std::optional<JsonObject> stored_row(const std::optional<Row>& row) {
  return row ? std::optional(stored_fields(*row)) : std::nullopt;
}

JsonObject sweep_fields(const cache::Record& record) {
  std::vector<JsonObject> trials;
  for (const cache::Trial& trial : ranked_trials(record)) {
    trials.push_back(stored_fields(trial).add("outcome", outcome_of(trial, record)));
  }
  return stored_fields(record).add("winners", stored_rows(record.winners)).add("trials", trials);
}

void print_entry_json(const cache::Entry& entry) {
  std::vector<JsonObject> sweeps;
  sweeps.reserve(entry.records.size());
  for (const cache::Record& record : entry.records) sweeps.push_back(sweep_fields(record));
  key_fields(entry.key)
      .add("sweeps", sweeps)
      .add("pin", stored_row(entry.pin))
      .add("faults", stored_rows(entry.faults))
      .add("miss", stored_row(entry.miss))
      .add("usage", stored_row(entry.usage))
      .add("measurements", stored_rows(entry.measurements))
      .print();
}

void print_trials(const cache::Record& record) {
  constexpr auto kRight = TextTable::Align::right;
  TextTable table({{""},
                   {"time", kRight},
                   {"spread", kRight},
                   {"samples", kRight},
                   {"workspace", kRight},
                   {"outcome"},
                   {"recipe"}});
  for (cache::Trial& trial : ranked_trials(record)) {
    // Recipes and reasons can both be long, so they share the last column.
    const std::string reason = std::exchange(trial.reason, "");
    table.add_row(
        {"", time_text(trial.time_ms), trial.samples > 1 ? fmt::format("{:.1f}%", 100 * trial.spread) : "-",
         std::to_string(trial.samples), bytes_text(trial.workspace_bytes), outcome_of(trial, record),
         reason.empty() ? trial.recipe : trial.recipe + "  (" + reason + ")"});
  }
  print_line("");
  table.print();
}

void print_sweep(const cache::Record& record, bool is_stale) {
  const cache::Winner& choice = record.winners.front();
  print_line("");
  print_field("winner", choice.recipe);
  print_field("time",
              fmt::format("{} (baseline {}, gain {})", time_text(choice.time_ms),
                          time_text(record.baseline_ms), gain_text(record.baseline_ms, choice.time_ms)));
  print_field("workspace",
              bytes_text(choice.workspace_bytes) + " of a budget of " + bytes_text(record.budget_bytes));
  print_field("tuned",
              fmt::format("{} UTC on {}, {} in {}", date_text(record.tuned_at), record.origin,
                          counted(record.trial_count, "trial"), time_text(1e3 * record.tune_seconds)));
  if (!record.versions.empty()) print_field("versions", record.versions);
  if (const std::string caveats = caveats_of(record, is_stale); !caveats.empty())
    print_field("sweep", caveats);
  if (!record.trials.empty()) print_trials(record);
}

void print_entry(const cache::Entry& entry, const CurrentVersions& current) {
  print_line(entry.key.problem);
  print_field("device", device_text(entry.key.device));
  if (entry.pin)
    print_field("pinned", entry.pin->recipe + ", since " + date_text(entry.pin->pinned_at) + " UTC");
  if (entry.miss) print_field("missed", counted(entry.miss->count, "time") + ": " + entry.miss->reason);
  if (entry.usage) print_field("untuned", time_text(entry.usage->device_ms) + " of device time");
  for (const cache::Fault& fault : entry.faults) {
    print_field("fault", fmt::format("{} crashed the device {}", fault.recipe, counted(fault.count, "time")));
  }
  for (const cache::AdvisorTiming& timed : entry.measurements) {
    print_field("advisor",
                timed.engine + ": " + (timed.failure.empty() ? time_text(timed.time_ms) : timed.failure));
  }
  for (const cache::Record& record : entry.records)
    print_sweep(record, current.is_stale(entry.key, record.versions));
}

int run_show(const CommandLine& arguments) {
  const WorkloadName workload(arguments);
  CacheReader reader = CacheReader::with_sites(arguments);
  const auto matches = [&](const cache::Key& key) { return workload.matches(key); };
  std::vector<cache::Entry> entries = reader.entries(matches, cache::Trials::load);
  if (entries.empty()) {
    workload.require_fft();
    throw Error("the cache has nothing on " + workload.text() +
                "; 'fftune cache explain' names the nearest row");
  }
  std::vector<Listed> lines;
  for (const cache::Entry& entry : entries) {
    for (const cache::Record& record : entry.records) lines.push_back({{record, {}}});
  }
  const CurrentVersions current(lines);
  for (cache::Entry& entry : entries) {
    std::ranges::stable_sort(entry.records, {}, [](const cache::Record& record) {
      return std::tuple(!record.narrowing.empty(), -record.tuned_at);
    });
    if (arguments.json()) {
      print_entry_json(entry);
      continue;
    }
    if (&entry != entries.data()) print_line("");
    print_entry(entry, current);
  }
  return kDone;
}

}  // namespace

Command show_command() {
  return {.name = "show",
          .summary = "Every trial of a problem, and why it lost or was skipped",
          .operands = kWorkloadOperands,
          .flags = with_expression_flags({}),
          .run = run_show};
}

}  // namespace fftune::cli::inspect
