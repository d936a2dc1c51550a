#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "npy/header.hpp"
#include "problem/draft.hpp"

namespace fftune::cli {

/// What `run` does to a file.
struct FileProblem {
  /// Packed and out of place.
  detail::Draft draft;
  /// What the input is converted to, and then cut or padded to. It has as many axes as the file.
  npy::Dtype input_dtype;
  std::vector<std::int64_t> input_shape;
  npy::Dtype output_dtype;
  std::vector<std::int64_t> output_shape;
};

/// Whether the plan converts and pads what it can as it reads, or a copy of the input is made first. The copy
/// may lie on disk, and leaves a bare problem, which needs less memory.
enum class Reading { direct, copied };

/// Applies `words` to the defaults that the files imply, and then `with_flags`, which adds operands and
/// expressions. `filter` may be null. Throws InputError.
FileProblem problem_for_file(const npy::Header& input, const npy::Header* filter, std::string_view words,
                             Reading reading, const std::function<detail::Draft(detail::Draft)>& with_flags);

/// Leading axes that are not transformed join the batch, so that the file can be streamed along them. With
/// expressions they stay, since indices and arrays count them.
detail::Draft with_leading_axes_as_batch(detail::Draft draft);

}  // namespace fftune::cli
