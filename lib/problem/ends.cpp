#include "problem/ends.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fftune/error.hpp"
#include "graph/layout.hpp"
#include "problem/spelling.hpp"

namespace fftune::detail {
namespace {

using Sizes = std::vector<std::int64_t>;

/// The transformed axes of a side that is neither padded nor cropped.
Sizes full_side(const Description& problem, Side side) {
  return is_halved(problem, side) ? spectrum_shape(problem.fft()) : transformed_shape(problem.fft());
}

bool is_spectrum(const Description& problem, Side side) {
  return !is_cosine(problem.fft()) && (side == Side::input) == is_inverse(problem.fft(side));
}

void validate_count(const Sizes& values, const Sizes& full, const std::string& word) {
  if (values.empty() || values.size() == full.size()) return;
  throw InputError(word + " needs one value for each of the " + std::to_string(full.size()) +
                   " transformed axes, not " + std::to_string(values.size()));
}

Sizes offsets_within(Sizes offsets, const Sizes& sizes, const Sizes& full, const std::string& name,
                     bool of_spectrum) {
  validate_count(offsets, full, "the offset of " + name + "=");
  offsets.resize(full.size());
  for (std::size_t i = 0; i < full.size(); ++i) {
    if (offsets[i] != 0 && of_spectrum)
      throw InputError(name + "= keeps the lowest frequencies of a spectrum, and takes no offset there");
    if (offsets[i] < 0 || offsets[i] > full[i] - sizes[i]) {
      throw InputError(name + "=" + join_integers(sizes, 'x') + "+" + join_integers(offsets, ',') +
                       " is outside the shape " + join_integers(full, 'x'));
    }
  }
  return offsets;
}

/// Input is padded and then shifted; output is shifted and then cropped.
AxisMap signal_map(std::int64_t length, std::int64_t stored, std::int64_t offset, const EndDraft& end) {
  AxisMap segments{{offset, offset + stored, -offset}};
  if (end.reflects) {
    if (std::max(offset, length - offset - stored) >= stored)
      throw InputError("pad=reflect needs less padding on each side than the " + std::to_string(stored) +
                       " elements of from=");
    segments.push_back({0, offset, offset, -1});
    segments.push_back({offset + stored, length, offset + 2 * (stored - 1), -1});
  }
  return rolled(segments, end.shift ? length / 2 : 0, length);
}

/// The array holds the lowest frequencies.
AxisMap spectrum_map(std::int64_t length, std::int64_t stored, bool shift) {
  if (shift) return rolled({{0, stored}}, stored / 2, length);
  return simplified({{0, stored - stored / 2}, {length - stored / 2, length, stored - length}}, length);
}

std::string map_word(const Description& problem, Side side) {
  std::string word = side == Side::input ? " imap=" : " omap=";
  for (const int axis : axes_of(problem.fft())) {
    for (const Segment& segment : segments_of(problem, side, axis + 1))
      word += fmt::format("{}:{}:{}:{},", segment.first, segment.end, segment.start, segment.step);
    word.back() = 'x';
  }
  word.pop_back();
  return word;
}

}  // namespace

Sizes sizes_within(const Sizes& sizes, const Sizes& full, const std::string& name) {
  validate_count(sizes, full, name + "=");
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] >= 1 && sizes[i] <= full[i]) continue;
    throw InputError(name + "=" + join_integers(sizes, 'x') +
                     " is outside the shape: each size is from 1 up to " + join_integers(full, 'x'));
  }
  return sizes.empty() ? full : sizes;
}

void shape_end(Description& problem, Side side, const EndDraft& end) {
  const bool is_input = side == Side::input;
  if (end.shift && is_cosine(problem.fft()))
    throw InputError("a cosine or sine transform has no negative frequencies, and takes no shift=");
  if (end.storage >= (is_input ? Storage::i64 : Storage::i8)) {
    throw InputError(is_input ? "i64 and bool are for named arrays, not for itype"
                              : "otype is f16, bf16, f32 or f64; integers are for input");
  }
  if (end.reflects && (!is_input || end.sizes.empty() || is_spectrum(problem, side)))
    throw InputError("pad=reflect needs from=, and an input that is a signal");
  const std::string name = is_input ? "from" : "to";
  const Sizes full = full_side(problem, side);
  const Sizes sizes = sizes_within(end.sizes, full, name);
  const Sizes offsets = offsets_within(end.offsets, sizes, full, name, is_spectrum(problem, side));

  Tensor& tensor = problem.tensors[is_input ? Description::kInput : Description::kOutput];
  IndexMap& map = is_input ? problem.stages.front().map : problem.writes.front().map;
  tensor.type.storage = end.storage.value_or(tensor.type.storage);
  const std::vector<int> axes = axes_of(problem.fft());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int dim = axes[i] + 1;
    tensor.shape[dim] = sizes[i];
    if (is_halved(problem, side) && i + 1 == axes.size()) {
      map[dim] = simplified({{0, sizes[i]}}, full[i]);  // it has no negative frequencies to centre
      continue;
    }
    map[dim] = is_spectrum(problem, side) ? spectrum_map(full[i], sizes[i], end.shift)
                                          : signal_map(full[i], sizes[i], offsets[i], end);
    (is_input ? problem.said.shift_in : problem.said.shift_out) = end.shift;
  }
}

EndDraft end_of(const Description& problem, Side side) {
  EndDraft end{.shift = side == Side::input ? problem.said.shift_in : problem.said.shift_out};
  if (converts_at(problem, side)) end.storage = problem.tensor(side).type.storage;
  for (const int axis : axes_of(problem.fft())) {
    end.sizes.push_back(problem.tensor(side).shape[axis + 1]);
    const std::int64_t length = problem.fft().shape[axis];
    AxisMap forwards = segments_of(problem, side, axis + 1);
    if (std::erase_if(forwards, [](const Segment& segment) { return segment.step < 0; }) > 0)
      end.reflects = true;
    const std::int64_t first = forwards.empty() ? 0 : inverted(forwards).front().start;  // of element 0
    if (!is_spectrum(problem, side)) end.offsets.push_back((first + (end.shift ? length / 2 : 0)) % length);
  }
  if (!is_partial(problem, side)) end.sizes.clear();
  if (end.offsets == Sizes(end.offsets.size())) end.offsets.clear();
  return end;
}

std::string unsaid_map(const Description& problem, Side side, const EndDraft& end) try {
  if (is_identity(problem.map(side)) && !end.shift && end.sizes.empty()) return "";
  Description said = problem;
  shape_end(said, side, end);
  return map_word(said, side) == map_word(problem, side) ? "" : map_word(problem, side);
} catch (const InputError&) {
  return map_word(problem, side);
}

}  // namespace fftune::detail
