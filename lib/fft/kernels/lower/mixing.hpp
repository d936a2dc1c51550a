#pragma once

// Values that read a transform's results in other members, between the transforms or after them. The pass
// that works out such a value holds those members as the rows of its tile, and so has them in shared memory.

#include <optional>

#include "fft/kernels/lower/schedule.hpp"

namespace fftune::passes {

/// The dimension along which the problem does so. Throws InputError if there are several.
std::optional<int> mixed_dim(const detail::Description& problem);

/// Before a reduction's passes are added, and the members are sorted. Throws InputError if a pass cannot mix.
void add_mixing(const detail::Description& problem, Schedule& schedule);

}  // namespace fftune::passes
