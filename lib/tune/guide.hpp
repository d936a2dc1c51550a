#pragma once

#include <span>
#include <string>
#include <vector>

#include "fftune/tunable.hpp"

namespace fftune::detail {

/// A second base for a Tunable that knows where a sweep's time is best spent.
class Guide {
 public:
  virtual ~Guide() = default;

  /// Whether its likeliest winners come first, so that a run of poor ones says something of the rest.
  virtual bool suits_stopping_rule() const = 0;
  /// No recipe can be faster than this; 0 if that is not known.
  virtual double floor_ms() const { return 0; }
  /// What a search should time in place of an earlier winner.
  virtual Recipe candidate_for(const Recipe& seed) const { return seed; }
  /// Asked of a refinement when its turn comes. Timings come fastest first.
  virtual bool could_win(const Recipe& /*recipe*/, std::span<const Timing> /*timings*/) const { return true; }
  /// Whether preparing it holds the sweep up. As a refinement, it then waits for the first kernels' times.
  virtual bool is_slow_to_prepare(const Recipe& /*recipe*/) const { return false; }
  /// Other families whose winners are worth trying, most alike first.
  virtual std::vector<std::string> related_families() const { return {}; }
  /// Of the time limit, for one of several sweeps that make one plan.
  virtual double time_share() const { return 1; }
};

/// Null if it is none.
inline const Guide* guide_of(const Tunable& tunable) { return dynamic_cast<const Guide*>(&tunable); }

}  // namespace fftune::detail
