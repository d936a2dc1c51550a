#include "verify/probe.hpp"

#include <algorithm>
#include <numbers>
#include <ranges>

#include "graph/layout.hpp"

namespace fftune::detail::probe {
namespace {

static_assert(kSlots == kMaxRank);

Array array_of(const std::vector<Dim>& dims, std::int64_t Dim::* length, std::int64_t Dim::* stride,
               bool real) {
  Array array;
  array.real = real;
  int slot = 0;
  std::int64_t weight = 1;
  for (const Dim& dim : std::views::reverse(dims)) {
    const std::int64_t stored = dim.*length;
    array.count *= stored;
    if (dim.transformed) {
      array.axes[array.rank++] = {stored, dim.*stride, array.stored.product, 0};
      array.stored.at[slot++] = stored;
      array.stored.product *= stored;
    } else {
      array.axes[array.rank++] = {stored, dim.*stride, 0, weight};
      weight *= stored;
    }
  }
  std::stable_sort(
      array.axes, array.axes + array.rank,
      [](const Array::StoredAxis& a, const Array::StoredAxis& b) { return a.stride < b.stride; });
  return array;
}

Symmetry symmetry_of(Cosine cosine) {
  // A signal that is odd about a sample is zero there, so that sample is not stored.
  const int on_sample = cosine.sine ? 2 : 0;
  return {.input_start = cosine.type % 2 == 0 ? 1 : on_sample,
          .output_start = cosine.type >= 3 ? 1 : on_sample,
          .sine = cosine.sine,
          .input_edge = cosine.orthogonal ? std::numbers::sqrt2 : 1,
          .output_edge = cosine.orthogonal ? std::numbers::sqrt2 / 2 : 1};
}

}  // namespace

Shape shape_of(const Problem& problem) {
  const std::vector<Dim> dims = dims_of(problem);
  Shape shape;
  shape.input = array_of(dims, &Dim::ilength, &Dim::istride, is_real_input(problem));
  shape.output = array_of(dims, &Dim::olength, &Dim::ostride, is_real_output(problem));
  shape.rank = static_cast<int>(axes_of(problem).size());
  shape.lengths = shape.input.real ? shape.input.stored : shape.output.stored;
  shape.cosine = is_cosine(problem);
  if (shape.cosine) shape.symmetry = symmetry_of(cosine_of(problem));
  for (int slot = 0; slot < shape.rank; ++slot) {
    const std::int64_t length = shape.lengths.at[slot];
    shape.periods[slot] = shape.cosine ? cosine_of(problem).period(length) : length;
  }
  shape.operation = problem.operation;
  shape.inverse = is_inverse(problem);
  shape.single = problem.precision == Precision::f32;
  shape.scale = static_cast<double>(scale_of(problem));
  // Such a filter leaves the size of its input about as it was.
  shape.filter_amplitude = std::ldexp(1, -std::ilogb(static_cast<double>(transform_size(problem))) / 2);
  return shape;
}

}  // namespace fftune::detail::probe
