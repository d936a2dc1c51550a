#include "fft/kernels/lower/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <type_traits>

#include "fft/kernels/lower/program.hpp"
#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/lower/user_source.hpp"

namespace fftune::passes {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): every type here is one of its

// Each value prints as its own initialiser. Structured bindings name every member, so a member that is
// added to a struct and not printed fails to compile.

template <class Integer>
  requires std::is_integral_v<Integer>
std::string literal(Integer value) {
  return std::to_string(value);
}

std::string literal(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

std::string literal(Space value) { return "Space(" + literal(static_cast<int>(value)) + ')'; }
std::string literal(Element value) { return "Element(" + literal(static_cast<int>(value)) + ')'; }
std::string literal(Method value) { return "Method(" + literal(static_cast<int>(value)) + ')'; }

std::string literal(const Map& value);
std::string literal(const Weights& value);
std::string literal(const Twiddle& value);
std::string literal(const Zip& value);
std::string literal(const Port& value);
std::string literal(const Lanes& value);
std::string literal(const Origin& value);
std::string literal(const Phase& value);
std::string literal(const Blocking& value);
std::string literal(const graph::Segment& value);
std::string literal(const Window& value);
std::string literal(const Edge& value);
std::string literal(const Bins& value);
std::string literal(const SignedSegment& value);
std::string literal(const Fold& value);
std::string literal(const Folds& value);

/// Entries at the end that equal their default are left out.
template <class T, std::size_t Count>
std::string literal(const T (&values)[Count]) {
  const std::string unset = literal(T{});
  std::string text;
  for (std::size_t i = Count; i-- > 0;) {
    const std::string entry = literal(values[i]);
    if (!text.empty() || entry != unset) text.insert(0, entry + ',');
  }
  return '{' + text + '}';
}

template <class... Members>
std::string braced(const Members&... members) {
  return '{' + ((literal(members) + ',') + ...) + '}';
}

std::string literal(const Map& value) {
  const auto& [member, row, point] = value;
  return braced(member, row, point);
}

std::string literal(const Weights& value) {
  const auto& [table, index, mirror, hermitian, conjugated] = value;
  return braced(table, index, mirror, hermitian, conjugated);
}

std::string literal(const Twiddle& value) {
  const auto& [table, low_bits, left, right] = value;
  return braced(table, low_bits, left, right);
}

std::string literal(const Zip& value) {
  const auto& [samples, paired, negates_odd] = value;
  return braced(samples, paired, negates_odd);
}

std::string literal(const Port& value) {
  const auto& [space, element, address, position, axis_stride, limit, mirror, mirror_gap, order,
               points_per_block, streaming, wide, intermediate, inner, outer, chirp, filter, twiddle, scale,
               fused, zip] = value;
  return '\n' + braced(space, element, address, position, axis_stride, limit, mirror, mirror_gap, order,
                       points_per_block, streaming, wide, intermediate, inner, outer, chirp, filter, twiddle,
                       scale, fused, zip);
}

std::string literal(const Lanes& value) {
  const auto& [member, row, high, low] = value;
  return braced(member, row, high, low);
}

std::string literal(const Origin& value) {
  const auto& [present, conjugate_in, conjugate_out, in, out, scale] = value;
  return braced(present, conjugate_in, conjugate_out, in, out, scale);
}

std::string literal(const Phase& value) {
  const auto& [method, length, rows, rows_per_block, stages, radix, copy_step, digit_stride, member_stride,
               row_stride, twiddles, twiddle_base, table, rotations, spectrum, origin, lanes, in, out] =
      value;
  return '\n' + braced(method, length, rows, rows_per_block, stages, radix, copy_step, digit_stride,
                       member_stride, row_stride, twiddles, twiddle_base, table, rotations, spectrum, origin,
                       lanes, in, out);
}

std::string literal(const Blocking& value) {
  const auto& [threads, members, cluster, looping, reuse, wide, digits, extent, batch_digit, origins, terms,
               piece_digit, span, mailbox, twin_digit, twin_lines, ahead] = value;
  return braced(threads, members, cluster, looping, reuse, wide, digits, extent, batch_digit, origins, terms,
                piece_digit, span, mailbox, twin_digit, twin_lines, ahead);
}

std::string literal(const graph::Segment& value) {
  const auto& [first, end, start, step] = value;
  return braced(first, end, start, step);
}

std::string literal(const Window& value) {
  const auto& [dim, stride, segments, segment, spread, last] = value;
  return braced(dim, stride, segments, segment, spread, last);
}

std::string literal(const Edge& value) {
  const auto& [converts, evaluates, windows, window, pair_step, joint, index, folded] = value;
  return '\n' + braced(converts, evaluates, windows, window, pair_step, joint, index, folded);
}

std::string literal(const SignedSegment& value) {
  return braced(static_cast<const graph::Segment&>(value), value.sign);
}

std::string literal(const Fold& value) {
  const auto& [real, imaginary, positions, length, frequency, phase, weight, weighted] = value;
  return braced(real, imaginary, positions, length, frequency, phase, weight, weighted);
}

std::string literal(const Folds& value) {
  const auto& [fold, pair_step, rest, roots] = value;
  return '\n' + braced(fold, pair_step, rest, roots);
}

std::string literal(const Bins& value) {
  const auto& [halved, scale, index] = value;
  return '\n' + braced(halved, scale, index);
}

std::string literal(const Fusion& value) {
  const auto& [in, out, bins, maximum, stripes] = value;
  return braced(in, out, bins, maximum, stripes);
}

std::string config_source(const KernelSpec& launch, const std::string& name) {
  const auto& [blocking, phases, phase] = launch.kernel;
  const auto& pipeline = launch.pass.pipeline;
  std::string text = pipeline ? user_source(*pipeline, name) : "";
  text += "namespace fftune::kernels {\nstruct " + name +
          " {\nusing Real = " + (launch.pass.precision == Precision::f32 ? "float" : "double") +
          ";\nstatic constexpr Kernel kernel" + braced(blocking, phases, phase) + ";\n";
  if (pipeline)
    text +=
        "using User = user::" + name + ";\nstatic constexpr Fusion fusion" + literal(launch.fusion) + ";\n";
  if (launch.fusion.in.folded || launch.fusion.out.folded)
    text += "static constexpr Folds folds[2]" + literal(launch.folds) + ";\n";
  return text + "};\n}\n";
}

}  // namespace

Entry entry_of(std::span<const KernelSpec> specs, const std::string& name) {
  const KernelSpec& first = specs.front();
  if (specs.size() == 1) {
    const bool fuses = first.pass.pipeline != nullptr;
    return {config_source(first, name), fuses ? "PipelineArguments" : "Arguments",
            fmt::format("{}<fftune::kernels::{}>", fuses ? "run_pipeline_kernel" : "run_kernel", name)};
  }
  Entry entry{"", fmt::format("JoinedArguments<{}>", specs.size()),
              fmt::format("run_joined_kernel<{}, {}", first.variant.block, ticket_offset(specs))};
  for (std::size_t p = 0; p < specs.size(); ++p) {
    const std::string own = fmt::format("{}_{}", name, p);
    entry.configs += config_source(specs[p], own);
    entry.body += ", fftune::kernels::" + own;
  }
  entry.body += '>';
  return entry;
}

std::string kernel_name(std::span<const KernelSpec> specs) {
  constexpr std::array kJobs{"fft", "conv", "r2c", "c2r", "real_conv"};  // in the order of Job
  std::string what;
  for (const KernelSpec& spec : specs) {
    what += fmt::format("{}{}", what.empty() ? "" : "_", kJobs.at(static_cast<std::size_t>(spec.pass.job)));
    for (const Index& axis : spec.pass.axes)
      what += fmt::format("{}{}", &axis == spec.pass.axes.data() ? '_' : 'x', axis.extent);
  }
  return kernel_name(what, entry_of(specs, "Config").configs);
}

std::string kernel_source(std::span<const KernelSpec> specs) {
  const bool fuses =
      std::ranges::any_of(specs, [](const KernelSpec& spec) { return spec.pass.pipeline != nullptr; });
  const Entry entry = entry_of(specs, "Config");
  return fmt::format(
      "#include \"{}\"\n{}{}extern \"C\" __global__ void __launch_bounds__({}, {})\n"
      "{}(const __grid_constant__ fftune::kernels::{} arguments) {{\n  fftune::kernels::{}(arguments);\n}}\n",
      fuses ? "pipeline.cuh" : "kernel.cuh", specs.size() > 1 ? "#include \"join.cuh\"\n" : "", entry.configs,
      specs.front().variant.block, specs.front().variant.resident, kernel_name(specs), entry.arguments,
      entry.body);
}

}  // namespace fftune::passes
