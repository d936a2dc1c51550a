#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cache/merge.hpp"
#include "cache_commands/local.hpp"
#include "cache_commands/nearest.hpp"
#include "cache_commands/selection.hpp"
#include "cache_commands/text.hpp"
#include "expression_flags.hpp"
#include "results.hpp"
#include "runtime/lookup/policy.hpp"
#include "session.hpp"
#include "tune/combinations.hpp"

namespace fftune::cli::inspect {
namespace {

struct Explanation {
  cache::Record wanted;  ///< its key, narrowing and versions
  bool is_hit = false;
  std::string reason;
  std::optional<std::string> recipe;  ///< what would run without tuning, if not the default
  std::optional<std::string> file;
  std::optional<cache::Found> row;  ///< the one that answers, or else the nearest
  std::vector<Difference> differences;
};

void take_row(cache::Found row, Explanation& explanation) {
  explanation.differences = differences_between(explanation.wanted, row.record);
  explanation.row = std::move(row);
}

void take_nearest_row(CacheReader& reader, Explanation& explanation) {
  const std::vector<Listed> lines = reader.summaries(any_key);
  if (const Listed* line = nearest_line(explanation.wanted, lines))
    take_row({line->summary.record, *line->file}, explanation);
}

/// Asks the library's own policy about each row alone, to learn which gave the verdict.
std::optional<cache::Found> deciding_row(const detail::TuneRequest& request,
                                         const detail::Knowledge& knowledge, const detail::Verdict& verdict) {
  for (const auto* rows : {&knowledge.own.records, &knowledge.neighbours}) {
    for (const cache::Found& row : *rows) {
      if (row.record.narrowing != request.narrowing) continue;
      detail::Knowledge alone;
      alone.own.records = {row};
      const detail::Verdict its = detail::judge(request, alone);
      const bool is_same_choice = its.choice && verdict.choice &&
                                  its.choice->recipe == verdict.choice->recipe &&
                                  its.is_miss == verdict.is_miss;
      if (verdict.choice ? is_same_choice : its.shortfall == verdict.shortfall) return row;
    }
  }
  return std::nullopt;
}

/// For a stored recipe that cannot run: the value at fault, if one alone is.
Difference flaw_of(const detail::TuneRequest& request, const cache::Winner& winner) {
  if (request.accepted(winner.recipe)) {
    return {"memory", bytes_text(static_cast<std::int64_t>(request.conditions.memory_budget)),
            bytes_text(winner.workspace_bytes)};
  }
  const auto against = [&](const Recipe& candidate) {
    return word_differences("recipe", candidate.text(), winner.recipe);
  };
  const auto similar = detail::find_candidate(
      request.tunable.space(), [&](const Recipe& candidate) { return against(candidate).size() == 1; });
  if (!similar) return {"recipe", "one of today's candidates", winner.recipe};
  Difference flaw = against(*similar).front();
  if (!flaw.wanted.empty()) flaw.wanted = "a valid value, such as " + flaw.wanted;
  return flaw;
}

std::string reason_for(const detail::TuneRequest& request, const detail::Verdict& verdict) {
  if (!verdict.choice) return verdict.shortfall;
  if (verdict.choice->source == Source::pinned) return "the recipe is pinned";
  if (verdict.is_miss) return verdict.shortfall + "; its recipe runs until it is timed again";
  if (!verdict.shortfall.empty())
    return "tuning would go on from the stored trials, because " + verdict.shortfall;
  return request.settings.mode == Mode::retune ? "it is tuned, but the mode is retune" : "it is tuned";
}

void judge_here(const detail::TuneRequest& request, Explanation& explanation) {
  const detail::Knowledge knowledge = detail::read_knowledge(request);
  if (knowledge.own.pin) explanation.file = knowledge.own.pin_file;
  const detail::Verdict verdict = detail::judge(request, knowledge);
  explanation.is_hit = !verdict.is_miss;
  explanation.reason = reason_for(request, verdict);
  if (verdict.choice) explanation.recipe = verdict.choice->recipe.text();
  const std::optional<cache::Found> row =
      knowledge.own.pin ? std::nullopt : deciding_row(request, knowledge, verdict);
  if (!row) return;
  take_row(*row, explanation);
  if (verdict.choice) explanation.file = row->file;
  if (!verdict.choice) explanation.differences.push_back(flaw_of(request, row->record.winners.front()));
  if (explanation.is_hit && row->record.key.batch != request.key.batch)
    explanation.reason += ", at a nearby batch";
}

Explanation explain_here(const Description& problem, const CommandLine& arguments, CacheReader& reader) {
  const LocalRequest request(problem, options_from(arguments));
  Explanation explanation;
  explanation.wanted.key = request->stored_key;
  explanation.wanted.narrowing = request->narrowing;
  explanation.wanted.versions = request->versions;
  if (request->settings.mode == Mode::off) {
    explanation.reason = "the mode is off, so the cache is not read";
    return explanation;
  }
  try {
    judge_here(*request, explanation);
  } catch (const Error& error) {
    explanation.reason = std::string("a run would fail: ") + error.what();
    return explanation;
  }
  if (explanation.is_hit || explanation.row) return explanation;
  take_nearest_row(reader, explanation);
  if (!reader.is_whole()) explanation.reason += ", or its row is among those that cannot be read";
  return explanation;
}

cache::Lookup pin_in_force(const cache::Key& key, CacheReader& reader) {
  cache::Lookup lookup;
  reader.read([&](cache::Rows& rows, const std::string& file) {
    const std::optional<cache::Pin> pin = rows.entry(key, cache::Trials::omit).pin;
    if (pin && (!lookup.pin || (!reader.is_site(file) && pin->pinned_at > lookup.pin->pinned_at)))
      lookup = {pin, file, {}};
  });
  return lookup;
}

/// For a kernel, or a device that need not be here: only the rows can speak.
Explanation explain_from_rows(const cache::Key& key, CacheReader& reader) {
  constexpr double kAlwaysBorrowed = 2;  // beyond this ratio of batches it depends on the L2 cache
  constexpr const char* kUnchecked = " (versions, memory and the recipe are only checked by a run)";
  Explanation explanation;
  explanation.wanted.key = key;
  if (const cache::Lookup lookup = pin_in_force(key, reader); lookup.pin) {
    return {explanation.wanted,
            true,
            std::string("the recipe is pinned") + kUnchecked,
            lookup.pin->recipe,
            lookup.pin_file,
            {},
            {}};
  }
  explanation.reason = "it has not been tuned";
  take_nearest_row(reader, explanation);
  if (!explanation.row) return explanation;
  const cache::Record& stored = explanation.row->record;
  const bool is_borrowable = explanation.differences.size() == 1 &&
                             explanation.differences[0].field == "batch" &&
                             stored.key.problem.find("strides=") == std::string::npos;
  if (is_borrowable) explanation.reason += " at this batch, though a run may borrow from a nearby one";
  explanation.is_hit = explanation.differences.empty() ||
                       (is_borrowable && cache::batch_ratio(key.batch, stored.key.batch) <= kAlwaysBorrowed);
  if (!explanation.is_hit) return explanation;
  explanation.reason =
      std::string(is_borrowable ? "it is tuned, at a nearby batch" : "it is tuned") + kUnchecked;
  explanation.recipe = stored.winners.front().recipe;
  explanation.file = explanation.row->file;
  return explanation;
}

std::set<cache::Key> keys_meant(const WorkloadName& workload, const CommandLine& arguments,
                                CacheReader& reader) {
  if (!workload.fft()) {
    const std::vector<cache::Key> keys =
        reader.keys([&](const cache::Key& key) { return workload.matches(key); });
    if (keys.empty()) workload.require_fft();
    return {keys.begin(), keys.end()};
  }
  const bool uses_link = !is_on_device(*workload.fft());
  const std::vector<cache::Key> known = reader.keys(device_filter_from(arguments));
  if (known.empty())
    throw InputError("no device in the cache is named like '" + *arguments.text("device") + "'");
  const bool knows_links =
      std::ranges::any_of(known, [](const cache::Key& key) { return !key.device.link.empty(); });
  std::set<cache::Key> keys;
  for (const cache::Key& other : known) {
    cache::Device device = other.device;
    if (!uses_link) device.link.clear();
    if (uses_link && knows_links && device.link.empty()) continue;
    keys.insert({device, workload.text_on(device), cache::kFftKind, "", workload.fft()->batch()});
  }
  return keys;
}

void print_explanation_json(const Explanation& explanation) {
  std::optional<JsonObject> nearest;
  if (const auto& row = explanation.row) {
    nearest =
        key_fields(row->record.key).add("recipe", row->record.winners.front().recipe).add("file", row->file);
  }
  std::vector<JsonObject> differences;
  differences.reserve(explanation.differences.size());
  for (const auto& [field, wanted, stored] : explanation.differences) {
    differences.push_back(JsonObject().add("field", field).add("wanted", wanted).add("stored", stored));
  }
  key_fields(explanation.wanted.key)
      .add("verdict", explanation.is_hit ? "hit" : "miss")
      .add("reason", explanation.reason)
      .add("recipe", explanation.recipe)
      .add("file", explanation.file)
      .add("nearest", nearest)
      .add("differences", differences)
      .print();
}

void print_explanation(const Explanation& explanation) {
  print_line(explanation.wanted.key.problem);
  print_field("device", device_text(explanation.wanted.key.device));
  print_field(explanation.is_hit ? "hit" : "miss", explanation.reason);
  if (explanation.recipe) print_field("recipe", *explanation.recipe);
  if (explanation.file) print_field("file", *explanation.file);
  if (explanation.differences.empty()) return;
  const auto& [record, file] = *explanation.row;
  print_field("nearest",
              fmt::format("{} on {}, in {}", record.key.problem, device_text(record.key.device), file));
  const auto or_none = [](const std::string& value) { return value.empty() ? "none" : value; };
  for (const auto& [field, wanted, stored] : explanation.differences) {
    print_field("differs", fmt::format("{}: stored {}, wanted {}", field, or_none(stored), or_none(wanted)));
  }
}

int run_explain(const CommandLine& arguments) {
  const WorkloadName workload(arguments);
  CacheReader reader = CacheReader::with_sites(arguments);
  const auto print = arguments.json() ? print_explanation_json : print_explanation;
  if (workload.fft() && !names_device_by_text(arguments)) {
    print(explain_here(*workload.fft(), arguments, reader));
    return kDone;
  }
  for (const cache::Key& key : keys_meant(workload, arguments, reader)) print(explain_from_rows(key, reader));
  return kDone;
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .summary = "Whether a problem is a hit, from which file, and if not, why",
          .operands = kWorkloadOperands,
          .flags = with_tuning_flags(with_expression_flags({})),
          .run = run_explain};
}

}  // namespace fftune::cli::inspect
