#include "problem/extra_words.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "fftune/error.hpp"
#include "problem/layout.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"

namespace fftune::detail {
namespace {

// In the order of their enumerations. A blank is no word.
constexpr std::array<std::string_view, 10> kStorageWords{" ",  "f16", "bf16", "f32", "f64",
                                                         "i8", "u8",  "i16",  "u16", "i32"};
constexpr std::array<std::string_view, 4> kFilterWords{" ", "signal", "spectrum", "real_spectrum"};
constexpr std::array<std::string_view, 3> kReduceWords{" ", "sum", "max"};
constexpr std::array<std::string_view, 3> kHookWords{"load", "spectrum", "store"};
/// Bit 0 is the input and bit 1 the output.
constexpr std::array<std::string_view, 4> kShiftWords{"none", "in", "out", "both"};

void read_crop(Extras& extras, std::string_view value, std::string_view word) {
  const std::size_t plus = value.find('+');
  extras.to = parse_shape(value.substr(0, plus), word);
  extras.offsets.clear();
  if (plus != std::string_view::npos) extras.offsets = parse_numbers(value.substr(plus + 1), word);
}

void read_shift(Extras& extras, std::string_view value, std::string_view word) {
  const auto sides = find_word<unsigned>(kShiftWords, value);
  if (!sides) throw InputError(in_quotes(word) + ": shift is in, out or both");
  extras.shift_in = (*sides & 1U) != 0;
  extras.shift_out = (*sides & 2U) != 0;
}

void read_filter(Extras& extras, std::string_view value, std::string_view word) {
  extras.taps.clear();
  if (assign(extras.filter, kFilterWords, value)) return;
  if (value.find_first_of("0123456789[(") != 0) {
    throw InputError(in_quotes(word) +
                     ": filter is signal, spectrum, real_spectrum or a shape such as 65x65");
  }
  extras.filter = FilterForm::signal;
  extras.taps = parse_shape(value, word);
}

void read_reduce(Extras& extras, std::string_view value, std::string_view word) {
  const std::size_t colon = value.find(':');
  if (colon == std::string_view::npos || !assign(extras.reduce, kReduceWords, value.substr(0, colon))) {
    throw InputError(in_quotes(word) + ": write sum or max and the members of a run, as in reduce=sum:15");
  }
  extras.run = parse_number(value.substr(colon + 1), word);
}

std::string hash_of(const Expressions& expressions) {
  // No expression or name holds a semicolon.
  std::string all = expressions.load + ";" + expressions.spectrum + ";" + expressions.store;
  for (const NamedArray& array : expressions.arrays) {
    all += ";" + array.name + " " + word_for(array.type) + " " + join_integers(array.shape, 'x');
  }
  for (const std::string& name : expressions.scalars) all += ";" + name;
  const XXH128_hash_t hash = XXH3_128bits(all.data(), all.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

bool read_extra_setting(Extras& extras, std::string_view name, std::string_view value,
                        std::string_view word) {
  if (name == "from") {
    extras.from = parse_shape(value, word);
  } else if (name == "to") {
    read_crop(extras, value, word);
  } else if (name == "shift") {
    read_shift(extras, value, word);
  } else if (name == "itype" || name == "otype") {
    if (!assign(name == "itype" ? extras.itype : extras.otype, kStorageWords, own_words(value))) {
      throw InputError(in_quotes(word) +
                       ": storage is f16, bf16, f32 or f64, or for input i8, u8, i16, u16 or i32");
    }
  } else if (name == "filter") {
    read_filter(extras, value, word);
  } else if (name == "filters") {
    extras.filters = parse_number(value, word);
  } else if (name == "reduce") {
    read_reduce(extras, value, word);
  } else if (name == "expressions") {
    throw InputError(in_quotes(word) +
                     " is only the hash of a pipeline's expressions; give them again as text");
  } else if (name == "whole") {
    throw InputError(in_quotes(word) + " marks a tile of a pipeline; give the whole pipeline instead");
  } else {
    return false;
  }
  return true;
}

void keep_transformed_axes(FullProblem& problem) {
  const bool has_sizes = !problem.from.empty() || !problem.to.empty() || !problem.taps.empty();
  const auto counted_from_the_start = [&](int axis) {
    return axis < 0 ? axis + std::ssize(problem.shape) : axis;
  };
  if (has_sizes && !std::ranges::is_sorted(problem.axes, {}, counted_from_the_start)) {
    throw InputError(
        "with from=, to= or filter=, list axes= in ascending order, which is that of their sizes");
  }
  const std::vector<int> axes = axes_of(problem);
  const auto rank = static_cast<int>(problem.shape.size());
  if (axes.empty() || axes.front() < 0 || axes.back() >= rank) return;
  for (auto* values : {&problem.from, &problem.to, &problem.offsets}) {
    if (values->size() != problem.shape.size()) continue;
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (std::ranges::count(axes, axis) != 0) continue;
      if ((*values)[axis] != (values == &problem.offsets ? 0 : problem.shape[axis])) {
        throw InputError("from= and to= cannot change axis " + std::to_string(axis) +
                         ", which is not transformed");
      }
      values->erase(values->begin() + axis);
    }
  }
}

std::string extra_words(const Extras& extras) {
  std::string words;
  if (!extras.from.empty()) words += " from=" + join_integers(extras.from, 'x');
  if (!extras.to.empty()) words += " to=" + join_integers(extras.to, 'x');
  if (!extras.offsets.empty()) words += "+" + join_integers(extras.offsets, ',');
  if (const int sides = (extras.shift_in ? 1 : 0) + (extras.shift_out ? 2 : 0); sides != 0) {
    words += " shift=" + spell(kShiftWords, sides);
  }
  if (extras.itype != Storage::native) words += " itype=" + spell(kStorageWords, extras.itype);
  if (extras.otype != Storage::native) words += " otype=" + spell(kStorageWords, extras.otype);
  if (extras.real_output) words += " real_output";
  if (extras.filter != FilterForm::unsaid) {
    words += " filter=" +
             (extras.taps.empty() ? spell(kFilterWords, extras.filter) : join_integers(extras.taps, 'x'));
  }
  if (extras.filters != 1) words += " filters=" + std::to_string(extras.filters);
  if (extras.reduce != Reduce::none) {
    words += " reduce=" + spell(kReduceWords, extras.reduce) + ":" + std::to_string(extras.run);
  }
  if (extras.expressions != Expressions{}) words += " expressions=" + hash_of(extras.expressions);
  if (!extras.whole.empty()) words += " whole=" + join_integers(extras.whole, 'x');
  return words;
}

std::string_view word_for(Hook hook) { return kHookWords.at(static_cast<std::size_t>(hook)); }

std::string word_for(ElementType type) {
  const std::string part = spell(kStorageWords, type.storage);
  if (!type.complex) return part;
  if (type.storage == Storage::f32) return "c64";
  return type.storage == Storage::f64 ? "c128" : "c" + part;
}

ElementType parse_array_type(std::string_view word) {
  word = own_words(word);
  if (word == "c64" || word == "c128") return {word == "c64" ? Storage::f32 : Storage::f64, true};
  const auto storage = find_word<Storage>(kStorageWords, word);
  if (!storage || *storage == Storage::native) {
    throw InputError(in_quotes(word) +
                     " is no type of an array: use f16 bf16 f32 f64 i8 u8 i16 u16 i32 c64 or c128");
  }
  return {*storage, false};
}

}  // namespace fftune::detail
