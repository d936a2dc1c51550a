#include "graph/members.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fftune::detail {

std::vector<std::int64_t> whole_lengths(const Description& problem) {
  return problem.whole.empty() ? lengths_of(problem.fft()) : problem.whole;
}

std::vector<std::int64_t> member_strides(const Description& problem) {
  std::vector<std::int64_t> strides = whole_lengths(problem);
  std::int64_t step = 1;
  for (auto dim = static_cast<int>(strides.size()); dim-- > 0;)
    strides[dim] = is_transformed(problem.fft(), dim) ? 0 : std::exchange(step, step * strides[dim]);
  return strides;
}

std::vector<std::int64_t> run_extents(const Description& problem) {
  std::vector<std::int64_t> extents = lengths_of(problem.fft());
  std::int64_t left = problem.write().run;
  for (auto dim = static_cast<int>(extents.size()); dim-- > 0;) {
    const std::int64_t length = is_transformed(problem.fft(), dim) ? 1 : extents[dim];
    if (left % length != 0 && length % left != 0) return {};
    extents[dim] = std::min(left, length);
    left /= extents[dim];
  }
  return extents;
}

std::int64_t granule_of(const Description& problem, int dim) {
  const std::vector<std::int64_t> extents = run_extents(problem);
  if (!extents.empty()) return extents[dim];
  const std::int64_t run = problem.write().run;
  return dim == kBatchDim ? run / std::gcd(run, member_count(problem.fft()) / problem.batch()) : 0;
}

Description resized(Description problem, int dim, std::int64_t length, bool packed) {
  for (Stage& stage : problem.stages)
    (dim == kBatchDim ? stage.fft.batch : stage.fft.shape[dim - 1]) = length;
  packed ? lay_out(problem) : lay_out(problem, problem.input().strides, problem.output().strides);
  return problem;
}

Description part_of(Description problem, int dim, std::int64_t length, bool packed) {
  const bool has_filters = problem.filter() != nullptr && problem.filter()->shape[kBatchDim] > 1;
  if (has_expressions(problem) || has_filters) problem.whole = whole_lengths(problem);
  return resized(std::move(problem), dim, length, packed);
}

}  // namespace fftune::detail
