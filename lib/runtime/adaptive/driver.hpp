#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "runtime/adaptive/account.hpp"
#include "runtime/adaptive/search.hpp"
#include "runtime/adaptive/trials.hpp"
#include "runtime/adaptive/worker.hpp"

namespace fftune::detail {

/// Does what a search asks: on the worker if it needs no device, and else in a turn, inside a call.
class Driver {
 public:
  /// What a call offers.
  struct Turn {
    cudaStream_t caller;
    Usage use;
    bool is_opening;
    Pace& pace;
    Account& account;
    std::function<bool(Prospect)> is_paid_for;
  };

  Driver(Improvable& work, Timing in_force);

  /// Whether the next call should offer one too.
  bool offer_turn(const Turn& turn);
  /// The next offer ends the search.
  void cancel() noexcept { is_cancelled_ = true; }
  bool is_waiting() { return has_ended() || worker_.is_asleep(); }
  bool has_ended() const noexcept { return worker_.has_ended(); }

 private:
  bool needs_turn() const;
  void wait_for_worker(const Turn& turn);
  /// With the account locked. False if the search must wait, or has nothing to do in a call.
  bool gets_turn(const Turn& turn);
  bool take_turn(const Turn& turn);
  /// As Worker::Work.
  std::optional<double> work_between_turns();
  /// As Trials::read(). It tells the search of a step that has ended.
  std::optional<double> read(double seconds);
  void trace(double seconds, const char* step) const;
  /// A failure ends the search.
  void attempt(const std::function<void()>& work) noexcept;
  double now() const { return work_.instruments().now(); }

  Improvable& work_;
  AdaptiveSearch search_;
  Trials trials_{work_};
  double step_seconds_ = 0;    ///< of its pieces so far
  double unpaid_seconds_ = 0;  ///< of pieces that the pace has not heard of
  bool may_prepare_ = false;   ///< the pace has allowed the worker a candidate
  int misses_ = 0;             ///< turns in a row that found the device busy
  bool has_missed_ = false;
  bool is_cancelled_ = false;
  bool hurries_ = true;   ///< it is urgent and in its opening, so only its pace holds it back
  double own_calls_ = 0;  ///< that the account has heard of
  std::atomic<bool> awaits_compiler_ = false;
  double last_progress_ = 0;
  double linger_;  ///< seconds after that for which the arrays are kept
  Worker worker_;
};

}  // namespace fftune::detail
