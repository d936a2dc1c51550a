#include "fft/tuning/sample.hpp"

#include <algorithm>

#include "fft/strategies/table.hpp"
#include "fft/tuning/trial_arrays.hpp"
#include "graph/members.hpp"

namespace fftune::detail {
namespace {

/// With the reference's result and the verifier's byte for each number. Small arrays around large transforms
/// count for the time that those take.
std::size_t weight_of(const Description& anywhere) {
  const Description problem = located(anywhere, Location::device);
  const std::size_t numbers = problem.output_bytes() / bytes_of(problem.output().type.storage);
  return std::max(TrialArrays::device_bytes(problem, 1) + problem.output_bytes() + numbers,
                  array_bytes(core_of(problem)) / 4);
}

/// Unlike a tile it is a whole of its own, so its kernels are those of the problem wherever they can be.
Description cut_to(Description problem, int dim, std::int64_t length) {
  const std::int64_t granule = granule_of(problem, dim);
  if (length >= granule || run_extents(problem).empty()) {
    length = std::max(length / granule, std::int64_t{1}) * granule;
  } else {
    problem.writes.front().run = problem.write().run / granule * length;
  }
  // Kernels are compiled for their strides, so on the device the sample keeps them.
  const bool keeps_strides = is_on_device(problem) || find_overlap(problem, Side::input);
  Description part = resized(std::move(problem), dim, length, !keeps_strides);
  for (Tensor& array : std::span(part.tensors).subspan(Description::kFirstOperand)) {
    if (array.is_filter) {
      array.shape[kBatchDim] = std::min(array.shape[kBatchDim], member_count(part.fft()) + 1);
    } else {
      array.shape[dim] = std::min(array.shape[dim], length);
      array = operand(array.name, array.type, array.shape);
    }
  }
  return part;
}

/// A run or an overlap that is cut to one member is gone, and then other strategies have the say.
bool takes_same_recipes(const Description& part, const Description& whole) {
  return std::ranges::all_of(all_strategies(), [&](const Strategy* strategy) {
    return strategy->suits(located(part, Location::device)) ==
           strategy->suits(located(whole, Location::device));
  });
}

}  // namespace

Description pipeline_sample(const Description& problem, int dim, std::size_t limit) {
  Description sample = problem;
  std::vector<int> cuts{kBatchDim, dim};
  for (int axis = 0; axis < std::ssize(problem.fft().shape); ++axis) {
    if (!dims_of(problem)[axis + 1].transformed) cuts.push_back(axis + 1);
  }
  for (const int cut : cuts) {
    const Description before = sample;
    const double share = static_cast<double>(limit) / static_cast<double>(weight_of(before));
    if (share >= 1 || granule_of(before, cut) == 0) continue;
    const auto fitting = static_cast<std::int64_t>(share * static_cast<double>(dims_of(before)[cut].length));
    // What all members share does not shrink with them.
    for (std::int64_t length = std::max<std::int64_t>(fitting, 1); length > 0 && weight_of(sample) > limit;
         length /= 2) {
      Description smaller = cut_to(before, cut, length);
      if (!takes_same_recipes(smaller, problem)) smaller = cut_to(before, cut, 2);
      if (takes_same_recipes(smaller, problem)) sample = smaller;
    }
  }
  return sample;
}

}  // namespace fftune::detail
