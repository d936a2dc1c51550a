#include "fft/tuning/sample.hpp"

#include <algorithm>

#include "fft/tuning/trial_arrays.hpp"
#include "problem/extras.hpp"

namespace fftune::detail {
namespace {

/// With the reference's result and the verifier's byte for each number. Small arrays around large transforms
/// count for the time that those take.
std::size_t weight_of(FullProblem problem) {
  problem.in = problem.out = Location::device;
  const std::size_t numbers = problem.output_bytes() / bytes_of(output_type(problem).storage);
  return std::max(TrialArrays::device_bytes(problem, 1) + problem.output_bytes() + numbers,
                  array_bytes(core_of(problem)) / 4);
}

/// Unlike a tile it is a whole of its own, so its kernels are those of the problem wherever they can be.
FullProblem cut_to(FullProblem problem, int dim, std::int64_t length) {
  const std::int64_t granule = granule_of(problem, dim);
  if (length >= granule || run_extents(problem).empty()) {
    length = std::max(length / granule, std::int64_t{1}) * granule;
  } else {
    problem.run = problem.run / granule * length;
  }
  // Kernels are compiled for their strides, so on the device the sample keeps them.
  const bool keeps_strides = is_on_device(problem) || find_overlap(problem, Side::input);
  const std::vector<Dim> dims = dims_of(problem);
  problem.istrides = problem.ostrides = {};
  for (const Dim& one : keeps_strides ? dims : std::vector<Dim>()) {
    problem.istrides.push_back(one.istride);
    problem.ostrides.push_back(one.ostride);
  }
  (dim == kBatchDim ? problem.batch : problem.shape[dim - 1]) = length;
  const std::size_t from_the_end = dims.size() - dim;
  for (NamedArray& array : problem.expressions.arrays) {
    if (array.shape.size() < from_the_end) continue;
    std::int64_t& own = array.shape[array.shape.size() - from_the_end];
    own = std::min(own, length);
  }
  problem.filters = std::min(problem.filters, member_count(problem) + 1);
  return canonical(problem);
}

}  // namespace

FullProblem pipeline_sample(const FullProblem& problem, int dim, std::size_t limit) {
  FullProblem sample = problem;
  std::vector<int> cuts{kBatchDim, dim};
  for (int axis = 0; axis < std::ssize(problem.shape); ++axis) {
    if (!dims_of(problem)[axis + 1].transformed) cuts.push_back(axis + 1);
  }
  for (const int cut : cuts) {
    const FullProblem before = sample;
    const double share = static_cast<double>(limit) / static_cast<double>(weight_of(before));
    if (share >= 1 || granule_of(before, cut) == 0) continue;
    const auto fitting = static_cast<std::int64_t>(share * static_cast<double>(dims_of(before)[cut].length));
    // What all members share does not shrink with them.
    for (std::int64_t length = std::max<std::int64_t>(fitting, 1); length > 0 && weight_of(sample) > limit;
         length /= 2) {
      FullProblem smaller = cut_to(before, cut, length);
      // A bare problem takes other recipes.
      if (is_bare(smaller)) smaller = cut_to(before, cut, 2);
      sample = is_bare(smaller) ? sample : smaller;
    }
  }
  return sample;
}

}  // namespace fftune::detail
