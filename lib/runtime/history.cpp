#include "runtime/history.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "cache/shipped.hpp"
#include "device/jit.hpp"
#include "runtime/lookup/policy.hpp"

namespace fftune::detail {
namespace {

constexpr std::size_t kRetimedTrials = 4;
constexpr std::size_t kSeedsOfAKind = 3;

Trial::Status status_in_sweep(cache::Status status) {
  switch (status) {
    case cache::Status::memory:
      return Trial::Status::over_budget;
    case cache::Status::failed:
      return Trial::Status::failed;
    case cache::Status::wrong:
      return Trial::Status::wrong;
    case cache::Status::faulted:
      return Trial::Status::faulted;
    default:
      return Trial::Status::timed;
  }
}

cache::Status status_in_cache(Trial::Status status, bool is_finalist) {
  switch (status) {
    case Trial::Status::over_budget:
      return cache::Status::memory;
    case Trial::Status::failed:
      return cache::Status::failed;
    case Trial::Status::wrong:
      return cache::Status::wrong;
    case Trial::Status::faulted:
      return cache::Status::faulted;
    default:
      return is_finalist ? cache::Status::finalist : cache::Status::screened;
  }
}

double relative_spread(const Trial& trial) { return trial.time_ms > 0 ? trial.spread_ms / trial.time_ms : 0; }

bool did_not_compile(const std::string& reason) { return reason.find(kCompileFailure) != std::string::npos; }

/// Those that were timed and fit the budget, fastest first.
std::vector<cache::Trial> ranked_trials(const cache::Record& record, std::size_t budget) {
  std::vector<cache::Trial> trials = record.trials;
  std::erase_if(trials, [&](const cache::Trial& trial) {
    return status_in_sweep(trial.status) != Trial::Status::timed || trial.time_ms <= 0 ||
           static_cast<std::size_t>(trial.workspace_bytes) > budget;
  });
  std::ranges::stable_sort(trials, {}, &cache::Trial::time_ms);
  return trials;
}

/// The choice of each of the first few records, fitted to the request's batch.
std::vector<std::string> winners_in(const TuneRequest& request, const std::vector<cache::Found>& records) {
  std::vector<std::string> recipes;
  for (const auto& [record, file] : std::span(records).first(std::min(records.size(), kSeedsOfAKind))) {
    try {
      std::optional<Recipe> recipe = Recipe::parse(record.winners.front().recipe);
      if (record.key.batch != request.key.batch) recipe = request.tunable.borrow(*recipe, record.key.batch);
      if (recipe) recipes.push_back(recipe->text());
    } catch (const InputError&) {
      continue;  // a bad row is no reason not to tune
    }
  }
  return recipes;
}

/// Adds the earlier winners that still serve some smaller budget best, in order of falling memory.
void keep_earlier_alternatives(cache::Record& record, const std::vector<cache::Winner>& earlier) {
  for (const cache::Winner& old : earlier) {
    const auto supersedes = [&](const cache::Winner& winner) {
      return winner.recipe == old.recipe ||
             (winner.workspace_bytes <= old.workspace_bytes && winner.time_ms <= old.time_ms);
    };
    const auto trial = std::ranges::find(record.trials, old.recipe, &cache::Trial::recipe);
    const bool still_runs =
        trial != record.trials.end() && status_in_sweep(trial->status) == Trial::Status::timed;
    if (!still_runs || old.workspace_bytes >= record.winners.front().workspace_bytes) continue;
    if (std::ranges::none_of(record.winners, supersedes)) record.winners.push_back(old);
  }
  std::ranges::stable_sort(record.winners, std::greater(), &cache::Winner::workspace_bytes);
}

}  // namespace

History::History(const TuneRequest& request, std::size_t others) : request_(request) {
  const cache::Lookup lookup = request.store().find(request.stored_key, cache::Trials::load);
  const cache::Record* current = nullptr;
  const cache::Record* stale = nullptr;
  for (const auto& [record, file] : lookup.records) {
    if (record.narrowing != request.narrowing) continue;
    const std::string& choice = record.winners.front().recipe;
    if (!request.accepted(choice)) {
      invalid_.push_back({choice, cache::Status::failed, "stored as the winner, but not valid"});
    } else if (!is_overdue(record) && request.settings.mode != Mode::retune) {
      const cache::Record*& first = is_current(request, record) ? current : stale;
      if (first == nullptr) first = &record;
    }
  }
  if (current != nullptr) {
    continue_from(*current);
    if (explore_) add_untried_relatives(lookup);
  } else {
    if (stale != nullptr) start_from_stale(*stale);
    seed_from_relatives(lookup);
  }
  if (explore_ && (current == nullptr || current->time_limit_s == 0)) add_guess(known_.empty() ? others : 0);
  // Even over the budget, so that a larger one knows to time it.
  if (const auto baseline = request.tunable.baseline()) seeds_.push_back(*baseline);
  ban_faults();
}

void History::continue_from(const cache::Record& record) {
  const std::vector<cache::Trial> ranked = ranked_trials(record, request_.conditions.memory_budget);
  const auto fits = [&](const cache::Winner& winner) {
    return static_cast<std::size_t>(winner.workspace_bytes) <= request_.conditions.memory_budget;
  };
  const auto winner = std::ranges::find_if(record.winners, fits);
  if (winner != record.winners.end()) add_seed(winner->recipe);
  awaits_first_seed_ = !seeds_.empty();  // or a slower one would be stored in its place
  explore_ = winner == record.winners.end() || allows_longer_search(request_, record);
  was_complete_ = record.complete;
  earlier_winners_ = record.winners;
  for (std::size_t i = 0; explore_ && i < std::min(kRetimedTrials, ranked.size()); ++i)
    add_seed(ranked[i].recipe);
  for (const cache::Trial& trial : record.trials) {
    // An unfinished sweep may have had room for it, and no time.
    const bool was_left = explore_ && trial.status == cache::Status::memory &&
                          std::cmp_less_equal(trial.workspace_bytes, request_.conditions.memory_budget);
    const bool was_spoilt = explore_ && did_not_compile(trial.reason);
    if (was_left || was_spoilt || now_has_room(request_, record, trial)) add_seed(trial.recipe);
    add_known(trial);
  }
}

// An upgrade may favour a strategy that lost before, so the best of each is timed again with the finalists.
// What failed or was skipped gets a new chance.
void History::start_from_stale(const cache::Record& record) {
  for (const cache::Winner& winner : record.winners) add_seed(winner.recipe);
  std::set<std::string> strategies;
  for (cache::Trial trial : ranked_trials(record, request_.conditions.memory_budget)) {
    const std::optional<Recipe> recipe = request_.accepted(trial.recipe);
    if (!recipe) continue;
    const bool leads_strategy = recipe->has("strategy") && strategies.insert(recipe->word("strategy")).second;
    if (leads_strategy || trial.status == cache::Status::finalist) add_seed(trial.recipe);
    if (record.origin == "shipped") continue;
    trial.reason = "timed under earlier versions";
    add_known(trial);
  }
}

// In this order they are compiled and timed, ahead of all that the tunable lists.
void History::seed_from_relatives(const cache::Lookup& lookup) {
  cache::Store& store = request_.store();
  cache::Key key = request_.stored_key;
  add_seeds(winners_in(request_, lookup.records), kSeedsOfAKind);
  add_seeds(cache::shipped_recipes(key), kSeedsOfAKind);
  if (!request_.key.family.empty())
    add_seeds(winners_in(request_, store.find_other_batches(key)), kSeedsOfAKind);

  // These are less sure, and each delays the tunable's own first choice, so they only fill up to a few.
  const auto room = [&] { return kSeedsOfAKind - std::min(kSeedsOfAKind, seeds_.size()); };
  add_seeds(winners_in(request_, store.find_on_similar_devices(key)), room());
  for (const std::string& family : request_.tunable.related_families()) {
    key.family = family;
    add_seeds(winners_in(request_, store.find_other_batches(key)), room());
    add_seeds(cache::shipped_recipes(key), room());
  }
}

// The record's sweep may have ended with its first guess.
void History::add_untried_relatives(const cache::Lookup& lookup) {
  std::vector<Recipe> own = std::exchange(seeds_, {});
  seed_from_relatives(lookup);
  for (Recipe& seed : std::exchange(seeds_, std::move(own))) {
    if (std::ranges::count(known_, seed, &Trial::recipe) == 0) seeds_.push_back(std::move(seed));
  }
}

void History::add_guess(std::size_t others) {
  const std::optional<Recipe> guess = request_.tunable.first_guess(seeds_, others);
  if (!guess || !request_.accepts(*guess)) return;
  seeds_.insert(seeds_.begin(), *guess);
  awaits_first_seed_ = true;
  starts_from_a_guess_ = known_.empty();
}

void History::add_seeds(const std::vector<std::string>& texts, std::size_t most) {
  const std::size_t end = seeds_.size() + most;
  for (const std::string& text : texts) {
    if (seeds_.size() == end) return;
    std::optional<Recipe> recipe = request_.accepted(text);
    if (recipe && std::ranges::count(seeds_, *recipe) == 0) seeds_.push_back(std::move(*recipe));
  }
}

void History::ban_faults() {
  for (const cache::Fault& fault : request_.store().faults(request_.stored_key, request_.versions)) {
    const std::optional<Recipe> recipe = request_.accepted(fault.recipe);
    // The fault may have been another thread's, and the baseline is what runs if all else fails.
    if (!recipe || (fault.count < 2 && recipe == request_.tunable.baseline())) continue;
    std::erase(seeds_, *recipe);
    std::erase_if(known_, [&](const Trial& trial) { return trial.recipe == *recipe; });
    known_.push_back({*recipe, Trial::Status::faulted, 0, 0, 0, 0, "it left CUDA unusable"});
  }
}

void History::add_seed(const std::string& text) {
  if (auto recipe = request_.accepted(text)) seeds_.push_back(std::move(*recipe));
}

void History::add_known(const cache::Trial& trial) {
  const std::optional<Recipe> recipe = request_.accepted(trial.recipe);
  if (!recipe) return;
  if (trial.status == cache::Status::finalist) earlier_finalists_.push_back(*recipe);
  known_.push_back({*recipe, status_in_sweep(trial.status), trial.time_ms, trial.spread * trial.time_ms,
                    static_cast<int>(trial.samples), static_cast<std::size_t>(trial.workspace_bytes),
                    trial.reason});
}

void History::brief(SweepTerms& terms) const {
  terms.seeds = seeds_;
  terms.awaits_first_seed = awaits_first_seed_;
  terms.known = known_;
  terms.explore = explore_;
}

cache::Record History::record_of(const SweepOutcome& outcome) const {
  cache::Record record;
  record.key = request_.stored_key;
  record.narrowing = request_.narrowing;
  record.versions = request_.versions;
  record.baseline_ms = outcome.baseline_ms;
  record.complete = outcome.complete && (explore_ || was_complete_) &&
                    request_.versions.find(kNoCompiler) == std::string::npos;
  record.budget_bytes = static_cast<std::int64_t>(request_.conditions.memory_budget);
  for (const Trial& winner : outcome.winners) {
    record.winners.push_back({winner.recipe.text(), winner.time_ms, relative_spread(winner),
                              static_cast<std::int64_t>(winner.workspace_bytes)});
  }
  for (const Candidate& one : outcome.candidates) {
    const bool is_finalist =
        one.is_fresh ? one.is_finalist : std::ranges::count(earlier_finalists_, one.recipe) != 0;
    record.trials.push_back({one.recipe.text(), status_in_cache(one.status, is_finalist), one.reason,
                             one.time_ms, relative_spread(one), one.samples,
                             static_cast<std::int64_t>(one.workspace_bytes)});
  }
  for (const cache::Trial& trial : invalid_) {
    if (std::ranges::count(record.trials, trial.recipe, &cache::Trial::recipe) == 0)
      record.trials.push_back(trial);
  }
  keep_earlier_alternatives(record, earlier_winners_);
  return record;
}

bool lacked_compiler(const SweepOutcome& outcome) {
  const auto strategy_of = [](const Trial& trial) {
    return trial.recipe.has("strategy") ? trial.recipe.word("strategy") : "";
  };
  std::set<std::string> failed;
  for (const Candidate& one : outcome.candidates) {
    if (one.is_fresh && did_not_compile(one.reason)) failed.insert(strategy_of(one));
  }
  return !failed.empty() && std::ranges::none_of(outcome.candidates, [&](const Candidate& one) {
    return one.is_fresh && one.has_time() && failed.contains(strategy_of(one));
  });
}

}  // namespace fftune::detail
