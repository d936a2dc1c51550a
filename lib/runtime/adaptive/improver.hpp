#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "runtime/adaptive/account.hpp"
#include "runtime/adaptive/improvable.hpp"
#include "runtime/adaptive/pace.hpp"

namespace fftune::detail {

class Driver;

/// The search of the mode `adaptive`, for one workload. The program's own calls drive it, in turns of a few
/// milliseconds. One thread of the program uses it at a time.
class Improver {
 public:
  using Make = std::function<std::unique_ptr<Improvable>()>;

  /// `make` is not called, and no thread started, until use has earned a turn. `in_force` is what the calls
  /// run now; an empty recipe stands for the baseline. `near` is slot_for_near_batches(), or null.
  Improver(Make make, Recipe in_force, std::shared_ptr<Slot> near = nullptr,
           Account& account = process_account());
  /// Drops the sweep that is under way. Earlier ones are stored.
  ~Improver();
  Improver(const Improver&) = delete;
  Improver& operator=(const Improver&) = delete;

  /// Ahead of a call's own work, unless the program has an error of CUDA's yet to see. It may take a turn.
  /// False once the search is over and may be destroyed; a failure ends it with a warning.
  bool review(Usage use, cudaStream_t caller) noexcept;
  /// Whether the very next call should have a review too.
  bool is_eager() const noexcept { return is_eager_; }

  /// Its result is no longer wanted. It waits for nothing: later reviews end the search.
  void cancel() noexcept;

  bool has_begun() const noexcept { return driver_ != nullptr; }
  /// Whether nothing will happen before the next review.
  bool is_waiting() const;
  /// Seconds for which turns have held the program up.
  double seconds_spent() const noexcept { return pace_.spent(); }

 private:
  void share(Usage use);
  void begin(Usage use);
  bool is_paid_for(Usage use, Prospect prospect);

  Make make_;
  Recipe in_force_;
  std::shared_ptr<Slot> near_;
  double shared_seconds_ = 0;
  Account& account_;
  double reviewed_at_ = account_.now();
  double age_ = 0;  ///< seconds for which the program has been making calls
  Pace pace_;
  std::unique_ptr<Improvable> work_;
  double least_call_seconds_ = 0;
  std::unique_ptr<Driver> driver_;
  pid_t process_ = 0;  ///< that has the search's thread
  int ending_reviews_ = 0;
  bool is_eager_ = false;
  bool is_over_ = false;
};

/// What searches may take of the device's free memory. The device is an ordinal or kHostDevice.
std::size_t spare_memory(int device, std::size_t free_bytes);
/// What a search may allocate now, beside the `held` bytes of what runs the workload.
std::size_t search_budget(const Options& options, std::size_t held);

}  // namespace fftune::detail
