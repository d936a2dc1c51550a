#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/members.hpp"

namespace fftune::detail {

/// The values of a pipeline that are left to its transforms, which are then pipelines themselves. With
/// `spectrum`, one of them has both stages.
struct Fused {
  bool load = false;
  bool spectrum = false;
  bool store = false;
};

/// The pipeline with only these stages, between the work array and whichever ends it keeps.
Description pipeline_part(const Description& problem, std::span<const Stage> stages, Fused keeps, bool crops);

/// Whether a transform is then a part of the pipeline, which takes whole entries of the batch, rather than a
/// bare one of any members.
bool leaves_pipelines(const Description& problem, Fused fused);

/// How an unfused pipeline gets through its transforms. They work on an array in the scratch, which holds
/// some members one after another.
struct WorkArray {
  WorkArray(const Description& problem, std::int64_t members, Fused its_fused = {});

  std::int64_t capacity;  ///< in members
  Fused fused;
  std::vector<Description> transforms;
  /// For each of those, whether it has the problem's dimensions. Otherwise its batch counts members.
  std::vector<bool> are_parts;

  /// Whether a transform works on the user's array. A bare one does so too where that side asks for nothing.
  bool reads_input;
  bool writes_output;
  /// Whether the last transform follows the map that all writes share, so that its results are elements.
  bool crops = false;
  /// Any norm that the transforms leave to the kernel between them, or to those after them.
  double scale_between = 1;
  double scale_after = 1;

  /// What the first stage takes and gives, and what the last gives. They have the problem's dimensions, but
  /// the stride of the batch leads from one member to the next, and other untransformed ones mean nothing.
  Tensor loaded;
  Tensor bins;
  Tensor results;
  /// Where the last transform works. It is not the start if members are mixed on their way there.
  std::size_t last_offset = 0;
  std::size_t bytes = 0;
};

}  // namespace fftune::detail
