// Adaptive plans beside all that a program may be doing. FFTUNE_LOG=info tells the story of a failure.
#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "capturer.hpp"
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
  shifted.reset();
  plan.execute(shifted.in(), shifted.out(), stream.get(), 77);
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
  // cuFFT itself breaks captures when it plans a length with a large prime factor.
  const Rig rig(Problem::parse("conv 1024 batch=4000"));
  const detail::Stream stream;
  rig.reset();
  Plan plan("conv 1024 batch=4000", adaptive(), stream.get());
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
