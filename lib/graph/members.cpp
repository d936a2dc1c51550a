#include "graph/members.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/views.hpp"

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

std::vector<std::int64_t> run_extents(const Description& problem, const Write& write) {
  std::vector<std::int64_t> extents = lengths_of(problem.fft());
  std::int64_t left = write.run;
  for (auto dim = static_cast<int>(extents.size()); dim-- > 0;) {
    const std::int64_t length = is_transformed(problem.fft(), dim) ? 1 : extents[dim];
    if (left % length != 0 && length % left != 0) return {};
    extents[dim] = std::min(left, length);
    left /= extents[dim];
  }
  return extents;
}

std::int64_t mixed_members(const Description& problem) {
  const std::vector<std::int64_t> lengths = lengths_of(problem.fft());
  std::int64_t inner = 1;
  std::int64_t mixed = 1;
  for (auto dim = static_cast<int>(lengths.size()); dim-- > 0;) {
    if (!is_transformed(problem.fft(), dim)) inner *= lengths[dim];
    for (const MappedRead& view : problem.views) {
      if (view.of.of == Read::Of::result && !view.at[dim].is(dim)) mixed = inner;
    }
  }
  return mixed;
}

std::int64_t granule_of(const Description& problem, int dim) {
  if (dim != kBatchDim) {
    const auto is_of_members = [](const MappedRead& view) {
      return view.of.of == Read::Of::result || view.of.which == Description::kInput;
    };
    // A tile's origin is not that of its output, by which `after` counts.
    const std::optional<NodeId> after = problem.write().after;
    const bool needs_origin =
        after && (depends_on(problem, *after, dim) || depends_on(problem, *after, kBatchDim));
    const bool is_tied = problem.input().is_mapped || problem.output().is_mapped ||
                         problem.writes.size() > 1 || needs_origin ||
                         std::ranges::any_of(problem.views, is_of_members);
    const std::vector<std::int64_t> extents = run_extents(problem);
    return is_tied || extents.empty() ? 0 : extents[dim];
  }
  const std::int64_t inner = member_count(problem.fft()) / problem.batch();
  std::int64_t granule = 1;
  for (const Write& write : problem.writes) {
    // A tile's origin counts entries of the problem's batch, which are then not those of the output's.
    if (inner % write.run != 0 || run_extents(problem, write).empty()) {
      if (write.after && depends_on(problem, *write.after, dim)) return problem.batch();
    }
    granule = std::lcm(granule, write.run / std::gcd(write.run, inner));
  }
  return granule;
}

std::int64_t batch_offset(const Description& problem, std::size_t write, std::int64_t entry) {
  const Tensor& output = problem.output(write);
  const std::int64_t common = std::gcd(output.shape[kBatchDim], problem.batch());
  return entry / (problem.batch() / common) * (output.shape[kBatchDim] / common) * output.strides[kBatchDim];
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
