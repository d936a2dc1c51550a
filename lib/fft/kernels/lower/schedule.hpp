#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "fft/kernels/lower/pass.hpp"
#include "fft/kernels/lower/route.hpp"

namespace fftune::passes {

/// The passes of a route, and the scratch between them.
struct Schedule {
  std::vector<Pass> passes;
  std::array<std::size_t, kScratchArrays> scratch_bytes{};  ///< multiples of 256

  std::size_t& bytes_of(Array array) { return scratch_bytes.at(static_cast<std::size_t>(array)); }
};

/// Throws InputError, with the reason, when the route does not suit the problem.
Schedule schedule_of(const detail::Description& problem, const Route& route);

// The rest is shared by the two files that make schedules.

Schedule cosine_schedule(const detail::Description& problem, const Route& route);

/// For each leg, the dimensions that it transforms. The route has no reduction.
std::vector<std::vector<std::size_t>> dims_of_legs(const detail::Description& problem, const Route& route);

/// The last step, once all passes are there.
void settle_passes(const detail::Description& problem, Schedule& schedule);

}  // namespace fftune::passes
