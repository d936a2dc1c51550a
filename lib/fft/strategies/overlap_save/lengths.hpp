#pragma once

#include <vector>

#include "device/limits.hpp"
#include "fft/strategies/overlap_save/blocks.hpp"

namespace fftune::detail {

struct RankedLengths {
  Blocks::Sizes lengths;
  double share;  ///< of the whole transform's time, roughly
};

/// The few shapes of a block that could rival the whole transform, most promising first. The
/// problem has no obstacle_to_blocks().
std::vector<RankedLengths> promising_lengths(const Description& problem, const DeviceLimits& limits);

}  // namespace fftune::detail
