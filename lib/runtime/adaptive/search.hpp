#pragma once

#include <atomic>
#include <memory>

#include "runtime/adaptive/improvable.hpp"
#include "runtime/adaptive/pace.hpp"
#include "runtime/lookup/policy.hpp"

namespace fftune::detail {

/// What an Improver's thread does: ordinary sweeps, each going on from the trials that the last one stored.
/// A sweep is cut short once it has found something faster, so that this is verified and takes over.
///
/// It is also the sweeps' instruments, whose clock stands still while they wait for the program.
class AdaptiveSearch final : private Instruments {
 public:
  /// Starts the thread. `in_force` is as for Improver; its time is that of the program's own calls.
  AdaptiveSearch(std::unique_ptr<Improvable> work, Timing in_force);
  ~AdaptiveSearch() override { relay_.stop(); }

  Improvable& work() { return *work_; }
  Relay& relay() { return relay_; }
  /// For any thread. It knows nothing of the headroom.
  Prospect prospect() const { return {.saving = saving_, .is_promising = is_promising_}; }

 private:
  void run();
  /// False if there is no more to do.
  bool sweep_once();
  void consider(const TuneRequest& request, const Verdict& verdict, const TuneResult& sweep);
  void note_trial(const Progress& progress);
  void interrupt();

  double time_ms(const std::function<void()>& timed) override;
  double now() override;
  void sleep(double seconds) override;
  void settle() override;

  std::unique_ptr<Improvable> work_;
  std::string problem_;
  Timing in_force_;
  double best_seen_ms_;  ///< what a trial must beat to be news
  double seconds_swept_ = 0;
  int trials_ = 0;
  int trials_to_store_;
  std::atomic<double> saving_ = 0;
  std::atomic<bool> is_promising_ = true;

  // Of the sweep that is under way.
  std::atomic<bool> is_interrupted_ = false;
  bool may_interrupt_ = false;
  int news_at_trial_ = 0;  ///< 0 without news
  double slept_since_trial_ = 0;
  double uncounted_seconds_ = 0;

  Relay relay_;
};

}  // namespace fftune::detail
