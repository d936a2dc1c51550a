#include "runtime/adaptive/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/config/log.hpp"
#include "runtime/journal.hpp"
#include "runtime/session.hpp"

namespace fftune::detail {
namespace {

/// The share of the best time so far below which a trial is worth a takeover.
constexpr double kNewsShare = 0.96;
/// Kernels that compiled side by side are ready together, and one takeover should do for them all.
constexpr int kTrialsAfterNews = 4;
/// If so many gain nothing, the rest are not likely to.
constexpr int kPromisingTrials = 10;
/// A later sweep is stored after so many trials, and the next after twice as many, since the process may end.
constexpr int kFirstTrialsToStore = 24;
/// Compiling has only spare cores. If all of the wait counted, a busy machine would store a search that had
/// timed next to nothing as one that had had its whole time limit.
constexpr double kMostCountedWaitSeconds = 0.2;
constexpr double kCompilePollSeconds = 0.005;

/// Plans that are made from now on see the same.
Verdict fresh_verdict(const TuneRequest& request) {
  const Knowledge knowledge = read_knowledge(request);
  slot_for(request)->set_knowledge(knowledge);
  return judge(request, knowledge);
}

}  // namespace

AdaptiveSearch::AdaptiveSearch(std::unique_ptr<Improvable> work, Timing in_force)
    : work_(std::move(work)),
      in_force_(std::move(in_force)),
      best_seen_ms_(in_force_.time_ms),
      trials_to_store_(kFirstTrialsToStore),
      relay_([this] { return work_->instruments().now(); }) {
  relay_.start(work_->options().device, [this] { run(); });
}

void AdaptiveSearch::run() {
  try {
    process_journal().flush();  // a miss written after the winner would look unanswered
    while (sweep_once()) {
    }
  } catch (const Improvable::NoRoom& no_room) {
    log(LogLevel::info, fmt::format("{}: there is no room to go on tuning: {}", problem_, no_room.reason));
  } catch (const std::exception& error) {
    warn_once(fmt::format("{} is tuned no further: {}", problem_, error.what()));
  } catch (const Relay::Stopped&) {
    work_->stop_compiling();
    throw;
  }
  relay_.end_turn();
  work_->stop_compiling();
}

bool AdaptiveSearch::sweep_once() {
  Options options;
  std::optional<TuneRequest> request;
  run_errand([&] {
    options = work_->options();
    options.interrupt = &is_interrupted_;
    options.progress = [this](const Progress& progress) { note_trial(progress); };
    request.emplace(work_->tunable(), options, options.device, work_->stream());
  });
  problem_ = request->key.problem;
  if (in_force_.recipe.entries().empty()) in_force_.recipe = request->tunable.baseline().value_or(Recipe());

  // Another process may have done the work meanwhile.
  const Verdict before = fresh_verdict(*request);
  consider(*request, before, {});
  if (before.shortfall.empty() || seconds_allowed(request->settings) <= 0) return false;

  log(LogLevel::info, fmt::format("tuning {} while it runs: {}", problem_, before.shortfall));
  is_interrupted_ = false;
  may_interrupt_ = seconds_swept_ < request->settings.time_limit / 2;
  news_at_trial_ = 0;
  const TuneResult sweep = sweep_and_store(*request, *this, DeviceClaim());
  seconds_swept_ += sweep.tune_seconds;
  if (sweep.source != Source::tuned) return false;
  // The leader may have turned out wrong.
  best_seen_ms_ = in_force_.time_ms;
  for (const Trial& trial : sweep.sweep) {
    const bool stands = trial.status == Trial::Status::timed || trial.status == Trial::Status::verified;
    if (stands && trial.time_ms > 0) best_seen_ms_ = std::min(best_seen_ms_, trial.time_ms);
  }
  const Verdict after = fresh_verdict(*request);
  consider(*request, after, sweep);
  is_promising_ = trials_ < kPromisingTrials;
  if (sweep.provisional && !sweep.interrupted && !after.shortfall.empty()) postpone_search(*request);
  return sweep.interrupted;
}

void AdaptiveSearch::consider(const TuneRequest& request, const Verdict& verdict, const TuneResult& sweep) {
  const auto trial = std::ranges::find(sweep.sweep, in_force_.recipe, &Trial::recipe);
  if (trial != sweep.sweep.end() && trial->time_ms > 0) in_force_.time_ms = trial->time_ms;
  if (!verdict.choice || verdict.is_miss) return;
  TuneResult choice = *verdict.choice;
  const bool is_new = choice.recipe != in_force_.recipe;
  if (is_new ? choice.time_ms >= in_force_.time_ms : sweep.source != Source::tuned) return;

  choice.problem = problem_;
  choice.device = identity_of(request.conditions.device).text(request.key.uses_link);
  if (choice.recipe == sweep.recipe) choice.source = Source::tuned;
  choice.trials = trials_;
  choice.tune_seconds = seconds_swept_;
  while (is_new && !work_->is_compiled(choice.recipe)) sleep(kCompilePollSeconds);
  try {
    // For the same recipe, only its figures are new.
    relay_.hand_over(is_new ? Relay::Need::takeover : Relay::Need::errand, [&] { work_->take_over(choice); });
    if (is_new) saving_ = 1 - (1 - saving_) * choice.time_ms / in_force_.time_ms;
    in_force_ = {choice.recipe, choice.time_ms};
    best_seen_ms_ = std::min(best_seen_ms_, choice.time_ms);
    if (is_new) log(LogLevel::info, fmt::format("{}: {} takes over", problem_, choice.recipe.text()));
  } catch (const OutOfMemory& error) {
    log(LogLevel::info, fmt::format("{}: no room for {}: {}", problem_, choice.recipe.text(), error.what()));
  }
  relay_.end_turn();
}

void AdaptiveSearch::note_trial(const Progress& progress) {
  if (progress.finished) return;
  ++trials_;
  slept_since_trial_ = 0;
  const double best_ms = progress.best.time_ms;
  if (best_ms <= 0) return;
  if (progress.baseline_ms > 0) best_seen_ms_ = std::min(best_seen_ms_, progress.baseline_ms);
  if (best_ms < kNewsShare * best_seen_ms_ && progress.best.recipe != in_force_.recipe) {
    best_seen_ms_ = best_ms;
    if (news_at_trial_ == 0) news_at_trial_ = progress.trials;
  }
  if (news_at_trial_ > 0 && progress.trials >= news_at_trial_ + kTrialsAfterNews) interrupt();
  // A short process may never earn more than its first trials, and each later one would repeat them.
  const bool has_stored = seconds_swept_ > 0;
  const bool is_due = progress.trials >= (has_stored ? trials_to_store_ : kPromisingTrials);
  // Not before the last winner was timed again, or a slower one would be stored in its place.
  if (is_due && kNewsShare * best_ms <= in_force_.time_ms) {
    if (has_stored) trials_to_store_ *= 2;
    interrupt();
  }
  is_promising_ = trials_ < kPromisingTrials || best_ms < kNewsShare * in_force_.time_ms ||
                  (is_interrupted_ && !has_stored);
}

void AdaptiveSearch::interrupt() { is_interrupted_ = may_interrupt_; }

double AdaptiveSearch::time_ms(const std::function<void()>& timed) {
  double ms = 0;
  relay_.hand_over(Relay::Need::sample, [&] {
    work_->resume();
    ms = work_->instruments().time_ms(timed);
  });
  return ms;
}

double AdaptiveSearch::now() {
  return work_->instruments().now() - relay_.seconds_waited() - uncounted_seconds_;
}

void AdaptiveSearch::sleep(double seconds) {
  relay_.throw_if_stopped();
  if (std::exchange(news_at_trial_, 0) > 0 && may_interrupt_) return interrupt();
  relay_.end_turn();
  work_->keep_compiling();
  const double start = now();
  work_->instruments().sleep(seconds);
  const double slept = now() - start;
  if ((slept_since_trial_ += slept) > kMostCountedWaitSeconds) uncounted_seconds_ += slept;
}

// Between turns nothing of ours is queued, and an error would be the program's to see.
void AdaptiveSearch::settle() {
  if (relay_.is_in_turn()) relay_.hand_over(Relay::Need::sample, [&] { work_->instruments().settle(); });
}

}  // namespace fftune::detail
