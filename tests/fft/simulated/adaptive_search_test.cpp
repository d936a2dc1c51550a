// Searches that find a kernel of ours. Each has a size of its own, since they share a cache.
#include <fmt/core.h>

#include "adaptive_plan.hpp"
#include "fft/plan/family_rig.hpp"
#include "fft/plan/pipeline_rig.hpp"
#include "fft/tuning/tunable.hpp"
#include "preload/handle.hpp"
#include "problem/pipeline_access.hpp"
#include "runtime/lookup/stores.hpp"
#include "support/counting_allocator.hpp"
#include "support/random_pipeline.hpp"

namespace fftune::test::simulated {
namespace {

/// As if it were imported: the cache has the winner, but not its code.
Recipe store_a_winner(const Pipeline& pipeline, Options options) {
  options.device = 0;
  const detail::Description problem = detail::PipelineAccess::problem(pipeline);
  const Recipe recipe = detail::planner_for(options).first_of_our_own(
      {.problem = problem, .has_taps = detail::has_short_filter(problem)});
  const Key key = detail::tunable_for(problem, options)->key();
  detail::cache::Record record;
  record.key = detail::cache_key(key, 0);
  record.versions = detail::versions_of(key, 0);
  record.winners = {{recipe.text(), 1}};
  record.baseline_ms = 10;
  record.complete = true;
  detail::store_for(detail::resolve(options)).save(record);
  return recipe;
}

TEST_F(AdaptivePlan, ABorrowedWinnerTakesOverOnceItIsCompiled) {
  options.strategy = {};
  const Recipe winner = store_a_winner(Pipeline::parse("26 batch=64"), options);
  const Rig rig(Problem::parse("26 batch=48"));
  const int before = compilations();
  Plan plan("26 batch=48", options);
  EXPECT_TRUE(rig.is_solved_by(plan));
  EXPECT_EQ(compilations(), before);
  EXPECT_EQ(plan.result().source, Source::untuned);
  use(plan, [&] { EXPECT_TRUE(rig.is_solved_by(plan)); }, Source::cache);
  EXPECT_EQ(plan.result().recipe, winner);
  EXPECT_EQ(plan.result().trials, 0);
  EXPECT_EQ(Plan("26 batch=48", options).result().recipe, winner);
}

TEST_F(AdaptivePlan, BorrowedBlocksTakeOverFromTheWholeTransform) {
  options.strategy = {};
  const std::string words = "conv r2c 10240 from=10001 filter=5 to=10001+2 batch=";
  const Recipe winner = store_a_winner(Pipeline::parse(words + "2"), options);
  ASSERT_EQ(winner.word("strategy"), "overlap-save");
  const PipelineRig rig(random_data(detail::PipelineAccess::draft(Pipeline::parse(words + "1"))));
  Plan plan(rig.run.pipeline(), options);
  EXPECT_EQ(plan.result().recipe.word("strategy"), "unfused");
  use(plan, [&] { plan.execute(rig.in(), rig.out(), rig.operands()); }, Source::cache);
  EXPECT_EQ(plan.result().recipe, winner);
  EXPECT_TRUE(rig.is_solved_by(plan));
  const std::size_t plans = cufft_plans_made();
  EXPECT_EQ(Plan(rig.run.pipeline(), options).result().recipe, winner);
  EXPECT_EQ(cufft_plans_made(), plans);
}

TEST_F(AdaptivePlan, AWinnerThatNoSearchWouldBringInIsCompiledAtOnce) {
  options.strategy = {};
  const Recipe own = store_a_winner(Pipeline::parse("5 batch=64"), options);
  EXPECT_EQ(Plan("5 batch=64", options).result().recipe, own);
  options.time_limit = 0;
  const Recipe borrowed = store_a_winner(Pipeline::parse("3 batch=64"), options);
  EXPECT_EQ(Plan("3 batch=48", options).result().recipe, borrowed);
}

TEST_F(AdaptivePlan, ASizeThatEarnsAPlanCompilesNothingInThatCall) {
  options.strategy = {};
  const auto rows = [](int batch) { return Pipeline::parse(fmt::format("34 batch={}", batch)); };
  detail::Families families;
  const Sized first(families, rows(5), options);
  Sized second(families, rows(7), options);
  store_a_winner(rows(7), options);
  for (int call = 0; call < 10000 && !second.has_own_plan(); ++call) ASSERT_TRUE(second.is_solved());
  ASSERT_TRUE(second.has_own_plan());
  EXPECT_EQ(second.result().source, Source::untuned);
}

TEST_F(AdaptivePlan, StartsOnTheDefaultAndIsRightOnEveryCallAsItImproves) {
  const Rig rig(Problem::parse("conv r2c 16 batch=64"));
  Plan plan("conv r2c 16 batch=64", options);
  plan.set_filter(rig.filter());
  const TuneResult& first = plan.result();
  use(plan, [&] {
    const detail::Stream stream;
    rig.reset();
    plan.execute(rig.in(), rig.out(), stream.get());
    stream.synchronize();
    EXPECT_TRUE(rig.holds_result());
  });
  EXPECT_EQ(std::tuple(first.source, first.recipe.text()), std::tuple(Source::untuned, "strategy=cufft"));
  EXPECT_EQ(plan.result().recipe.word("strategy"), "block");
  EXPECT_LT(plan.result().time_ms, plan.result().baseline_ms);
  EXPECT_EQ(Plan("conv r2c 16 batch=64", options).result().source, Source::cache);

  const Rig shifted(plan.problem(), true);
  block_a_stream(true);
  plan.execute(shifted.in(), shifted.out(), nullptr, 7);
  block_a_stream(false);
  cudaDeviceSynchronize();
  EXPECT_TRUE(shifted.holds_result(7));

  Plan twin = plan.clone();
  EXPECT_EQ(twin.result().recipe, plan.result().recipe);
  rig.reset();
  twin.execute(rig.in(), rig.out(), nullptr, 7);
  cudaDeviceSynchronize();
  EXPECT_TRUE(rig.holds_result(7));
}

TEST_F(AdaptivePlan, BlocksTakeOverAFilterThatWasSet) {
  options.strategy = {"unfused", "overlap-save"};
  options.time_limit = 3;
  const Pipeline pipeline = Pipeline::parse("conv r2c 16384 from=16001 filter=7 to=16001+3");
  const PipelineRig rig(random_data(detail::PipelineAccess::draft(pipeline)));
  Plan plan(pipeline, options);
  EXPECT_EQ(plan.result().recipe.word("strategy"), "unfused");
  plan.set_filter(rig.run.filter.data());
  use(plan, [&] { plan.execute(rig.in(), rig.out()); });
  EXPECT_EQ(plan.result().recipe.word("strategy"), "overlap-save");
  EXPECT_LT(plan.result().workspace_bytes, bytes_of(*rig.run.problem.filter()));
  EXPECT_EQ(plan.result().workspace_bytes, Plan::dry_run(pipeline, options).workspace_bytes);
  Plan twin = plan.clone();
  for (Plan* one : {&plan, &twin}) {
    rig.reset();
    one->execute(rig.in(), rig.out());
    cudaDeviceSynchronize();
    EXPECT_TRUE(rig.holds_result());
    EXPECT_TRUE(rig.is_solved_by(*one));
  }
}

TEST_F(AdaptivePlan, AGraphOfTheWholeTransformGetsAFilterThatIsSetAfterBlocksTookOver) {
  options.device = 0;
  const PipelineRig rig(random_data(
      detail::PipelineAccess::draft(Pipeline::parse("conv r2c 16384 from=16001 filter=7 to=16001+3"))));
  const detail::Description& problem = rig.run.problem;
  detail::Planner planner = detail::planner_for(options);
  const auto whole = planner.make(problem, planner.plain({problem}));
  detail::PlanCore core(problem, whole, options);
  const detail::Stream stream;
  const auto call = [&] { core.execute(rig.in(), rig.out(), 1, stream.get()); };
  core.set_filter(Bytes(rig.run.filter.size()).data(), stream.get());
  const detail::CudaGraph graph(stream.get(), call);
  core.replace(planner.make(problem, planner.guess({.problem = problem, .has_taps = true}).value()), nullptr);
  ASSERT_EQ(core.holdings().filter_transform, nullptr);
  EXPECT_FALSE(core.can_run(*whole));
  core.set_filter(rig.run.filter.data(), stream.get());
  for (const bool replays : {true, false}) {
    rig.reset();
    replays ? graph.launch(stream.get()) : call();
    stream.synchronize();
    EXPECT_TRUE(rig.holds_result());
  }
}

TEST_F(AdaptivePlan, AGraphCapturedBeforeATakeoverStaysValid) {
  const Rig rig(Problem::parse("6 batch=64"));
  const detail::Stream stream;
  Plan plan("6 batch=64", options);
  const std::size_t first_scratch = plan.scratch_bytes();
  const auto call = [&] { plan.execute(rig.in(), rig.out(), stream.get()); };
  const detail::CudaGraph graph(stream.get(), [&] {
    for (int run = 0; run < 20; ++run) call();
  });
  use(plan, call);
  EXPECT_NE(plan.scratch_bytes(), first_scratch);
  stream.synchronize();
  rig.reset();
  graph.launch(stream.get());
  stream.synchronize();
  EXPECT_TRUE(rig.holds_result());
}

TEST_F(AdaptivePlan, KeepsToItsWorkspace) {
  const Problem problem = Problem::parse("10 batch=64");
  const Rig rig(problem);
  const Workspace workspace(Plan(problem, cufft_options(Mode::off)).scratch_bytes());
  Plan plan(problem, workspace, options);
  use(plan, [&] { plan.execute(rig.in(), rig.out()); });
  EXPECT_LE(plan.scratch_bytes(), workspace.size());
  EXPECT_TRUE(rig.is_solved_by(plan));
}

TEST_F(AdaptivePlan, ACallerWhoLendsScratchIsToldWhenMoreIsNeeded) {
  options.strategy = {"cufft", "passes"};
  const Problem problem = Problem::parse("32768 inplace");
  const Rig rig(problem);
  Plan plan(problem, options);
  plan.let_scratch_grow();
  const Workspace first(plan.scratch_bytes());
  plan.set_workspace(first);
  use(plan, [&] { plan.execute(rig.in(), rig.out()); });
  ASSERT_GT(plan.scratch_bytes(), first.size()) << plan.result().recipe.text();
  EXPECT_THROW(plan.execute(rig.in(), rig.out()), OutOfMemory);
  plan.set_workspace(Workspace(plan.scratch_bytes()));
  EXPECT_TRUE(rig.is_solved_by(plan));
}

TEST_F(AdaptivePlan, ThePlanAndItsSearchTogetherKeepToTheBudget) {
  constexpr std::size_t kBudget = 100000;
  const auto allocator = std::make_shared<CountingAllocator>();
  options.allocator = allocator;
  options.memory = MemoryLimit::bytes(kBudget);
  const Rig rig(Problem::parse("12 batch=64"));
  Plan plan("12 batch=64", options);
  const std::size_t held = allocator->held;
  use(plan, [&] { plan.execute(rig.in(), rig.out()); });
  EXPECT_GT(allocator->peak, held);
  EXPECT_LE(allocator->peak, kBudget);
}

TEST_F(AdaptivePlan, NeverWaitsForAStreamThatWaitsForTheProgram) {
  const Rig rig(Problem::parse("14 batch=64"));
  Plan plan("14 batch=64", options);
  int calls = 0;
  // So that each step of the search meets such a stream, and then gets its chance.
  use(plan, [&] {
    block_a_stream(++calls % 2 == 0);
    plan.execute(rig.in(), rig.out());
    block_a_stream(false);
  });
  EXPECT_TRUE(rig.is_solved_by(plan));
}

TEST_F(AdaptivePlan, GivesItsArraysBackWithoutAnotherCall) {
  const Rig rig(Problem::parse("18 batch=64"));
  Plan plan("18 batch=64", options);
  const std::size_t own = memory_in_use();
  while (memory_in_use() == own) plan.execute(rig.in(), rig.out());
  block_a_stream(true);
  while (memory_in_use() != own) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  block_a_stream(false);
}

/// Calls cuFFT through the preload until a plan of ours has served, and gives the number of calls.
int calls_until_served(int length, int batch, const std::function<void()>& prepare = [] {}) {
  namespace preload = detail::preload;
  static Problem problem;
  problem = Problem::parse(fmt::format("{} batch={}", length, batch));
  const auto run_on_cufft = [](const PreloadCall* call) {
    for (int operation = 0; operation < 10; ++operation) launch(nullptr, {});
    launch(nullptr, [in = call->in, out = call->out] {
      store_values(problem, detail::Side::output, reference(problem, in), out);
    });
    return CUFFT_SUCCESS;
  };
  const std::array<std::array<const char*, 2>, 2> settings{
      {{"FFTUNE_CACHE", ":memory:"}, {"FFTUNE_MEMORY", "64MiB"}}};
  for (const auto& [name, value] : settings) setenv(name, value, 1);
  prepare();
  const Rig rig(problem);
  const std::unique_ptr<preload::Backend> backend = preload::cuda_backend();
  preload::Context context(*backend, backend->context());
  preload::Handle handle(*backend, 1);
  handle.planned({1, {length}, {}, {}, batch, CUFFT_C2C, 0}, &context);
  const std::size_t made_before = cufft_plans_made();
  int calls = 0;
  for (;
       calls == 0 || (context.tallies().at(problem.text()).served_calls == 0 && !testing::Test::HasFailure());
       ++calls) {
    EXPECT_LT(calls, 100000);
    rig.reset();
    block_a_stream(calls % 2 != 0);
    handle.execute({1, CUFFT_C2C, rig.in(), rig.out(), CUFFT_FORWARD, run_on_cufft});
    block_a_stream(false);
    cudaDeviceSynchronize();
    EXPECT_TRUE(rig.holds_result());
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_EQ(cufft_plans_made(), made_before);
  for (const auto& [name, value] : settings) unsetenv(name);
  return calls;
}

TEST_F(AdaptivePlan, UnderThePreloadTheProgramsCufftPlanIsTheBaseline) {
  EXPECT_GT(calls_until_served(20, 64), 1);
}

TEST_F(AdaptivePlan, UnderThePreloadCufftRunsUntilABorrowedWinnerIsCompiled) {
  EXPECT_GT(calls_until_served(28, 48, [] { store_a_winner(Pipeline::parse("28 batch=64"), {}); }), 1);
  EXPECT_EQ(calls_until_served(28, 48), 1);
}

TEST_F(AdaptivePlan, APipelineStartsUnfusedAndKeepsTheFilterThatWasSet) {
  options.strategy = {"unfused", "block"};
  const Pipeline pipeline = Pipeline::parse("conv 8 batch=32 from=4 to=4 filter=spectrum");
  const PipelineRig rig(random_data(detail::PipelineAccess::draft(pipeline)));
  Plan plan(pipeline, options);
  EXPECT_EQ(plan.result().recipe.word("strategy"), "unfused");
  plan.set_filter(rig.run.filter.data());
  const auto call = [&] {
    rig.reset();
    plan.execute(rig.in(), rig.out(), rig.without_filter());
    cudaDeviceSynchronize();
    EXPECT_TRUE(rig.holds_result());
  };
  use(plan, call);
  call();
  EXPECT_EQ(plan.result().recipe.word("strategy"), "block");
}

}  // namespace
}  // namespace fftune::test::simulated
