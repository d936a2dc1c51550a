#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <thread>
#include <vector>

#include "device/buffer.hpp"
#include "device/cuda.hpp"
#include "device/stream.hpp"
#include "fftune/kernel.hpp"
#include "fftune/reduction.hpp"
#include "support/gpu.hpp"
#include "tune/functors.hpp"

namespace fftune::test {

__global__ void increment(int* data, std::int64_t count) {
  for (std::int64_t i = blockIdx.x * std::int64_t{blockDim.x} + threadIdx.x; i < count;
       i += std::int64_t{gridDim.x} * blockDim.x) {
    ++data[i];
  }
}

/// Passes each increment through the far end of 64 KiB of shared memory.
__global__ void __launch_bounds__(256) increment_box(int* data, int width, int height, int depth) {
  extern __shared__ int staging[];
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= width || y >= height || z >= depth) return;
  volatile int& own =
      staging[(16 << 10) - 1 - ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x)];
  own = 1;
  data[(z * height + y) * width + x] += own;
}

struct Sines {
  FFTUNE_HOST_DEVICE float init() const { return 0; }
  FFTUNE_HOST_DEVICE float operator()(std::int64_t x) const { return sinf(static_cast<float>(x % 1000)); }
  FFTUNE_HOST_DEVICE float combine(float a, float b) const { return a + b; }
};

/// A value smaller than a word.
struct AnyEquals {
  FFTUNE_HOST_DEVICE bool init() const { return false; }
  FFTUNE_HOST_DEVICE bool operator()(std::int64_t x, int /*y*/, std::int64_t z) const {
    return x == wanted + z;
  }
  FFTUNE_HOST_DEVICE bool combine(bool a, bool b) const { return a || b; }
  std::int64_t wanted;
};

template <class Item>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<Item>& items) : buffer_(items.size() * sizeof(Item)) {
    detail::check(cudaMemcpy(data(), items.data(), bytes(), cudaMemcpyHostToDevice), "upload");
    detail::check(cudaDeviceSynchronize(), "upload");
  }
  Item* data() const { return static_cast<Item*>(buffer_.data()); }
  std::size_t bytes() const { return buffer_.size(); }
  std::vector<Item> read() const {
    std::vector<Item> items(bytes() / sizeof(Item));
    detail::check(cudaDeviceSynchronize(), "the work");
    detail::check(cudaMemcpy(items.data(), data(), bytes(), cudaMemcpyDeviceToHost), "download");
    return items;
  }
  std::size_t count_other_than(Item wanted) const {
    const std::vector<Item> items = read();
    return items.size() - std::count(items.begin(), items.end(), wanted);
  }

 private:
  detail::DeviceBuffer buffer_;
};

class GpuKernels : public GpuTest {
 protected:
  GpuKernels() {
    options.cache = ":memory:";
    options.time_limit = 0.5;
  }

  const TuneResult& launch_increment(const char* name, const OnDevice<int>& data, cudaStream_t stream) const {
    const auto count = static_cast<std::int64_t>(data.bytes() / sizeof(int));
    return launch(
        KernelSpec(name, increment, count).grid_stride().updates(data.data(), data.bytes()),
        [&](const Launch& shape) {
          increment<<<shape.grid, shape.block, shape.shared_bytes, shape.stream>>>(data.data(), count);
        },
        stream, options);
  }

  static void expect_no_failed_trial(const TuneResult& result) {
    EXPECT_EQ(result.source, Source::tuned);
    for (const Trial& trial : result.sweep) EXPECT_EQ(trial.reason, "") << trial.recipe.text();
  }

  Options options;
};

TEST_F(GpuKernels, ABufferIsUpdatedExactlyOnce) {
  const OnDevice<int> data(std::vector<int>(1000003));
  const detail::Stream stream;
  expect_no_failed_trial(launch_increment("once", data, stream.get()));
  EXPECT_EQ(data.count_other_than(1), 0U);
  launch_increment("once", data, nullptr);
  EXPECT_EQ(data.count_other_than(2), 0U);
}

TEST_F(GpuKernels, WithoutRoomToSaveTheDefaultRunsOnce) {
  const OnDevice<int> data(std::vector<int>(100000));
  options.memory = MemoryLimit::bytes(1000);
  EXPECT_EQ(launch_increment("cramped", data, nullptr).source, Source::untuned);
  EXPECT_EQ(data.count_other_than(1), 0U);
}

TEST_F(GpuKernels, TheSweepKeepsToTheKernelsOwnLimits) {
  const OnDevice<int> data(std::vector<int>(70 * 33 * 5));
  const TuneResult& result = launch(
      KernelSpec("box", increment_box, {70, 33, 5}).shared(0, 64 << 10).updates(data.data(), data.bytes()),
      [&](const Launch& shape) {
        increment_box<<<shape.grid, shape.block, shape.shared_bytes, shape.stream>>>(data.data(), 70, 33, 5);
      },
      nullptr, options);
  expect_no_failed_trial(result);
  EXPECT_EQ(data.count_other_than(1), 0U);
}

TEST_F(GpuKernels, ACaptureGetsTheDefaultAndALaterLaunchTunes) {
  const OnDevice<int> data(std::vector<int>(5000));
  const OnDevice<std::uint64_t> total({0});
  TunableReduction<Checksum> checksum({"captured", 1000000}, {}, options);
  const detail::Stream stream;
  ASSERT_EQ(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_EQ(launch_increment("captured", data, stream.get()).source, Source::untuned);
  checksum.reduce_to(total.data(), stream.get());
  EXPECT_THROW(checksum.reduce(stream.get()), InputError);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream.get(), &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);

  EXPECT_EQ(launch_increment("captured", data, stream.get()).source, Source::tuned);
  for (int replay = 0; replay < 2; ++replay) EXPECT_EQ(cudaGraphLaunch(runnable, stream.get()), cudaSuccess);
  EXPECT_EQ(data.count_other_than(3), 0U);
  EXPECT_EQ(total.read()[0], Checksum().expected(1000000, 1, 0));
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}

TEST_F(GpuKernels, GraphsOfOneReductionRunSideBySide) {
  constexpr std::int64_t kItems = 20000000;
  options.mode = Mode::off;
  options.only["grid"] = {8};  // so few blocks that the graphs overlap
  TunableReduction<Checksum> checksum({"graphs", kItems}, {}, options);
  const detail::Stream capturing;
  const detail::Stream streams[2];
  for (int round = 0; round < 10; ++round) {
    const OnDevice<std::uint64_t> totals({0, 0});
    const detail::CudaGraph first(capturing.get(),
                                  [&] { checksum.reduce_to(totals.data(), capturing.get()); });
    const detail::CudaGraph second(capturing.get(),
                                   [&] { checksum.reduce_to(totals.data() + 1, capturing.get()); });
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    first.launch(streams[0].get());
    second.launch(streams[1].get());
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    for (const std::uint64_t total : totals.read()) EXPECT_EQ(total, Checksum().expected(kItems, 1, 0));
  }
}

TEST_F(GpuKernels, ReductionsOnPerThreadStreamsDoNotShareAWorkspace) {
  constexpr std::int64_t kItems = 20000000;
  constexpr int kThreads = 4;
  constexpr int kCalls = 50;
  options.mode = Mode::off;
  options.only["grid"] = {8};  // so few blocks that the threads' kernels overlap
  TunableReduction<Checksum> checksum({"per thread", kItems}, {}, options);
  const OnDevice<std::uint64_t> totals(std::vector<std::uint64_t>(kThreads * kCalls));
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  std::mutex turn;
  std::vector<std::thread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      for (int call = 0; call < kCalls; ++call) {
        const std::lock_guard<std::mutex> lock(turn);
        checksum.reduce_to(totals.data() + thread * kCalls + call, cudaStreamPerThread);
      }
      EXPECT_EQ(cudaStreamSynchronize(cudaStreamPerThread), cudaSuccess);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(checksum.result().recipe["grid"], 8);
  EXPECT_EQ(totals.count_other_than(Checksum().expected(kItems, 1, 0)), 0U);
}

TEST_F(GpuKernels, ReductionsOutliveManyStreams) {
  constexpr int kStreams = 1100;
  options.mode = Mode::off;
  options.only["grid"] = {8};
  TunableReduction<Checksum> checksum({"many streams", 100000}, {}, options);
  const OnDevice<std::uint64_t> totals{std::vector<std::uint64_t>(kStreams)};
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  for (int call = 0; call < kStreams; ++call)
    checksum.reduce_to(totals.data() + call, detail::Stream().get());
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_EQ(totals.count_other_than(Checksum().expected(100000, 1, 0)), 0U);
}

TEST_F(GpuKernels, ReductionsAreRightInEveryKindOfShape) {
  options.mode = Mode::off;
  for (const std::int64_t items : {0, 1, 513, 40001}) {
    std::vector<std::uint64_t> expected;
    for (std::int64_t z = 0; z < 5; ++z) expected.push_back(Checksum().expected(items, 6, z));
    for (const char* text :
         {"block=32 block_y=1 block_z=1 grid=1 ept=4", "block=32 block_y=1 block_z=3 grid=70 ept=16",
          "block=64 block_y=3 block_z=2 grid=3 ept=16", "block=32 block_y=6 block_z=3 grid=1 ept=4",
          "block=512 block_y=1 block_z=1 grid=1000 ept=4"}) {
      const Recipe recipe = Recipe::parse(text);
      for (const auto& entry : recipe.entries()) options.only[entry.first] = {recipe[entry.first]};
      TunableMultiReduction<Checksum> sums({"shapes", items, 6}, {}, 5, 3, options);
      EXPECT_EQ(sums.reduce(), expected) << items << " items, " << text;
      EXPECT_EQ(sums.reduce(), expected) << items << " items, " << text << ", again";
      EXPECT_EQ(sums.result().recipe.text(), text);
    }
  }
}

TEST_F(GpuKernels, ATunedMultiReductionIsRightOnSeveralStreamsAtOnce) {
  TunableMultiReduction<Checksum> sums({"streams", 300000, 2}, {}, 7, 4, options);
  const OnDevice<std::uint64_t> results(std::vector<std::uint64_t>(4 * 7));
  const std::vector<detail::Stream> streams(4);
  for (int call = 0; call < 40; ++call)
    sums.reduce_to(results.data() + call % 4 * 7, streams[call % 4].get());
  expect_no_failed_trial(sums.result());
  const std::vector<std::uint64_t> values = results.read();
  for (std::size_t i = 0; i < values.size(); ++i)
    EXPECT_EQ(values[i], Checksum().expected(300000, 2, i % 7)) << i;
}

TEST_F(GpuKernels, AFloatSumRepeatsBitForBitAndAgreesWithTheHost) {
  TunableReduction<Sines> sum({"sines", 1 << 22}, {}, options);
  const float first = sum.reduce();
  for (int call = 0; call < 200; ++call) ASSERT_EQ(sum.reduce(), first);
  options.device = kHostDevice;
  options.mode = Mode::off;
  EXPECT_NEAR(TunableReduction<Sines>({"sines", 1 << 22}, {}, options).reduce(), first, 0.1);
}

TEST_F(GpuKernels, ValuesOfAnySizeAndIndicesBeyond32BitsWork) {
  std::vector<float> heights(100000, 1);
  heights[99999] = heights[54321] = 5;
  const OnDevice<float> data(heights);
  EXPECT_EQ(TunableReduction<Peak>({"peak", 100000}, {data.data()}, options).reduce().index, 54321);

  options.mode = Mode::off;
  const std::int64_t items = (std::int64_t{1} << 32) + 5;
  EXPECT_EQ(TunableMultiReduction<AnyEquals>({"any", items}, {items - 1}, 2, 8, options).reduce(),
            (std::vector<bool>{true, false}));
}

TEST_F(GpuKernels, AReductionThatUpdatesItsDataDoesSoOnce) {
  const OnDevice<int> data(std::vector<int>(70001));
  TunableReduction<CountUp> count({"count", 70001}, {data.data()}, options);
  count.set_updated_buffers({{data.data(), data.bytes()}});
  EXPECT_EQ(count.reduce(), 70001);
  EXPECT_EQ(data.count_other_than(1), 0U);
}

}  // namespace fftune::test
