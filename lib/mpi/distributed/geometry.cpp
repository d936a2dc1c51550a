#include "mpi/distributed/geometry.hpp"

#include <algorithm>

#include "device/bytes.hpp"
#include "graph/layout.hpp"
#include "mpi/exchange.hpp"

namespace fftune::mpi::detail {
namespace {

/// Empty if there is none.
std::string obstacle_to(const Problem& problem, Transposed transposed) {
  if (problem.shape.size() < 2 || problem.shape.size() > 3)
    return "it is " + std::to_string(problem.shape.size()) + "D, and only 2D and 3D transforms can be";
  if (core::convolves(problem)) return "conv and corr are not supported";
  if (problem.kind != Kind::c2c && problem.kind != Kind::r2c && problem.kind != Kind::c2r)
    return "only c2c, r2c and c2r are supported";
  if (problem.batch != 1) return "a batch is not supported";
  if (!problem.axes.empty()) return "all its axes must be transformed";
  if (!problem.istrides.empty() || !problem.ostrides.empty()) return "slabs have fixed strides";
  if (!core::is_on_device(problem)) return "the arrays of a GPU's plan must be on that GPU";
  if (transposed == Transposed::input && problem.kind == Kind::r2c)
    return "the input of r2c is real, and only a complex side can be transposed";
  if (transposed == Transposed::output && problem.kind == Kind::c2r)
    return "the output of c2r is real, and only a complex side can be transposed";
  return "";
}

/// Those of real rows that are padded as in place.
std::vector<std::int64_t> padded_strides(Problem problem) {
  problem.kind = Kind::r2c;
  problem.inplace = true;
  std::vector<std::int64_t> strides;
  for (const core::Dim& dim : core::dims_of(problem)) strides.push_back(dim.istride);
  return strides;
}

}  // namespace

Interval run_in(Interval whole, std::int64_t size, std::int64_t index) {
  const std::int64_t skipped = std::min(size * index, whole.count);
  return {whole.first + skipped, std::min(size, whole.count - skipped)};
}

Geometry::Geometry(const Problem& problem, Transposed transposed, int rank, int ranks)
    : problem_(core::canonical(problem)), transposed_(transposed), rank_(rank), ranks_(ranks) {
  if (const std::string obstacle = obstacle_to(problem_, transposed); !obstacle.empty())
    throw InputError(text() + " cannot be distributed: " + obstacle);
}

std::string Geometry::text() const {
  if (transposed_ == Transposed::none) return problem_.text();
  return problem_.text() + (transposed_ == Transposed::input ? " transposed=in" : " transposed=out");
}

std::int64_t Geometry::complex_length(std::size_t axis) const {
  const bool is_halved = problem_.kind != Kind::c2c && axis + 1 == problem_.shape.size();
  return is_halved ? problem_.shape[axis] / 2 + 1 : problem_.shape[axis];
}

std::int64_t Geometry::length(Split split) const { return complex_length(split == Split::rows ? 0 : 1); }

std::int64_t Geometry::most(Split split) const { return core::divide_up(length(split), ranks_); }

Interval Geometry::range_of(Split split, int rank) const {
  return run_in({0, length(split)}, most(split), rank);
}

std::int64_t Geometry::cell_elements() const { return problem_.shape.size() == 3 ? complex_length(2) : 1; }

std::size_t Geometry::cell_bytes() const {
  return cell_elements() * 2 * core::scalar_bytes(problem_.precision);
}

std::size_t Geometry::own_bytes(Split split) const {
  return own(split).count * length(other_than(split)) * cell_bytes();
}

Slabs Geometry::slabs() const {
  const auto slab_of = [this](Transposed side) {
    const Split split = transposed_ == side ? Split::columns : Split::rows;
    const Interval range = own(split);
    return Slab{range.count > 0 ? range.first : 0, range.count, own_bytes(split)};
  };
  Slabs slabs{slab_of(Transposed::input), slab_of(Transposed::output)};
  // The rows are transformed in the output array, whatever it holds in the end.
  slabs.output.bytes = std::max(slabs.output.bytes, own_bytes(Split::rows));
  if (problem_.inplace)
    slabs.input.bytes = slabs.output.bytes = std::max(slabs.input.bytes, slabs.output.bytes);
  return slabs;
}

// Each part has the whole's norm, since the product of their scales is then the whole's.
Problem Geometry::row_problem() const {
  Problem part = problem_;
  if (!is_local()) {
    part.shape.erase(part.shape.begin());
    part.batch = own(Split::rows).count;
    const bool may_overwrite = part.inplace || !has_rows_first();
    part.inplace = may_overwrite && has_exchange();
    part.overwrite = !part.inplace && (part.overwrite || may_overwrite);
  }
  if (part.kind != Kind::c2c && !part.inplace)
    (part.kind == Kind::r2c ? part.istrides : part.ostrides) = padded_strides(part);
  return part;
}

LocalWork Geometry::column_work() const {
  const std::int64_t height = length(Split::rows);
  const std::int64_t width = own(Split::columns).count;
  const std::int64_t cell = cell_elements();
  Problem part;
  part.precision = problem_.precision;
  part.direction = core::is_inverse(problem_) ? Direction::inverse : Direction::forward;
  part.norm = problem_.norm;
  part.shape = {height};
  if (transposed_ == Transposed::none) {
    part.batch = width * cell;
    part.inplace = true;
    part.istrides = part.ostrides = {1, width * cell};
    return {part, cell};
  }
  // The transposition is in the strides of the side that is the caller's.
  std::vector<std::int64_t>& in_work = has_rows_first() ? part.istrides : part.ostrides;
  part.batch = width;
  part.axes = {0};
  in_work = {cell, width * cell};
  if (cell > 1) {
    part.shape.push_back(cell);
    in_work.push_back(1);
  }
  return {part};
}

LocalWork Geometry::local_work(Split split) const {
  return split == Split::rows ? LocalWork{row_problem()} : column_work();
}

std::size_t Geometry::exchanged_bytes() const {
  std::int64_t cells = length(Split::rows) * length(Split::columns);
  for (int rank = 0; rank < ranks_; ++rank)
    cells -= range_of(Split::rows, rank).count * range_of(Split::columns, rank).count;
  return (transposed_ == Transposed::none ? 2 : 1) * cells * cell_bytes();
}

}  // namespace fftune::mpi::detail
