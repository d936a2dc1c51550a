#pragma once

#include "fftune/host.hpp"
#include "graph/description.hpp"
#include "verify/measurement.hpp"

namespace fftune::detail::host {

/// Makes the plan, checks its recipe on the transform at the core, and times it in turn with the baseline and
/// the floor. The memory limit binds the plan alone. Throws OutOfMemory if the arrays do not fit.
Measurement measure(const Description& problem, const Options& options);

/// The median time of a plan on arrays of its own. Replaces the filter of a conv or corr.
double time_ms(HostPlan& plan);

}  // namespace fftune::detail::host
