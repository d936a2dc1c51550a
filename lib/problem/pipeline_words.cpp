#include "problem/pipeline_words.hpp"

#include <algorithm>
#include <array>

#include "fftune/error.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"

namespace fftune::detail {
namespace {

// In the order of their enumerations. A blank is no word.
constexpr std::array<std::string_view, 11> kStorageWords{"f16", "bf16", "f32", "f64", "i8",  "u8",
                                                         "i16", "u16",  "i32", "i64", "bool"};
constexpr std::array<std::string_view, 5> kHookWords{"load", "spectrum", "store", "after", "at"};
/// Bit 0 is the input and bit 1 the output.
constexpr std::array<std::string_view, 4> kShiftWords{"none", "in", "out", "both"};

void read_sizes(EndDraft& end, std::string_view value, std::string_view word) {
  const std::size_t plus = value.find('+');
  end.sizes = parse_shape(value.substr(0, plus), word);
  end.offsets.clear();
  if (plus != std::string_view::npos) end.offsets = parse_numbers(value.substr(plus + 1), word);
}

void read_shift(Draft& draft, std::string_view value, std::string_view word) {
  const auto sides = find_word<unsigned>(kShiftWords, value);
  if (!sides) throw InputError(in_quotes(word) + ": shift is in, out or both");
  draft.in.shift = (*sides & 1U) != 0;
  draft.out.shift = (*sides & 2U) != 0;
}

void read_filter(Draft& draft, std::string_view value, std::string_view word) {
  draft.taps.clear();
  if (assign(draft.filter, kFilterWords, value)) return;
  if (value.find_first_of("0123456789[(") != 0) {
    throw InputError(in_quotes(word) +
                     ": filter is signal, spectrum, real_spectrum or a shape such as 65x65");
  }
  draft.filter = FilterForm::signal;
  draft.taps = parse_shape(value, word);
}

void read_reduce(Draft& draft, std::string_view value, std::string_view word) {
  const std::size_t colon = value.find(':');
  if (!assign(draft.out.reduce, kReduceWords, value.substr(0, colon))) {
    throw InputError(in_quotes(word) + ": reduce is sum, max, min, argmax or argmin, as in reduce=sum:15");
  }
  draft.out.run = colon == std::string_view::npos ? 1 : parse_number(value.substr(colon + 1), word);
}

std::string list_word(const char* name, const std::vector<std::int64_t>& values, char separator) {
  return values.empty() ? "" : name + join_integers(values, separator);
}

std::string size_words(const EndDraft& end, const std::string& name) {
  if (end.sizes.empty()) return "";
  return name + join_integers(end.sizes, 'x') +
         (end.offsets.empty() ? "" : "+" + join_integers(end.offsets, ','));
}

}  // namespace

const char* const kPipelineWords =
    "f16 bf16 real_input complex_input real_output deterministic from= pad= to= shift= iroll= oroll= ishape= "
    "oshape= itype= otype= filter= filters= reduce= over= matrix=";

bool read_pipeline_setting(Draft& draft, std::string_view name, std::string_view value,
                           std::string_view word) {
  if (name == "from") {
    read_sizes(draft.in, value, word);
  } else if (name == "pad") {
    if (!assign(draft.in.pad, kPadWords, value))
      throw InputError(in_quotes(word) + ": pad is zero, reflect, edge or wrap");
  } else if (name == "iroll" || name == "oroll") {
    (name == "iroll" ? draft.in : draft.out).rolls = parse_numbers(value, word);
  } else if (name == "ishape" || name == "oshape") {
    (name == "ishape" ? draft.in : draft.out).shape = parse_shape(value, word);
  } else if (name == "over") {
    draft.out.over = parse_numbers(value, word);
  } else if (name == "matrix") {
    if (value.empty()) throw InputError("matrix= needs the name of an array");
    draft.out.matrix = value;
  } else if (name == "to") {
    read_sizes(draft.out, value, word);
  } else if (name == "shift") {
    read_shift(draft, value, word);
  } else if (name == "itype" || name == "otype") {
    std::optional<Storage>& storage = (name == "itype" ? draft.in : draft.out).storage;
    storage = find_word<Storage>(kStorageWords, own_words(value));
    if (!storage) {
      throw InputError(in_quotes(word) +
                       ": storage is f16, bf16, f32 or f64, or for input i8, u8, i16, u16 or i32");
    }
  } else if (name == "filter") {
    read_filter(draft, value, word);
  } else if (name == "filters") {
    draft.filters = parse_number(value, word);
  } else if (name == "reduce") {
    read_reduce(draft, value, word);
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

void keep_transformed_axes(Draft& draft) {
  const Problem& problem = draft.problem;
  const bool has_sizes = !draft.in.sizes.empty() || !draft.out.sizes.empty() || !draft.taps.empty() ||
                         !draft.in.rolls.empty() || !draft.out.rolls.empty();
  const auto counted_from_the_start = [&](int axis) {
    return axis < 0 ? axis + std::ssize(problem.shape) : axis;
  };
  if (has_sizes && !std::ranges::is_sorted(problem.axes, {}, counted_from_the_start)) {
    throw InputError(
        "with from=, to=, filter= or a roll, list axes= in ascending order, which is that of their sizes");
  }
  const std::vector<int> axes = axes_of(problem);
  const auto rank = static_cast<int>(problem.shape.size());
  if (axes.empty() || axes.front() < 0 || axes.back() >= rank) return;
  for (auto* values : {&draft.in.sizes, &draft.out.sizes, &draft.in.offsets, &draft.out.offsets}) {
    if (values->size() != problem.shape.size()) continue;
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (std::ranges::count(axes, axis) != 0) continue;
      if ((*values)[axis] !=
          (values == &draft.in.offsets || values == &draft.out.offsets ? 0 : problem.shape[axis])) {
        throw InputError("from= and to= cannot change axis " + std::to_string(axis) +
                         ", which is not transformed");
      }
      values->erase(values->begin() + axis);
    }
  }
}

std::string pipeline_words(const Draft& draft) {
  std::string words = size_words(draft.in, " from=") +
                      (draft.in.pad == Pad::zero ? "" : " pad=" + spell(kPadWords, draft.in.pad)) +
                      size_words(draft.out, " to=");
  if (const int sides = (draft.in.shift ? 1 : 0) + (draft.out.shift ? 2 : 0); sides != 0) {
    words += " shift=" + spell(kShiftWords, sides);
  }
  words += list_word(" iroll=", draft.in.rolls, ',') + list_word(" oroll=", draft.out.rolls, ',') +
           list_word(" ishape=", draft.in.shape, 'x') + list_word(" oshape=", draft.out.shape, 'x');
  if (draft.real_input) words += " real_input";
  if (draft.complex_input) words += " complex_input";
  if (draft.deterministic) words += " deterministic";
  if (draft.in.storage) words += " itype=" + spell(kStorageWords, *draft.in.storage);
  if (draft.out.storage) words += " otype=" + spell(kStorageWords, *draft.out.storage);
  if (draft.out.is_real) words += " real_output";
  if (draft.filter != FilterForm::unsaid) {
    words += " filter=" +
             (draft.taps.empty() ? spell(kFilterWords, draft.filter) : join_integers(draft.taps, 'x'));
  }
  if (draft.filters != 1) words += " filters=" + std::to_string(draft.filters);
  if (draft.out.reduce != Reduce::none) {
    words += " reduce=" + spell(kReduceWords, draft.out.reduce) +
             (draft.out.over.empty() ? ":" + std::to_string(draft.out.run)
                                     : list_word(" over=", draft.out.over, ','));
  }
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
  if (!storage) {
    throw InputError(in_quotes(word) +
                     " is no type of an array: use f16 bf16 f32 f64 i8 u8 i16 u16 i32 i64 bool c64 or c128");
  }
  return {*storage, false};
}

}  // namespace fftune::detail
