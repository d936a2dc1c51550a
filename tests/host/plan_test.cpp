#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

#include "fftune/host.hpp"
#include "host/measure.hpp"
#include "support/reference.hpp"

namespace fftune {
namespace {

/// The cache in memory lasts as long as the process, so each test has a problem of its own.
Options brief_sweep(Mode mode = Mode::tune) {
  Options options;
  options.cache = ":memory:";
  options.mode = mode;
  options.time_limit = 0.3;
  return options;
}

double error_of_one_run(HostPlan& plan, std::int64_t batch, std::uint32_t seed = 1) {
  Problem part = plan.problem();
  part.batch = batch;
  const test::Bytes input = test::random_input(part, seed);
  test::Bytes output(part.output_bytes());
  plan.execute(input.data(), output.data(), batch);
  return test::relative_error(part, output.data(), test::reference(part, input.data()));
}

const double kAllowedError = test::allowed_error(Precision::f32);

TEST(HostPlan, AnAdaptiveOneIsTunedWhileItRunsAndKeepsItsFilter) {
  const Problem problem = Problem::parse("conv r2c 48x40 batch=8");
  Options options = brief_sweep(Mode::adaptive);
  options.strategy = {"tiles"};
  options.tile = {1, 8};
  options.only["threads"] = {1};
  HostPlan plan(problem, options);
  EXPECT_EQ(plan.result().source, Source::untuned);
  const test::Bytes input = test::random_input(problem, 1);
  const test::Bytes filter = test::random_input(Problem::parse("r2c 48x40"), 2);
  plan.set_filter(filter.data());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(100);
  const auto run = [&] {
    test::Bytes output(problem.output_bytes());
    while (plan.result().source != Source::tuned && std::chrono::steady_clock::now() < deadline)
      plan.execute(input.data(), output.data());
    plan.execute(input.data(), output.data());
    EXPECT_LE(
        test::relative_error(problem, output.data(), test::reference(problem, input.data(), filter.data())),
        2 * kAllowedError);
  };
  std::thread other(run);
  run();
  other.join();
  EXPECT_EQ(plan.result().source, Source::tuned);
  EXPECT_EQ(HostPlan(problem, options).result().source, Source::cache);
}

TEST(HostPlan, TunesAConvolutionOverMoreThanThreeAxes) {
  const Problem problem = Problem::parse("conv r2c 3x4x5x6");
  HostPlan plan(problem, brief_sweep());
  EXPECT_EQ(plan.result().source, Source::tuned);
  const test::Bytes input = test::random_input(problem, 1);
  const test::Bytes filter = test::random_input(problem, 2);
  test::Bytes output(problem.output_bytes());
  plan.set_filter(filter.data());
  plan.execute(input.data(), output.data());
  EXPECT_LE(
      test::relative_error(problem, output.data(), test::reference(problem, input.data(), filter.data())),
      2 * kAllowedError);
}

TEST(HostPlan, TunesOnceAndThenHitsTheCache) {
  const Problem problem = Problem::parse("r2c 24x20 batch=6");
  EXPECT_EQ(HostPlan::dry_run(problem, brief_sweep()).source, Source::untuned);
  Options unhurried = brief_sweep();
  unhurried.time_limit = 100;  // the small space ends the sweep, even on a busy machine
  HostPlan first(problem, unhurried);
  EXPECT_EQ(first.result().source, Source::tuned);
  EXPECT_GT(first.result().trials, 1);
  EXPECT_LE(error_of_one_run(first, 6), kAllowedError);

  const HostPlan second(problem, brief_sweep());
  EXPECT_EQ(second.result().source, Source::cache);
  EXPECT_EQ(second.result().trials, 0);
  EXPECT_EQ(second.result().recipe, first.result().recipe);
}

TEST(HostPlan, TakesAnyBatchUpToItsOwn) {
  HostPlan plan(Problem::parse("c2r 10x9 batch=5"), brief_sweep(Mode::off));
  for (std::int64_t batch = 1; batch <= 5; ++batch) EXPECT_LE(error_of_one_run(plan, batch), kAllowedError);
  EXPECT_THROW(error_of_one_run(plan, 6), InputError);
}

TEST(HostPlan, TakesPointersAlignedOnlyToTheirElements) {
  const Problem problem = Problem::parse("r2c 64 batch=3");
  HostPlan plan(problem, brief_sweep(Mode::off));
  const test::Bytes input = test::random_input(problem);
  test::Bytes shifted(input.size() + 4);
  std::ranges::copy(input, shifted.begin() + 4);
  test::Bytes output(problem.output_bytes() + 8);
  plan.execute(&shifted[4], &output[8]);
  EXPECT_LE(test::relative_error(problem, &output[8], test::reference(problem, input.data())), kAllowedError);
}

TEST(HostPlan, SweepsOnlyTheValuesGiven) {
  Options options = brief_sweep();
  options.tile = {3};
  options.only["threads"] = {2};
  options.strategy = {"tiles"};
  const HostPlan plan(Problem::parse("48 batch=20"), options);
  EXPECT_EQ(plan.result().recipe, Recipe::parse("strategy=tiles tile=3 threads=2"));
}

TEST(HostPlan, SaysWhatItNeedsWhenNothingFits) {
  Options options = brief_sweep();
  options.memory = MemoryLimit::bytes(1000);
  try {
    const HostPlan plan(Problem::parse("c2r 64x64"), options);
    FAIL() << "made a plan with " << plan.result().workspace_bytes << " bytes";
  } catch (const OutOfMemory& error) {
    EXPECT_EQ(error.needed(), 64U * 33 * 8);
    EXPECT_EQ(error.available(), 1000U);
  }
}

TEST(HostPlan, RefusesCallsThatMakeNoSense) {
  HostPlan plain(Problem::parse("8"), brief_sweep(Mode::off));
  HostPlan convolution(Problem::parse("conv 8 inplace"), brief_sweep(Mode::off));
  test::Bytes a(64);
  test::Bytes b(64);
  EXPECT_THROW(plain.execute(a.data(), a.data()), InputError);
  EXPECT_THROW(plain.execute(nullptr, a.data()), InputError);
  EXPECT_THROW(plain.set_filter(a.data()), InputError);
  EXPECT_THROW(convolution.execute(a.data(), a.data()), InputError);
  convolution.set_filter(b.data());
  EXPECT_THROW(convolution.execute(a.data(), b.data()), InputError);
  EXPECT_NO_THROW(convolution.execute(a.data(), a.data()));
}

TEST(HostPlan, IsTunedOnceByThreadsThatAskTogether) {
  std::array<Source, 4> sources{};
  std::vector<std::jthread> threads;
  for (Source& source : sources) {
    threads.emplace_back(
        [&source] { source = HostPlan(Problem::parse("36 batch=9"), brief_sweep()).result().source; });
  }
  threads.clear();
  EXPECT_THAT(sources,
              ::testing::UnorderedElementsAre(Source::tuned, Source::cache, Source::cache, Source::cache));
}

TEST(HostPlan, RunsCallsFromSeveralThreadsInTurn) {
  const Problem problem = Problem::parse("c2r 16x18 batch=4");
  HostPlan plan(problem, brief_sweep(Mode::off));
  std::vector<std::jthread> threads;
  for (std::uint32_t seed = 0; seed < 4; ++seed) {
    const test::Bytes input = test::random_input(problem, seed);
    threads.emplace_back([&, input, expected = test::reference(problem, input.data())] {
      test::Bytes output(problem.output_bytes());
      for (int call = 0; call < 50; ++call) plan.execute(input.data(), output.data());
      EXPECT_LE(test::relative_error(problem, output.data(), expected), kAllowedError);
    });
  }
}

TEST(HostMeasure, TimesAndChecksAPlan) {
  const auto measured = detail::host::measure(Problem::parse("conv r2c 100 batch=8"), brief_sweep(Mode::off));
  EXPECT_EQ(measured.fault, std::nullopt);
  EXPECT_THAT((std::array{measured.time_ms, measured.baseline_ms, measured.floor_ms, measured.error}),
              ::testing::Each(::testing::Gt(0)));
  EXPECT_LT(measured.error, 1e-6);
  EXPECT_THROW(detail::host::measure(Problem::parse("1048576 batch=16000000"), brief_sweep()), OutOfMemory);
}

}  // namespace
}  // namespace fftune
