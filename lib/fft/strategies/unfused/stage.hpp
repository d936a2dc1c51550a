#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "problem/extras.hpp"

namespace fftune::detail {

/// How an unfused pipeline gets through bare transforms. They work on the stage: an array in the scratch that
/// holds some members at their full size, one after another.
struct Stage {
  Stage(const FullProblem& problem, std::int64_t members);

  /// Where a side asks for nothing but the transform, that works on the user's array and a step is saved.
  bool reads_input;
  bool writes_output;
  /// One, or the forward and the inverse transform of a convolution.
  std::vector<FullProblem> transforms;
  std::size_t bytes;
  /// What the transforms leave of the norm to the store. Only a cosine transform applies its own.
  double scale;
};

}  // namespace fftune::detail
