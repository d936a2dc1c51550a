// What `fftune bench` cannot show about plans.
//
//   fftune-bench-plans square N RUNS BUDGET...   NxN in pinned memory, against the usual hand-written loop
//   fftune-bench-plans batches PROBLEM           every batch up to the plan's, on pointers it has not seen
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <string>
#include <thread>
#include <vector>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "device/memory_gate.hpp"
#include "device/timer.hpp"
#include "fft/bench/plain.hpp"
#include "fft/tuning/verifier.hpp"
#include "fftune/plan.hpp"
#include "tune/rules.hpp"

namespace fftune::detail {
namespace {

/// Watches free device memory from another thread.
class PeakMemory {
 public:
  double megabytes() const { return static_cast<double>(start_ - least_) / 1e6; }

 private:
  std::size_t start_ = free_memory(0).value();
  std::atomic<std::size_t> least_ = start_;
  std::jthread watcher_{[this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      least_ = std::min(least_.load(), free_memory(0).value());
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }};
};

/// Rows and then columns through cuFFT, in tiles of 1024 on two streams.
class HandWrittenLoop {
 public:
  explicit HandWrittenLoop(std::size_t size) : size_(size), lanes_{Lane(size), Lane(size)} {}

  void run(void* data) {
    for (const bool columns : {false, true}) {
      for (std::size_t first = 0; first < size_; first += kTile) {
        run_tile(lanes_[first / kTile % 2], data, first, columns);
      }
      for (const Lane& lane : lanes_) lane.stream.synchronize();
    }
  }

 private:
  static constexpr std::size_t kTile = 1024;
  static constexpr std::size_t kElement = 8;

  struct Lane {
    explicit Lane(std::size_t size)
        : slab(size * kTile * kElement),
          rows(Problem::parse(fmt::format("{} batch={} inplace", size, kTile))),
          columns(Problem::parse(fmt::format("{}x{} axes=0 inplace", size, kTile))) {}

    Stream stream;
    DeviceBuffer slab;
    PlainCufft rows;
    PlainCufft columns;
  };

  void run_tile(Lane& lane, void* data, std::size_t first, bool columns) const {
    const std::size_t count = std::min(kTile, size_ - first);
    const std::size_t row = size_ * kElement;
    void* const host = advanced(data, first * (columns ? kElement : row));
    cudaStream_t stream = lane.stream.get();
    const auto copy = [&](void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch) {
      check(columns ? cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, count * kElement, size_,
                                        cudaMemcpyDefault, stream)
                    : cudaMemcpyAsync(to, from, count * row, cudaMemcpyDefault, stream),
            "copying a tile");
    };
    copy(lane.slab.data(), kTile * kElement, host, row);
    (columns ? lane.columns : lane.rows).execute(lane.slab.data(), lane.slab.data(), stream);
    copy(host, row, lane.slab.data(), kTile * kElement);
  }

  std::size_t size_;
  std::array<Lane, 2> lanes_;
};

struct CheckedTime {
  double time_ms;
  double error;
};

/// The first run is checked against sampled bins in double precision.
CheckedTime time_and_check(TrialArrays& arrays, int runs, const std::function<void(void*)>& run) {
  std::vector<double> samples;
  const auto timed_run = [&](ArrayPair pair) {
    check(cudaDeviceSynchronize(), "filling the array");
    samples.push_back(wall_time_ms([&] {
      run(pair.in);
      check(cudaDeviceSynchronize(), "transforming");
    }));
  };
  const CheckResult checked = verify_transform(arrays, timed_run, Rigour::bins);
  if (checked.fault) throw Error("the result is wrong: " + *checked.fault);
  while (std::ssize(samples) < runs) timed_run(arrays.next());
  return {median_of(samples), checked.error};
}

void bench_square(std::size_t size, int runs, const std::vector<std::string>& budgets) {
  const Problem problem = Problem::parse(fmt::format("{0}x{0} inplace data=pinned", size));
  TrialArrays arrays(problem, nullptr);
  std::optional<HandWrittenLoop> loop(std::in_place, size);
  const CheckedTime baseline = time_and_check(arrays, runs, [&](void* data) { loop->run(data); });
  loop.reset();
  fmt::print("hand-written loop: {:.0f} ms, error {:.1e}\n", baseline.time_ms, baseline.error);
  for (const std::string& budget : budgets) {
    Options options;
    options.memory = MemoryLimit::parse(budget);
    const PeakMemory peak;
    Plan plan(problem, options);
    const CheckedTime found = time_and_check(arrays, runs, [&](void* data) { plan.execute(data, data); });
    fmt::print(
        "{}: {:.0f} ms, gain {:.2f}, error {:.1e}, workspace {:.0f} MB, peak {:.0f} MB, tuned in {:.1f} s\n  "
        "{}\n",
        budget, found.time_ms, baseline.time_ms / found.time_ms, found.error,
        static_cast<double>(plan.result().workspace_bytes) / 1e6, peak.megabytes(),
        plan.result().tune_seconds, plan.result().recipe.text());
    std::fflush(stdout);
  }
}

void bench_batches(const Problem& whole) {
  constexpr int kRuns = 3;
  const Stream stream;
  Problem roomy = whole;
  ++roomy.batch;
  TrialArrays arrays(roomy, stream.get());
  Plan plan(whole, {}, stream.get());
  const TimingEvents timer;
  std::vector<double> gains;
  std::size_t shift = 0;
  for (Problem part = whole; part.batch > 0; --part.batch) {
    PlainCufft plain(part);
    std::array<std::vector<double>, 2> samples;
    for (int run = 0; run < 2 * kRuns; ++run) {
      const ArrayPair pair = arrays.next();
      shift = (shift + kDeviceAlignment) % std::min(roomy.input_bytes() - whole.input_bytes(),
                                                    roomy.output_bytes() - whole.output_bytes());
      shift -= shift % kDeviceAlignment;
      void* const in = advanced(pair.in, shift);
      void* const out = advanced(pair.out, shift);
      samples[run % 2].push_back(timer.time_ms(stream.get(), [&] {
        run % 2 == 0 ? plain.execute(in, out, stream.get()) : plan.execute(in, out, stream.get(), part.batch);
      }));
    }
    gains.push_back(median_of(samples[0]) / median_of(samples[1]));
  }
  const auto least = std::ranges::min_element(gains);
  fmt::print("{} by {}\n  gain over a cuFFT plan for each batch: median {:.2f}, least {:.2f} at batch {}\n",
             whole.text(), plan.result().recipe.text(), median_of(gains), *least, gains.end() - least);
}

}  // namespace
}  // namespace fftune::detail

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (words.size() >= 4 && words[0] == "square") {
      fftune::detail::bench_square(std::stoul(words[1]), std::stoi(words[2]),
                                   {words.begin() + 3, words.end()});
    } else if (words.size() == 2 && words[0] == "batches") {
      fftune::detail::bench_batches(fftune::Problem::parse(words[1]));
    } else {
      fmt::print(stderr, "usage: fftune-bench-plans square N RUNS BUDGET... | batches PROBLEM\n");
      return 2;
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
