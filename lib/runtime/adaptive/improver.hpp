#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "runtime/adaptive/improvable.hpp"
#include "runtime/adaptive/pace.hpp"

namespace fftune::detail {

class AdaptiveSearch;

/// The search of the mode `adaptive`, for one workload. Its sweeps run on a relay's thread and get the device
/// in turns, inside the program's own calls. One thread of the program uses it at a time.
class Improver {
 public:
  using Make = std::function<std::unique_ptr<Improvable>()>;

  /// `make` is not called, and no thread started, until use has earned a turn. `in_force` is what the calls
  /// run now; an empty recipe stands for the baseline.
  Improver(Make make, Recipe in_force);
  /// Drops the sweep that is under way. Earlier ones are stored.
  ~Improver();
  Improver(const Improver&) = delete;
  Improver& operator=(const Improver&) = delete;

  /// For every Pace::calls_per_review() calls, unless the program has an error of CUDA's yet to see. It may
  /// take a turn. False once the search is over and may be destroyed; a failure ends it with a warning.
  bool review(Usage use, cudaStream_t caller) noexcept;

  bool has_begun() const noexcept { return search_ != nullptr; }
  /// Whether the search is waiting for a review.
  bool is_waiting() const noexcept;
  /// Seconds for which turns have held the program up.
  double seconds_spent() const noexcept { return pace_.spent(); }

 private:
  void begin(Usage use);
  Prospect prospect(Usage use) const;
  bool reaches_idle_device(Usage use, cudaStream_t caller);
  void serve(Relay::Need need, Usage use, cudaStream_t caller);

  Make make_;
  Recipe in_force_;
  Pace pace_;
  std::unique_ptr<Improvable> work_;  ///< until the search takes it
  double least_call_seconds_ = 0;
  std::unique_ptr<AdaptiveSearch> search_;
  pid_t process_ = 0;                  ///< that has the search's thread
  std::uint64_t retries_at_call_ = 0;  ///< after a wait for the device that was in vain
  bool is_over_ = false;
};

/// What a search may allocate now, beside the `held` bytes of what runs the workload. Options::device is an
/// ordinal or kHostDevice.
std::size_t search_budget(const Options& options, std::size_t held);

}  // namespace fftune::detail
