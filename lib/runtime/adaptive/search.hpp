#pragma once

#include <atomic>
#include <optional>
#include <set>
#include <string>

#include "runtime/adaptive/improvable.hpp"
#include "runtime/adaptive/pace.hpp"
#include "runtime/lookup/policy.hpp"
#include "runtime/session.hpp"

namespace fftune::detail {

/// Ordinary sweeps as one state machine, each going on from the trials that the last one stored. A sweep is
/// cut short once it has found something faster, so that this is verified and takes over. The first ends
/// with the tunable's first guess, and so need not wait for the other candidates to be ranked.
///
/// Its clock stands still while it waits for the program.
class AdaptiveSearch {
 public:
  /// On a thread of the program. `in_force` is as for Improver; its time is that of the program's own calls.
  AdaptiveSearch(Improvable& work, Timing in_force);

  /// Nothing once it has ended.
  const std::optional<TrialStep>& step() const noexcept { return step_; }
  /// The step took so long. After a step of the kind `plan`, this may be slow.
  void tell(StepResult result, double seconds);
  /// These two do the step of their name, and go on. A takeover may need several calls.
  void wait();
  void take_over();
  void end() noexcept { step_.reset(); }

  const std::string& problem() const noexcept { return problem_; }
  /// It knows nothing of the headroom.
  Prospect prospect() const { return prospect_; }

 private:
  void renew_request();
  Steps<> run();
  /// False if there is no more to do.
  Steps<bool> sweep_once();
  SweepTerms terms_for(Session& session, const Space& space);
  Steps<> consider(const Verdict& verdict, const TuneResult& sweep);
  void count_candidate(const Trial& trial, const Space& space);
  void note_trial(const Progress& progress);
  void interrupt() { is_interrupted_ = may_interrupt_; }

  Improvable& work_;
  Options options_;
  std::optional<TuneRequest> request_;
  std::string problem_;
  Timing in_force_;
  TuneResult choice_;    ///< that is to take over
  double best_seen_ms_;  ///< what a trial must beat to be news
  double seconds_swept_ = 0;
  int trials_ = 0;
  std::set<std::string> tried_;  ///< but for the baseline
  int candidates_ = 0;           ///< those of them that count as a try at a gain
  bool has_compiled_ = false;
  bool has_explored_ = false;  ///< in a sweep that has ended
  int trials_to_store_;
  Prospect prospect_;

  // Of the sweep that is under way.
  SweepOutcome outcome_;
  bool is_guessing_ = false;
  std::atomic<bool> is_interrupted_ = false;
  bool may_interrupt_ = false;
  int news_at_trial_ = 0;  ///< 0 without news
  double slept_since_trial_ = 0;

  double uncounted_seconds_ = 0;
  double asked_at_ = 0;
  std::optional<TrialStep> step_ = TrialStep{};
  StepMachine machine_{[this] { return work_.instruments().now() - uncounted_seconds_; }};
};

}  // namespace fftune::detail
