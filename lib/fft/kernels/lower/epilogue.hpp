#pragma once

// What a block does with whole lines once it has transformed them: it multiplies them by a pipeline's matrix,
// overlap-adds them, or reduces each or their runs. device/epilogue.cuh says how.

#include <cstddef>
#include <vector>

#include "fft/kernels/lower/chain.hpp"
#include "fft/kernels/lower/launch.hpp"
#include "fft/kernels/lower/route.hpp"

namespace fftune::passes {

/// Gives the last pass, of that leg and its dimensions, what the problem needs. Throws InputError if it
/// cannot.
void add_epilogue(const detail::Description& problem, const Leg& leg, const std::vector<std::size_t>& dims,
                  Pass& pass);

/// The complex values of shared memory that it takes beside the phases' own, and in their place. Both are 0
/// for a pass without one.
int epilogue_values(const Pass& pass, const Variant& variant, const Chain& chain);
int overlaid_values(const Pass& pass, const Variant& variant);

/// Works out the rest, from that byte of shared memory on. Throws InputError.
void lay_out_epilogue(LoweredKernel& spec, const Chain& chain, int start);

}  // namespace fftune::passes
