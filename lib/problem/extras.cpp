#include "problem/extras.hpp"

#include <algorithm>
#include <cctype>
#include <functional>
#include <numeric>

namespace fftune::detail {
namespace {

bool is_spectrum(const Problem& problem, Side side) {
  return !convolves(problem) && !is_cosine(problem) && (side == Side::input) == is_inverse(problem);
}

/// Element (position + turn) mod length holds a position, if the array reaches that far.
Window turned(std::int64_t length, std::int64_t stored, std::int64_t turn) {
  turn = (turn + length) % length;
  const Window::Piece low{0, std::max<std::int64_t>(stored - turn, 0), turn};
  const Window::Piece high{length - turn, std::min(length, length - turn + stored), turn - length};
  return low.end == 0 ? Window{{high, {}}} : Window{{low, turn == 0 ? Window::Piece{} : high}};
}

bool is_identifier_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_member_dim(const Problem& problem, std::size_t dim) {
  return dim == kBatchDim || std::ranges::count(axes_of(problem), static_cast<int>(dim) - 1) == 0;
}

std::vector<std::int64_t> lengths_of(const Problem& problem) {
  std::vector<std::int64_t> lengths = problem.shape;
  lengths.insert(lengths.begin(), problem.batch);
  return lengths;
}

}  // namespace

bool has_extras(const FullProblem& problem) { return static_cast<const Extras&>(problem) != Extras{}; }

bool is_bare(const FullProblem& problem) {
  if (convolves(problem) && axes_of(problem).size() > kMostCufftAxes) return false;
  return !has_extras(problem) && (problem.istrides.empty() || !find_overlap(problem, Side::input));
}

Problem core_of(const FullProblem& problem) {
  Problem core = static_cast<const Problem&>(problem);
  if (is_bare(problem)) return core;
  core.istrides.clear();
  core.ostrides.clear();
  core.inplace = false;
  return core;
}

std::int64_t Window::element_at(std::int64_t position) const {
  for (const Piece& piece : pieces) {
    if (position >= piece.first && position < piece.end) return position + piece.shift;
  }
  return -1;
}

Window window_of(const FullProblem& problem, Side side, int dim) {
  const Dim axis = dims_of(problem)[dim];
  if (!axis.transformed) return turned(axis.length, axis.length, 0);
  const bool is_input = side == Side::input;
  const std::int64_t stored = is_input ? axis.ilength : axis.olength;
  const bool centred = is_input ? problem.shift_in : problem.shift_out;
  if (!is_spectrum(problem, side)) {
    const std::vector<int> axes = axes_of(problem);
    const auto slot = std::ranges::find(axes, dim - 1) - axes.begin();
    const std::int64_t offset = is_input || problem.offsets.empty() ? 0 : problem.offsets[slot];
    return turned(axis.length, stored, (centred ? axis.length / 2 : 0) - offset);
  }
  if (is_halved(problem, side) && dim == halved_dim(problem)) return turned(axis.length, stored, 0);
  if (centred) return turned(axis.length, stored, stored / 2);
  if (stored == axis.length || stored == 1) return turned(axis.length, stored, 0);
  return {{Window::Piece{0, stored - stored / 2, 0},
           Window::Piece{axis.length - stored / 2, axis.length, stored - axis.length}}};
}

bool has_window(const FullProblem& problem, Side side) {
  return side == Side::input ? problem.shift_in || !problem.from.empty()
                             : problem.shift_out || !problem.to.empty();
}

std::vector<std::int64_t> whole_lengths(const FullProblem& problem) {
  return problem.whole.empty() ? lengths_of(problem) : problem.whole;
}

std::vector<std::int64_t> member_strides(const FullProblem& problem) {
  std::vector<std::int64_t> strides = whole_lengths(problem);
  std::int64_t step = 1;
  for (std::size_t dim = strides.size(); dim-- > 0;) {
    const std::int64_t length = std::exchange(strides[dim], is_member_dim(problem, dim) ? step : 0);
    if (strides[dim] != 0) step *= length;
  }
  return strides;
}

std::int64_t member_count(const Problem& problem) {
  return std::reduce(problem.shape.begin(), problem.shape.end(), problem.batch, std::multiplies{}) /
         transform_size(problem);
}

std::vector<std::int64_t> run_extents(const FullProblem& problem) {
  std::vector<std::int64_t> extents = lengths_of(problem);
  std::int64_t left = problem.run;
  for (std::size_t dim = extents.size(); dim-- > 0;) {
    const std::int64_t length = is_member_dim(problem, dim) ? extents[dim] : 1;
    if (left % length != 0 && length % left != 0) return {};
    extents[dim] = std::min(left, length);
    left /= extents[dim];
  }
  return extents;
}

std::int64_t granule_of(const FullProblem& problem, int dim) {
  const std::vector<std::int64_t> extents = run_extents(problem);
  if (extents.empty()) {
    const std::int64_t in_an_entry = member_count(problem) / problem.batch;
    return dim == kBatchDim ? problem.run / std::gcd(problem.run, in_an_entry) : 0;
  }
  return extents[dim];
}

FullProblem part_of(const FullProblem& problem, int dim, std::int64_t length, bool packed) {
  FullProblem part = problem;
  if (has_expressions(problem) || problem.filters > 1) part.whole = whole_lengths(problem);
  (dim == kBatchDim ? part.batch : part.shape[dim - 1]) = length;
  part.istrides.clear();
  part.ostrides.clear();
  if (!packed) {
    for (const Dim& whole : dims_of(problem)) {
      part.istrides.push_back(whole.istride);
      part.ostrides.push_back(whole.ostride);
    }
  }
  return canonical(part);
}

bool takes_filter(const FullProblem& problem) {
  return convolves(problem) && (problem.filter != FilterForm::unsaid || problem.filters > 1 ||
                                problem.expressions.spectrum.empty());
}

bool has_signal_filter(const FullProblem& problem) {
  return takes_filter(problem) &&
         (problem.filter == FilterForm::unsaid || problem.filter == FilterForm::signal);
}

std::vector<std::int64_t> spectrum_shape(const Problem& problem) {
  std::vector<std::int64_t> shape = transformed_shape(problem);
  if (has_real_signal(problem)) shape.back() = shape.back() / 2 + 1;
  return shape;
}

std::vector<std::int64_t> filter_shape(const FullProblem& problem) {
  if (!takes_filter(problem)) return {};
  std::vector<std::int64_t> shape = has_signal_filter(problem) ? problem.taps : spectrum_shape(problem);
  if (shape.empty()) shape = transformed_shape(problem);
  shape.insert(shape.begin(), problem.filters);
  return shape;
}

ElementType filter_type(const FullProblem& problem) {
  const bool real =
      has_signal_filter(problem) ? has_real_signal(problem) : problem.filter == FilterForm::real_spectrum;
  return {storage_for(problem.precision), !real};
}

FullProblem filter_problem(const FullProblem& problem) {
  FullProblem forward;
  forward.shape = transformed_shape(problem);
  forward.kind = problem.kind;
  forward.precision = problem.precision;
  forward.batch = problem.filters;
  forward.from = problem.taps;
  return canonical(forward);
}

bool has_expressions(const FullProblem& problem) { return problem.expressions != Expressions{}; }

bool mentions(std::string_view expression, std::string_view name) {
  for (auto at = expression.find(name); at != std::string_view::npos; at = expression.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    const bool starts = at == 0 || (!is_identifier_letter(expression[at - 1]) && expression[at - 1] != '.');
    if (starts && (end == expression.size() || !is_identifier_letter(expression[end]))) return true;
  }
  return false;
}

std::vector<std::int64_t> hook_shape(const FullProblem& problem, Hook hook) {
  std::vector<std::int64_t> shape = whole_lengths(problem);
  const std::vector<Dim> dims = dims_of(problem);
  const std::vector<std::int64_t> bins = spectrum_shape(problem);
  std::size_t slot = 0;
  for (const int axis : axes_of(problem)) {
    const Dim& dim = dims[axis + 1];
    shape[axis + 1] = hook == Hook::load ? dim.ilength : dim.olength;
    if (hook == Hook::spectrum) shape[axis + 1] = bins[slot++];
  }
  return shape;
}

std::vector<std::int64_t> array_strides(const FullProblem& problem, const NamedArray& array) {
  std::vector<std::int64_t> strides(problem.shape.size() + 1);
  std::int64_t step = 1;
  for (std::size_t back = 1; back <= std::min(strides.size(), array.shape.size()); ++back) {
    const std::int64_t length = array.shape[array.shape.size() - back];
    if (length > 1) strides[strides.size() - back] = step;
    step *= length;
  }
  return strides;
}

std::size_t bytes_of(const NamedArray& array) {
  return std::reduce(array.shape.begin(), array.shape.end(), bytes_of(array.type),
                     std::multiplies<std::size_t>{});
}

}  // namespace fftune::detail
