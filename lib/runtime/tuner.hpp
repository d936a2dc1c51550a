#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "fftune/tunable.hpp"
#include "tune/instruments.hpp"

/// What tests and the other layers need of the tuner besides tune() and look_up().
namespace fftune::detail {

/// tune() with the given timer and clock.
TuneResult tune_with(Tunable& tunable, const Options& options, cudaStream_t stream, Instruments& instruments);

/// Why tune() in the mode `tune` would start a sweep, such as "it has not been tuned"; empty for a hit.
std::string reason_to_sweep(Tunable& tunable, const Options& options);

/// Prepares exactly the recipe that another process chose, and makes it this one's choice for the key.
/// Throws if it is not valid here or does not fit.
TuneResult adopt(Tunable& tunable, const Options& options, cudaStream_t stream, TuneResult choice);

class Slot;

/// Answers a thread's calls of tune() in its place. Calls that it makes itself are not delegated.
class TuneDelegate {
 public:
  virtual ~TuneDelegate() = default;
  virtual TuneResult tune(Tunable& tunable, const Options& options, cudaStream_t stream) = 0;
};

extern thread_local TuneDelegate* tune_delegate;

class DelegateScope {
 public:
  explicit DelegateScope(TuneDelegate* delegate) noexcept
      : previous_(std::exchange(tune_delegate, delegate)) {}
  ~DelegateScope() { tune_delegate = previous_; }
  DelegateScope(const DelegateScope&) = delete;
  DelegateScope& operator=(const DelegateScope&) = delete;

 private:
  TuneDelegate* previous_;
};

/// Whether a plan should start without a sweep, and leave that to an Improver. Ranks that tune together and
/// the parts of a sweep cannot, and take the mode `adaptive` for `tune`, as tune() itself does.
bool starts_at_once(const Options& options);
/// Whether ranks are tuning together. They must ask in the same order, whatever their caches hold.
bool is_collective();
/// For those who want a tuned plan now: `adaptive` becomes `tune`.
Options with_sweeps(Options options);

/// Prepares the cached recipe or else the default. A miss is written later, so as not to wait for the disk.
class WithoutSweeps final : public TuneDelegate {
 public:
  /// Hears of a tunable that could improve and has no winner yet, before its default is prepared.
  std::function<void(Tunable&)> on_untuned;
  /// Whether a stored winner is too slow to prepare now. The baseline then runs, if it can, and the search
  /// brings the winner into force.
  std::function<bool(Tunable&, const Recipe&, bool is_borrowed)> puts_off;

  TuneResult tune(Tunable& tunable, const Options& options, cudaStream_t stream) override;
  /// Whether the mode `tune` would have swept the problem.
  bool could_improve(const std::string& problem) const { return to_improve_.contains(problem); }
  /// slot_for_near_batches(), for such a problem.
  std::shared_ptr<Slot> near(const std::string& problem) const { return to_improve_.at(problem); }

 private:
  std::map<std::string, std::shared_ptr<Slot>> to_improve_;
};

/// Forgets the in-process table and the time spent tuning, as a new process would have.
void forget_process_state();

}  // namespace fftune::detail
