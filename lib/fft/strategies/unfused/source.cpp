#include "fft/strategies/unfused/source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/lower/user_source.hpp"
#include "fft/strategies/unfused/work_array.hpp"

namespace fftune::detail {
namespace {

using kernels::unfused::Step;

constexpr std::array kStepNames{"load", "spectrum", "store", "accumulate", "finish"};

/// As Axis in device/elementwise.cuh.
std::string axis_text(int dim, std::int64_t count, std::int64_t array_stride, std::int64_t work_stride = 0,
                      bool counts_in_work = false, const AxisMap& map = {}) {
  std::string text =
      fmt::format("Axis<{}, {}, {}, {}, {}", dim, count, array_stride, work_stride, counts_in_work);
  for (const auto& [first, end, start, step] : map)
    text += fmt::format(", graph::Segment{{{}, {}, {}, {}}}", first, end, start, step);
  return text + ">";
}

/// Over the dimensions that are transformed or not. `axis(dim, n)` gives the n-th of those, from 1.
template <class AxisOf>
std::string walk(const Description& problem, bool transformed, const AxisOf& axis) {
  std::vector<std::string> axes;
  for (int d = 0; d < std::ssize(problem.input().shape); ++d) {
    if (is_transformed(problem.fft(), d) == transformed) axes.push_back(axis(d, axes.size() + 1));
  }
  return fmt::format("Walk<{}>", fmt::join(axes.rbegin(), axes.rend(), ", "));
}

/// Over the members of the input, or the runs of the output.
std::string member_walk(const Description& problem, const Tensor& array) {
  return walk(problem, false, [&](int d, std::size_t /*n*/) {
    return axis_text(d, d == kBatchDim ? 0 : array.shape[d], array.strides[d]);
  });
}

std::string config_text(const Description& problem) {
  const WorkArray work(problem, 1);
  const Tensor& loaded = work.transforms.front().input();
  const Tensor& bins = work.transforms.front().output();
  const Tensor& results = work.transforms.back().output();
  // Over all of a member in the work array, so that the padding is written too.
  const auto load = [&](int d, std::size_t n) {
    return axis_text(d, loaded.shape[n], problem.input().strides[d], loaded.strides[n], true,
                     problem.map(Side::input)[d]);
  };
  const auto between = [&](int d, std::size_t n) { return axis_text(d, bins.shape[n], 0, bins.strides[n]); };
  // Over what the output keeps of a member.
  const auto store = [&](int d, std::size_t n) {
    return axis_text(d, problem.output().shape[d], problem.output().strides[d], results.strides[n], false,
                     inverted(problem.map(Side::output)[d]));
  };
  return fmt::format(
      R"({}namespace fftune::kernels::unfused {{
struct Config {{
  using User = user::Pipeline;
  using Inputs = {};
  using Outputs = {};
  using Load = {};
  using Bins = {};
  using Store = {};
  static constexpr long long kLoadStride = {}, kStoreStride = {}, kRun = {};
  static constexpr bool kComplexResult = {}, kTakesMax = {};
  static constexpr double kScaleBetween = {}, kScaleAfter = {};
}};
}}
)",
      passes::user_source(problem, "Pipeline"), member_walk(problem, problem.input()),
      member_walk(problem, problem.output()), walk(problem, true, load), walk(problem, true, between),
      walk(problem, true, store), loaded.strides[kBatchDim], results.strides[kBatchDim], problem.write().run,
      results.type.complex, problem.write().how == Combiner::max, work.scale_between, work.scale_after);
}

}  // namespace

ElementwiseSource elementwise_source(const Description& problem, int compute_capability) {
  const std::string config = config_text(problem);
  ElementwiseSource all{{"#include \"elementwise.cuh\"\n" + config, elementwise_files(), compute_capability},
                        {}};
  std::vector<Step> steps{Step::load, problem.write().run == 1 ? Step::store : Step::accumulate};
  if (problem.write().run > 1) steps.push_back(Step::finish);
  if (convolves(problem)) steps.push_back(Step::spectrum);
  for (const Step step : steps) {
    const char* function = kStepNames.at(static_cast<std::size_t>(step));
    all.names[step] = passes::kernel_name(
        fmt::format("{}_{}", function, fmt::join(transformed_shape(problem.fft()), "x")), config);
    all.source.text += fmt::format(
        "extern \"C\" __global__ void __launch_bounds__({})\n{}(const fftune::kernels::unfused::Chunk chunk, "
        "const fftune::kernels::UserArguments with) {{\n  using namespace fftune::kernels::unfused;\n"
        "  Elementwise<Config>{{chunk, with}}.run<Step::{}>(blockIdx.x, threadIdx.x);\n}}\n",
        kernels::unfused::kThreads, all.names[step], function);
  }
  return all;
}

}  // namespace fftune::detail
