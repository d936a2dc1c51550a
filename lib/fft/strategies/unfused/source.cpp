#include "fft/strategies/unfused/source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "fft/kernels/lower/user_source.hpp"
#include "fft/strategies/unfused/device/chunk.hpp"
#include "fft/strategies/unfused/stage.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

/// As Axis in device/elementwise.cuh.
std::string axis_text(int dim, std::int64_t count, std::int64_t array_stride, std::int64_t stage_stride = 0,
                      bool counts_in_stage = false, const Window& window = {}) {
  const auto& [low, high] = window.pieces;
  return fmt::format("Axis{{{}, {}, {}, {}, {}, {{{}, {}, {}}}, {{{}, {}, {}}}}}", dim, count, array_stride,
                     stage_stride, counts_in_stage, low.first, low.end, low.shift, high.first, high.end,
                     high.shift);
}

std::string walk_text(std::vector<std::string> axes) {
  std::ranges::reverse(axes);
  return fmt::format("Walk<{}>", fmt::join(axes, ", "));
}

/// Over the members of the input, or the runs of the output.
std::string member_walk(const FullProblem& problem, Side side) {
  const std::vector<Dim> dims = dims_of(problem);
  std::vector<std::string> axes;
  for (int d = 0; d < std::ssize(dims); ++d) {
    const Dim& dim = dims[d];
    if (dim.transformed) continue;
    const std::int64_t count = side == Side::input ? dim.ilength : dim.olength;
    axes.push_back(axis_text(d, d == kBatchDim ? 0 : count, side == Side::input ? dim.istride : dim.ostride));
  }
  return walk_text(axes);
}

/// Over all of a member in the stage, so that the padding is written too.
std::string load_walk(const FullProblem& problem, const std::vector<Dim>& stage) {
  const std::vector<Dim> dims = dims_of(problem);
  std::vector<std::string> axes;
  for (const int axis : axes_of(problem)) {
    const Dim& full = stage[axes.size() + 1];
    const Window window =
        has_window(problem, Side::input) ? window_of(problem, Side::input, axis + 1) : Window{};
    axes.push_back(axis_text(axis + 1, full.ilength, dims[axis + 1].istride, full.istride, true, window));
  }
  return walk_text(axes);
}

std::string bin_walk(const FullProblem& problem, const std::vector<Dim>& stage) {
  std::vector<std::string> axes;
  for (const int axis : axes_of(problem)) {
    const Dim& full = stage[axes.size() + 1];
    axes.push_back(axis_text(axis + 1, full.olength, 0, full.ostride));
  }
  return walk_text(axes);
}

/// Over what the output keeps of a member.
std::string store_walk(const FullProblem& problem, const std::vector<Dim>& stage) {
  const std::vector<Dim> dims = dims_of(problem);
  std::vector<std::string> axes;
  for (const int axis : axes_of(problem)) {
    Window window = has_window(problem, Side::output) ? window_of(problem, Side::output, axis + 1) : Window{};
    for (Window::Piece& piece : window.pieces) {
      piece = {piece.first + piece.shift, piece.end + piece.shift, -piece.shift};
    }
    const Dim& kept = dims[axis + 1];
    axes.push_back(
        axis_text(axis + 1, kept.olength, kept.ostride, stage[axes.size() + 1].ostride, false, window));
  }
  return walk_text(axes);
}

std::string config_text(const FullProblem& problem) {
  const Stage stage(problem, 1);
  const std::vector<Dim> first = dims_of(stage.transforms.front());
  const std::vector<Dim> last = dims_of(stage.transforms.back());
  return fmt::format(
      R"(namespace fftune::kernels::unfused {{
struct Config {{
  using User = user::Pipeline;
  using Inputs = {};
  using Outputs = {};
  using Load = {};
  using Bins = {};
  using Store = {};
  static constexpr long long kLoadStride = {}, kStoreStride = {}, kRun = {};
  static constexpr bool kConvolves = {}, kComplexResult = {}, kTakesMax = {};
  static constexpr double kScale = {}, kOverSize = {};
}};
}}
)",
      member_walk(problem, Side::input), member_walk(problem, Side::output), load_walk(problem, first),
      bin_walk(problem, first), store_walk(problem, last), first[kBatchDim].istride, last[kBatchDim].ostride,
      problem.run, convolves(problem), !is_real_output(problem), problem.reduce == Reduce::max, stage.scale,
      1 / static_cast<double>(transform_size(problem)));
}

/// The compiler's first error, up to the mark under the text. What follows is about our templates.
std::string first_error_in(std::string_view log) {
  const std::size_t line = log.rfind('\n', log.find("): error"));
  log.remove_prefix(line == std::string_view::npos ? std::string_view(kCompileFailure).size() : line + 1);
  return std::string(log.substr(0, std::min(log.find("\n\n"), log.find("\n          detected during"))));
}

}  // namespace

JitSource elementwise_source(const FullProblem& problem, int compute_capability) {
  const std::string entry = fmt::format(
      "extern \"C\" __global__ void __launch_bounds__({}) {}(\n"
      "    const fftune::kernels::unfused::Chunk chunk, const fftune::kernels::UserArguments with) {{\n"
      "  using namespace fftune::kernels::unfused;\n"
      "  Steps<Config>{{chunk, with}}.run(blockIdx.x, threadIdx.x);\n}}\n",
      kernels::unfused::kThreads, kElementwiseKernel);
  return {"#include \"elementwise.cuh\"\n" + passes::user_source(problem, "Pipeline") + config_text(problem) +
              entry,
          elementwise_files(), compute_capability};
}

std::shared_ptr<BackgroundWork> compile_expressions(const FullProblem& problem, Planner& planner) {
  std::shared_ptr<BackgroundWork> cubin =
      planner.cubin_of(elementwise_source(problem, planner.limits.compute_capability));
  try {
    cubin->result();
  } catch (const DeviceError& error) {
    const std::string_view message = error.what();
    // Only an error in some line is the text's fault. Any other is the compiler's.
    if (!message.starts_with(kCompileFailure) || message.find("): error") == std::string_view::npos) throw;
    throw InputError("an expression does not compile:\n" + first_error_in(message));
  }
  return cubin;
}

}  // namespace fftune::detail
