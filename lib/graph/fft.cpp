#include "graph/fft.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <utility>

#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

void validate_sizes(const Problem& problem) {
  if (problem.shape.empty()) throw InputError("the problem has no shape, such as 1024 or 256x256");
  if (problem.shape.size() > kMaxRank) {
    throw InputError("the shape has " + std::to_string(problem.shape.size()) + " axes; the limit is 8");
  }
  if (problem.batch < 1) throw InputError("batch must be at least 1, not " + std::to_string(problem.batch));
  for (const std::int64_t length : problem.shape) {
    if (length < 1) throw InputError("every size must be at least 1, not " + std::to_string(length));
  }
  std::int64_t elements = problem.batch;
  for (const std::int64_t length : problem.shape) {
    if (length > kMaxElements / elements) {
      throw InputError("the shape and batch are too large: the limit is 2^44 elements");
    }
    elements *= length;
  }
}

void validate_axes(const Problem& problem) {
  const std::vector<int> axes = axes_of(problem);
  for (const int axis : axes) {
    if (axis < 0 || std::cmp_greater_equal(axis, problem.shape.size())) {
      throw InputError("axis " + std::to_string(axis) + " is out of range: the shape has axes 0 to " +
                       std::to_string(problem.shape.size() - 1));
    }
    if (problem.shape[axis] > kMaxTransformedLength) {
      throw InputError("length " + std::to_string(problem.shape[axis]) +
                       " is too large: the limit is 2^32 on a transformed axis");
    }
  }
  if (const auto twice = std::adjacent_find(axes.begin(), axes.end()); twice != axes.end()) {
    throw InputError("axis " + std::to_string(*twice) + " is listed twice");
  }
  // NumPy halves the axis listed last, so any other order would silently mean something else here.
  if (has_halved_side(problem) && !problem.axes.empty() && problem.axes.back() != axes.back()) {
    throw InputError("r2c and c2r halve the highest transformed axis, so it must come last in axes=");
  }
}

void validate_cosine(const Problem& problem) {
  if (convolves(problem)) {
    throw InputError("conv and corr are c2c, or r2c for real data, never a cosine or sine kind");
  }
  if (problem.kind == Kind::dct1 && std::ranges::count(transformed_shape(problem), 1) != 0) {
    throw InputError("dct1 needs a length of at least 2 on every transformed axis, not 1");
  }
}

void validate_convolution(const Problem& problem) {
  if (problem.kind == Kind::c2r) throw InputError("conv and corr are c2c, or r2c for real data, never c2r");
  if (is_inverse(problem)) throw InputError("conv and corr have no inverse direction");
  if (problem.norm == Norm::ortho || problem.norm == Norm::forward) {
    throw InputError("conv and corr give the plain circular sum and take no norm");
  }
}

}  // namespace

std::int64_t product(std::span<const std::int64_t> numbers) {
  return std::reduce(numbers.begin(), numbers.end(), std::int64_t{1}, std::multiplies{});
}

void validate_fft(const Problem& problem) {
  validate_sizes(problem);
  validate_axes(problem);
  if (is_cosine(problem)) validate_cosine(problem);
  if (convolves(problem)) validate_convolution(problem);
}

std::vector<int> axes_of(const Problem& problem) {
  std::vector<int> axes = problem.axes;
  if (axes.empty()) {
    axes.resize(problem.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  std::sort(axes.begin(), axes.end());
  return axes;
}

bool is_transformed(const Problem& problem, int dim) {
  return dim != kBatchDim && (problem.axes.empty() || std::ranges::count(problem.axes, dim - 1) != 0);
}

std::vector<std::int64_t> lengths_of(const Problem& problem) {
  std::vector<std::int64_t> lengths = problem.shape;
  lengths.insert(lengths.begin(), problem.batch);
  return lengths;
}

std::vector<std::int64_t> lengths_of(const Problem& problem, Side side) {
  std::vector<std::int64_t> lengths = lengths_of(problem);
  if (is_halved(problem, side)) lengths[halved_dim(problem)] = spectrum_shape(problem).back();
  return lengths;
}

std::vector<std::int64_t> transformed_shape(const Problem& problem) {
  std::vector<std::int64_t> shape;
  for (const int axis : axes_of(problem)) shape.push_back(problem.shape[axis]);
  return shape;
}

std::vector<std::int64_t> spectrum_shape(const Problem& problem) {
  std::vector<std::int64_t> shape = transformed_shape(problem);
  if (has_real_signal(problem)) shape.back() = shape.back() / 2 + 1;
  return shape;
}

std::int64_t transform_size(const Problem& problem) {
  std::int64_t size = 1;
  for (const int axis : axes_of(problem)) size *= problem.shape[axis];
  return size;
}

std::int64_t member_count(const Problem& problem) {
  return problem.batch * product(problem.shape) / transform_size(problem);
}

long double period_of(const Problem& problem) {
  long double product = 1;
  for (const std::int64_t length : transformed_shape(problem)) {
    product *= static_cast<long double>(is_cosine(problem) ? cosine_of(problem).period(length) : length);
  }
  return product;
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

bool is_real_input(const Problem& problem) { return problem.kind == Kind::r2c || is_cosine(problem); }

bool is_real_output(const Problem& problem) {
  return problem.kind == (convolves(problem) ? Kind::r2c : Kind::c2r) || is_cosine(problem);
}

bool has_real_signal(const Problem& problem) {
  return problem.kind == Kind::r2c || problem.kind == Kind::c2r;
}

bool has_halved_side(const Problem& problem) { return has_real_signal(problem) && !convolves(problem); }

bool is_halved(const Problem& problem, Side side) {
  return has_halved_side(problem) && (side == Side::input) == (problem.kind == Kind::c2r);
}

int halved_dim(const Problem& problem) { return axes_of(problem).back() + 1; }

std::size_t scalar_bytes(Precision precision) { return precision == Precision::f32 ? 4 : 8; }

bool is_cosine(const Problem& problem) { return problem.kind >= Kind::dct1 && problem.kind <= Kind::dst4; }

Cosine cosine_of(const Problem& problem) {
  const int type = (static_cast<int>(problem.kind) - static_cast<int>(Kind::dct1)) % 4 + 1;
  const bool swaps = problem.direction == Direction::inverse && (type == 2 || type == 3);
  return {swaps ? 5 - type : type, problem.kind >= Kind::dst1, problem.norm == Norm::ortho};
}

}  // namespace fftune::detail
