#pragma once

#include <span>

#include "fft/strategy.hpp"
#include "graph/sizes.hpp"

namespace fftune::detail {

/// Every strategy. One that wraps others comes before them.
std::span<const Strategy* const> all_strategies();

/// `overlap-save`: a convolution with a short filter, as many small ones on overlapping blocks.
const Strategy& overlap_save_strategy();
/// `split`: one transform on the host that exceeds the budget, as a row problem and a column problem.
const Strategy& split_strategy();
/// Data on the host goes through the device a tile at a time, while the next tiles are being copied.
const Strategy& streamed_strategy();
/// Arrays on the device are transformed a tile at a time on several streams, so that the passes meet in L2.
const Strategy& tiles_strategy();
/// `cufft`: cuFFT does the butterflies, and small kernels do what else the problem needs.
const Strategy& cufft_strategy();
/// `block`: one kernel of our own reads the data, transforms it on the chip and writes it.
const Strategy& block_strategy();
/// `passes`: several such kernels, for what does not fit the chip.
const Strategy& passes_strategy();
/// `unfused`: a pipeline as element-wise kernels around bare transforms.
const Strategy& unfused_strategy();
/// `axes`: one transform for each group of axes, where cuFFT or `cosine` cannot take them all.
const Strategy& axes_strategy();
/// `cosine`: a cosine or sine transform of one axis, as an FFT between two kernels.
const Strategy& cosine_strategy();

/// Not in the table: cuFFT as a benchmark's baseline. As its users do, it takes c2r input to be Hermitian,
/// and lets real members of odd length mix.
const Strategy& trusting_cufft_strategy();

/// At most that, and only the batch for a bare problem, since cuFFT plans for one layout.
inline Varies what_varies(const Description& problem, Varies most = Varies::sizes) {
  return is_bare(problem) ? Varies::batch : most;
}

/// A strategy has no state, and is never destroyed: plans may be made while statics are.
template <class Kind, auto... arguments>
const Strategy& the_strategy() {
  static const Strategy* const strategy = new Kind(arguments...);
  return *strategy;
}

}  // namespace fftune::detail
