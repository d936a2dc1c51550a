#include "fft/kernels/lower/user_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fft/kernels/lower/value_source.hpp"
#include "fft/kernels/lower/write_source.hpp"

namespace fftune::passes {

static_assert(kernels::kMaxNames == detail::kMaxOperands && kernels::kMaxOutputs == detail::kMaxWrites &&
              kernels::kMaxDims == detail::kMaxRank + 1);

std::string user_members(const Pass& pass, CallSizes& sizes) {
  const detail::Description& problem = *pass.pipeline;
  std::string text = fmt::format(
      "using Real = {0};\nusing Int = {1};\nusing Unsigned = unsigned {1};\nusing In = {2};\nusing Out = "
      "{3};\n"
      "using With = {4};\nstatic constexpr int kDims = {5};\n",
      problem.precision() == Precision::f32 ? "float" : "double",
      has_wide_indices(problem) ? "long long" : "int", type_name(problem.input().type),
      type_name(problem.output().type), problem.any_size ? "SizedArguments" : "UserArguments",
      problem.input().shape.size());
  ValuePrinter printer(problem, sizes);
  if (pass.fusion.in.evaluates) text += printer.load_functions(pass.fusion.in.indirect);
  if (applies_user_spectrum(pass)) text += printer.function("spectrum", problem.stages.back().input);
  if (pass.out.emits) return text + emitting_members(problem, printer, takes_partials(pass));
  if (pass.fusion.out.bounded) {
    const Access output{
        [](const detail::Description& actual) -> const auto& { return actual.output(); },
        [](const detail::Description& actual) -> const auto& { return actual.write().place; }};
    text += ValuePrinter::head("bool", "holds", "") + "return " + printer.is_held(output, "at") + ";\n}\n";
  }
  return pass.fusion.out.evaluates ? text + printer.function("store", problem.write().value) : text;
}

kernels::UserArguments user_arguments(const detail::OperandValues* operands, const void* filter,
                                      std::span<const std::int64_t> origin) {
  kernels::UserArguments arguments{};
  arguments.filter = filter;
  std::ranges::copy(origin, arguments.origin);
  if (operands == nullptr) return arguments;
  std::ranges::copy(operands->arrays, arguments.arrays);
  std::ranges::copy(operands->more_outputs, arguments.outputs + 1);
  for (std::size_t i = 0; i < detail::kMaxOperands; ++i) {
    arguments.doubles[i][0] = operands->scalars[i].real();
    arguments.doubles[i][1] = operands->scalars[i].imag();
    std::ranges::transform(arguments.doubles[i], arguments.singles[i],
                           [](double part) { return static_cast<float>(part); });
  }
  return arguments;
}

}  // namespace fftune::passes
