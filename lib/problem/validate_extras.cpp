#include "problem/validate_extras.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <string>

#include "fftune/error.hpp"
#include "problem/extras.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"

namespace fftune::detail {
namespace {

using Lengths = std::vector<std::int64_t>;

/// The transformed axes of a side that is neither padded nor cropped.
Lengths full_side(const Problem& problem, Side side) {
  return is_halved(problem, side) ? spectrum_shape(problem) : transformed_shape(problem);
}

void validate_count(const Lengths& values, const Lengths& full, const std::string& word) {
  if (values.empty() || values.size() == full.size()) return;
  throw InputError(word + " needs one value for each of the " + std::to_string(full.size()) +
                   " transformed axes, not " + std::to_string(values.size()));
}

void validate_within(const Lengths& values, const Lengths& full, const std::string& name) {
  validate_count(values, full, name + "=");
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] >= 1 && values[i] <= full[i]) continue;
    throw InputError(name + "=" + join_integers(values, 'x') +
                     " is outside the shape: each size is from 1 up to " + join_integers(full, 'x'));
  }
}

void validate_offsets(const FullProblem& problem) {
  const Lengths full = full_side(problem, Side::output);
  validate_count(problem.offsets, full, "the offset of to=");
  for (std::size_t i = 0; i < problem.offsets.size(); ++i) {
    const std::int64_t offset = problem.offsets[i];
    if (offset != 0 && !convolves(problem) && !is_cosine(problem) && !is_inverse(problem)) {
      throw InputError("to= keeps the lowest frequencies of a spectrum, and takes no offset there");
    }
    if (offset < 0 || offset > full[i] - (problem.to.empty() ? full[i] : problem.to[i])) {
      throw InputError("to=" + join_integers(problem.to, 'x') + "+" + join_integers(problem.offsets, ',') +
                       " is outside the shape " + join_integers(full, 'x'));
    }
  }
}

void validate_filter(const FullProblem& problem) {
  if (!convolves(problem) && (problem.filter != FilterForm::unsaid || problem.filters != 1)) {
    throw InputError("filter= and filters= are for conv and corr");
  }
  if (problem.filters < 1 || problem.filters > kMaxElements / transform_size(problem)) {
    throw InputError("filters=" + std::to_string(problem.filters) +
                     " is out of range: there is at least 1, and they hold at most 2^44 elements");
  }
  validate_within(problem.taps, transformed_shape(problem), "filter");
}

void validate_reduce(const FullProblem& problem) {
  if (problem.run < 1 || member_count(problem) % problem.run != 0) {
    throw InputError("reduce= needs whole runs, but " + std::to_string(member_count(problem)) +
                     " members make no runs of " + std::to_string(problem.run));
  }
  if (problem.reduce == Reduce::max && output_type(problem).complex) {
    throw InputError("reduce=max needs a real output; add real_output and a store expression such as abs(x)");
  }
}

void validate_broadcast(const FullProblem& problem, const NamedArray& array, Hook hook) {
  const Lengths target = hook_shape(problem, hook);
  for (std::size_t back = 1; back <= array.shape.size(); ++back) {
    const std::int64_t length = array.shape[array.shape.size() - back];
    if (length == 1 || (back <= target.size() && length == target[target.size() - back])) continue;
    throw InputError("the array " + in_quotes(array.name) + " of shape " + join_integers(array.shape, 'x') +
                     " does not broadcast to " + join_integers(target, 'x') +
                     ", the batch and shape that the " + std::string(word_for(hook)) + " expression sees");
  }
}

void validate_expressions(const FullProblem& problem) {
  const Expressions& expressions = problem.expressions;
  if (!expressions.spectrum.empty() && !convolves(problem)) {
    throw InputError("a spectrum expression is for conv and corr; use load or store with a transform");
  }
  for (const Hook hook : {Hook::load, Hook::spectrum, Hook::store}) {
    for (const NamedArray& array : expressions.arrays) {
      if (mentions(expressions.at(hook), array.name)) validate_broadcast(problem, array, hook);
    }
  }
}

bool is_identifier(std::string_view name) {
  const auto is_letter = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); };
  return !name.empty() && std::ranges::all_of(name, is_letter) && std::isalpha(name.front()) != 0;
}

void validate_name(const std::string& name, std::set<std::string>& taken) {
  if (!is_identifier(name)) {
    throw InputError(in_quotes(name) + " is no name: it needs a letter, then letters, digits or underscores");
  }
  const bool is_index = name.size() == 2 && name[0] == 'i' && std::isdigit(name[1]) != 0;
  if (name == "x" || name == "b" || is_index) {
    throw InputError("the name " + in_quotes(name) + " is taken: expressions see x, b and i0 to i7");
  }
  if (!taken.insert(name).second) throw InputError("the name " + in_quotes(name) + " is declared twice");
}

void drop_if_equal(Lengths& values, const Lengths& usual) {
  if (values == usual) values.clear();
}

}  // namespace

void validate_extras(const FullProblem& problem) {
  validate_within(problem.from, full_side(problem, Side::input), "from");
  validate_within(problem.to, full_side(problem, Side::output), "to");
  validate_offsets(problem);
  if (problem.otype >= Storage::i8)
    throw InputError("otype is f16, bf16, f32 or f64; integers are for input");
  validate_filter(problem);
  validate_reduce(problem);
  validate_expressions(problem);
}

void simplify_extras(FullProblem& problem) {
  drop_if_equal(problem.from, full_side(problem, Side::input));
  drop_if_equal(problem.to, full_side(problem, Side::output));
  drop_if_equal(problem.offsets, Lengths(problem.offsets.size()));
  drop_if_equal(problem.taps, transformed_shape(problem));
  // The halved axis has no negative frequencies to centre.
  const bool is_line = axes_of(problem).size() == 1;
  if (is_line && is_halved(problem, Side::input)) problem.shift_in = false;
  if (is_line && is_halved(problem, Side::output)) problem.shift_out = false;
  if (problem.itype == storage_for(problem.precision)) problem.itype = Storage::native;
  if (problem.otype == storage_for(problem.precision)) problem.otype = Storage::native;
  if (is_real_output(problem)) problem.real_output = false;
  if (has_signal_filter(problem)) {
    const bool is_implied =
        problem.taps.empty() && (problem.expressions.spectrum.empty() || problem.filters > 1);
    problem.filter = is_implied ? FilterForm::unsaid : FilterForm::signal;
  }
  if (problem.run == 1) problem.reduce = Reduce::none;
  Lengths own = problem.shape;
  own.insert(own.begin(), problem.batch);
  drop_if_equal(problem.whole, own);
}

void validate_operands(const Expressions& expressions) {
  if (expressions.arrays.size() > kMaxOperands || expressions.scalars.size() > kMaxOperands) {
    throw InputError("a pipeline has at most 8 arrays and 8 scalars");
  }
  std::set<std::string> taken;
  for (const std::string& name : expressions.scalars) validate_name(name, taken);
  for (const NamedArray& array : expressions.arrays) {
    validate_name(array.name, taken);
    std::int64_t room = kMaxElements;
    for (const std::int64_t length : array.shape) {
      if (length < 1 || length > room) {
        throw InputError("the array " + in_quotes(array.name) + " of shape " +
                         join_integers(array.shape, 'x') +
                         " needs sizes of at least 1, and at most 2^44 elements");
      }
      room /= length;
    }
  }
}

void validate_expression(std::string_view expression, Hook hook) {
  const std::string subject = "the " + std::string(word_for(hook)) + " expression ";
  if (expression.size() > kMaxExpressionLength) {
    throw InputError(subject + "has " + std::to_string(expression.size()) + " characters; the limit is 4096");
  }
  const auto refuse = [&](std::string_view part, std::size_t at, const char* reason) {
    throw InputError(subject + "holds " + in_quotes(part) + " at character " + std::to_string(at + 1) +
                     reason);
  };
  // These would let the text index memory, or leave the expression that it is pasted into.
  for (const std::string_view part :
       {"[", "]", "{", "}", ";", "#", "\"", "'", "\\", "->", "//", "/*", "<:", "<%", "%:"}) {
    if (const std::size_t at = expression.find(part); at != std::string_view::npos) {
      refuse(part, at, ": write one expression, without comments, in which an array's name is its value");
    }
  }
  int depth = 0;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    const auto letter = static_cast<unsigned char>(expression[at]);
    if (letter > '~' || (letter < ' ' && std::isspace(letter) == 0))
      refuse("?", at, ", which is not plain ASCII");
    depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
    if (depth < 0) refuse(")", at, ", which closes nothing");
  }
  if (depth > 0) throw InputError(subject + "leaves a bracket open");
}

}  // namespace fftune::detail
