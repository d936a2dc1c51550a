#include "adaptive_plan.hpp"
#include "device/idle.hpp"
#include "fft/plan/access.hpp"
#include "fft/tuning/head_start.hpp"
#include "fft/tuning/tunable.hpp"

namespace fftune::test::simulated {
namespace {

TEST_F(AdaptivePlan, AMissPlansWithCufftOnce) {
  const std::size_t before = cufft_plans_made();
  Plan plan("14x22", options);
  EXPECT_EQ(cufft_plans_made(), before + 1) << "asking for a size counts too";
  EXPECT_TRUE(Rig(plan.problem()).is_solved_by(plan));
}

TEST_F(AdaptivePlan, APartialOrUnalignedCallWaitsForNothing) {
  Plan plan("r2c 16 batch=64", options);
  const Rig shifted(plan.problem(), true);
  block_a_stream(true);
  plan.execute(shifted.in(), shifted.out(), nullptr, 7);
  block_a_stream(false);
  cudaDeviceSynchronize();
  EXPECT_TRUE(shifted.holds_result(7));
}

TEST_F(AdaptivePlan, InLentScratchALaterUnalignedInputIsCopied) {
  Plan plan = detail::PlanAccess::without_scratch(Pipeline::parse("r2c 22 batch=64"), options, nullptr);
  const Rig rig(plan.problem());
  const std::size_t bytes = plan.problem().input_bytes();
  const detail::DeviceBuffer shifted(bytes + 4);
  const void* unaligned = std::memcpy(detail::advanced(shifted.data(), 4), rig.in(), bytes);
  const detail::DeviceBuffer scratch(4 * bytes);
  const auto runs = [&](const void* in) {
    const std::span lent(static_cast<std::byte*>(scratch.data()), plan.scratch_bytes());
    return detail::PlanAccess::execute(plan, in, rig.out(), nullptr, lent, nullptr);
  };
  EXPECT_TRUE(runs(rig.in()));
  cudaDeviceSynchronize();
  rig.reset();
  block_a_stream(true);
  EXPECT_FALSE(runs(unaligned));
  EXPECT_TRUE(runs(unaligned));
  block_a_stream(false);
  cudaDeviceSynchronize();
  EXPECT_TRUE(rig.holds_result());
}

TEST_F(AdaptivePlan, InLentScratchALaterUnalignedOutputIsCopied) {
  for (const char* words : {"c2r 22 batch=64", "c2r 22 batch=64 ostrides=26,1"}) {
    SCOPED_TRACE(words);
    Plan plan = detail::PlanAccess::without_scratch(Pipeline::parse(words), options, nullptr);
    const Rig rig(plan.problem());
    const std::size_t bytes = plan.problem().output_bytes();
    const detail::DeviceBuffer shifted(bytes + 4);
    void* const unaligned = detail::advanced(shifted.data(), 4);
    const detail::DeviceBuffer scratch(8 * bytes);
    const auto runs = [&](void* out) {
      const std::span lent(static_cast<std::byte*>(scratch.data()), plan.scratch_bytes());
      return detail::PlanAccess::execute(plan, rig.in(), out, nullptr, lent, nullptr);
    };
    EXPECT_TRUE(runs(rig.out()));
    cudaDeviceSynchronize();
    rig.reset();
    std::memcpy(unaligned, rig.out(), bytes);
    block_a_stream(true);
    EXPECT_FALSE(runs(unaligned));
    EXPECT_TRUE(runs(unaligned));
    block_a_stream(false);
    cudaDeviceSynchronize();
    std::memcpy(rig.out(), unaligned, bytes);
    EXPECT_TRUE(rig.holds_result());
  }
}

/// Planning in a call could break another thread's capture.
TEST_F(AdaptivePlan, TilesThatTakeOverHaveEveryPlanForAWholeBatch) {
  options.device = 0;
  const Problem problem = Problem::parse("136 batch=64");
  const Rig rig(problem);
  const Recipe recipe = Recipe::parse("strategy=cufft tile=24 streams=3 launch=graph");
  detail::PlanCore core(problem, detail::planner_for(options).make(problem, recipe), options, true, nullptr,
                        detail::PlanCore::Ready::for_aligned_whole_batches);
  const std::size_t before = cufft_plans_made();
  for (int call = 0; call < 3; ++call) core.execute(rig.in(), rig.out(), problem.batch, nullptr);
  EXPECT_EQ(cufft_plans_made(), before);
}

TEST_F(AdaptivePlan, ABusySpellThatManySearchesMeetDoesNotEndTuning) {
  const detail::Stream stream;
  detail::prepare_idle_watches();
  const auto is_idle = [&] { return detail::IdleWatch().wait(stream.get(), 0.01); };
  for (int search = 0; search < 80; ++search) {
    block_a_stream(true);
    EXPECT_FALSE(is_idle());
    block_a_stream(false);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_TRUE(detail::happens_within(60, is_idle));
}

TEST_F(AdaptivePlan, OnlyAFewLargeProblemsCompileBeforeTheyHaveBeenUsed) {
  options.device = 0;
  const auto speculate = [&](const char* words) {
    return detail::Speculation::of(Problem::parse(words), options);
  };
  const std::size_t plans = cufft_plans_made();
  block_a_stream(true);
  EXPECT_EQ(speculate("64 batch=64"), nullptr);
  std::vector<std::shared_ptr<detail::Speculation>> unpaid;
  while (auto next = speculate("64 batch=1000000")) {
    ASSERT_LT(unpaid.size(), 4U);
    unpaid.push_back(std::move(next));
  }
  ASSERT_FALSE(unpaid.empty());
  unpaid.front()->pay_off();
  ASSERT_NE(unpaid.emplace_back(speculate("64 batch=1000000")), nullptr);
  for (const auto& one : unpaid) {
    while (!one->has_ended()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    one->pay_off();
  }
  EXPECT_EQ(cufft_plans_made(), plans);
}

}  // namespace
}  // namespace fftune::test::simulated
