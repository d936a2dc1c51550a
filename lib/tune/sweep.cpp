#include "tune/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "tune/agenda.hpp"
#include "tune/finals.hpp"
#include "tune/narrowing.hpp"
#include "tune/rules.hpp"
#include "tune/runner.hpp"

namespace fftune::detail {
namespace {

/// Shares of the time limit.
constexpr double kMostReserve = 0.35;
constexpr double kMostReserveAtFirst = 0.05;
constexpr double kLongestFinals = 0.25;
constexpr double kDriftCheckInterval = 0.25;
/// For kernels that are compiled once an awaited seed came late, or the finals are due.
constexpr double kGrace = 0.1;
/// Past the limit, for that seed to compile.
constexpr double kLongestOverrunSeconds = 10;
/// What screening keeps time back for.
constexpr int kReservedRounds = 3;
constexpr double kReservedVerifications = 3;
constexpr std::size_t kMostAlternatives = 7;

class Sweep {
 public:
  Sweep(StepMachine& machine, Tunable& tunable, const Space& space, const SweepTerms& terms,
        SweepOutcome& outcome)
      : tunable_(tunable),
        terms_(terms),
        machine_(machine),
        runner_(tunable, terms, machine),
        agenda_(tunable, space, terms),
        outcome_(outcome) {}

  Steps<> run() {
    outcome_.timeline.floor_ms = tunable_.floor_ms();
    co_await screen_reference();
    outcome_.complete = co_await screen_the_rest();
    outcome_.timeline.screening_seconds = machine_.now() - start_;
    if (terms_.compiles_ahead == 0) tunable_.prefetch({});
    co_await run_finals();
    co_await verify_winners();
    finish();
  }

 private:
  bool fits(const Recipe& recipe) const {
    try {
      return tunable_.memory(recipe) <= terms_.budget;
    } catch (const Error&) {
      return false;  // screening will record why
    }
  }

  bool is_banned(const Recipe& recipe) const {
    return std::ranges::any_of(terms_.known, [&](const Trial& trial) {
      return trial.status == Trial::Status::faulted && trial.recipe == recipe;
    });
  }

  std::optional<Recipe> reference_recipe() const {
    if (baseline_ && fits(*baseline_)) return baseline_;
    try {
      return tunable_.default_recipe(terms_.budget);
    } catch (const OutOfMemory&) {
      return std::nullopt;  // a candidate that is never the default may still fit
    }
  }

  // Verified at once, while others compile: there is then always a winner, and a measure of what checks cost.
  Steps<> screen_reference() {
    std::optional<Recipe> recipe = reference_recipe();
    if (recipe && is_banned(*recipe)) recipe.reset();
    agenda_.open(recipe, machine_.now());
    if (!recipe) co_return;
    const bool is_incumbent = !baseline_ || recipe == baseline_;
    Candidate* candidate = co_await screen(*recipe, is_incumbent);
    if (candidate != nullptr && candidate->has_time() && is_eligible(*candidate)) co_await verify(*candidate);
  }

  /// True if nothing was left to try.
  Steps<bool> screen_the_rest() {
    while (outcome_.trials < terms_.max_trials && !runner_.is_interrupted()) {
      // Running out of time with nothing to show would make the next process start from the same place.
      const bool is_late = runner_.seconds_left() <= reserve();
      if (is_late && (!timed().empty() || runner_.must_stop())) {
        if (!agenda_.awaits_first_seed()) {
          co_await screen_what_is_compiled();
          break;
        }
        if (runner_.seconds_left() < -kLongestOverrunSeconds) break;
        co_await screen_late_seed();
        continue;
      }
      is_answered_ = co_await has_its_answer();
      if (is_answered_) break;
      co_await machine_.ask(TrialStep::Kind::plan);
      const std::optional<Recipe> recipe = agenda_.take(machine_.now());
      if (recipe) {
        const Candidate* candidate = co_await screen(*recipe);
        if (candidate == nullptr) break;
      } else if (agenda_.is_waiting()) {
        co_await machine_.ask(TrialStep::Kind::wait);
      } else {
        co_return true;
      }
      co_await check_drift();
    }
    co_return false;
  }

  // A kernel's time costs a hundredth of what its compile did, and may show more than finals would.
  Steps<> screen_what_is_compiled() {
    const double end = machine_.now() + kGrace * terms_.time_limit;
    while (outcome_.trials < terms_.max_trials && machine_.now() < end && !runner_.is_interrupted() &&
           runner_.seconds_left() > verify_reserve(finalists()) / kReservedVerifications) {
      const std::optional<Recipe> recipe = agenda_.take_compiled();
      if (!recipe) break;
      co_await screen(*recipe);
    }
  }

  Steps<> screen_late_seed() {
    const std::optional<Recipe> recipe = agenda_.take_first_seed();
    if (!recipe) {
      co_await machine_.ask(TrialStep::Kind::wait);
      co_return;
    }
    co_await screen(*recipe);
    runner_.allow(kGrace * terms_.time_limit);
  }

  // The leader is checked first, since a kernel may be fast because it is wrong.
  Steps<bool> has_its_answer() {
    const Timeline& timeline = outcome_.timeline;
    if (!terms_.stopping_rule || !terms_.explore) co_return false;
    while (terms_.stopping_rule->is_met(timeline.screenings, timeline.floor_ms)) {
      Candidate& leader = *std::ranges::min(timed(), {}, &Candidate::time_ms);
      if (leader.status == Trial::Status::verified) co_return true;
      co_await verify(leader);
    }
    co_return false;
  }

  /// Null if the sweep had to stop before it had a sample.
  Steps<Candidate*> screen(const Recipe& recipe, bool is_incumbent = false) {
    Candidate& candidate = candidates_.emplace_back();
    candidate.recipe = recipe;
    candidate.is_fresh = true;
    const bool is_awaited = agenda_.took_first_seed();
    const bool has_outcome = co_await runner_.screen(candidate, is_awaited ? HUGE_VAL : best_ms());
    outcome_.lacks_first_seed = agenda_.awaits_first_seed() || (is_awaited && !has_outcome);
    if (!has_outcome) {
      candidates_.pop_back();
      co_return nullptr;
    }
    if (is_incumbent) incumbent_ = &candidate;
    if (candidate.status != Trial::Status::over_budget) ++outcome_.trials;
    if (candidate.has_time()) note_time(candidate);
    agenda_.tell(candidate);
    if (terms_.on_trial) terms_.on_trial(candidate);
    if (terms_.progress) terms_.progress(outcome_.trials, best_, baseline_ms());
    co_return &candidate;
  }

  void note_time(Candidate& candidate) {
    if (is_eligible(candidate)) {
      Screening& screening = outcome_.timeline.screenings.emplace_back(agenda_.last_taken());
      screening.proposed_at -= start_;
      screening.ended_at = machine_.now() - start_;
      screening.time_ms = candidate.time_ms;
      screened_.push_back(&candidate);
    }
    if (is_eligible(candidate) && candidate.time_ms < best_ms())
      best_ = {candidate.recipe, candidate.time_ms};
    if (reference_ != nullptr) return;
    reference_ = &candidate;
    reference_medians_.push_back(candidate.time_ms);
    last_drift_check_ = machine_.now();
  }

  Steps<> verify(Candidate& candidate) {
    co_await runner_.verify(candidate);
    if (candidate.status == Trial::Status::verified) co_return;
    if (terms_.on_trial) terms_.on_trial(candidate);
    if (candidate.recipe == best_.recipe) best_ = {};
    forget_failures();
  }

  /// Keeps the timeline to those that could still win.
  void forget_failures() {
    for (auto i = std::ssize(screened_); i-- > 0;) {
      if (screened_[static_cast<std::size_t>(i)]->has_time()) continue;
      screened_.erase(screened_.begin() + i);
      outcome_.timeline.screenings.erase(outcome_.timeline.screenings.begin() + i);
    }
  }

  Steps<> check_drift() {
    const double interval = kDriftCheckInterval * terms_.time_limit;
    if (reference_ == nullptr || !reference_->has_time() || machine_.now() - last_drift_check_ < interval)
      co_return;
    // Its first prepare may have loaded a library, so that one is given the benefit of the doubt.
    if (runner_.revisit_cost(*reference_) > (reference_->prepares == 1 ? interval : interval / 4)) co_return;
    const std::vector<double> samples = co_await runner_.revisit(*reference_);
    if (!samples.empty()) reference_medians_.push_back(median_of(samples));
    last_drift_check_ = machine_.now();
    forget_failures();
  }

  bool is_eligible(const Candidate& candidate) const {
    return admits(tunable_, terms_.narrowing, candidate.recipe);
  }

  /// Those that could win.
  std::vector<Candidate*> timed() {
    std::vector<Candidate*> found;
    for (Candidate& candidate : candidates_) {
      if (candidate.has_time() && is_eligible(candidate)) found.push_back(&candidate);
    }
    return found;
  }

  std::vector<Candidate*> finalists() {
    std::vector<Candidate*> found = pick_finalists(timed());
    if (reference_ != nullptr && reference_->has_time() && std::ranges::count(found, reference_) == 0) {
      found.push_back(reference_);
    }
    return found;
  }

  double verify_reserve(const std::vector<Candidate*>& field) const {
    return field.empty() ? 0 : kReservedVerifications * runner_.verify_cost(*field.front());
  }

  double reserve() {
    const std::vector<Candidate*> field = finalists();
    double seconds = verify_reserve(field);
    for (const Candidate* candidate : field) seconds += runner_.revisit_cost(*candidate, kReservedRounds);
    // The first few kernels differ by far more than finals could tell apart.
    return std::min(
        seconds, (agenda_.awaits_first_kernels() ? kMostReserveAtFirst : kMostReserve) * terms_.time_limit);
  }

  Steps<> run_finals() {
    const std::vector<Candidate*> field = finalists();
    for (Candidate* candidate : field) candidate->is_finalist = true;
    const double left = runner_.seconds_left();
    const double seconds =
        std::min(left - std::min(verify_reserve(field), left / 2), kLongestFinals * terms_.time_limit);
    const std::vector<double> medians = co_await hold_finals(runner_, field, reference_, seconds);
    reference_medians_.insert(reference_medians_.end(), medians.begin(), medians.end());
  }

  /// From the finalists while any contender among them stands: only their times were taken side by side.
  Candidate* current_choice(bool only_verified) {
    std::vector<Candidate*> field = timed();
    if (only_verified)
      std::erase_if(field, [](const Candidate* one) { return one->status != Trial::Status::verified; });
    const auto is_rival = [&](const Candidate* one) { return one->is_finalist && one != reference_; };
    const auto is_unchecked = [](const Candidate* one) { return !one->is_finalist; };
    if (std::ranges::any_of(field, is_rival)) std::erase_if(field, is_unchecked);
    const std::vector<const Trial*> trials(field.begin(), field.end());
    const Trial* choice = choose(trials, std::ranges::count(field, incumbent_) != 0 ? incumbent_ : nullptr);
    return choice == nullptr ? nullptr : *std::ranges::find(field, choice);
  }

  // The first choice is checked even when time is up, or the whole sweep would have been for nothing.
  Steps<Candidate*> verified_choice() {
    for (bool is_first = true;; is_first = false) {
      Candidate* choice = current_choice(false);
      if (choice == nullptr || choice->status == Trial::Status::verified) co_return choice;
      if (Candidate* safe = current_choice(true); safe != nullptr && !is_first && runner_.must_stop())
        co_return safe;
      co_await verify(*choice);
    }
  }

  Steps<> verify_winners() {
    const Candidate* winner = co_await verified_choice();
    if (winner == nullptr) co_return;
    outcome_.winners.push_back(*winner);
    const std::vector<Candidate*> field = timed();
    const auto alternatives = smaller_alternatives({field.begin(), field.end()}, *winner);
    for (const Trial* trial : alternatives) {
      Candidate& candidate = **std::ranges::find(field, trial);
      const bool has_room = outcome_.winners.size() <= kMostAlternatives && !runner_.is_interrupted() &&
                            runner_.verify_cost(candidate) < runner_.seconds_left();
      if (has_room && candidate.status == Trial::Status::timed) co_await verify(candidate);
      if (candidate.status == Trial::Status::verified) outcome_.winners.push_back(candidate);
    }
  }

  double best_ms() const {
    return best_.time_ms > 0 ? best_.time_ms : std::numeric_limits<double>::infinity();
  }

  double baseline_ms() const {
    return incumbent_ != nullptr && incumbent_->has_time() ? incumbent_->time_ms : 0;
  }

  void finish() {
    outcome_.candidates.assign(candidates_.begin(), candidates_.end());
    for (const Trial& trial : terms_.known) {
      if (std::ranges::count(candidates_, trial.recipe, &Trial::recipe) == 0)
        outcome_.candidates.push_back({trial});
    }
    outcome_.baseline_ms = baseline_ms();
    // Nothing can beat a baseline that is at the floor.
    outcome_.lacks_first_seed = outcome_.lacks_first_seed && !is_answered_;
    outcome_.drifted = has_drifted(reference_medians_);
    outcome_.interrupted = runner_.is_interrupted();
  }

  Tunable& tunable_;
  const SweepTerms& terms_;
  StepMachine& machine_;
  double start_ = machine_.now();
  Runner runner_;
  Agenda agenda_;
  std::optional<Recipe> baseline_ = tunable_.baseline();

  std::deque<Candidate> candidates_;        ///< a deque, so that pointers to them last
  std::vector<const Candidate*> screened_;  ///< one for each of the timeline's screenings
  Timing best_;                             ///< no time until a candidate has run
  Candidate* incumbent_ = nullptr;          ///< the baseline, or the default of a tunable that has none
  Candidate* reference_ = nullptr;          ///< the first that ran; timed again and again to detect drift
  std::vector<double> reference_medians_;
  double last_drift_check_ = 0;
  bool is_answered_ = false;
  SweepOutcome& outcome_;
};

}  // namespace

Steps<> sweep_steps(StepMachine& machine, Tunable& tunable, const Space& space, const SweepTerms& terms,
                    SweepOutcome& outcome) {
  Sweep sweep(machine, tunable, space, terms, outcome);
  co_await sweep.run();
}

SweepOutcome sweep(Tunable& tunable, const Space& space, const SweepTerms& terms, Instruments& instruments) {
  SweepOutcome outcome;
  StepMachine machine([&] { return instruments.now(); });
  machine.begin(sweep_steps(machine, tunable, space, terms, outcome));
  drive(machine, tunable, terms.stream, instruments);
  return outcome;
}

}  // namespace fftune::detail
