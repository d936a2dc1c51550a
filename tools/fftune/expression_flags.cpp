#include "expression_flags.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "fftune/error.hpp"
#include "problem/pipeline_access.hpp"
#include "problem/spelling.hpp"

namespace fftune::cli {
namespace {

/// Without the brackets that Python prints around a complex number, and without blanks beside its sign.
std::string bare_number(const Named& scalar) {
  std::string text = scalar.value;
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  for (const std::string_view sign : {" + ", " - "}) {
    if (const auto at = text.find(sign); at != std::string::npos) text.replace(at, sign.size(), 1, sign[1]);
  }
  return text;
}

bool is_complex_number(std::string_view text) {
  return text.ends_with('j') || text.ends_with('J') || text.ends_with('i');
}

/// Removes the real number at the start of the text.
std::optional<double> take_real(std::string_view& text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

/// Small enough to be exact in the double that carries it.
bool is_whole_number(const Named& scalar) {
  const std::string text = bare_number(scalar);
  return !text.empty() && text.find_first_not_of("+-0123456789") == std::string::npos &&
         std::abs(std::strtod(text.c_str(), nullptr)) < 0x1p53;
}

/// Whole numbers stay Reals where that will do, so that `--scalar k=2` and `--scalar k` have one key.
detail::Draft with_needed_integers(detail::Draft draft, const std::vector<Named>& scalars) {
  try {
    if (std::ranges::any_of(scalars, is_whole_number)) describe(draft);
  } catch (const InputError&) {
    for (std::size_t i = 0; i < scalars.size(); ++i)
      draft.scalars.at(i).is_integer = is_whole_number(scalars[i]);
  }
  return draft;
}

}  // namespace

std::vector<Flag> with_expression_flags(std::vector<Flag> own, bool values) {
  own.push_back(
      {"load", "EXPRESSION", "The new value of each element x as it is read, written as in CUDA C++"});
  own.push_back({"spectrum", "EXPRESSION", "The same between the halves of conv or corr"});
  own.push_back({"store", "EXPRESSION", "The same before it is reduced or written"});
  own.push_back({"at", "SUBSCRIPTS", "Where in oshape= an element is added"});
  own.push_back({"after", "EXPRESSION", "The new value of x once it is reduced or added up"});
  own.push_back(
      {"array", values ? "NAME=FILE.npy" : "NAME=TYPE:SHAPE",
       values ? "An array that expressions name" : "An array that expressions name, such as w=f32:1x1024",
       true});
  own.push_back({"scalar", values ? "NAME=NUMBER" : "NAME",
                 values ? "A number that expressions name"
                        : "A number that expressions name; write NAME=0 for a subscript",
                 true});
  return own;
}

bool has_expression_flags(const CommandLine& arguments) {
  return std::ranges::any_of(with_expression_flags({}),
                             [&](const Flag& flag) { return arguments.has(flag.name); });
}

std::vector<Named> named_values_of(const CommandLine& arguments, std::string_view flag) {
  std::vector<Named> named;
  for (const std::string& text : arguments.texts(flag)) {
    const std::size_t equals = text.find('=');
    named.push_back({text.substr(0, equals), equals == std::string::npos ? "" : text.substr(equals + 1)});
  }
  return named;
}

std::complex<double> number_of(const Named& scalar) {
  const std::string text = bare_number(scalar);
  const bool is_complex = is_complex_number(text);
  std::string_view rest(text.data(), text.size() - (is_complex ? 1 : 0));
  const std::optional<double> first = take_real(rest);
  if (first && rest.empty()) return is_complex ? std::complex(0.0, *first) : std::complex(*first, 0.0);
  if (first && is_complex && rest.find_first_of("+-") == 0) {
    if (const std::optional<double> second = take_real(rest); second && rest.empty())
      return {*first, *second};
  }
  throw InputError("--scalar " + scalar.name + " needs a number, as in --scalar " + scalar.name + "=0.5 or " +
                   scalar.name + "=1+2j");
}

void declare_array(Pipeline& pipeline, const Named& array) {
  const std::size_t colon = array.value.find(':');
  if (colon == std::string::npos) {
    throw InputError("--array " + array.name + " needs a type and a shape, as in --array w=f32:1x1024");
  }
  pipeline.array(array.name, array.value.substr(0, colon),
                 detail::parse_shape(array.value.substr(colon + 1), array.value));
}

detail::Draft with_expressions(detail::Draft draft, const CommandLine& arguments,
                               const std::function<void(Pipeline&, const Named&)>& declare) {
  Pipeline pipeline = detail::PipelineAccess::pipeline(std::move(draft));
  for (const Named& array : named_values_of(arguments, "array")) declare(pipeline, array);
  const std::vector<Named> scalars = named_values_of(arguments, "scalar");
  for (const Named& scalar : scalars) {
    if (is_complex_number(bare_number(scalar))) {
      pipeline.complex_scalar(scalar.name);
    } else {
      pipeline.scalar(scalar.name);
    }
  }
  pipeline.load(arguments.text("load").value_or(""));
  pipeline.spectrum(arguments.text("spectrum").value_or(""));
  pipeline.store(arguments.text("store").value_or(""));
  pipeline.at(arguments.text("at").value_or(""));
  pipeline.after(arguments.text("after").value_or(""));
  return with_needed_integers(detail::PipelineAccess::draft(pipeline), scalars);
}

}  // namespace fftune::cli
