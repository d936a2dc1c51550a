// The other tests mean something only while the simulator punishes what CUDA leaves undefined.
#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <set>

#include "simulated_plan.hpp"

namespace fftune::test::simulated {
namespace {

using Simulator = SimulatedTest;

/// The orders in which `a` and `b` on one stream, and `c` on another, are seen to run.
std::set<std::string> orders_seen(bool c_waits_for_a) {
  std::set<std::string> orders;
  for (std::uint32_t seed = 0; seed < 32; ++seed) {
    seed_order(seed);
    const detail::Stream first;
    const detail::Stream second;
    const detail::Event event;
    std::string order;
    launch(first.get(), [&] { order += 'a'; });
    event.record(first.get());
    launch(first.get(), [&] { order += 'b'; });
    if (c_waits_for_a) event.block(second.get());
    launch(second.get(), [&] { order += 'c'; });
    cudaDeviceSynchronize();
    orders.insert(order);
  }
  return orders;
}

TEST_F(Simulator, TakesEveryOrderThatStreamsAndEventsAllow) {
  EXPECT_THAT(orders_seen(false), ::testing::ElementsAre("abc", "acb", "cab"));
  EXPECT_THAT(orders_seen(true), ::testing::ElementsAre("abc", "acb"));
}

TEST_F(Simulator, RunsOnlyWhatIsWaitedFor) {
  const detail::Stream stream;
  bool ran = false;
  launch(stream.get(), [&] { ran = true; });
  detail::Stream().synchronize();
  EXPECT_FALSE(ran);
  stream.synchronize();
  EXPECT_TRUE(ran);
}

// A rank on GPU 1 would otherwise hold half a gigabyte of GPU 0.
TEST_F(Simulator, AThreadThatVisitsADeviceIsLeftWithoutAContext) {
  context() = nullptr;
  {
    const detail::DeviceGuard guard(1);
    EXPECT_NE(context(), nullptr);
  }
  EXPECT_EQ(context(), nullptr);
}

TEST_F(Simulator, BoundsMemory) {
  limit_memory(1000);
  const detail::DeviceBuffer buffer(600);
  EXPECT_THROW(detail::DeviceBuffer(401), OutOfMemory);
  EXPECT_TRUE(is_mapped(buffer.data(), 600));
  EXPECT_NONFATAL_FAILURE(is_mapped(buffer.data(), 601), "cannot reach");
}

}  // namespace
}  // namespace fftune::test::simulated
