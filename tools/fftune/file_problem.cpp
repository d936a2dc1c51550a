#include "file_problem.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "fftune/error.hpp"
#include "file_types.hpp"
#include "npy/convert.hpp"
#include "problem/text.hpp"

namespace fftune::cli {
namespace {

using detail::Draft;
using detail::Storage;
using Shape = std::vector<std::int64_t>;

std::string tuple_text(const Shape& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

bool holds_complex(const npy::Header* header) {
  return header != nullptr && header->dtype.family == npy::Family::complex;
}

bool reads_real(const Draft& said, const Problem& problem) {
  return said.real_input || (detail::is_real_input(problem) && !said.complex_input);
}

/// A reduction may need the batch's axis for its runs, though the input has none. `own` is any ishape= or
/// oshape=.
Shape stored_shape(const detail::Tensor& tensor, bool has_batch_axis, const Shape& own = {}) {
  Shape shape = tensor.shape;
  if (!own.empty()) shape.erase(shape.begin() + 1, shape.end() - std::ssize(own));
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
Problem implied_by(const npy::Header& input, const npy::Header* filter, const Draft& said,
                   std::string_view words) {
  const bool is_spectrum =
      said.filter == detail::FilterForm::spectrum || said.filter == detail::FilterForm::real_spectrum;
  const bool has_complex_taps = holds_complex(filter) && !is_spectrum;
  const bool is_complex = holds_complex(&input) || has_complex_taps || said.real_input;
  Problem defaults;
  defaults.kind = is_complex || said.problem.direction == Direction::inverse ? Kind::c2c : Kind::r2c;
  defaults.kind = detail::apply_words({defaults}, words).problem.kind;
  if ((reads_real(said, defaults) && holds_complex(&input)) ||
      (detail::is_real_input(defaults) && has_complex_taps)) {
    throw InputError(
        fmt::format("{} needs real data, but the file is complex",
                    detail::is_real_input(defaults) ? detail::word_for(defaults.kind) : "real_input"));
  }
  defaults.precision = said.in.storage == Storage::bf16 ? Precision::f32 : precision_of(input.dtype);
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
bool first_axis_is_batch(const Draft& said, const Shape& file) {
  if (said.problem.batch > 1) return true;
  if (file.size() < 2 || file.front() != 1) return false;
  const Shape& shape = said.in.shape.empty() ? said.problem.shape : said.in.shape;
  return shape.empty() ? said.problem.batch == 1 : shape.size() + 1 == file.size();
}

/// As NumPy's irfftn: unless a shape is given, the real length is even.
void restore_halved_length(Problem& problem) {
  std::int64_t& length = problem.shape[detail::axes_of(problem).back()];
  if (length == 1) throw InputError("c2r of one bin needs the shape of its result as a word");
  length = 2 * (length - 1);
}

/// Unless the words say otherwise, one more axis counts the filters, and a signal's shape gives its taps.
void fit_filter(Draft& draft, const npy::Header& filter) {
  if (!detail::convolves(draft.problem)) throw InputError("--filter needs the word conv or corr");
  Shape shape = filter.shape;
  if (shape.size() == detail::axes_of(draft.problem).size()) shape.insert(shape.begin(), 1);
  if (draft.filter == detail::FilterForm::unsaid) draft.filter = detail::FilterForm::signal;
  const Shape full = given_filter(outline(draft)).shape;
  if (shape.size() == full.size()) {
    if (draft.filters == 1) draft.filters = shape.front();
    const bool fits = std::equal(shape.begin() + 1, shape.end(), full.begin() + 1, std::less_equal{});
    if (fits && draft.filter == detail::FilterForm::signal && draft.taps.empty())
      draft.taps.assign(shape.begin() + 1, shape.end());
  }
  const detail::Tensor wanted = given_filter(outline(draft));
  if (shape != wanted.shape) {
    throw InputError(fmt::format("the filter has shape {}, but the transformed axes take {}",
                                 tuple_text(filter.shape), tuple_text(stored_shape(wanted, false))));
  }
  if (holds_complex(&filter) && !wanted.type.complex) {
    throw InputError("filter=real_spectrum needs real data, but the filter's file is complex");
  }
}

/// The file may differ on the transformed axes, unless from= or ishape= says what it holds.
void require_shape(const Draft& draft, const Shape& file, bool has_batch_axis) {
  const detail::Description problem = outline(draft);
  const Shape expected = stored_shape(problem.input(), has_batch_axis, draft.in.shape);
  Shape resized = file;
  if (draft.in.sizes.empty() && draft.in.shape.empty() && file.size() == expected.size()) {
    const int first = has_batch_axis ? 1 : 0;
    for (const int axis : detail::axes_of(draft.problem)) resized[first + axis] = expected[first + axis];
  }
  if (resized == expected) return;
  throw InputError(fmt::format("'{}' takes an array of shape {}, but the file has {}", problem.text(),
                               tuple_text(expected), tuple_text(file)));
}

/// NumPy pads every axis at its end. from= does so too, except on the full axes of a spectrum.
void pad_with_from(Draft& draft, const Shape& file) {
  const Problem& problem = draft.problem;
  const Shape stored = outline(draft).input().shape;
  const std::vector<int> axes = detail::axes_of(problem);
  for (const int axis : axes) {
    const bool pads_its_end = !detail::is_inverse(problem) || detail::is_cosine(problem) ||
                              (problem.kind == Kind::c2r && axis == axes.back());
    const std::int64_t full = stored[axis + 1];
    draft.in.sizes.push_back(pads_its_end ? std::min(full, file[file.size() - problem.shape.size() + axis])
                                          : full);
  }
}

/// Sets itype, and gives what the file is to be converted to first.
npy::Dtype fit_input_type(Draft& draft, const npy::Header& input, Reading reading) {
  const std::optional<detail::ElementType> held = element_type_of(input.dtype);
  const bool is_short = held && held->storage != Storage::f32 && held->storage != Storage::f64;
  if (!draft.in.storage && is_short && reading == Reading::direct && reads_real(draft, draft.problem))
    draft.in.storage = held->storage;
  const detail::ElementType type = outline(draft).input().type;
  if (npy::is_usable_as(input, dtype_of(type))) return dtype_of(type);
  draft.in.storage.reset();
  return dtype_of({detail::storage_for(draft.problem.precision), type.complex && !is_stored_as_pairs(type)});
}

}  // namespace

FileProblem problem_for_file(const npy::Header& input, const npy::Header* filter, std::string_view words,
                             Reading reading, const std::function<Draft(Draft)>& with_flags) {
  Problem unsaid;
  unsaid.batch = 0;  // to tell batch=1 from no such word
  const Draft said = detail::apply_words({unsaid}, words);
  refuse_layout_words(said.problem);
  Problem defaults = implied_by(input, filter, said, words);
  const Shape file =
      said.in.storage ? shape_as({*said.in.storage, !reads_real(said, defaults)}, input) : input.shape;
  const bool has_batch_axis = first_axis_is_batch(said, file);
  if (has_batch_axis && file.size() == 1) throw InputError("batch= needs a file of at least two axes");
  defaults.shape.assign(file.begin() + (has_batch_axis ? 1 : 0), file.end());

  FileProblem job;
  Draft& draft = job.draft = detail::apply_words({defaults}, words);
  detail::validate_fft(draft.problem);
  if (draft.problem.kind == Kind::c2r && said.problem.shape.empty()) restore_halved_length(draft.problem);
  // It needs from=, which may be yet to come. A copy of the file could only be padded with zeros.
  const detail::Pad pad = std::exchange(draft.in.pad, detail::Pad::zero);
  if (filter != nullptr) fit_filter(draft, *filter);
  require_shape(draft, file, has_batch_axis);
  // Beside oshape=, a from= would take pad= away from the subscripts of at.
  const bool needs_from = pad == detail::Pad::zero ? reading == Reading::direct : draft.out.shape.empty();
  if (needs_from && draft.in.sizes.empty() && draft.in.shape.empty()) pad_with_from(draft, file);
  draft.in.pad = pad;

  job.input_dtype = fit_input_type(draft, input, reading);
  draft = with_flags(draft);  // a matrix decides the output's shape
  const detail::Description problem = outline(draft);
  job.input_shape = stored_shape(problem.input(), has_batch_axis, draft.in.shape);
  if (file.size() < input.shape.size()) job.input_shape.push_back(2);
  job.output_dtype = dtype_of(problem.output().type);
  job.output_shape = stored_shape(problem.output(), has_batch_axis, draft.out.shape);
  if (is_stored_as_pairs(problem.output().type)) job.output_shape.push_back(2);
  return job;
}

Draft with_leading_axes_as_batch(Draft draft) {
  if (draft.load || draft.spectrum || draft.out.store || draft.out.at || draft.out.after ||
      !draft.out.over.empty())
    return draft;
  Problem& problem = draft.problem;
  problem.axes = detail::axes_of(problem);
  const int leading = problem.axes.front();
  for (int i = 0; i < leading; ++i) problem.batch *= problem.shape[i];
  problem.shape.erase(problem.shape.begin(), problem.shape.begin() + leading);
  for (int& axis : problem.axes) axis -= leading;
  return draft;
}

}  // namespace fftune::cli
