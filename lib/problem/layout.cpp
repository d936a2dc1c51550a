#include "problem/layout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "problem/extras.hpp"

namespace fftune::detail {
namespace {

using DimField = std::int64_t Dim::*;

void pack(std::vector<Dim>& dims, DimField length, DimField stride) {
  std::int64_t step = 1;
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) {
    (*dim).*stride = step;
    step *= (*dim).*length;
  }
}

/// The stride of an axis of one element means nothing, so it keeps its default.
void apply_strides(std::vector<Dim>& dims, const std::vector<std::int64_t>& given, DimField length,
                   DimField stride) {
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (dims[i].*length > 1) dims[i].*stride = given[i];
  }
}

void apply_extents(std::vector<Dim>& dims, const FullProblem& problem, const std::vector<int>& axes) {
  for (std::size_t i = 0; i < problem.from.size(); ++i) dims[axes[i] + 1].ilength = problem.from[i];
  for (std::size_t i = 0; i < problem.to.size(); ++i) dims[axes[i] + 1].olength = problem.to[i];
  if (problem.run == 1) return;
  const std::vector<std::int64_t> run = run_extents(problem);
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (!dims[i].transformed) dims[i].olength = run.empty() ? 1 : dims[i].length / run[i];
  }
  if (run.empty()) dims[kBatchDim].olength = member_count(problem) / problem.run;
}

/// In place, the side without strides of its own lies over the other.
void overlay(std::vector<Dim>& dims, const Problem& problem) {
  const bool from_input =
      problem.istrides.empty() ? problem.ostrides.empty() && problem.kind == Kind::c2r : true;
  const DimField from = from_input ? &Dim::istride : &Dim::ostride;
  const DimField to = from_input ? &Dim::ostride : &Dim::istride;
  const bool from_real = from_input ? is_real_input(problem) : is_real_output(problem);
  const auto halved = static_cast<std::size_t>(axes_of(problem).back()) + 1;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const std::int64_t stride = dims[i].*from;
    if (!has_halved_side(problem) || i == halved) {
      dims[i].*to = stride;
    } else {
      dims[i].*to = from_real ? stride / 2 : stride * 2;
    }
  }
}

std::size_t span_of(const FullProblem& problem, DimField length, DimField stride) {
  std::int64_t last = 0;
  for (const Dim& dim : dims_of(problem)) last += (dim.*length - 1) * dim.*stride;
  return static_cast<std::size_t>(last + 1);
}

std::size_t count_of(const FullProblem& problem, DimField length) {
  std::int64_t count = 1;
  for (const Dim& dim : dims_of(problem)) count *= dim.*length;
  return static_cast<std::size_t>(count);
}

}  // namespace

std::vector<int> axes_of(const Problem& problem) {
  std::vector<int> axes = problem.axes;
  if (axes.empty()) {
    axes.resize(problem.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  std::sort(axes.begin(), axes.end());
  return axes;
}

std::vector<std::int64_t> transformed_shape(const Problem& problem) {
  std::vector<std::int64_t> shape;
  for (const int axis : axes_of(problem)) shape.push_back(problem.shape[axis]);
  return shape;
}

std::int64_t transform_size(const Problem& problem) {
  std::int64_t size = 1;
  for (const int axis : axes_of(problem)) size *= problem.shape[axis];
  return size;
}

long double period_of(const Problem& problem) {
  long double product = 1;
  for (const std::int64_t length : transformed_shape(problem)) {
    product *= static_cast<long double>(is_cosine(problem) ? cosine_of(problem).period(length) : length);
  }
  return product;
}

std::vector<Dim> dims_of(const FullProblem& problem) {
  std::vector<Dim> dims(problem.shape.size() + 1);
  for (std::size_t i = 0; i < dims.size(); ++i) {
    dims[i].length = dims[i].ilength = dims[i].olength = i == 0 ? problem.batch : problem.shape[i - 1];
  }
  const std::vector<int> axes = axes_of(problem);
  for (const int axis : axes) dims[axis + 1].transformed = true;
  if (has_halved_side(problem)) {
    Dim& halved = dims[axes.back() + 1];
    (problem.kind == Kind::r2c ? halved.olength : halved.ilength) = halved.length / 2 + 1;
  }
  apply_extents(dims, problem, axes);
  pack(dims, &Dim::ilength, &Dim::istride);
  pack(dims, &Dim::olength, &Dim::ostride);
  if (problem.inplace) {
    Problem packed = static_cast<const Problem&>(problem);
    packed.istrides.clear();
    packed.ostrides.clear();
    overlay(dims, packed);
  }
  apply_strides(dims, problem.istrides, &Dim::ilength, &Dim::istride);
  apply_strides(dims, problem.ostrides, &Dim::olength, &Dim::ostride);
  if (problem.inplace && problem.istrides.empty() != problem.ostrides.empty()) overlay(dims, problem);
  return dims;
}

std::optional<std::pair<std::int64_t, std::int64_t>> find_overlap(const FullProblem& problem, Side side) {
  const DimField length = side == Side::input ? &Dim::ilength : &Dim::olength;
  const DimField stride = side == Side::input ? &Dim::istride : &Dim::ostride;
  std::vector<Dim> dims = dims_of(problem);
  std::ranges::sort(dims, {}, stride);
  std::int64_t span = 1;
  for (const Dim& dim : dims) {
    if (dim.*length == 1) continue;
    if (dim.*stride < span) return std::pair(dim.*stride, span);
    span += (dim.*length - 1) * dim.*stride;
  }
  return std::nullopt;
}

long double scale_of(const Problem& problem) {
  if (problem.operation != Operation::transform) return 1;
  const long double size = period_of(problem);
  const Norm norm = is_cosine(problem) && problem.norm == Norm::none ? Norm::backward : problem.norm;
  if (norm == Norm::ortho) return 1 / std::sqrt(size);
  return norm == (is_inverse(problem) ? Norm::backward : Norm::forward) ? 1 / size : 1;
}

bool is_inverse(const Problem& problem) {
  return problem.kind == Kind::c2r || (problem.kind != Kind::r2c && problem.direction == Direction::inverse);
}

bool convolves(const Problem& problem) { return problem.operation != Operation::transform; }

bool has_real_signal(const Problem& problem) {
  return problem.kind == Kind::r2c || problem.kind == Kind::c2r;
}

bool has_halved_side(const Problem& problem) { return has_real_signal(problem) && !convolves(problem); }

bool is_halved(const Problem& problem, Side side) {
  return has_halved_side(problem) && (side == Side::input) == (problem.kind == Kind::c2r);
}

int halved_dim(const Problem& problem) { return axes_of(problem).back() + 1; }

bool preserves_input(const Problem& problem) { return !problem.inplace && !problem.overwrite; }

bool is_on_device(const Problem& problem) {
  return problem.in == Location::device && problem.out == Location::device;
}

bool is_pageable(const Problem& problem) {
  return problem.in == Location::pageable || problem.out == Location::pageable;
}

std::size_t scalar_bytes(Precision precision) { return precision == Precision::f32 ? 4 : 8; }

Storage storage_for(Precision precision) { return precision == Precision::f32 ? Storage::f32 : Storage::f64; }

std::size_t bytes_of(Storage storage) {
  switch (storage) {
    case Storage::i8:
    case Storage::u8:
      return 1;
    case Storage::f32:
    case Storage::i32:
      return 4;
    case Storage::f64:
      return 8;
    default:
      return 2;
  }
}

std::size_t bytes_of(ElementType type) { return bytes_of(type.storage) * (type.complex ? 2 : 1); }

bool is_real_input(const Problem& problem) { return problem.kind == Kind::r2c || is_cosine(problem); }

bool is_real_output(const Problem& problem) {
  return problem.kind == (convolves(problem) ? Kind::r2c : Kind::c2r) || is_cosine(problem);
}

ElementType input_type(const FullProblem& problem) {
  return {problem.itype == Storage::native ? storage_for(problem.precision) : problem.itype,
          !is_real_input(problem)};
}

ElementType output_type(const FullProblem& problem) {
  return {problem.otype == Storage::native ? storage_for(problem.precision) : problem.otype,
          !is_real_output(problem) && !problem.real_output};
}

std::size_t input_element_bytes(const FullProblem& problem) { return bytes_of(input_type(problem)); }

std::size_t output_element_bytes(const FullProblem& problem) { return bytes_of(output_type(problem)); }

std::size_t input_bytes(const FullProblem& problem) {
  return span_of(problem, &Dim::ilength, &Dim::istride) * input_element_bytes(problem);
}

std::size_t output_bytes(const FullProblem& problem) {
  return span_of(problem, &Dim::olength, &Dim::ostride) * output_element_bytes(problem);
}

std::size_t array_bytes(const FullProblem& problem) {
  const std::size_t input = input_bytes(problem);
  return problem.inplace ? std::max(input, output_bytes(problem)) : input + output_bytes(problem);
}

std::size_t bytes_moved(const FullProblem& problem) {
  return count_of(problem, &Dim::ilength) * input_element_bytes(problem) +
         count_of(problem, &Dim::olength) * output_element_bytes(problem);
}

double flops_of(const FullProblem& problem) {
  const double per_point = problem.kind == Kind::c2c ? 5 : 2.5;
  const double transforms = problem.operation == Operation::transform ? 1 : 2;
  return transforms * per_point * static_cast<double>(count_of(problem, &Dim::length)) *
         std::log2(static_cast<double>(transform_size(problem)));
}

}  // namespace fftune::detail
