#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "verify/probe.hpp"

namespace fftune::detail {

struct CheckResult {
  double error = 0;  ///< relative L2, over the sampled bins
  std::optional<std::string> fault;
};

enum class Rigour {
  bins,  ///< one run: every element is finite, sampled bins are right, the input is preserved
  full,  ///< two more: every element of an impulse's response is right, and the transform is linear
};

/// Relative L2 errors. These catch faults; the tests hold the far tighter accuracy rule.
struct Tolerance {
  double bins;
  double whole;  ///< of an impulse's response, and of linearity
};

/// A device's part of a check: it poisons the output, writes the signal, runs the transform and sums.
/// Totals::bin_square and Totals::changed are needed only `with_bins`.
using Observe = std::function<probe::Totals(probe::Signal signal, bool with_bins)>;

/// What a check observes, in this order. Only the first is `with_bins`.
std::array<probe::Signal, 3> signals_for(const probe::Shape& shape);

/// For conv and corr, the transform has probe::filter_signal() as its filter.
CheckResult verdict_on(const probe::Shape& shape, const Observe& observe, Tolerance tolerance, Rigour rigour);

}  // namespace fftune::detail
