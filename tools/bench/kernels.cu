// Measures tuned sums against CUB and an exhaustive sweep, and what a tuned launch adds to a raw one.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_reduce.cuh>
#include <functional>
#include <future>
#include <vector>

#include "device/buffer.hpp"
#include "device/cuda.hpp"
#include "device/limits.hpp"
#include "device/timer.hpp"
#include "fftune/kernel.hpp"
#include "fftune/reduction.hpp"

namespace {
thread_local long allocations = 0;
}

#ifndef __CUDA_ARCH__
void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* pointer = std::malloc(std::max<std::size_t>(bytes, 1))) return pointer;
  throw std::bad_alloc();
}
void operator delete(void* pointer) noexcept { std::free(pointer); }
void operator delete(void* pointer, std::size_t) noexcept { std::free(pointer); }
#endif

namespace fftune::bench {

using Work = std::function<void()>;

struct Sum {
  FFTUNE_HOST_DEVICE float init() const { return 0; }
  FFTUNE_HOST_DEVICE float operator()(std::int64_t x) const { return data[x]; }
  FFTUNE_HOST_DEVICE float combine(float a, float b) const { return a + b; }
  const float* data;
};

__global__ void fill(float* data, std::int64_t count) {
  const std::int64_t i = blockIdx.x * std::int64_t{blockDim.x} + threadIdx.x;
  if (i < count) data[i] = static_cast<float>((i * 0x9e3779b97f4a7c15U) >> 40) * 0x1p-24F;
}

__global__ void nothing() {}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

double mean_us(const Work& work, int runs) {
  static const auto& timer = *new detail::TimingEvents;
  work();
  return 1e3 / runs * timer.time_ms(nullptr, [&] {
    for (int run = 0; run < runs; ++run) work();
  });
}

std::pair<double, double> interleaved_us(const Work& first, const Work& second) {
  std::vector<double> firsts, seconds;
  for (int round = 0; round < 15; ++round) {
    firsts.push_back(mean_us(first, 30));
    seconds.push_back(mean_us(second, 30));
  }
  return {median(firsts), median(seconds)};
}

/// The library's own kernel in 1,024 shapes, with a warm-up and two timed launches of each.
void compare_with_exhaustive(const float* data, std::int64_t count, float* result, const TuneResult& tuned,
                             const Work& winner) {
  const auto quarter_wave = static_cast<unsigned>(std::max(detail::limits_of(0).sm_count / 4, 1));
  const detail::DeviceBuffer workspace((1 + 32 * quarter_wave) * sizeof(unsigned));
  auto* words = static_cast<unsigned*>(workspace.data());
  detail::check(cudaMemset(words, 0, workspace.size()), "cudaMemset");
  const auto kernel =
      tuned.recipe["ept"] == 4 ? detail::reduce_kernel<4, Sum> : detail::reduce_kernel<16, Sum>;
  const auto launch_with = [&](unsigned block, unsigned grid) -> Work {
    return [=] {
      kernel<<<dim3(1, grid), block, block / 32 * sizeof(float)>>>(Sum{data},
                                                                   {count, 1, 1, result, words + 1, words});
    };
  };

  const double start = detail::steady_seconds();
  std::tuple<double, unsigned, unsigned> best{1e30, 0, 0};
  for (unsigned block = 32; block <= 1024; block += 32) {
    for (unsigned grid = quarter_wave; grid <= 32 * quarter_wave; grid += quarter_wave) {
      best = std::min(best, {mean_us(launch_with(block, grid), 2), block, grid});
    }
  }
  const double seconds = detail::steady_seconds() - start;
  const auto [winner_us, best_us] = interleaved_us(winner, launch_with(std::get<1>(best), std::get<2>(best)));
  std::printf(
      "  exhaustive: block=%u grid=%u %.2f us in %.3f s; ours takes %.3fx its time, found in %.3fx its "
      "seconds\n",
      std::get<1>(best), std::get<2>(best), best_us, seconds, winner_us / best_us,
      tuned.tune_seconds / seconds);
}

bool compare_sums(std::int64_t count, const Options& options) {
  const detail::DeviceBuffer input(count * sizeof(float)), output(2 * sizeof(float));
  auto* data = static_cast<float*>(input.data());
  auto* results = static_cast<float*>(output.data());
  fill<<<(count + 255) / 256, 256>>>(data, count);
  std::size_t scratch_bytes = 0;
  cub::DeviceReduce::Sum(nullptr, scratch_bytes, data, results + 1, static_cast<int>(count));
  const detail::DeviceBuffer scratch(scratch_bytes);

  TunableReduction<Sum> sum({"sum", count}, {data}, options);
  const Work ours = [&] { sum.reduce_to(results); };
  const Work cubs = [&] {
    cub::DeviceReduce::Sum(scratch.data(), scratch_bytes, data, results + 1, static_cast<int>(count));
  };
  const auto [our_us, cub_us] = interleaved_us(ours, cubs);
  float sums[2] = {};
  detail::check(cudaMemcpy(sums, results, sizeof sums, cudaMemcpyDeviceToHost), "cudaMemcpy");
  const float difference = std::abs(sums[0] / sums[1] - 1);
  std::printf(
      "sum of %lld floats: %.2f us, CUB %.2f us (%.3fx), difference %.1e; %s after %d trials in %.3f s\n",
      static_cast<long long>(count), our_us, cub_us, our_us / cub_us, difference,
      sum.result().recipe.text().c_str(), sum.result().trials, sum.result().tune_seconds);
  compare_with_exhaustive(data, count, results, sum.result(), ours);
  return difference < 1e-5;
}

/// The body launches nothing, since a real launch's microseconds would drown the cost to be measured.
void measure_launch_cost(int threads, const Options& options) {
  constexpr int kCalls = 1000000;
  std::atomic<long> allocated{0};
  const auto nanoseconds_per_call = [&] {
    unsigned shapes = 0;
    const auto call = [&] {
      launch(
          KernelSpec("nothing", nothing, 1 << 20).tag("f32"),
          [&](const Launch& shape) { shapes += shape.block.x; }, nullptr, options);
    };
    call();
    const long before = allocations;
    const double start = detail::steady_seconds();
    for (int i = 0; i < kCalls; ++i) call();
    allocated += allocations - before;
    return (detail::steady_seconds() - start) * 1e9 / kCalls;
  };
  std::vector<std::future<double>> results;
  for (int thread = 0; thread < threads; ++thread)
    results.push_back(std::async(std::launch::async, nanoseconds_per_call));
  double slowest = 0;
  for (auto& result : results) slowest = std::max(slowest, result.get());
  std::printf("a hit from %d threads: %.1f ns in the slowest, %ld allocations\n", threads, slowest,
              allocated.load());
}

}  // namespace fftune::bench

int main() {
  fftune::Options options;
  options.cache = ":memory:";
  const bool has_gpu = fftune::detail::gpu_count() > 0;
  if (!has_gpu) options.device = fftune::kHostDevice;
  for (const int threads : {1, 8}) fftune::bench::measure_launch_cost(threads, options);
  if (!has_gpu) return std::puts("no usable GPU, so no sums") < 0;
  bool agree = true;
  for (const int power : {20, 24, 28})
    agree = fftune::bench::compare_sums(std::int64_t{1} << power, options) && agree;
  return agree ? 0 : 1;
}
