#pragma once

// Which passes are worth joining in one kernel, and how.

#include <span>
#include <vector>

#include "fft/kernels/lower/program.hpp"
#include "fft/kernels/search/variant_search.hpp"

namespace fftune::passes {

/// Joins the passes wherever their slices fit in L2 and the whole does not. The ranges cover all passes.
std::vector<PassRange> promising_ranges(const std::vector<Pass>& passes, const detail::DeviceLimits& limits);

struct RankedBlock {
  int block = 0;
  int resident = 0;
  double clocks = 0;
};

/// For joined passes, fastest first by the model.
std::vector<RankedBlock> promising_blocks(std::span<const Pass> passes, const detail::DeviceLimits& limits,
                                          const Fixed& fixed);

/// How much slower than the model they are, because a slice leaves little of L2 to the tiles around it.
double crowding(std::span<const Pass> passes, const detail::DeviceLimits& limits);

/// `fixed` for one of those passes.
Fixed joined_in(Fixed fixed, int block, int resident);

/// Gives the variants of joined passes a first group and lag.
void time_joined(std::span<const Pass> passes, std::span<Variant> variants,
                 const detail::DeviceLimits& limits);

/// The design with another lag or group for the range, which needs no new kernel.
std::vector<Design> retimed(const Design& design, PassRange range);

}  // namespace fftune::passes
