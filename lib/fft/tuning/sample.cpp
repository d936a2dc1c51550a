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
  std::size_t bytes = TrialArrays::device_bytes(problem, 2) / 2;  // one copy, without its guard bands
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    const Tensor& output = problem.output(k);
    bytes += bytes_of(output) + bytes_of(output) / bytes_of(output.type.storage);
  }
  return std::max(bytes, array_bytes(core_of(problem)) / 4);
}

/// Unlike a tile it is a whole of its own, so its kernels are those of the problem wherever they can be.
Description cut_to(Description problem, int dim, std::int64_t length) {
  const std::int64_t granule = granule_of(problem, dim);
  if (length >= granule || run_extents(problem).empty() || !is_plain(problem)) {
    length = std::max(length / granule, std::int64_t{1}) * granule;
  } else {
    problem.writes.front().run = problem.write().run / granule * length;
  }
  // Kernels are compiled for their strides, so on the device the sample keeps them.
  const bool keeps_strides = is_on_device(problem) || find_overlap(problem.input());
  Description part = resized(std::move(problem), dim, length, !keeps_strides);
  for (int t = Description::kFirstOperand; t < std::ssize(part.tensors); ++t) {
    Tensor& array = part.tensors[t];
    // Views and matrices do not go along the problem's dimensions.
    if (std::ranges::count(part.views, Read{Read::Of::tensor, t}, &MappedRead::of) > 0 ||
        std::ranges::count(part.writes, t, &Write::matrix) > 0)
      continue;
    if (array.is_filter) {
      array.shape[kBatchDim] = std::min(array.shape[kBatchDim], member_count(part.fft()) + 1);
      continue;
    }
    const bool is_packed = array.strides == operand("", array.type, array.shape).strides;
    array.shape[dim] = std::min(array.shape[dim], length);
    if (array.shape[dim] == 1) array.strides[dim] = 0;
    if (is_packed) array = operand(array.name, array.type, array.shape);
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
