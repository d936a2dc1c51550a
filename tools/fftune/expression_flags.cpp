#include "expression_flags.hpp"

#include <algorithm>
#include <array>

#include "fftune/error.hpp"
#include "problem/pipeline_access.hpp"
#include "problem/spelling.hpp"

namespace fftune::cli {

std::vector<Flag> with_expression_flags(std::vector<Flag> own, bool values) {
  own.push_back(
      {"load", "EXPRESSION", "The new value of each element x as it is read, written as in CUDA C++"});
  own.push_back({"spectrum", "EXPRESSION", "The same between the halves of conv or corr"});
  own.push_back({"store", "EXPRESSION", "The same before it is reduced or written"});
  own.push_back(
      {"array", values ? "NAME=FILE.npy" : "NAME=TYPE:SHAPE",
       values ? "An array that expressions name" : "An array that expressions name, such as w=f32:1x1024",
       true});
  own.push_back({"scalar", values ? "NAME=NUMBER" : "NAME", "A number that expressions name", true});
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
  for (const Named& scalar : named_values_of(arguments, "scalar")) pipeline.scalar(scalar.name);
  pipeline.load(arguments.text("load").value_or(""));
  pipeline.spectrum(arguments.text("spectrum").value_or(""));
  pipeline.store(arguments.text("store").value_or(""));
  return detail::PipelineAccess::draft(pipeline);
}

}  // namespace fftune::cli
