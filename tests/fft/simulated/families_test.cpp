// What a new size costs, and when a size gets a plan of its own. Each test has a transform of its own, since
// they share a cache.
#include <deque>

#include "adaptive_plan.hpp"
#include "fft/plan/family_rig.hpp"
#include "fft/strategies/unfused/work_array.hpp"
#include "graph/sizes.hpp"

namespace fftune::test::simulated {
namespace {

class NewSizes : public SimulatedTest {
 protected:
  void TearDown() override {
    block_a_stream(false);
    all.clear();
    families.reset();
    SimulatedTest::TearDown();
  }

  Sized& meet(const Pipeline& pipeline) {
    Sized& one = all.emplace_back(*families, pipeline, options);
    EXPECT_TRUE(one.is_solved());
    return one;
  }
  Sized& meet(int length, int batch) {
    return meet(Pipeline::parse(fmt::format("{} batch={}", length, batch)));
  }

  /// On busy cores, the device may not be found idle at once.
  static bool earns_a_plan(Sized& one) {
    for (int call = 0; call < 10000 && !one.has_own_plan(); ++call) EXPECT_TRUE(one.is_solved());
    return one.has_own_plan();
  }

  Options options = quick_options(Mode::adaptive, 0);  // no search
  std::optional<detail::Families> families{std::in_place};
  std::deque<Sized> all;
};

TEST_F(NewSizes, TheFirstHasItsOwnPlanAndOneThatRecursEarnsOne) {
  options = cufft_options(Mode::adaptive);
  EXPECT_TRUE(meet(12, 5).has_own_plan());
  Sized& second = meet(12, 7);
  EXPECT_FALSE(second.has_own_plan());
  EXPECT_TRUE(earns_a_plan(second));
}

TEST_F(NewSizes, OneThatRecursWaitsForNoOtherStream) {
  options = cufft_options(Mode::adaptive);
  meet(14, 5);
  Sized& second = meet(14, 7);
  block_a_stream(true);
  for (int call = 0; call < 4; ++call) EXPECT_TRUE(second.is_solved());
  EXPECT_FALSE(second.has_own_plan());
  block_a_stream(false);
  EXPECT_TRUE(earns_a_plan(second));
}

TEST_F(NewSizes, ManyThatRecurSeldomStayOnTheFamilysPlan) {
  options = cufft_options(Mode::adaptive);
  for (int batch = 1; batch <= 40; ++batch) meet(6, batch);
  const std::size_t plans = cufft_plans_made();
  for (int round = 0; round < 3; ++round) {
    for (Sized& one : all) ASSERT_TRUE(one.is_solved());
  }
  EXPECT_EQ(std::ranges::count_if(all, &Sized::has_own_plan), 1);
  EXPECT_EQ(cufft_plans_made(), plans);
}

TEST_F(NewSizes, ManyThatEachComeInARowStayThereToo) {
  options = cufft_options(Mode::adaptive);
  for (int batch = 1; batch <= 20; ++batch) {
    Sized& one = meet(8, batch);
    for (int call = 0; call < 4; ++call) ASSERT_TRUE(one.is_solved());
  }
  EXPECT_EQ(std::count_if(all.begin() + 9, all.end(), std::mem_fn(&Sized::has_own_plan)), 0);
}

TEST_F(NewSizes, HundredsTakeNoCompilerNoPlanAndNoMemory) {
  for (int n = 0; n < 6; ++n) meet(padded_rows(n));
  const std::size_t plans = cufft_plans_made();
  for (int n = 6; n < 200; ++n) {
    const detail::Description problem = detail::PipelineAccess::problem(padded_rows(n));
    const std::size_t bytes = memory_in_use();
    block_a_stream(true);
    const std::unique_ptr<detail::SizedPlan> plan = families->join(problem, problem);
    block_a_stream(false);
    ASSERT_NE(plan, nullptr);
    EXPECT_EQ(&plan->plan().result(), &all.back().result());
    EXPECT_EQ(memory_in_use(), bytes);
  }
  Sized last(*families, padded_rows(199), options);
  EXPECT_TRUE(last.is_solved());
  EXPECT_EQ(cufft_plans_made(), plans);
}

TEST_F(NewSizes, APlanOfItsOwnWaitsForNoCompiler) {
  const auto plan = [&](int n) {
    const int length = 64 + 16 * (n % 5);
    return Plan(fmt::format("conv r2c {} from={} to={}+1 filter={} filters=2 batch={}", length, 30 + n,
                            20 + n, 2 + n, 2 + n),
                options);
  };
  plan(0);
  const int before = compilations();
  for (int n = 1; n < 30; ++n) plan(n);
  EXPECT_EQ(compilations(), before);
}

TEST_F(NewSizes, ANewBatchCompilesNoKernelForUnalignedArrays) {
  options.strategy = {"block"};
  const auto rows = [](int batch) { return Pipeline::parse(fmt::format("r2c 16 from=12 batch={}", batch)); };
  const Plan largest = detail::PlanAccess::without_scratch(rows(4096), options, nullptr);
  meet(rows(2));
  const int before = compilations();
  EXPECT_EQ(meet(rows(3)).result().problem, largest.result().problem);
  EXPECT_EQ(compilations(), before);
  EXPECT_TRUE(Sized(*families, rows(7), options, true).is_solved());
  EXPECT_EQ(compilations(), before);
}

TEST_F(NewSizes, ACallRecordsNoEventAndTheTablesStillOutlastIt) {
  options.strategy = {"block"};
  const Problem problem = Problem::parse("256 batch=2");
  const Rig rig(problem);
  const detail::Stream stream;
  {
    Plan plan = detail::PlanAccess::without_scratch(Pipeline::parse(problem.text()), options, nullptr);
    ASSERT_GT(plan.result().workspace_bytes, 0U);
    const int before = events_recorded();
    ASSERT_TRUE(detail::PlanAccess::execute(plan, rig.in(), rig.out(), nullptr, {}, stream.get()));
    EXPECT_EQ(events_recorded(), before);
  }
  EXPECT_TRUE(rig.holds_result());
}

TEST_F(NewSizes, AStoredWinnerIsUsedAtOnce) {
  options = cufft_options(Mode::adaptive);
  const Plan tuned("20 batch=20", cufft_options(Mode::tune));
  meet(20, 1);
  EXPECT_EQ(meet(20, 20).result().source, Source::cache);
  EXPECT_FALSE(meet(20, 21).has_own_plan());
}

TEST_F(NewSizes, AFamilysWinnerServesEvenItsFirstSizeAndItsNeighbours) {
  options.strategy = {"unfused"};
  Options tuning = options;
  tuning.mode = Mode::tune;
  tuning.time_limit = 0.05;
  const auto rows = [](int length, int batch) {
    return Pipeline::parse(fmt::format("r2c 8192 from={} batch={}", length, batch));
  };
  const Plan tuned = detail::PlanAccess::for_family(
      detail::opened(detail::PipelineAccess::problem(rows(5000, 5))).value(), tuning, nullptr);
  Sized& first = meet(rows(77, 6));
  for (int call = 0; call < 3; ++call) EXPECT_TRUE(first.is_solved());
  EXPECT_EQ(first.result().problem, tuned.result().problem);
  EXPECT_EQ(first.result().source, Source::cache);

  const TuneResult& fewer = meet(rows(99, 2)).result();
  EXPECT_NE(fewer.problem, tuned.result().problem);
  EXPECT_EQ(fewer.source, Source::cache);
}

TEST_F(NewSizes, WithoutASearchNoPlanChanges) {
  meet(10, 2);
  Sized& second = meet(10, 3);
  for (int call = 0; call < 20; ++call) ASSERT_TRUE(second.is_solved());
  EXPECT_FALSE(second.has_own_plan());
}

TEST_F(NewSizes, AnUnalignedInputNeverReachesCufft) {
  const auto rows = [](int bins) { return Pipeline::parse(fmt::format("r2c 4096 batch=1024 to={}", bins)); };
  const detail::Description open = detail::opened(detail::PipelineAccess::problem(rows(5))).value();
  const detail::WorkArray work(open, open.batch());
  EXPECT_FALSE(work.reads_input);
}

TEST_F(NewSizes, AFamilysPlanIsTriedAgainWhenMemoryHasReturned) {
  const auto rows = [](int batch) { return Pipeline::parse(fmt::format("conv 32 batch={}", batch)); };
  meet(rows(2));
  const detail::Description problem = detail::PipelineAccess::problem(rows(3));
  limit_memory(0);
  EXPECT_THROW(families->make(problem, problem, options, nullptr), OutOfMemory);
  limit_memory();
  EXPECT_FALSE(meet(rows(4)).has_own_plan());
}

TEST_F(NewSizes, AShortageOfMemoryMovesNoRunningSizeToBlocks) {
  options = quick_options(Mode::adaptive);
  options.strategy = {"unfused", "cufft"};
  const auto rows = [](int batch) {
    return Pipeline::parse(fmt::format("conv 8192 filter=7 batch={}", batch));
  };
  meet(rows(2));
  Sized& second = meet(rows(3));
  ASSERT_FALSE(second.has_own_plan());
  limit_memory(64 << 10);
  ASSERT_EQ(Plan::dry_run(rows(3), options).recipe.word("strategy"), "overlap-save");
  for (int call = 0; call < 8; ++call) EXPECT_TRUE(second.is_solved());
  EXPECT_FALSE(second.has_own_plan());
}

TEST_F(NewSizes, OtherModesPlanForEach) {
  for (const Mode mode : {Mode::off, Mode::cache_only}) {
    options.mode = mode;
    for (int batch = 1; batch < 4; ++batch) EXPECT_TRUE(meet(22, batch).has_own_plan());
  }
}

TEST_F(NewSizes, WithoutRoomForTheFamilysPlanEachHasItsOwn) {
  options.memory = MemoryLimit::bytes(64 << 10);
  for (int batch = 2; batch < 6; ++batch) {
    EXPECT_TRUE(meet(Pipeline::parse(fmt::format("conv 64 filter=spectrum filters={0} batch={0}", batch)))
                    .has_own_plan());
  }
}

TEST_F(AdaptivePlan, SizesThatComeOnceEachPayForTheirFamilysSearch) {
  options.strategy = {"unfused", "block"};
  detail::Families families;
  const auto rows = [](int n) {
    return Pipeline::parse(fmt::format("r2c 512 from={} batch={}", 2 + n % 500, 1 + n % 3));
  };
  const Sized first(families, rows(0), options);
  const Sized second(families, rows(1), options);
  int n = 2;
  const auto call = [&] { EXPECT_TRUE(Sized(families, rows(n++), options).is_solved()); };
  while (n < 5) call();  // which make cuFFT's plans
  use(second.plan(), call);
  EXPECT_EQ(second.result().recipe.word("strategy"), "block");
  EXPECT_THAT(second.result().problem, ::testing::HasSubstr(" family="));
  for (int more = 0; more < 6; ++more) call();
}

}  // namespace
}  // namespace fftune::test::simulated
