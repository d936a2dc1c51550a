#pragma once

// What a kernel needs of an SM, and roughly how long it takes. The model only orders the search.

#include "device/limits.hpp"
#include "fft/kernels/lower/chain.hpp"

namespace fftune::passes {

/// Of one complex value.
inline int value_bytes(Precision precision) { return precision == Precision::f32 ? 8 : 16; }

/// Complex values of shared memory that each of `resident` blocks on an SM may have.
int shared_capacity(Precision precision, int resident, const detail::DeviceLimits& limits);

/// The time to copy a point through device memory, in the units of factor_cost.
double copy_cost(Precision precision, const detail::DeviceLimits& limits);

/// Complex values that a block keeps beside its work area for Rader's element 0.
int rader_origins(const Chain& chain, const Variant& variant);

/// Those that a joined pass leaves free for the ticket, with room to align it.
inline int ticket_values(const Pass& pass) { return is_joined(pass) ? 3 : 0; }

/// Why the device cannot run the variant, or null.
const char* obstacle_to(const Pass& pass, const Variant& variant, const Chain& chain,
                        const detail::DeviceLimits& limits);

/// Blocks that an SM can hold without spilling registers; at least 1.
int natural_residency(const Pass& pass, const Variant& variant, const Chain& chain,
                      const detail::DeviceLimits& limits);

/// Bytes that lie together in device memory: all of a tile's, or only those that one instruction touches.
double contiguous_bytes(const Pass& pass, const Variant& variant, const Chain& chain, bool output,
                        bool whole_tile);

/// Instructions in the kernel's code. The time to compile it is about proportional.
double code_size(const Pass& pass, const Variant& variant, const Chain& chain);

/// SM clocks for the whole pass.
double estimated_clocks(const Pass& pass, const Variant& variant, const Chain& chain,
                        const detail::DeviceLimits& limits);

}  // namespace fftune::passes
