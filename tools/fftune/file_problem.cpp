#include "file_problem.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fftune/error.hpp"
#include "file_types.hpp"
#include "npy/convert.hpp"
#include "problem/extras.hpp"
#include "problem/text.hpp"

namespace fftune::cli {
namespace {

using detail::FullProblem;
using detail::Storage;
using Shape = std::vector<std::int64_t>;

std::string tuple_text(const Shape& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

bool holds_complex(const npy::Header* header) {
  return header != nullptr && header->dtype.family == npy::Family::complex;
}

/// A reduction may need the batch's axis for its runs, though the input has none.
Shape stored_shape(const FullProblem& problem, std::int64_t detail::Dim::* length, bool has_batch_axis) {
  Shape shape;
  for (const detail::Dim& dim : detail::dims_of(problem)) shape.push_back(dim.*length);
  if (!has_batch_axis && shape.front() == 1) shape.erase(shape.begin());
  return shape;
}

void refuse_layout_words(const Problem& said) {
  if (said.inplace || said.overwrite || !said.istrides.empty() || !said.ostrides.empty() ||
      said.in != Location::device || said.out != Location::device) {
    throw InputError("inplace, overwrite, strides and data= do not apply to files");
  }
}

/// The defaults, all but the shape.
FullProblem implied_by(const npy::Header& input, const npy::Header* filter, const FullProblem& said,
                       std::string_view words) {
  const bool is_spectrum =
      said.filter == detail::FilterForm::spectrum || said.filter == detail::FilterForm::real_spectrum;
  const bool is_complex = holds_complex(&input) || (holds_complex(filter) && !is_spectrum);
  FullProblem defaults;
  defaults.kind = is_complex || said.direction == Direction::inverse ? Kind::c2c : Kind::r2c;
  defaults.kind = detail::apply_words(defaults, words).kind;
  if (detail::is_real_input(defaults) && is_complex) {
    throw InputError(
        fmt::format("{} needs real data, but the file is complex", detail::word_for(defaults.kind)));
  }
  defaults.precision = said.itype == Storage::bf16 ? Precision::f32 : precision_of(input.dtype);
  defaults.norm = Norm::backward;
  return defaults;
}

/// The file's shape in elements of the type that itype= names, which must be the file's own.
Shape shape_as(detail::ElementType type, const npy::Header& input) {
  const std::string name = detail::word_for(type);
  const npy::Dtype wanted = dtype_of(type);
  if (input.dtype.family != wanted.family || input.dtype.bytes != wanted.bytes) {
    throw InputError(
        fmt::format("the words say that the input is {}, which is NumPy's {}{}, but the file holds {}{}; "
                    "otype= sets the output's type alone",
                    name, static_cast<char>(wanted.family), wanted.bytes,
                    static_cast<char>(input.dtype.family), input.dtype.bytes));
  }
  if (type.storage == Storage::bf16 && !npy::is_usable_as(input, wanted)) {
    throw InputError("a file of bf16 must be in C order, and in this machine's byte order");
  }
  if (!is_stored_as_pairs(type)) return input.shape;
  if (input.shape.size() < 2 || input.shape.back() != 2) {
    throw InputError("a file of " + name + " needs a last axis of 2, for the real and imaginary parts");
  }
  return {input.shape.begin(), input.shape.end() - 1};
}

/// A batch of one needs no axis of its own, but may have it.
bool first_axis_is_batch(const Problem& said, const Shape& file) {
  if (said.batch > 1) return true;
  if (file.size() < 2 || file.front() != 1) return false;
  return said.shape.empty() ? said.batch == 1 : said.shape.size() + 1 == file.size();
}

/// As NumPy's irfftn: unless a shape is given, the real length is even.
void restore_halved_length(Problem& problem) {
  std::int64_t& length = problem.shape[detail::axes_of(problem).back()];
  if (length == 1) throw InputError("c2r of one bin needs the shape of its result as a word");
  length = 2 * (length - 1);
}

/// Unless the words say otherwise, one more axis counts the filters, and a signal's shape gives its taps.
void fit_filter(FullProblem& problem, const npy::Header& filter) {
  if (!detail::convolves(problem)) throw InputError("--filter needs the word conv or corr");
  Shape shape = filter.shape;
  if (shape.size() == detail::axes_of(problem).size()) shape.insert(shape.begin(), 1);
  if (problem.filter == detail::FilterForm::unsaid) problem.filter = detail::FilterForm::signal;
  const Shape full = detail::filter_shape(problem);
  if (shape.size() == full.size()) {
    if (problem.filters == 1) problem.filters = shape.front();
    const bool fits = std::equal(shape.begin() + 1, shape.end(), full.begin() + 1, std::less_equal{});
    if (fits && detail::has_signal_filter(problem) && problem.taps.empty())
      problem.taps.assign(shape.begin() + 1, shape.end());
  }
  if (Shape wanted = detail::filter_shape(problem); shape != wanted) {
    if (problem.filters == 1) wanted.erase(wanted.begin());
    throw InputError(fmt::format("the filter has shape {}, but the transformed axes take {}",
                                 tuple_text(filter.shape), tuple_text(wanted)));
  }
  if (holds_complex(&filter) && !detail::filter_type(problem).complex) {
    throw InputError("filter=real_spectrum needs real data, but the filter's file is complex");
  }
}

/// The file may differ on the transformed axes, unless from= says what it holds.
void require_shape(const FullProblem& problem, const Shape& file, bool has_batch_axis) {
  const Shape expected = stored_shape(problem, &detail::Dim::ilength, has_batch_axis);
  Shape resized = file;
  if (problem.from.empty() && file.size() == expected.size()) {
    const int first = has_batch_axis ? 1 : 0;
    for (const int axis : detail::axes_of(problem)) resized[first + axis] = expected[first + axis];
  }
  if (resized == expected) return;
  throw InputError(fmt::format("'{}' takes an array of shape {}, but the file has {}", problem.text(),
                               tuple_text(expected), tuple_text(file)));
}

/// NumPy pads every axis at its end. from= does so too, except on the full axes of a spectrum.
void pad_with_from(FullProblem& problem, const Shape& file) {
  const std::vector<detail::Dim> dims = detail::dims_of(problem);
  const std::vector<int> axes = detail::axes_of(problem);
  for (const int axis : axes) {
    const bool pads_its_end = !detail::is_inverse(problem) || detail::is_cosine(problem) ||
                              (problem.kind == Kind::c2r && axis == axes.back());
    const std::int64_t full = dims[axis + 1].ilength;
    problem.from.push_back(pads_its_end ? std::min(full, file[file.size() - problem.shape.size() + axis])
                                        : full);
  }
}

/// Sets itype, and gives what the file is to be converted to first.
npy::Dtype fit_input_type(FullProblem& problem, const npy::Header& input, Reading reading) {
  const bool is_said = problem.itype != Storage::native;
  const std::optional<detail::ElementType> held = element_type_of(input.dtype);
  const bool is_short = held && held->storage != Storage::f32 && held->storage != Storage::f64;
  if (!is_said && is_short && reading == Reading::direct && detail::is_real_input(problem))
    problem.itype = held->storage;
  const detail::ElementType type = detail::input_type(problem);
  if (npy::is_usable_as(input, dtype_of(type))) return dtype_of(type);
  problem.itype = Storage::native;
  return dtype_of({detail::storage_for(problem.precision), type.complex && !is_stored_as_pairs(type)});
}

}  // namespace

FileProblem problem_for_file(const npy::Header& input, const npy::Header* filter, std::string_view words,
                             Reading reading) {
  Problem unsaid;
  unsaid.batch = 0;  // to tell batch=1 from no such word
  const FullProblem said = detail::apply_words(unsaid, words);
  refuse_layout_words(said);
  FullProblem defaults = implied_by(input, filter, said, words);
  const Shape file = said.itype == Storage::native
                         ? input.shape
                         : shape_as({said.itype, !detail::is_real_input(defaults)}, input);
  const bool has_batch_axis = first_axis_is_batch(said, file);
  if (has_batch_axis && file.size() == 1) throw InputError("batch= needs a file of at least two axes");
  defaults.shape.assign(file.begin() + (has_batch_axis ? 1 : 0), file.end());

  FileProblem job;
  FullProblem& problem = job.problem = detail::apply_words(defaults, words);
  detail::validate(static_cast<const Problem&>(problem));
  if (problem.kind == Kind::c2r && said.shape.empty()) restore_halved_length(problem);
  detail::validate(problem);
  if (filter != nullptr) fit_filter(problem, *filter);
  require_shape(problem, file, has_batch_axis);
  if (reading == Reading::direct && problem.from.empty()) pad_with_from(problem, file);

  job.input_dtype = fit_input_type(problem, input, reading);
  job.input_shape = stored_shape(problem, &detail::Dim::ilength, has_batch_axis);
  if (file.size() < input.shape.size()) job.input_shape.push_back(2);
  job.output_dtype = dtype_of(detail::output_type(problem));
  job.output_shape = stored_shape(problem, &detail::Dim::olength, has_batch_axis);
  if (is_stored_as_pairs(detail::output_type(problem))) job.output_shape.push_back(2);
  return job;
}

FullProblem with_leading_axes_as_batch(FullProblem problem) {
  if (detail::has_expressions(problem)) return problem;
  problem.axes = detail::axes_of(problem);
  const int leading = problem.axes.front();
  for (int i = 0; i < leading; ++i) problem.batch *= problem.shape[i];
  problem.shape.erase(problem.shape.begin(), problem.shape.begin() + leading);
  for (int& axis : problem.axes) axis -= leading;
  return problem;
}

}  // namespace fftune::cli
