#pragma once

#include <cstddef>
#include <cstdint>

#include "fftune/problem.hpp"

namespace fftune::detail::host {

/// The part of a problem that recipes are timed and checked on. It is large enough to overflow the CPU's
/// caches and occupy every thread, and no larger, since neither the time limit nor an interrupt can cut a run
/// short. It has fewer members, to fit half of the budget; where a single member is too large, its axes are
/// shortened.
Problem timing_sample(const Problem& problem, std::size_t budget, std::int64_t threads);

/// How many times longer than its sample the problem takes.
double time_ratio(const Problem& problem, const Problem& sample);

}  // namespace fftune::detail::host
