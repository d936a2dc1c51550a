#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

/// When a search may hold the program up, as pure code. All times are in seconds.
namespace fftune::detail {

/// How much this process has used a problem.
struct Usage {
  std::uint64_t calls = 0;
  double call_seconds = 0;     ///< of the recipe that it started with; 0 until that is known
  std::uint64_t stood_by = 0;  ///< those of the calls that something else ran, and so no recipe sped up

  double seconds() const { return static_cast<double>(calls) * call_seconds; }
  double own_calls() const { return static_cast<double>(calls) - static_cast<double>(stood_by); }
};

/// What a search has to show for itself. Shares are of the time of the recipe that it started with.
struct Prospect {
  double headroom = 1;  ///< the share that any recipe could save
  double saving = 0;    ///< the share that the one in force does
  /// It has tried little yet, or has something faster to bring into force, or its first trials to store.
  bool is_promising = true;
  /// It has yet to time its first candidate, or has a first or a large gain to bring into force.
  bool is_urgent = true;
};

/// Use earns time, and turns spend it. A turn that runs over is repaid before the next.
class Pace {
 public:
  /// Most of the gain comes from the first few kernels, so early use lends time for those.
  static constexpr double kEarlyUse = 2;
  static constexpr double kEarlyShare = 0.25;
  /// Beyond that, a search costs the program this share of its use, or a part of what it has saved.
  static constexpr double kLastingShare = 0.015;
  static constexpr double kShareOfSavings = 0.4;
  /// A program of shorter calls may be bound by its launches, and then sees little of what they save.
  static constexpr double kBriefCall = 30e-6;
  static constexpr std::uint64_t kFewestCalls = 8;
  /// A turn begins no piece of work that is likely to end after this.
  static constexpr double kTurn = 0.002;

  /// Whether a candidate may be begun now. Turns come in runs, which share one set of arrays.
  bool allows(Usage use, Prospect prospect = {}) {
    const double calls = use.own_calls() - std::exchange(calls_, use.own_calls());
    const double still_to_gain = std::max(prospect.headroom - prospect.saving, 0.0);
    if (use.call_seconds >= kBriefCall)
      earned_ += calls * use.call_seconds * std::min(kShareOfSavings * prospect.saving, still_to_gain);
    loan_ = prospect.is_promising ? prospect.headroom * kEarlyShare * std::min(use.seconds(), kEarlyUse)
                                  : std::min(loan_, spent_);
    const double left =
        loan_ + prospect.headroom * kLastingShare * (use.seconds() + inherited_) + earned_ - spent_;
    return is_in_a_run_ = use.calls >= kFewestCalls && left > (is_in_a_run_ ? 0 : shortest_run(use));
  }

  /// The use of other problems that can borrow the winner. It earns only the lasting share.
  void inherit(double seconds) { inherited_ += seconds; }
  void end_run() { is_in_a_run_ = false; }
  void spend(double seconds) { spent_ += seconds; }
  double spent() const { return spent_; }

  /// Calls between two looks at the search: few enough that it seldom waits, and so many that they are free.
  static std::uint64_t calls_per_review(Usage use) {
    constexpr double kInterval = 0.002;
    constexpr double kMostCalls = 256;
    const double calls =
        use.call_seconds > 0 ? kInterval / use.call_seconds : static_cast<double>(use.calls) / 4;
    return static_cast<std::uint64_t>(std::clamp(calls, 1.0, kMostCalls));
  }

  /// How long a call may wait for the work ahead of it, which its result has to wait for anyway. If the
  /// problem has a quarter of the device's time, that empties any queue in the end.
  static double patience(Usage use) { return std::clamp(4 * use.call_seconds, 0.002, 0.1); }

 private:
  /// Long enough to be mostly timing.
  static double shortest_run(Usage use) {
    constexpr double kLeast = 0.015;
    constexpr double kCalls = 20;
    constexpr double kMostForCalls = 0.25;
    return std::clamp(kCalls * use.call_seconds, kLeast, kMostForCalls);
  }

  double calls_ = 0;   ///< whose savings are counted
  double earned_ = 0;  ///< by those savings
  double inherited_ = 0;
  double loan_ = 0;
  double spent_ = 0;
  bool is_in_a_run_ = false;
};

}  // namespace fftune::detail
