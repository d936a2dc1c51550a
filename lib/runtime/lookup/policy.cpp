#include "runtime/lookup/policy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "cache/shipped.hpp"
#include "device/identity.hpp"
#include "problem/text.hpp"
#include "runtime/claims.hpp"
#include "runtime/config/log.hpp"
#include "tune/narrowing.hpp"

namespace fftune::detail {
namespace {

constexpr double kBorrowRatio = 2;
/// A launch shape suits a number of waves of blocks, which changes sooner than an FFT's best recipe does.
constexpr double kBorrowRatioOfSizes = 1.25;
/// The batch in the key of a family of FFTs is a bound, and those come in steps of up to 4.
constexpr double kBorrowRatioOfBounds = 16;
/// Past this many times the L2 cache, a larger batch only repeats what a smaller one does.
constexpr double kFarBeyondCache = 8;
constexpr std::size_t kMostNeighbours = 4;
/// Soon enough to heal, and late enough that a device that is always busy is not swept by every process.
constexpr std::int64_t kProvisionalSeconds = 3600;

bool is_near_batch(const TuneRequest& request, std::int64_t batch) {
  const auto smaller = static_cast<double>(std::min(batch, request.key.batch));
  const auto larger = static_cast<double>(std::max(batch, request.key.batch));
  if (request.key.family.starts_with(kFamilyOfSizes)) return larger <= kBorrowRatioOfSizes * smaller;
  if (request.key.family.find(kFamilyWord) != std::string::npos)
    return larger <= kBorrowRatioOfBounds * smaller;
  const auto cache_bytes = static_cast<double>(identity_of(request.conditions.device).cache_bytes);
  return larger <= kBorrowRatio * smaller ||
         smaller * static_cast<double>(request.key.bytes_per_member) >= kFarBeyondCache * cache_bytes;
}

/// A verdict rests only on those skipped for memory.
void drop_needless_trials(cache::Record& record) {
  std::erase_if(record.trials,
                [](const cache::Trial& trial) { return trial.status != cache::Status::memory; });
  record.trials.shrink_to_fit();
}

std::vector<cache::Found> read_neighbours(const TuneRequest& request) {
  std::vector<cache::Found> neighbours;
  std::vector<std::int64_t> batches;
  for (const cache::Found& near : request.store().find_other_batches(request.stored_key)) {
    const cache::Key& key = near.record.key;
    if (batches.size() == kMostNeighbours) break;
    if (near.record.narrowing != request.narrowing || !is_near_batch(request, key.batch)) continue;
    if (std::ranges::count(batches, key.batch) != 0) continue;
    batches.push_back(key.batch);
    std::ranges::move(request.store().find(key, cache::Trials::load).records, std::back_inserter(neighbours));
  }
  return neighbours;
}

/// What the recipe needs today, or nothing if the tunable cannot say.
std::optional<std::size_t> memory_today(const TuneRequest& request, const Recipe& recipe) {
  try {
    return request.tunable.memory(recipe);
  } catch (const Error& error) {
    log(LogLevel::debug, error.what());
    return std::nullopt;
  }
}

std::optional<Recipe> winner_for(const TuneRequest& request, const cache::Record& record,
                                 const std::string& text) {
  if (record.key.batch == request.key.batch) return request.accepted(text);
  try {
    std::optional<Recipe> fitted = request.tunable.borrow(Recipe::parse(text), record.key.batch);
    return fitted && request.accepts(*fitted) ? fitted : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string missing_effort(const TuneRequest& request, const cache::Record& record) {
  const auto has_room = [&](const cache::Trial& trial) { return now_has_room(request, record, trial); };
  if (is_overdue(record)) return "it was tuned on a busy device";
  if (allows_longer_search(request, record)) return "its search is unfinished, and there is time to go on";
  if (std::ranges::any_of(record.trials, has_room))
    return "the budget has room for candidates that were skipped";
  return "";
}

std::string search_name(const TuneRequest& request) {
  return fmt::format("{}|{}|{}", request.narrowing, request.versions, request.effort());
}

Verdict judge_record(const TuneRequest& request, const cache::Record& record) {
  for (const cache::Winner& winner : record.winners) {
    const std::optional<Recipe> recipe = winner_for(request, record, winner.recipe);
    const std::optional<std::size_t> bytes = recipe ? memory_today(request, *recipe) : std::nullopt;
    // Falling back on a slower winner would hide the bad row for ever.
    if (!bytes && &winner == &record.winners.front()) return {{}, "its stored recipe is not valid"};
    if (!bytes || *bytes > request.conditions.memory_budget) continue;

    const double scale = static_cast<double>(request.key.batch) / static_cast<double>(record.key.batch);
    TuneResult choice;
    choice.source = Source::cache;
    choice.recipe = *recipe;
    choice.time_ms = winner.time_ms * scale;
    choice.baseline_ms = record.baseline_ms * scale;
    choice.workspace_bytes = *bytes;
    choice.provisional = record.provisional;
    if (record.origin == "shipped") return {choice, "its winner was shipped, and has not been timed here"};
    if (!is_current(request, record)) return {choice, "it was tuned under other versions"};
    return {choice, missing_effort(request, record), false};
  }
  return {{}, "no stored recipe fits the memory budget"};
}

/// Higher is better.
int merit_of(const Verdict& verdict) {
  if (!verdict.choice) return 0;
  if (verdict.is_miss) return 1;
  return verdict.shortfall.empty() ? 3 : 2;
}

/// Records come best first, so the first of the highest merit wins.
void judge_records(const TuneRequest& request, const std::vector<cache::Found>& records, Verdict& best) {
  for (const cache::Found& found : records) {
    if (best.choice && best.shortfall.empty()) return;
    if (found.record.narrowing != request.narrowing) continue;
    Verdict verdict = judge_record(request, found.record);
    const bool is_own = found.record.key.batch == request.key.batch;
    verdict.is_borrowed = !is_own;
    if (merit_of(verdict) >= 2 && merit_of(best) == 2 && verdict.choice->provisional &&
        !best.choice->provisional) {
      verdict.choice = best.choice;  // the effort was made, but it does not displace a quiet winner
    }
    if (merit_of(verdict) > merit_of(best) || (is_own && !best.choice)) best = std::move(verdict);
  }
}

TuneResult pinned_choice(const TuneRequest& request, const cache::Lookup& lookup) {
  const std::string subject = fmt::format("the recipe '{}', pinned for {} in {},", lookup.pin->recipe,
                                          request.key.problem, lookup.pin_file);
  TuneResult choice;
  choice.source = Source::pinned;
  try {
    choice.recipe = Recipe::parse(lookup.pin->recipe);
    if (!request.tunable.accepts(choice.recipe)) throw InputError("it is not one of the candidates");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} cannot run: {}", subject, error.what()));
  }
  choice.workspace_bytes = request.tunable.memory(choice.recipe);
  if (choice.workspace_bytes > request.conditions.memory_budget) {
    throw OutOfMemory(subject, choice.workspace_bytes, request.conditions.memory_budget);
  }
  if (!admits(request.tunable, request.conditions.narrowing, choice.recipe))
    warn_once(subject + " overrides " + request.narrowing);
  for (const cache::Found& found : lookup.records) {
    const auto winner = std::ranges::find(found.record.winners, lookup.pin->recipe, &cache::Winner::recipe);
    if (winner == found.record.winners.end() || found.record.versions != request.versions) continue;
    choice.time_ms = winner->time_ms;
    choice.baseline_ms = found.record.baseline_ms;
    break;
  }
  return choice;
}

}  // namespace

Knowledge read_knowledge(const TuneRequest& request) {
  Knowledge knowledge{request.store().find(request.stored_key, cache::Trials::load), {}, {}, {}};
  const bool has_current = std::ranges::any_of(
      knowledge.own.records, [&](const cache::Found& found) { return is_current(request, found.record); });
  if (!has_current && !knowledge.own.pin && !request.key.family.empty()) {
    knowledge.neighbours = read_neighbours(request);
  }
  const bool lacks_effort = std::ranges::any_of(knowledge.own.records, [&](const cache::Found& found) {
    return is_current(request, found.record) && !missing_effort(request, found.record).empty();
  });
  if (lacks_effort && request.store().is_postponed(request.stored_key, search_name(request)))
    knowledge.postponed = search_name(request);
  for (cache::Found& found : knowledge.own.records) drop_needless_trials(found.record);
  for (cache::Found& found : knowledge.neighbours) drop_needless_trials(found.record);
  return knowledge;
}

Knowledge fresh_knowledge(const TuneRequest& request) {
  const Knowledge knowledge = read_knowledge(request);
  slot_for(request)->set_knowledge(knowledge);
  return knowledge;
}

Verdict judge(const TuneRequest& request, const Knowledge& knowledge) {
  if (const auto& adopted = knowledge.adopted; adopted && request.accepts(adopted->recipe) &&
                                               adopted->workspace_bytes <= request.conditions.memory_budget) {
    return {adopted, "", false};
  }
  if (knowledge.own.pin) return {pinned_choice(request, knowledge.own), "", false};
  Verdict best{{}, "it has not been tuned"};
  judge_records(request, knowledge.own.records, best);
  judge_records(request, knowledge.neighbours, best);
  if (!best.is_miss && knowledge.postponed && knowledge.postponed == search_name(request))
    best.shortfall.clear();
  return best;
}

bool may_put_off(const TuneRequest& request, const Verdict& verdict) {
  return verdict.choice && verdict.choice->source != Source::pinned && seconds_allowed(request.settings) > 0;
}

std::optional<cache::Record> shipped_record(const TuneRequest& request) {
  if (!request.narrowing.empty()) return std::nullopt;
  for (cache::Record& record : cache::shipped_records(request.stored_key)) {
    if (record.key.device != request.stored_key.device || !is_near_batch(request, record.key.batch)) continue;
    const std::optional<TuneResult> choice = judge_record(request, record).choice;
    if (!choice) continue;
    if (choice->recipe == request.tunable.baseline()) break;
    record.key = request.stored_key;
    record.winners = {
        {choice->recipe.text(), choice->time_ms, 0, static_cast<std::int64_t>(choice->workspace_bytes)}};
    record.baseline_ms = choice->baseline_ms;
    record.trials.clear();
    return std::move(record);
  }
  return std::nullopt;
}

void postpone_search(const TuneRequest& request) {
  request.store().postpone(request.stored_key, search_name(request), cache::Seconds(kProvisionalSeconds));
}

bool is_current(const TuneRequest& request, const cache::Record& record) {
  return record.narrowing == request.narrowing && record.versions == request.versions &&
         record.origin != "shipped";
}

bool allows_longer_search(const TuneRequest& request, const cache::Record& record) {
  // Else, under a short total, every process would spend it all on its first problem.
  const double longest =
      std::min(request.effort(), request.settings.total_time_limit.value_or(request.effort()));
  return !record.complete && longest > record.time_limit_s;
}

bool now_has_room(const TuneRequest& request, const cache::Record& record, const cache::Trial& trial) {
  // One that was within the budget and still failed to allocate needs more than a flutter of free memory.
  constexpr double kClearlyMore = 1.25;
  const auto budget = static_cast<double>(request.conditions.memory_budget);
  return trial.status == cache::Status::memory && static_cast<double>(trial.workspace_bytes) <= budget &&
         (trial.workspace_bytes > record.budget_bytes ||
          budget > kClearlyMore * static_cast<double>(record.budget_bytes));
}

bool is_overdue(const cache::Record& record) {
  return record.provisional && std::time(nullptr) - record.tuned_at > kProvisionalSeconds;
}

}  // namespace fftune::detail
