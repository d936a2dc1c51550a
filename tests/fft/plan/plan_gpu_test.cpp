#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "device/memory_gate.hpp"
#include "device/stream.hpp"
#include "fft/bench/measure.hpp"
#include "fft/copy/brief_pin.hpp"
#include "fft/tuning/verifier.hpp"
#include "rig.hpp"
#include "support/gpu.hpp"

namespace fftune::test {
namespace {

using detail::kMiB;
using detail::Stream;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Plans : public GpuTest {};

/// One untuned plan for each strategy that does the problem.
std::vector<Plan> plans_by_every_strategy(const Problem& problem) {
  std::vector<Plan> plans;
  for (const char* name : {"cufft", "block", "passes"}) {
    Options options = quick_options(Mode::off);
    options.strategy = {name};
    if (Plan::dry_run(problem, options).recipe.word("strategy") == name) plans.emplace_back(problem, options);
  }
  return plans;
}

TEST_F(Plans, TunesOnceAndThenFindsTheWinner) {
  const Problem problem = Problem::parse("c2c 131 batch=50 norm=ortho");
  EXPECT_EQ(Plan(problem, cufft_options(Mode::off)).result().source, Source::untuned);
  Plan tuned(problem, cufft_options());
  EXPECT_EQ(tuned.result().source, Source::tuned);
  EXPECT_GT(tuned.result().trials, 1);
  for (const Trial& trial : tuned.result().sweep) EXPECT_EQ(trial.reason, "") << trial.recipe.text();
  Plan found(problem, cufft_options());
  EXPECT_EQ(found.result().source, Source::cache);
  EXPECT_EQ(found.result().trials, 0);
  EXPECT_EQ(found.result().recipe, tuned.result().recipe);
  EXPECT_TRUE(Rig(problem).is_solved_by(tuned));
  EXPECT_TRUE(Rig(problem).is_solved_by(found));
}

TEST_F(Plans, NoCandidateOfASweepFails) {
  for (const char* text :
       {"r2c 255x255 batch=300", "c2r 1021 batch=20000 overwrite", "conv 4096 batch=2000 inplace",
        "c2c 64x512x256 axes=1", "c2c 1000 batch=4000 data=pinned", "r2c 1001 batch=8000 data=pageable"}) {
    Plan plan(text, cufft_options());
    EXPECT_EQ(plan.result().source, Source::tuned) << text;
    for (const Trial& trial : plan.result().sweep)
      EXPECT_EQ(trial.reason, "") << text << ": " << trial.recipe.text();
    EXPECT_TRUE(passes_verifier(plan));
  }
}

TEST_F(Plans, TakesTheTileAndStreamsThatTheUserFixed) {
  Options options = cufft_options();
  options.tile = {3};
  options.streams = {2, 4};
  Plan plan("c2c 100 batch=20", options);
  EXPECT_EQ(plan.result().recipe["tile"], 3);
  EXPECT_THAT(plan.result().recipe["streams"], ::testing::AnyOf(2, 4));
  EXPECT_TRUE(Rig(plan.problem()).is_solved_by(plan));
}

TEST_F(Plans, DefaultsToTheWidestTileThatFits) {
  const Problem problem = Problem::parse("c2c 52329 batch=2564");
  Options options = quick_options(Mode::off);
  EXPECT_EQ(Plan::dry_run(Problem::parse("c2c 52329 batch=8"), options).recipe.text(), "strategy=cufft");
  options.memory = MemoryLimit::bytes(20 * kMiB);
  const TuneResult dry = Plan::dry_run(problem, options);
  EXPECT_LT(dry.recipe["tile"], 128);
  EXPECT_LE(dry.workspace_bytes, 20 * kMiB);
  EXPECT_GT(dry.workspace_bytes, 15 * kMiB);
  EXPECT_EQ(Plan(problem, options).result().workspace_bytes, dry.workspace_bytes);
}

TEST_F(Plans, RefusesBadCallsAndStaysUsable) {
  Plan plan("c2c 64 batch=4", quick_options(Mode::off));
  const Rig rig(plan.problem());
  Bytes host(plan.problem().input_bytes());
  const auto refuses = [](const char* text) { return ThrowsMessage<InputError>(HasSubstr(text)); };
  EXPECT_THAT([&] { plan.execute(nullptr, rig.out()); }, refuses("null"));
  EXPECT_THAT([&] { plan.execute(rig.in(), rig.in()); }, refuses("inplace"));
  EXPECT_THAT([&] { plan.execute(rig.in(), rig.out(), nullptr, 5); }, refuses("batch of 5"));
  EXPECT_THAT([&] { plan.execute(detail::advanced(rig.in(), 4), rig.out()); }, refuses("aligned to 8"));
  EXPECT_THAT([&] { plan.execute(host.data(), rig.out()); }, refuses("data=pageable"));
  EXPECT_THAT([&] { plan.set_filter(rig.in()); }, refuses("no filter"));
  EXPECT_THAT([&] { Plan("conv 64 batch=4", quick_options(Mode::off)).execute(rig.in(), rig.out()); },
              refuses("set_filter"));
  EXPECT_TRUE(rig.is_solved_by(plan));
}

TEST_F(Plans, C2rIgnoresTheImaginaryPartOfDc) {
  const Problem problem = Problem::parse("c2r 8192");
  std::vector<std::complex<float>> spectrum(4097, 1);
  spectrum[0] = {1, 100};
  Bytes input(problem.input_bytes());
  std::memcpy(input.data(), spectrum.data(), input.size());
  for (Plan& plan : plans_by_every_strategy(problem)) EXPECT_TRUE(Rig(problem, input).is_solved_by(plan));
}

TEST_F(Plans, C2rPreservesItsInput) {
  const Problem problem = Problem::parse("c2r 256x256");
  for (Plan& plan : plans_by_every_strategy(problem)) EXPECT_TRUE(Rig(problem).is_solved_by(plan));
}

TEST_F(Plans, TakesRealArraysAlignedToOneElement) {
  const Problem problem = Problem::parse("r2c f64 35x35x35");
  for (Plan& plan : plans_by_every_strategy(problem)) EXPECT_TRUE(Rig(problem, true).is_solved_by(plan));
}

TEST_F(Plans, PlanningDuringACaptureLeavesItWhole) {
  Plan before("c2c 131", quick_options(Mode::off));
  const Rig rig(before.problem());
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_THAT([&] { Plan("c2c 131", quick_options(), stream); },
              ThrowsMessage<Error>(HasSubstr("being captured")));
  before.execute(rig.in(), rig.out(), stream);
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
  EXPECT_EQ(cudaGraphLaunch(runnable, stream), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_TRUE(rig.holds_result());
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

TEST_F(Plans, TwoOpenCapturesShareAPlanOfSeveralStreams) {
  Options options = cufft_options(Mode::off);
  options.tile = {5};
  options.streams = {3};
  Plan plan("c2c 64 batch=20", options);
  const Rig rig(plan.problem());
  const std::array<Stream, 2> streams;
  for (const Stream& stream : streams) {
    ASSERT_EQ(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed), cudaSuccess);
    plan.execute(rig.in(), rig.out(), stream.get());
  }
  std::array<cudaGraph_t, 2> graphs{};
  for (std::size_t i = 0; i < 2; ++i)
    ASSERT_EQ(cudaStreamEndCapture(streams[i].get(), &graphs[i]), cudaSuccess);
  for (cudaGraph_t graph : graphs) {
    cudaGraphExec_t runnable = nullptr;
    ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
    rig.reset();
    EXPECT_EQ(cudaGraphLaunch(runnable, nullptr), cudaSuccess);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_TRUE(rig.holds_result());
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
  }
}

TEST_F(Plans, MemoryThatOneExecutionPinsStaysPageableToOthers) {
  std::vector<std::byte> memory(kMiB);
  const detail::BriefPin pin(memory.data(), memory.size());
  ASSERT_TRUE(pin);
  EXPECT_EQ(locate(&memory[5000]), Location::pageable);
  EXPECT_EQ(locate(GuardedArray(16, Location::pinned).data()), Location::pinned);
}

TEST_F(Plans, RunOnANonBlockingStreamWhileTheLegacyOneIsBusy) {
  const Rig rig(Problem::parse("c2c 1200 batch=50"));
  const Stream stream;
  rig.reset();
  const auto hold_up = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(500)); };
  ASSERT_EQ(cudaLaunchHostFunc(cudaStreamLegacy, hold_up, nullptr), cudaSuccess);
  Plan plan("c2c 1200 batch=50", cufft_options(Mode::off), stream.get());
  plan.execute(rig.in(), rig.out(), stream.get());
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_TRUE(rig.holds_result());
}

TEST_F(Plans, EightThreadsShareOnePlanOrUseClones) {
  Options options = cufft_options(Mode::off);
  options.tile = {5};
  options.streams = {2};
  Plan plan("conv r2c 1009 batch=16", options);
  std::vector<Rig> rigs;
  for (std::uint32_t seed = 0; seed < 8; ++seed) rigs.emplace_back(plan.problem(), false, seed);
  plan.set_filter(rigs.front().filter());
  for (const bool clones : {false, true}) {
    std::vector<std::jthread> threads;
    for (const Rig& rig : rigs) {
      threads.emplace_back([&] {
        std::optional<Plan> own;
        if (clones) own = plan.clone();
        const Stream stream;
        rig.reset();
        for (int run = 0; run < 20; ++run) (own ? *own : plan).execute(rig.in(), rig.out(), stream.get());
        stream.synchronize();
        EXPECT_TRUE(rig.holds_result()) << "clones: " << clones;
      });
    }
  }
}

TEST_F(Plans, TheVerifierFindsEachKindOfFault) {
  Plan plan("c2c 4096 batch=64", quick_options(Mode::off));
  const Stream stream;
  detail::TrialArrays arrays(plan.problem(), stream.get());
  const auto fault_when = [&](std::int64_t batch, const std::function<void(detail::ArrayPair, int)>& spoil) {
    int run = 0;
    const auto execute = [&](detail::ArrayPair pair) {
      plan.execute(pair.in, pair.out, stream.get(), batch);
      spoil(pair, run++);
    };
    return verify_transform(arrays, execute, detail::Rigour::full).fault.value_or("none");
  };
  const auto clear = [&](void* array, int element) {
    cudaMemsetAsync(detail::advanced(array, 8 * element), 0, 8, stream.get());
  };
  EXPECT_EQ(fault_when(64, [](auto, int) {}), "none");
  EXPECT_THAT(fault_when(63, [](auto, int) {}), HasSubstr("not written"));
  EXPECT_THAT(fault_when(64, [&](auto pair, int) { clear(pair.out, 0); }), HasSubstr("bins"));
  EXPECT_THAT(fault_when(64, [&](auto pair, int) { clear(pair.in, 77); }), HasSubstr("input"));
  EXPECT_THAT(fault_when(64, [&](auto pair, int) { clear(pair.out, 12345); }), HasSubstr("impulse"));
  EXPECT_THAT(fault_when(64, [&](auto pair, int) { clear(pair.out, 64 * 4096); }), HasSubstr("past"));
  EXPECT_THAT(fault_when(64,
                         [&](auto pair, int run) {
                           if (run == 2) clear(pair.out, 12345);
                         }),
              HasSubstr("linearity"));
}

TEST_F(Plans, BenchChecksEveryContender) {
  const auto idle = [](const Problem&, const void*, cudaStream_t) {
    return [](const void*, void*, cudaStream_t) {};
  };
  const auto found = detail::measure(Problem::parse("corr 500 batch=30 inplace"), cufft_options(Mode::off),
                                     {{"idle", idle}});
  EXPECT_EQ(found.fault.value_or(""), "");
  EXPECT_LT(found.error, 1e-6);
  EXPECT_GT(std::min({found.time_ms, found.baseline_ms, found.floor_ms}), 0);
  EXPECT_TRUE(found.contenders.at(0).fault);
}

TEST_F(Plans, TimedArraysStayFinite) {
  for (const char* text : {"c2c 4096 inplace", "r2c 1000 inplace", "c2r 64x64 inplace norm=backward"}) {
    Plan plan(text, quick_options(Mode::off));
    detail::TrialArrays arrays(plan.problem(), nullptr);
    std::vector<float> values(plan.problem().input_bytes() / sizeof(float));
    for (int run = 0; run < 200; ++run) {
      const detail::ArrayPair pair = arrays.next();
      plan.execute(pair.in, pair.out);
      ASSERT_EQ(cudaMemcpy(values.data(), pair.out, values.size() * sizeof(float), cudaMemcpyDefault),
                cudaSuccess);
      ASSERT_TRUE(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
          << text << ", run " << run;
      ASSERT_TRUE(std::ranges::any_of(values, [](float value) { return std::isnormal(value); }))
          << text << ", run " << run;
    }
  }
}

std::size_t launches_of(Plan& plan) {
  const Stream stream;
  detail::TrialArrays arrays(plan.problem(), stream.get());
  const detail::ArrayPair pair = arrays.next();
  detail::check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "capturing");
  plan.execute(pair.in, pair.out, stream.get());
  cudaGraph_t graph = nullptr;
  detail::check(cudaStreamEndCapture(stream.get(), &graph), "capturing");
  std::size_t nodes = 0;
  cudaGraphGetNodes(graph, nullptr, &nodes);
  cudaGraphDestroy(graph);
  return nodes;
}

TEST_F(Plans, InnerAxesTakeAFewLaunches) {
  for (const char* text : {"c2c 1000000x7x7 axes=1", "c2c 512x512x512 axes=1", "c2c 512x512x16 axes=0,1"}) {
    Plan plan(text, quick_options(Mode::off));
    EXPECT_LE(launches_of(plan), 16) << text;
    EXPECT_TRUE(passes_verifier(plan));
  }
}

TEST_F(Plans, AwkwardSquareIsRightEachTime) {
  for (Plan& plan : plans_by_every_strategy(Problem::parse("c2c 5999x5999")))
    EXPECT_TRUE(passes_verifier(plan));
}

TEST_F(Plans, LargeBatchOfOverTwoBillionElements) {
  const Problem problem = Problem::parse("c2c 4096 batch=560000 inplace");
  if (detail::free_memory(0) < problem.input_bytes() / 4 * 5) GTEST_SKIP() << "needs 23 GB";
  for (Plan& plan : plans_by_every_strategy(problem)) EXPECT_TRUE(passes_verifier(plan));
}

TEST_F(Plans, LargePlanRunsEverySmallerBatch) {
  Problem problem = Problem::parse("r2c 3838x3710 batch=40");
  Plan plan(problem, quick_options(Mode::off));
  const Stream stream;
  for (problem.batch = 1; problem.batch <= 40; ++problem.batch) {
    detail::TrialArrays arrays(problem, stream.get());
    // Planning would fail inside the capture.
    const auto run = [&](detail::ArrayPair pair) {
      detail::CudaGraph(stream.get(), [&] {
        plan.execute(pair.in, pair.out, stream.get(), problem.batch);
      }).launch(stream.get());
    };
    EXPECT_EQ(verify_transform(arrays, run, detail::Rigour::bins).fault.value_or(""), "") << problem.batch;
  }
}

TEST_F(Plans, AloneTwoHundredPlansGiveTheirMemoryBack) {
  const auto make_all = [] {
    for (int length = 1; length <= 200; ++length) {
      const Plan plan("c2r batch=2 " + std::to_string(length), quick_options(Mode::off));
      EXPECT_EQ(plan.result().source, Source::untuned);
    }
  };
  // CUDA keeps the code that it has loaded.
  make_all();
  const std::size_t before = detail::free_memory(0).value();
  make_all();
  EXPECT_GE(detail::free_memory(0).value() + 2 * kMiB, before);
}

}  // namespace
}  // namespace fftune::test
