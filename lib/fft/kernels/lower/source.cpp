#include "fft/kernels/lower/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <concepts>

#include "fft/kernels/lower/program.hpp"
#include "fft/kernels/lower/text.hpp"

namespace fftune::passes {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): every type here is one of its

// A structured binding names every member, so one that is added to a struct and not printed fails to compile.
#define FFTUNE_LITERAL(Struct, ...)            \
  static std::string of(const Struct& value) { \
    const auto& [__VA_ARGS__] = value;         \
    return braced(__VA_ARGS__);                \
  }

/// Each value prints as its own initialiser.
struct Literal {
  static std::string of(std::integral auto value) { return std::to_string(value); }
  static std::string of(double value) { return fmt::format("{}", value); }
  static std::string of(Space value) { return fmt::format("Space({})", static_cast<int>(value)); }
  static std::string of(Element value) { return fmt::format("Element({})", static_cast<int>(value)); }
  static std::string of(Method value) { return fmt::format("Method({})", static_cast<int>(value)); }
  static std::string of(const SignedSegment& value) {
    return braced(static_cast<const graph::Segment&>(value), value.sign);
  }

  /// Entries at the end that equal their default are left out.
  template <class T, std::size_t Count>
  static std::string of(const T (&values)[Count]) {
    const std::string unset = of(T{});
    std::string text;
    for (std::size_t i = Count; i-- > 0;) {
      const std::string entry = of(values[i]);
      if (!text.empty() || entry != unset) text.insert(0, entry + ',');
    }
    return '{' + text + '}';
  }

  template <class... Members>
  static std::string braced(const Members&... members) {
    return '{' + ((of(members) + ',') + ...) + '}';
  }

  FFTUNE_LITERAL(Map, member, row, point)
  FFTUNE_LITERAL(Weights, table, index, mirror)
  FFTUNE_LITERAL(Twiddle, table, low_bits, left, right)
  FFTUNE_LITERAL(Zip, samples, paired, negates_odd)
  FFTUNE_LITERAL(Port, space, element, address, position, axis_stride, limit, mirror, mirror_gap, order,
                 points_per_block, streaming, wide, intermediate, inner, outer, chirp, filter, twiddle, scale,
                 fused, zip, framed, emits, collapses, overlaps, abreast)
  FFTUNE_LITERAL(Lanes, member, row, high, low)
  FFTUNE_LITERAL(Origin, present, conjugate_in, conjugate_out, in, out, scale)
  FFTUNE_LITERAL(Phase, method, pairing, length, rows, rows_per_block, stages, radix, copy_step, digit_stride,
                 member_stride, row_stride, twiddles, twiddle_base, table, rotations, spectrum, origin, lanes,
                 in, out)
  FFTUNE_LITERAL(Blocking, threads, members, cluster, looping, reuse, wide, digits, extent, batch_digit,
                 origins, terms, piece_digit, span, mailbox, twin_digit, twin_lines, ahead, frames, repeats,
                 any_size)
  FFTUNE_LITERAL(graph::Segment, first, end, start, step)
  FFTUNE_LITERAL(Window, dim, stride, segments, segment, spread, last)
  FFTUNE_LITERAL(Edge, converts, evaluates, windows, window, pair_step, joint, index, folded, indirect,
                 bounded, mixes)
  FFTUNE_LITERAL(Fold, real, imaginary, positions, length, frequency, phase, weight, weighted)
  FFTUNE_LITERAL(Folds, fold, pair_step, rest, roots)
  FFTUNE_LITERAL(Bins, halved, scale, index, mixes)
  FFTUNE_LITERAL(Kept, elements, dim, complex, pitch, start)
  FFTUNE_LITERAL(Matrix, columns, held, bands, weights, lines_each, column_lanes)
  FFTUNE_LITERAL(Overlap, hop, carries)
  FFTUNE_LITERAL(Collapse, items, start)
  FFTUNE_LITERAL(Run, length, dim)
  FFTUNE_LITERAL(Fusion, in, out, bins, maximum, stripes, kept, matrix, overlap, collapse, run)
  FFTUNE_LITERAL(Kernel, blocking, phases, phase)
};

#undef FFTUNE_LITERAL

std::string config_source(const LoweredKernel& launch, const std::string& name) {
  const auto& pipeline = launch.pass.pipeline;
  std::string text =
      pipeline ? "namespace fftune::kernels::user {\nstruct " + name + " {\n" + launch.user + "};\n}\n" : "";
  text += "namespace fftune::kernels {\nstruct " + name +
          " {\nusing Real = " + (launch.pass.precision == Precision::f32 ? "float" : "double") +
          ";\nstatic constexpr Kernel kernel" + Literal::of(launch.kernel) + ";\n";
  if (pipeline)
    text += "using User = user::" + name + ";\nstatic constexpr Fusion fusion" + Literal::of(launch.fusion) +
            ";\n";
  if (launch.fusion.in.folded || launch.fusion.out.folded)
    text += "static constexpr Folds folds[2]" + Literal::of(launch.folds) + ";\n";
  return text + "};\n}\n";
}

}  // namespace

Entry entry_of(std::span<const LoweredKernel> specs, const std::string& name) {
  const LoweredKernel& first = specs.front();
  if (specs.size() == 1) {
    const bool fuses = first.pass.pipeline != nullptr;
    const char* arguments = first.kernel.blocking.any_size ? "AnySizeArguments" : "PipelineArguments";
    return {config_source(first, name), fuses ? arguments : "Arguments",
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

std::string kernel_name(std::span<const LoweredKernel> specs) {
  constexpr std::array kJobs{"fft", "conv", "r2c", "c2r", "real_conv"};  // in the order of Job
  std::string what;
  for (const LoweredKernel& spec : specs) {
    what += fmt::format("{}{}", what.empty() ? "" : "_", kJobs.at(static_cast<std::size_t>(spec.pass.job)));
    for (const Index& axis : spec.pass.axes)
      what += fmt::format("{}{}", &axis == spec.pass.axes.data() ? '_' : 'x', axis.extent);
  }
  return kernel_name(what, entry_of(specs, "Config").configs);
}

std::string kernel_source(std::span<const LoweredKernel> specs) {
  const bool fuses =
      std::ranges::any_of(specs, [](const LoweredKernel& spec) { return spec.pass.pipeline != nullptr; });
  const Entry entry = entry_of(specs, "Config");
  return fmt::format(
      "#include \"{}\"\n{}{}extern \"C\" __global__ void __launch_bounds__({}, {})\n"
      "{}(const __grid_constant__ fftune::kernels::{} arguments) {{\n  fftune::kernels::{}(arguments);\n}}\n",
      fuses ? "pipeline.cuh" : "kernel.cuh", specs.size() > 1 ? "#include \"join.cuh\"\n" : "", entry.configs,
      specs.front().variant.block, specs.front().variant.resident, kernel_name(specs), entry.arguments,
      entry.body);
}

}  // namespace fftune::passes
