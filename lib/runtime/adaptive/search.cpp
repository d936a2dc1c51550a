#include "runtime/adaptive/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "device/identity.hpp"
#include "runtime/config/log.hpp"
#include "runtime/journal.hpp"

namespace fftune::detail {
namespace {

/// The share of the best time so far below which a trial is worth a takeover.
constexpr double kNewsShare = 0.96;
/// Kernels that compiled side by side are ready together, and one takeover should do for them all.
constexpr int kTrialsAfterNews = 4;
/// Below this share, the program should not wait for those.
constexpr double kLargeGainShare = 0.8;
/// If so many gain nothing, the rest are not likely to.
constexpr int kPromisingTrials = 10;
/// A later sweep is stored after so many trials, and the next after twice as many, since the process may end.
constexpr int kFirstTrialsToStore = 24;
/// Compiling has only spare cores. If all of the wait counted, a busy machine would store a search that had
/// timed next to nothing as one that had had its whole time limit.
constexpr double kMostCountedWaitSeconds = 0.2;

}  // namespace

AdaptiveSearch::AdaptiveSearch(Improvable& work, Timing in_force)
    : work_(work),
      in_force_(std::move(in_force)),
      best_seen_ms_(in_force_.time_ms),
      trials_to_store_(kFirstTrialsToStore) {
  renew_request();
  problem_ = request_->key.problem;
  machine_.begin(run());
}

void AdaptiveSearch::renew_request() {
  options_ = work_.options();
  options_.interrupt = &is_interrupted_;
  options_.progress = [this](const Progress& progress) { note_trial(progress); };
  request_.emplace(work_.tunable(), options_, options_.device, nullptr);
}

void AdaptiveSearch::tell(StepResult result, double seconds) {
  uncounted_seconds_ = work_.instruments().now() - (asked_at_ + seconds);
  machine_.tell(std::move(result));
  step_ = machine_.next();
  asked_at_ = machine_.now();
}

void AdaptiveSearch::wait() {
  if (std::exchange(news_at_trial_, 0) > 0 && may_interrupt_) {
    interrupt();
    return tell({}, 0);
  }
  const double start = machine_.now();
  work_.instruments().sleep(TrialStep::kWaitSeconds);
  const double slept = machine_.now() - start;
  tell({}, (slept_since_trial_ += slept) > kMostCountedWaitSeconds ? 0 : slept);
}

void AdaptiveSearch::take_over() {
  const bool is_new = choice_.recipe != in_force_.recipe;
  try {
    if (work_.load_choice()) return;
    work_.take_over(choice_);
    if (is_new) prospect_.saving = 1 - (1 - prospect_.saving) * choice_.time_ms / in_force_.time_ms;
    in_force_ = {choice_.recipe, choice_.time_ms};
    best_seen_ms_ = std::min(best_seen_ms_, choice_.time_ms);
    if (is_new) log(LogLevel::info, fmt::format("{}: {} takes over", problem_, choice_.recipe.text()));
  } catch (const OutOfMemory& error) {
    log(LogLevel::info, fmt::format("{}: no room for {}: {}", problem_, choice_.recipe.text(), error.what()));
  }
  renew_request();  // the plan now leaves another share of the budget
  tell({}, 0);
}

Steps<> AdaptiveSearch::run() {
  process_journal().flush();  // a miss written after the winner would look unanswered
  if (in_force_.recipe.entries().empty()) in_force_.recipe = work_.tunable().baseline().value_or(Recipe());
  // A stored winner that a search cannot time must not be replaced by what it can.
  bool goes_on = request_->accepts(in_force_.recipe) || read_knowledge(*request_).own.records.empty();
  while (goes_on) goes_on = co_await sweep_once();
}

Steps<bool> AdaptiveSearch::sweep_once() {
  // Another process may have done the work meanwhile.
  const Verdict before = judge(*request_, fresh_knowledge(*request_));
  TuneResult sweep;
  co_await consider(before, sweep);
  if (before.shortfall.empty() || seconds_allowed(request_->settings) <= 0) co_return false;

  log(LogLevel::info, fmt::format("tuning {} while it runs: {}", problem_, before.shortfall));
  is_interrupted_ = false;
  may_interrupt_ = seconds_swept_ < request_->settings.time_limit / 2;
  news_at_trial_ = 0;
  // For half of the cores, and one to follow at once. Several searches then share the pool evenly.
  Session session(*request_, machine_.now,
                  static_cast<std::size_t>(identity_of(kHostDevice).processors) / 2 + 1, 0);
  is_guessing_ = session.starts_from_a_guess() && trials_ == 0;
  while (!is_guessing_ && !work_.has_space()) co_await machine_.ask(TrialStep::Kind::wait);
  const Space space = is_guessing_ ? Space() : session.space();
  const SweepTerms terms = terms_for(session, space);
  outcome_ = {};
  co_await sweep_steps(machine_, work_.tunable(), space, terms, outcome_);
  if (is_guessing_ && std::exchange(outcome_.complete, false)) outcome_.interrupted = true;
  has_explored_ = has_explored_ || !is_guessing_;
  co_await machine_.ask(TrialStep::Kind::plan);
  sweep = session.conclude(outcome_, true);
  count_tuning_time(sweep.tune_seconds);
  seconds_swept_ += sweep.tune_seconds;
  if (sweep.source != Source::tuned) co_return false;
  // The leader may have turned out wrong.
  best_seen_ms_ = in_force_.time_ms;
  for (const Trial& trial : sweep.sweep) {
    const bool stands = trial.status == Trial::Status::timed || trial.status == Trial::Status::verified;
    if (stands && trial.time_ms > 0) best_seen_ms_ = std::min(best_seen_ms_, trial.time_ms);
  }
  Verdict after = judge(*request_, fresh_knowledge(*request_));
  // The cache keeps its winner against one from a busy device. But a busy device only slows a recipe down.
  if (sweep.provisional && sweep.time_ms < kLargeGainShare * in_force_.time_ms && !after.is_miss)
    after.choice = sweep;
  // One lost guess does not make the baseline a tuned choice.
  if (!is_guessing_ || !sweep.interrupted || sweep.recipe != in_force_.recipe)
    co_await consider(after, sweep);
  prospect_.is_promising = candidates_ < kPromisingTrials;
  prospect_.is_urgent = false;
  if (sweep.provisional && !sweep.interrupted && !after.shortfall.empty()) postpone_search(*request_);
  co_return sweep.interrupted;
}

SweepTerms AdaptiveSearch::terms_for(Session& session, const Space& space) {
  SweepTerms terms = session.terms();
  terms.on_trial = [this, &space, note = std::move(terms.on_trial)](const Trial& trial) {
    note(trial);
    count_candidate(trial, space);
  };
  if (terms.seeds.empty()) return terms;
  if (prospect_.saving > 0) terms.seeds.push_back(in_force_.recipe);  // the cache may not have taken it
  // This search has seen the runners-up lose, on this device and a moment ago.
  std::erase_if(terms.seeds, [this, winner = terms.seeds.front()](const Recipe& seed) {
    return seed != winner && seed != in_force_.recipe && tried_.contains(seed.text());
  });
  return terms;
}

// Where kernels are compiled, the gains come from them, and not from the refinements that fill the wait.
void AdaptiveSearch::count_candidate(const Trial& trial, const Space& space) {
  if (trial.recipe == work_.tunable().baseline() || !tried_.insert(trial.recipe.text()).second) return;
  const bool is_timed = trial.status == Trial::Status::timed && !outcome_.timeline.screenings.empty();
  const bool was_compiled = is_timed && outcome_.timeline.screenings.back().was_compiled;
  has_compiled_ = has_compiled_ || was_compiled;
  if (was_compiled || !has_compiled_ || std::ranges::count(space.listed(), trial.recipe) != 0) ++candidates_;
}

Steps<> AdaptiveSearch::consider(const Verdict& verdict, const TuneResult& sweep) {
  const auto trial = std::ranges::find(sweep.sweep, in_force_.recipe, &Trial::recipe);
  if (trial != sweep.sweep.end() && trial->time_ms > 0) in_force_.time_ms = trial->time_ms;
  if (!verdict.choice || verdict.is_miss) co_return;
  choice_ = *verdict.choice;
  choice_.sweep.clear();
  const bool is_new = choice_.recipe != in_force_.recipe;
  if (is_new ? choice_.time_ms >= in_force_.time_ms : sweep.source != Source::tuned) co_return;
  if (is_new && !work_.can_take_over(choice_.recipe)) co_return;

  choice_.problem = problem_;
  choice_.device = identity_of(options_.device).text(request_->key.uses_link);
  if (choice_.recipe == sweep.recipe) choice_.source = Source::tuned;
  choice_.interrupted = false;
  choice_.trials = trials_;
  choice_.tune_seconds = seconds_swept_;
  while (is_new && !work_.is_compiled(choice_.recipe)) co_await machine_.ask(TrialStep::Kind::wait);
  // For the same recipe, only its figures are new.
  co_await machine_.ask(TrialStep::Kind::take_over);
  co_await machine_.ask(TrialStep::Kind::plan);
  work_.store_choice();
}

void AdaptiveSearch::note_trial(const Progress& progress) {
  if (progress.finished) return;
  ++trials_;
  slept_since_trial_ = 0;
  if (is_guessing_ && !outcome_.lacks_first_seed) interrupt();
  const double best_ms = progress.best.time_ms;
  if (best_ms <= 0) return;
  if (progress.baseline_ms > 0) best_seen_ms_ = std::min(best_seen_ms_, progress.baseline_ms);
  if (best_ms < kNewsShare * best_seen_ms_ && progress.best.recipe != in_force_.recipe) {
    if (best_ms < kLargeGainShare * best_seen_ms_) interrupt();
    best_seen_ms_ = best_ms;
    if (news_at_trial_ == 0) news_at_trial_ = progress.trials;
  }
  if (news_at_trial_ > 0 && progress.trials >= news_at_trial_ + kTrialsAfterNews) interrupt();
  // A short process may never earn more than its first trials, and each later one would repeat them.
  const bool is_due = progress.trials >= (has_explored_ ? trials_to_store_ : kPromisingTrials);
  // Not before the last winner was timed again, or a slower one would be stored in its place.
  if (is_due && kNewsShare * best_ms <= in_force_.time_ms) {
    if (has_explored_) trials_to_store_ *= 2;
    interrupt();
  }
  prospect_.is_promising = candidates_ < kPromisingTrials || best_ms < kNewsShare * in_force_.time_ms ||
                           (is_interrupted_ && !has_explored_);
  const double worth_haste = prospect_.saving > 0 ? kLargeGainShare : kNewsShare;
  const bool has_gain = news_at_trial_ > 0 && best_ms < worth_haste * in_force_.time_ms;
  prospect_.is_urgent = tried_.empty() || (is_interrupted_ && has_gain);
}

}  // namespace fftune::detail
