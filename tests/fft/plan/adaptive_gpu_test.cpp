// Adaptive plans beside all that a program may be doing. FFTUNE_LOG=info tells the story of a failure.
#include <gmock/gmock.h>

#include <atomic>
#include <random>
#include <thread>

#include "capturer.hpp"
#include "device/idle.hpp"
#include "device/jit.hpp"
#include "device/limits.hpp"
#include "device/memory_gate.hpp"
#include "device/stream.hpp"
#include "device/timer.hpp"
#include "pipeline_rig.hpp"
#include "problem/pipeline_access.hpp"
#include "support/own_context.hpp"

namespace fftune::test {
namespace {

using AdaptivePlans = GpuTest;

Options adaptive() { return quick_options(Mode::adaptive, 10); }

/// Calls until another recipe has taken over. The problems here are all much faster on our kernels.
testing::AssertionResult improves(const Plan& plan, cudaStream_t stream, const std::function<void()>& call) {
  const Recipe first = plan.result().recipe;
  const double start = detail::steady_seconds();
  while (plan.result().recipe == first) {
    if (detail::steady_seconds() - start > 20)
      return testing::AssertionFailure() << "after 20 s it still runs " << first.text();
    for (int run = 0; run < 50; ++run) call();
    detail::check(cudaStreamSynchronize(stream), "the calls");
  }
  return testing::AssertionSuccess();
}

TEST_F(AdaptivePlans, ImproveAndKeepTheirFilterAndEarlierGraphs) {
  const Rig rig(Problem::parse("conv r2c 1021 batch=2000"));
  const detail::Stream stream;
  Plan plan("conv r2c 1021 batch=2000", adaptive(), stream.get());
  EXPECT_EQ(plan.result().source, Source::untuned);
  plan.set_filter(rig.filter(), stream.get());
  const auto call = [&] { plan.execute(rig.in(), rig.out(), stream.get()); };
  const detail::CudaGraph graph(stream.get(), call);
  ASSERT_TRUE(improves(plan, stream.get(), call));
  EXPECT_LT(plan.result().time_ms, plan.result().baseline_ms);

  const detail::CudaGraph later(stream.get(), call);
  for (const detail::CudaGraph* either : {&graph, &later}) {
    rig.reset();
    either->launch(stream.get());
    stream.synchronize();
    EXPECT_TRUE(rig.holds_result());
  }
  const Rig shifted(plan.problem(), true);
  const detail::CudaGraph unusual(stream.get(),
                                  [&] { plan.execute(shifted.in(), shifted.out(), stream.get(), 77); });
  shifted.reset();
  unusual.launch(stream.get());
  stream.synchronize();
  EXPECT_TRUE(shifted.holds_result(77));
}

TEST_F(AdaptivePlans, APipelineLeavesTheUnfusedStrategy) {
  const Pipeline pipeline = Pipeline::parse("conv r2c 2048 batch=1024 from=1024 to=1024 filter=64");
  const PipelineRig rig(random_data(detail::PipelineAccess::draft(pipeline)));
  Plan plan(pipeline, adaptive());
  EXPECT_EQ(plan.result().recipe.word("strategy"), "unfused");
  rig.reset();
  EXPECT_TRUE(improves(plan, nullptr, [&] { plan.execute(rig.in(), rig.out(), rig.operands()); }));
  EXPECT_TRUE(rig.is_solved_by(plan));
}

TEST_F(AdaptivePlans, BreakNoCaptureOfAnotherThread) {
  // Planning this length with cuFFT would break any capture.
  const Rig rig(Problem::parse("conv 1019 batch=4000"));
  const detail::Stream stream;
  rig.reset();
  Plan plan("conv 1019 batch=4000", adaptive(), stream.get());
  plan.set_filter(rig.filter(), stream.get());
  const auto call = [&] { plan.execute(rig.in(), rig.out(), stream.get()); };
  call();
  // Under another thread's capture, the test's own wait needs this. The plan's calls must not.
  const auto use_while = [&](const std::function<bool()>& goes_on) {
    const double start = detail::steady_seconds();
    while (goes_on() && detail::steady_seconds() - start < 20 && !HasFailure()) {
      for (int run = 0; run < 50; ++run) call();
      const detail::RelaxedCapture relaxed;
      stream.synchronize();
    }
  };
  {
    SCOPED_TRACE("a blocking stream");
    const Capturer capturer(cudaStreamDefault, std::chrono::milliseconds(2));
    use_while([&] { return capturer.captures < 40; });
  }
  {
    SCOPED_TRACE("a non-blocking stream");
    const Capturer capturer(cudaStreamNonBlocking, std::chrono::milliseconds(0));
    use_while([&] { return plan.result().source != Source::tuned; });
  }
  EXPECT_EQ(plan.result().source, Source::tuned);
  EXPECT_TRUE(rig.is_solved_by(plan, stream.get()));
}

TEST_F(AdaptivePlans, CaptureAFirstCallThatIsPartialAndUnaligned) {
  Plan plan("r2c 1018 batch=200", adaptive());
  const Rig shifted(plan.problem(), true);
  const detail::Stream stream;
  const detail::CudaGraph graph(stream.get(),
                                [&] { plan.execute(shifted.in(), shifted.out(), stream.get(), 77); });
  shifted.reset();
  graph.launch(stream.get());
  stream.synchronize();
  EXPECT_TRUE(shifted.holds_result(77));
}

/// Waits until flags[0] reaches its argument. After about two seconds it gives up, and sets flags[1].
constexpr const char* kGate = R"(extern "C" __global__ void gate(volatile int* flags, int wanted) {
  for (const long long start = clock64(); flags[0] < wanted;) {
    if (clock64() - start > 4000000000LL) { flags[1] = 1; return; }
  }
})";

TEST_F(AdaptivePlans, ImproveBesideAStreamThatWaitsForTheCaller) {
  const Rig rig(Problem::parse("1031 batch=8000"));
  const detail::Stream stream;
  const detail::Stream side;
  const detail::LoadedKernel gate(
      detail::compile({kGate, {}, detail::limits_of(0).compute_capability}, false), "gate");
  const detail::PinnedBuffer memory(2 * sizeof(int));
  auto* flags = static_cast<volatile int*>(memory.data());
  flags[0] = 0;
  flags[1] = 0;
  Plan plan("1031 batch=8000", adaptive(), stream.get());
  int calls = 0;
  std::minstd_rand random;
  // The gate is shut in half of the calls, so every kind of step meets it.
  EXPECT_TRUE(improves(plan, stream.get(), [&] {
    std::array<void*, 2> arguments{&flags, &calls};
    ++calls;
    if (random() % 2 == 0 && flags[1] == 0)
      detail::check(cudaLaunchKernel(gate.function(), 1, 1, arguments.data(), 0, side.get()), "the gate");
    plan.execute(rig.in(), rig.out(), stream.get());
    flags[0] = calls;
    detail::check(cudaDeviceSynchronize(), "the call");
  }));
  EXPECT_TRUE(flags[1] == 0) << "a call waited for the other stream";
}

TEST_F(AdaptivePlans, LeaveMemoryThatIsShortAloneAndGiveBackWhatTheyTook) {
  constexpr std::size_t kLeft = std::size_t{256} << 20;
  constexpr std::size_t kSlack = std::size_t{32} << 20;
  const Rig rig(Problem::parse("1033 batch=4000"));
  const auto free_bytes = [] { return detail::free_memory(0).value(); };
  const auto takes_memory = [&](Plan& plan, std::size_t before, double seconds) {
    for (const double start = detail::steady_seconds(); detail::steady_seconds() - start < seconds;) {
      plan.execute(rig.in(), rig.out());
      cudaStreamSynchronize(nullptr);
      if (free_bytes() + kSlack < before) return true;
    }
    return false;
  };
  {
    Plan plan("1033 batch=4000", adaptive());
    const detail::DeviceBuffer hog(free_bytes() - kLeft);
    EXPECT_FALSE(takes_memory(plan, free_bytes(), 0.5));
  }
  Plan plan("1033 batch=4000", adaptive());
  const std::size_t before = free_bytes();
  ASSERT_TRUE(takes_memory(plan, before, 20));
  EXPECT_TRUE(detail::happens_within(20, [&] { return free_bytes() + kSlack >= before; }));
}

TEST_F(AdaptivePlans, GiveUpWaitingForAStreamThatWaitsForTheHost) {
  const Rig rig(Problem::parse("1013 batch=8000"));
  const detail::Stream stream;
  Plan plan("1013 batch=8000", adaptive(), stream.get());
  std::atomic<bool> is_open = false;
  const auto hold_up = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->wait(false); };
  // One of these rounds meets a search that wants a turn. Were its wait unbounded, the test would hang.
  for (const double start = detail::steady_seconds(); detail::steady_seconds() - start < 1.5;) {
    for (int run = 0; run < 20; ++run) plan.execute(rig.in(), rig.out(), stream.get());
    stream.synchronize();
    is_open = false;
    ASSERT_EQ(cudaLaunchHostFunc(stream.get(), hold_up, &is_open), cudaSuccess);
    const std::jthread watchdog([&](const std::stop_token& stop) {
      for (int tick = 0; tick < 10000 && !stop.stop_requested(); ++tick)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      EXPECT_TRUE(stop.stop_requested()) << "execute() waited 10 s for the stream";
      is_open = true;
      is_open.notify_all();
    });
    for (int run = 0; run < 20; ++run) plan.execute(rig.in(), rig.out(), stream.get());
  }
  stream.synchronize();
}

TEST_F(OwnContext, StaysCurrentWhileAPlanImproves) {
  const Rig rig(Problem::parse("1009 batch=4000"));
  Plan plan("1009 batch=4000", adaptive());
  EXPECT_TRUE(improves(plan, nullptr, [&] { plan.execute(rig.in(), rig.out()); }));
  EXPECT_EQ(detail::current_context_id(), id);
  EXPECT_TRUE(rig.is_solved_by(plan));
}

TEST_F(AdaptivePlans, ExitIsCleanWhileKernelsCompile) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [] {
    alarm(30);
    const Rig rig(Problem::parse("997 batch=4000"));
    Plan plan("997 batch=4000", adaptive());
    for (const double start = detail::steady_seconds(); detail::steady_seconds() - start < 0.5;) {
      plan.execute(rig.in(), rig.out());
      cudaStreamSynchronize(nullptr);
    }
    std::exit(0);  // which destroys no local
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace fftune::test
