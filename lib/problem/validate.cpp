#include <algorithm>
#include <string>
#include <utility>

#include "fftune/error.hpp"
#include "problem/extras.hpp"
#include "problem/layout.hpp"
#include "problem/validate_extras.hpp"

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

void validate_cosine(const FullProblem& problem) {
  if (convolves(problem)) {
    throw InputError("conv and corr are c2c, or r2c for real data, never a cosine or sine kind");
  }
  if (problem.shift_in || problem.shift_out) {
    throw InputError("a cosine or sine transform has no negative frequencies, and takes no shift=");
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

void validate_stride_list(const FullProblem& problem, const std::vector<Dim>& packed, Side side) {
  const bool is_input = side == Side::input;
  const std::vector<std::int64_t>& strides = is_input ? problem.istrides : problem.ostrides;
  const std::string name = is_input ? "istrides" : "ostrides";
  if (!strides.empty() && strides.size() != packed.size()) {
    throw InputError(name + " needs " + std::to_string(packed.size()) +
                     " values, the batch's stride and then one for each axis, not " +
                     std::to_string(strides.size()));
  }
  const std::int64_t least = is_input && !problem.inplace ? 0 : 1;
  for (std::size_t i = 0; i < strides.size(); ++i) {
    const std::int64_t length = is_input ? packed[i].ilength : packed[i].olength;
    if (length > 1 && strides[i] < least) {
      throw InputError(name + " must be at least " + std::to_string(least) + ", not " +
                       std::to_string(strides[i]));
    }
    if (length > 1 && strides[i] > kMaxElements / (length - 1)) {
      throw InputError(name + " are too large: the limit is 2^44 elements");
    }
  }
}

void validate_no_overlap(const FullProblem& problem, Side side) {
  if (const auto overlap = find_overlap(problem, side)) {
    throw InputError(std::string(side == Side::input ? "istrides" : "ostrides") + " overlap: stride " +
                     std::to_string(overlap->first) + " is less than the " + std::to_string(overlap->second) +
                     " elements that the faster axes span");
  }
}

/// Each element of the output must lie where one of its own member's did.
void validate_inplace_extras(const FullProblem& problem, const std::vector<Dim>& dims) {
  FullProblem simple = problem;
  simplify_extras(simple);
  if (!has_extras(simple)) return;
  const bool same_extents =
      std::ranges::all_of(dims, [](const Dim& dim) { return dim.ilength == dim.olength; });
  if (!same_extents || input_type(problem) != output_type(problem) || has_halved_side(problem)) {
    throw InputError("a pipeline can be inplace only if its input and output have the same shape and type");
  }
}

void validate_inplace(const Problem& problem, const std::vector<Dim>& dims) {
  if (problem.in != problem.out) throw InputError("inplace needs the input and output in the same place");
  const bool same_type = is_real_input(problem) == is_real_output(problem);
  const auto halved = static_cast<std::size_t>(axes_of(problem).back()) + 1;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const Dim& dim = dims[i];
    if (dim.length == 1) continue;
    const auto [real, complex] =
        is_real_input(problem) ? std::pair(dim.istride, dim.ostride) : std::pair(dim.ostride, dim.istride);
    if (same_type && real != complex) throw InputError("inplace needs equal istrides and ostrides");
    if (!same_type && i == halved && (real != 1 || complex != 1)) {
      throw InputError("inplace r2c and c2r need the halved axis to be contiguous, with stride 1");
    }
    if (!same_type && i != halved && real != 2 * complex) {
      throw InputError("inplace r2c and c2r need real strides that are twice the complex ones");
    }
  }
}

/// The strides of one side, or nothing when they are those of `defaults`.
std::vector<std::int64_t> unusual_strides(const std::vector<Dim>& dims, const std::vector<Dim>& defaults,
                                          std::int64_t Dim::* length, std::int64_t Dim::* stride) {
  std::vector<std::int64_t> strides;
  bool unusual = false;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    strides.push_back(dims[i].*length > 1 ? dims[i].*stride : defaults[i].*stride);
    unusual = unusual || strides.back() != defaults[i].*stride;
  }
  return unusual ? strides : std::vector<std::int64_t>{};
}

}  // namespace

void validate(const FullProblem& problem) {
  validate_sizes(problem);
  validate_axes(problem);
  if (is_cosine(problem)) validate_cosine(problem);
  if (problem.operation != Operation::transform) validate_convolution(problem);
  validate_extras(problem);
  if (problem.istrides.empty() && problem.ostrides.empty() && !problem.inplace) return;
  FullProblem unstrided = problem;
  unstrided.istrides.clear();
  unstrided.ostrides.clear();
  const std::vector<Dim> packed = dims_of(unstrided);
  validate_stride_list(problem, packed, Side::input);
  validate_stride_list(problem, packed, Side::output);
  if (problem.inplace) {
    validate_inplace_extras(problem, packed);
    validate_inplace(problem, dims_of(problem));
    validate_no_overlap(problem, Side::input);
  }
  validate_no_overlap(problem, Side::output);
}

FullProblem canonical(const FullProblem& problem) {
  validate(problem);
  FullProblem result = problem;
  simplify_extras(result);
  result.axes = axes_of(problem);
  if (result.axes.size() == result.shape.size()) result.axes.clear();
  if (has_real_signal(result)) result.direction = Direction::forward;
  if (is_cosine(result) ? result.norm == Norm::backward : scale_of(result) == 1) result.norm = Norm::none;
  if (result.inplace) result.overwrite = false;
  result.istrides.clear();
  result.ostrides.clear();
  const std::vector<Dim> dims = dims_of(problem);
  const std::vector<Dim> defaults = dims_of(result);
  result.istrides = unusual_strides(dims, defaults, &Dim::ilength, &Dim::istride);
  result.ostrides = unusual_strides(dims, defaults, &Dim::olength, &Dim::ostride);
  if (result.overwrite && !is_bare(result)) result.overwrite = false;
  return result;
}

}  // namespace fftune::detail
