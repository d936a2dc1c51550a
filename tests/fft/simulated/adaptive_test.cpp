#include "adaptive_plan.hpp"
#include "fft/tuning/tunable.hpp"

namespace fftune::test::simulated {
namespace {

TEST_F(AdaptivePlan, StartsOnTheDefaultAndIsRightOnEveryCallAsItImproves) {
  const Rig rig(Problem::parse("conv r2c 126 batch=64"));
  Plan plan("conv r2c 126 batch=64", options);
  plan.set_filter(rig.filter());
  const TuneResult& first = plan.result();
  const std::size_t others = memory_in_use() - first.workspace_bytes;
  use(plan, [&] {
    const detail::Stream stream;
    rig.reset();
    plan.execute(rig.in(), rig.out(), stream.get());
    stream.synchronize();
    EXPECT_TRUE(rig.holds_result());
    EXPECT_EQ(memory_in_use() - others, plan.result().workspace_bytes);
  });
  EXPECT_EQ(std::tuple(first.source, first.recipe.text()), std::tuple(Source::untuned, "strategy=cufft"));
  EXPECT_TRUE(plan.result().recipe.has("tile"));
  EXPECT_LT(plan.result().time_ms, plan.result().baseline_ms);
  EXPECT_EQ(Plan("conv r2c 126 batch=64", options).result().source, Source::cache);

  Plan twin = plan.clone();
  EXPECT_EQ(twin.result().recipe, plan.result().recipe);
  rig.reset();
  twin.execute(rig.in(), rig.out(), nullptr, 7);
  cudaDeviceSynchronize();
  EXPECT_TRUE(rig.holds_result(7));
}

TEST_F(AdaptivePlan, AMissPlansWithCufftOnce) {
  const std::size_t before = cufft_plans_made();
  Plan plan("14x22", options);
  EXPECT_EQ(cufft_plans_made(), before + 1) << "asking for a size counts too";
  EXPECT_TRUE(Rig(plan.problem()).is_solved_by(plan));
}

TEST_F(AdaptivePlan, AGraphCapturedBeforeATakeoverStaysValid) {
  const Rig rig(Problem::parse("c2r 130 batch=64"));
  const detail::Stream stream;
  Plan plan("c2r 130 batch=64", options);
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

/// Planning in a call could break another thread's capture.
TEST_F(AdaptivePlan, TilesThatTakeOverHaveEveryPlanForAWholeBatch) {
  options.device = 0;
  const Problem problem = Problem::parse("136 batch=64");
  const Rig rig(problem);
  const Recipe recipe = Recipe::parse("strategy=cufft tile=24 streams=3 launch=graph");
  detail::PlanCore core(problem, detail::planner_for(options).make(problem, recipe), options, true, nullptr,
                        true);
  const std::size_t before = cufft_plans_made();
  for (int call = 0; call < 3; ++call) core.execute(rig.in(), rig.out(), problem.batch, nullptr);
  EXPECT_EQ(cufft_plans_made(), before);
}

TEST_F(AdaptivePlan, KeepsToItsWorkspace) {
  const Problem problem = Problem::parse("132 batch=64");
  const Rig rig(problem);
  const Workspace workspace(Plan(problem, cufft_options(Mode::off)).scratch_bytes());
  Plan plan(problem, workspace, options);
  use(plan, [&] { plan.execute(rig.in(), rig.out()); });
  EXPECT_LE(plan.scratch_bytes(), workspace.size());
  EXPECT_TRUE(rig.is_solved_by(plan));
}

TEST_F(AdaptivePlan, ACallerWhoLendsScratchIsToldWhenMoreIsNeeded) {
  options.tile = {8, 32};
  options.streams = {3};
  set_cufft_operations([](std::int64_t batch) { return 512 / batch / batch; });
  const Problem problem = Problem::parse("c2r 134 batch=64");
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
  class Counting final : public Allocator {
   public:
    void* allocate(std::size_t bytes) override {
      void* data = nullptr;
      peak = std::max(peak, in_use += bytes);
      return cudaMalloc(&data, bytes) == cudaSuccess ? data : nullptr;
    }
    void deallocate(void* data, std::size_t bytes) noexcept override {
      in_use -= bytes;
      cudaFree(data);
    }
    std::size_t in_use = 0;
    std::size_t peak = 0;
  };
  constexpr std::size_t kBudget = 200000;
  const auto allocator = std::make_shared<Counting>();
  options.allocator = allocator;
  options.memory = MemoryLimit::bytes(kBudget);
  const Rig rig(Problem::parse("256 batch=96"));
  Plan plan("256 batch=96", options);
  const std::size_t held = allocator->in_use;
  use(plan, [&] { plan.execute(rig.in(), rig.out()); });
  EXPECT_GT(allocator->peak, held);
  EXPECT_LE(allocator->peak, kBudget);
}

}  // namespace
}  // namespace fftune::test::simulated
