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

/// One transformed axis of an end.
struct EndAxis {
  enum class Of : std::uint8_t { signal, spectrum, half_spectrum };

  EndAxis(const Description& problem, Side given_side, std::size_t number, std::int64_t size)
      : side(given_side), length(full_side(problem, side)[number]), stored(size) {
    if (is_spectrum(problem, side)) of = Of::spectrum;
    if (is_halved(problem, side) && number + 1 == axes_of(problem.fft()).size()) of = Of::half_spectrum;
  }

  /// Input is padded and then shifted and rolled; output is shifted and rolled, and then cropped. A
  /// spectrum's array holds the lowest frequencies, and half of one has no negative ones to centre.
  AxisMap map(std::int64_t offset, std::int64_t roll, bool shift, Pad pad) const {
    std::int64_t by = side == Side::input ? -(roll % length) : roll % length;
    AxisMap segments{{0, stored}};
    if (of == Of::signal) {
      segments = padded(stored, offset, pad);
      for (Segment& one : segments)
        one = {std::max(one.first, 0LL), std::min<long long>(one.end, length), one.start, one.step};
      by += shift ? length / 2 : 0;
    } else if (of == Of::spectrum && shift) {
      by += stored / 2;
    } else if (of == Of::spectrum) {
      segments = {{0, stored - stored / 2}, {length - stored / 2, length, stored - length}};
    }
    return rolled(segments, by, length);
  }

  AxisMap checked(const AxisMap& given) const {
    std::int64_t held = 0;
    const auto is_element = [&](std::int64_t element) { return element >= 0 && element < stored; };
    for (const auto& [first, end, start, step] : given) {
      if (first < 0 || first >= end || end > length || std::abs(step) > 1 || start < -kMaxElements ||
          start > kMaxElements || !is_element(start + step * first) ||
          !is_element(start + step * (end - 1)) || (side == Side::output && step != 1))
        throw InputError(
            "a segment must lead from positions of the transform to elements of the array, by steps of -1, 0 "
            "or 1, and for an output of 1");
      held += end - first;
    }
    const auto overlaps = [](const AxisMap& map) {
      return std::ranges::adjacent_find(
                 map, [](const Segment& a, const Segment& b) { return b.first < a.end; }) != map.end();
    };
    AxisMap map = simplified(given, length);
    if (overlaps(map)) throw InputError("two segments hold the same position");
    if (side == Side::output && (held != stored || overlaps(inverted(map))))
      throw InputError("an output's segments must reach each of its elements once");
    return map;
  }

  Side side;
  Of of = Of::signal;
  std::int64_t length;
  std::int64_t stored;
};

/// With a segment even where it changes nothing.
std::string segments_text(const AxisMap& map, std::int64_t stored) {
  std::string text;
  for (const auto& [first, end, start, step] : map.empty() ? AxisMap{{0, stored}} : map)
    text += fmt::format("{}:{}:{}:{},", first, end, start, step);
  text.pop_back();
  return text;
}

std::string map_word(const Description& problem, Side side, const MappedEnd& end) {
  std::string word = side == Side::input ? " imap=" : " omap=";
  for (const int axis : axes_of(problem.fft()))
    word += segments_text(end.map[axis + 1], end.elements[axis + 1]) + "x";
  word.pop_back();
  return word;
}

/// The offset and the roll that give the map, with no roll if possible.
std::optional<std::pair<std::int64_t, std::int64_t>> words_for(const EndAxis& axis, const AxisMap& map,
                                                               bool shift, Pad pad) {
  const auto zeros_of = [&](const AxisMap& segments) {  // the positions of element 0
    Sizes positions(segments.empty() ? 1 : 0);
    for (const auto& [first, end, start, step] : segments) {
      if (step == 1 && first == -start && first < end) positions.push_back(first);
    }
    return positions;
  };
  const std::int64_t usual = zeros_of(axis.map(0, 0, shift, Pad::zero)).front();
  for (const bool rolls : {false, true}) {
    for (const std::int64_t position : zeros_of(map)) {
      const std::int64_t moved = (position - usual + axis.length) % axis.length;
      const std::int64_t offset = rolls ? 0 : moved;
      const std::int64_t roll = !rolls                     ? 0
                                : axis.side == Side::input ? moved
                                                           : (axis.length - moved) % axis.length;
      if (offset > (axis.of == EndAxis::Of::signal ? axis.length - axis.stored : 0)) continue;
      if (segments_text(axis.map(offset, roll, shift, pad), axis.stored) == segments_text(map, axis.stored))
        return std::pair(offset, roll);
    }
  }
  return std::nullopt;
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

AxisMap padded(std::int64_t length, std::int64_t offset, Pad pad) {
  const std::int64_t end = offset + length;
  const Segment signal{offset, end, -offset};
  if (pad == Pad::reflect)
    return {{offset - length + 1, offset, offset, -1}, signal, {end, end + length - 1, end + length - 2, -1}};
  if (pad == Pad::edge)
    return {{-kMaxElements, offset, 0, 0}, signal, {end, 2 * kMaxElements, length - 1, 0}};
  if (pad == Pad::wrap)
    return {{offset - length, offset, length - offset}, signal, {end, end + length, -end}};
  return {signal};
}

void validate_padding(std::int64_t length, std::int64_t before, std::int64_t after, Pad pad) {
  const std::string elements =
      " padding on each side than the " + std::to_string(length) + " elements of the signal";
  if (pad == Pad::reflect && std::max(before, after) >= length)
    throw InputError("pad=reflect needs less" + elements);
  if (pad == Pad::wrap && std::max(before, after) > length)
    throw InputError("pad=wrap takes no more" + elements);
}

MappedEnd end_from(const Description& problem, Side side, const EndDraft& end) {
  const bool is_input = side == Side::input;
  if (end.shift && is_cosine(problem.fft()))
    throw InputError("a cosine or sine transform has no negative frequencies, and takes no shift=");
  // With a shape of its own, it is for the subscripts.
  const Pad pad = end.shape.empty() ? end.pad : Pad::zero;
  if (pad != Pad::zero && (!is_input || end.sizes.empty() || is_spectrum(problem, side)))
    throw InputError("pad= needs from=, and an input that is a signal; or else ishape= or oshape=");
  const std::string name = is_input ? "from" : "to";
  const Sizes full = full_side(problem, side);
  const Sizes sizes = sizes_within(end.sizes, full, name);
  const Sizes offsets = offsets_within(end.offsets, sizes, full, name, is_spectrum(problem, side));
  validate_count(end.rolls, full, is_input ? "iroll=" : "oroll=");
  validate_count(Sizes(end.segments.size()), full, "a map");

  MappedEnd made{IndexMap(problem.fft().shape.size() + 1), lengths_of(problem.fft())};
  const std::vector<int> axes = axes_of(problem.fft());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const EndAxis axis(problem, side, i, sizes[i]);
    made.elements[axes[i] + 1] = sizes[i];
    if (!end.segments.empty() && !end.segments[i].empty()) {
      made.map[axes[i] + 1] = axis.checked(end.segments[i]);
      continue;
    }
    validate_padding(sizes[i], offsets[i], full[i] - offsets[i] - sizes[i], pad);
    made.map[axes[i] + 1] = axis.map(offsets[i], end.rolls.empty() ? 0 : end.rolls[i], end.shift, pad);
    if (axis.of != EndAxis::Of::half_spectrum) made.is_shifted = end.shift;
  }
  return made;
}

Tensor tensor_for(const Description& problem, Side side, const EndDraft& end, Sizes elements,
                  int hidden_axes) {
  const bool is_input = side == Side::input;
  if (end.storage >= (is_input ? Storage::i64 : Storage::i8)) {
    throw InputError(is_input ? "i64 and bool are for named arrays, not for itype"
                              : "otype is f16, bf16, f32 or f64; integers are for input");
  }
  const bool is_real = is_input ? is_real_input(problem.fft()) : is_real_output(problem);
  Tensor tensor{.type = {end.storage.value_or(storage_for(problem.precision())), !is_real},
                .shape = std::move(elements),
                .at = problem.tensor(side).at,
                .is_mapped = !end.shape.empty()};
  if (!tensor.is_mapped) return tensor;
  const std::string word = (is_input ? "ishape=" : "oshape=") + join_integers(end.shape, 'x');
  if (end.shape.size() + hidden_axes >= tensor.shape.size())
    throw InputError(word + " has more axes than the shape; add untransformed axes of length 1 to that");
  std::int64_t room = kMaxElements / product(std::span(tensor.shape).first(1 + hidden_axes));
  for (const std::int64_t length : end.shape) {
    if (length < 1 || length > room)
      throw InputError(word + " needs sizes of at least 1, and at most 2^44 elements");
    room /= length;
  }
  std::fill(tensor.shape.begin() + 1 + hidden_axes, tensor.shape.end(), 1);
  std::ranges::copy_backward(end.shape, tensor.shape.end());
  return tensor;
}

Sizes all_strides(Sizes strides, const EndDraft& end, const Tensor& tensor) {
  if (!end.shape.empty() && strides.size() == end.shape.size() + 1)
    strides.insert(strides.begin() + 1, tensor.shape.size() - strides.size(), 1);
  return strides;
}

EndDraft end_of(const Description& problem, Side side) {
  const Tensor& tensor = problem.tensor(side);
  EndDraft end{.shift = side == Side::input ? problem.said.shift_in : problem.said.shift_out};
  if (converts_at(problem, side) && tensor.type.storage != Storage::i64) end.storage = tensor.type.storage;
  if (tensor.is_mapped) end.shape.assign(tensor.shape.begin() + 1, tensor.shape.end());
  const std::vector<int> axes = axes_of(problem.fft());
  const Sizes elements = elements_of(problem, side);
  if (is_partial(problem, side)) {
    for (const int axis : axes) end.sizes.push_back(elements[axis + 1]);
  }
  if (is_identity(problem.map(side)) && !end.shift) return end;
  for (const Pad pad : {Pad::zero, Pad::reflect, Pad::edge, Pad::wrap}) {
    Sizes offsets;
    Sizes rolls;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const EndAxis axis(problem, side, i, elements[axes[i] + 1]);
      const auto words = words_for(axis, problem.map(side)[axes[i] + 1], end.shift, pad);
      if (!words) break;
      offsets.push_back(words->first);
      rolls.push_back(words->second);
    }
    if (offsets.size() < axes.size()) continue;
    end.pad = pad;
    if (offsets != Sizes(axes.size())) end.offsets = offsets;
    if (rolls != Sizes(axes.size())) end.rolls = rolls;
    break;
  }
  return end;
}

std::string unsaid_map(const Description& problem, Side side, const EndDraft& end) {
  if (is_identity(problem.map(side)) && !end.shift && end.sizes.empty()) return "";
  std::string word = map_word(problem, side, {problem.map(side), elements_of(problem, side)});
  try {
    return map_word(problem, side, end_from(problem, side, end)) == word ? "" : word;
  } catch (const InputError&) {
    return word;
  }
}

}  // namespace fftune::detail
