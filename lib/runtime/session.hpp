#pragma once

#include "runtime/claims.hpp"
#include "runtime/history.hpp"

namespace fftune::detail {

/// What surrounds one sweep: its terms, from the request and the cache, its reports, and its record.
class Session {
 public:
  /// Starts the first compiles. `compiles_ahead` is as in SweepTerms, and `others` as for History.
  Session(const TuneRequest& request, std::function<double()> clock, std::size_t compiles_ahead = 0,
          std::size_t others = SIZE_MAX);

  double time_limit() const noexcept { return time_limit_; }
  double seconds_spent() const { return clock_() - start_; }
  bool starts_from_a_guess() const noexcept { return history_.starts_from_a_guess(); }
  Space space() const;
  /// They refer to the session.
  SweepTerms terms();
  /// Stores the outcome. The result's source is `tuned` if there is a winner. If there was no room or time to
  /// measure, it is `untuned` and has no recipe. Throws if candidates were tried and none works.
  TuneResult conclude(const SweepOutcome& outcome, bool was_alone);
  void report(bool finished);

 private:
  void note(const Trial& trial) const;
  void log_timeline(Timeline timeline, double seconds) const;
  TuneResult result_of(const SweepOutcome& outcome);
  void store(const SweepOutcome& outcome, const TuneResult& result) const;
  void explain_lack_of_winner(const SweepOutcome& outcome) const;

  const TuneRequest& request_;
  std::function<double()> clock_;
  double time_limit_ = seconds_allowed(request_.settings);
  bool is_part_ = is_sweeping();
  std::size_t compiles_ahead_;
  double start_ = clock_();
  History history_;
  Progress progress_;
};

/// An error left by the program must not be blamed on the first candidate. Throws if it is sticky.
void check_earlier_errors(const TuneRequest& request, Instruments& instruments);

/// A whole session at once, between the tunable's hooks.
TuneResult sweep_and_store(const TuneRequest& request, Instruments& instruments, const DeviceClaim& device);

}  // namespace fftune::detail
