#pragma once

#include <cstddef>
#include <optional>

#include "fft/copy/box.hpp"
#include "fft/strategies/cufft/layout.hpp"

namespace fftune::detail {

/// How data gets through cuFFT, in the order of the fields. The first edge of each box is the batch.
/// The stage is an array in the scratch with the transformed axes innermost.
struct CufftSteps {
  std::optional<Box> gather;      ///< from the input to the stage, which `first` then reads
  bool widens = false;            ///< the gather is launch_widen()'s
  std::optional<Box> symmetrize;  ///< of what `first` reads: the planes where c2r assumes symmetry
  CufftLayout first;
  bool first_to_stage = false;  ///< else to the output
  std::optional<Box> multiply;  ///< by the filter's spectrum, of what `first` wrote
  std::optional<Box> widen;     ///< of that product
  std::optional<CufftLayout> second;
  bool ends_in_stage = false;
  std::optional<Box> finish;  ///< from where the transforms ended to the output, scaling
  std::size_t stage_bytes = 0;

  bool has_own_kernels() const { return gather || symmetrize || multiply || finish; }
};

/// cuFFT works on the caller's arrays, if it can address them.
std::optional<CufftSteps> direct_steps(const Problem& problem);

/// cuFFT works in place on the stage. Serves every problem.
CufftSteps staged_steps(const Problem& problem);

/// For a real signal: cuFFT works on a stage of whole complex rows, which it never pairs.
CufftSteps widened_steps(const Problem& problem);

/// Those of the input of c2r, as for launch_symmetrize().
Box symmetric_planes(const Problem& problem);

}  // namespace fftune::detail
