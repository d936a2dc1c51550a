// Executions that bring their own scratch, as Python's and the preload's do.
#include <gmock/gmock.h>

#include "fft/plan/access.hpp"
#include "fft/strategies/cufft/runner.hpp"
#include "fft/strategies/cufft/steps.hpp"
#include "simulated_plan.hpp"
#include "support/counting_allocator.hpp"

namespace fftune::test::simulated {
namespace {

using detail::PlanAccess;

/// A caller with a stream, arrays, a filter and scratch of its own.
struct Lender {
  Lender(const Problem& problem, std::size_t scratch_bytes, std::uint32_t seed)
      : rig(problem, false, seed), scratch(scratch_bytes) {
    if (!detail::convolves(problem)) return;
    filter = detail::DeviceBuffer(bytes_of(detail::given_filter(problem)));
    std::memcpy(filter.data(), rig.filter(), filter.size());
    operands.filter(filter.data());
  }

  std::span<std::byte> lent() const { return {static_cast<std::byte*>(scratch.data()), scratch.size()}; }
  void call(const SimulatedPlan& plan) const {
    EXPECT_TRUE(plan.core->execute(rig.in(), rig.out(), plan.problem.batch, stream.get(), &operands, lent()));
  }

  Rig rig;
  detail::DeviceBuffer scratch;
  detail::DeviceBuffer filter;
  Operands operands;
  detail::Stream stream;
};

class LentScratch : public SimulatedTest, public ::testing::WithParamInterface<const char*> {
 protected:
  static SimulatedPlan make_plan(std::shared_ptr<Allocator> allocator = nullptr) {
    return {Problem::parse("conv 16 batch=7"), Recipe::parse(GetParam()), false, std::move(allocator)};
  }
  static Lender lender_to(const SimulatedPlan& plan, std::uint32_t seed) {
    return {plan.problem, plan.core->footprint().scratch, seed};
  }
};

INSTANTIATE_TEST_SUITE_P(Simulated, LentScratch,
                         ::testing::Values("strategy=cpu", "strategy=cpu tile=2 streams=3"));

TEST_P(LentScratch, ACallWaitsForNoOtherStream) {
  const SimulatedPlan plan = make_plan();
  const Lender held = lender_to(plan, 1);
  const Lender other = lender_to(plan, 2);
  bool has_moved = false;
  launch(held.stream.get(), [&] { has_moved = true; });
  held.call(plan);
  other.call(plan);
  other.stream.synchronize();
  EXPECT_FALSE(has_moved);
  EXPECT_TRUE(other.rig.holds_result());
  held.stream.synchronize();
  EXPECT_TRUE(held.rig.holds_result());
}

TEST_P(LentScratch, GraphsWithDifferentFiltersRunSideBySide) {
  const SimulatedPlan plan = make_plan();
  const Lender one = lender_to(plan, 1);
  const Lender other = lender_to(plan, 2);
  const detail::CudaGraph first(one.stream.get(), [&] { one.call(plan); });
  const detail::CudaGraph second(other.stream.get(), [&] { other.call(plan); });
  for (std::uint32_t seed = 0; seed < 16; ++seed) {
    seed_order(seed);
    one.rig.reset();
    other.rig.reset();
    first.launch(one.stream.get());
    second.launch(other.stream.get());
    cudaDeviceSynchronize();
    EXPECT_TRUE(one.rig.holds_result());
    EXPECT_TRUE(other.rig.holds_result());
  }
}

TEST_P(LentScratch, APlanWithAnAllocatorOutlastsItsWorkOnEveryStream) {
  SimulatedPlan plan = make_plan(std::make_shared<CountingAllocator>());
  const Lender one = lender_to(plan, 1);
  const Lender other = lender_to(plan, 2);
  one.call(plan);
  other.call(plan);
  plan.core.reset();
  EXPECT_TRUE(one.rig.holds_result());
  EXPECT_TRUE(other.rig.holds_result());
}

using PlansWithoutScratch = SimulatedTest;

TEST_F(PlansWithoutScratch, AllocateNoneAndRunOnlyInEnough) {
  const Problem problem = Problem::parse("corr 24 batch=3");
  Plan plan = PlanAccess::without_scratch(Pipeline::parse(problem.text()), cufft_options(Mode::off), nullptr);
  EXPECT_EQ(memory_in_use(), plan.result().workspace_bytes - plan.scratch_bytes());
  const Lender caller(problem, plan.scratch_bytes(), 1);
  const auto run = [&](std::span<std::byte> scratch) {
    const bool has_run =
        PlanAccess::execute(plan, caller.rig.in(), caller.rig.out(), &caller.operands, scratch, nullptr);
    cudaDeviceSynchronize();
    return has_run;
  };
  EXPECT_FALSE(run(caller.lent().subspan(256)));
  EXPECT_FALSE(caller.rig.holds_result());
  EXPECT_TRUE(run(caller.lent()));
  EXPECT_TRUE(caller.rig.holds_result());
}

TEST_F(PlansWithoutScratch, CountTheChirpsThatCufftHolds) {
  const auto held = [](const char* text) {
    Plan plan = PlanAccess::without_scratch(Pipeline::parse(text), cufft_options(Mode::off), nullptr);
    return PlanAccess::held_bytes(plan);
  };
  // cuFFT 13.0 holds 97 MiB for the first.
  EXPECT_GE(held("r2c 1500001"), std::size_t{97} << 20);
  EXPECT_LT(held("r2c 1500000"), std::size_t{1} << 20);
}

TEST_F(PlansWithoutScratch, CountTheirPinnedTiles) {
  const auto held = [](const std::string& words) {
    const Recipe recipe = Recipe::parse("strategy=cpu tile=4" + words);
    return SimulatedPlan(Problem::parse("64 batch=16 in=pageable out=pageable"), recipe).core->held_bytes();
  };
  EXPECT_EQ(held(" host=stage threads=3") - held(""), std::size_t{3} * 4 * 64 * 8);
}

TEST_F(PlansWithoutScratch, TakeMemoryThatTheirGraphHasYetToAllocate) {
  const SimulatedPlan plan(Problem::parse("16 batch=2"), Recipe::parse("strategy=cpu"));
  std::vector<std::complex<float>> unknown_to_cuda(64);
  const detail::Stream stream;
  const auto call = [&] {
    plan.core->execute(unknown_to_cuda.data(), &unknown_to_cuda[32], 2, stream.get());
  };
  EXPECT_NO_THROW(detail::CudaGraph(stream.get(), call));
  EXPECT_THROW(call(), InputError);
}

class CufftPieces : public SimulatedTest {};

TEST_F(CufftPieces, GetALargerWorkAreaThanWasExpected) {
  const Problem problem = Problem::parse("29 batch=4");
  Plan plan(problem, cufft_options(Mode::off));
  ASSERT_EQ(plan.scratch_bytes(), 512U);
  const std::size_t held = memory_in_use();
  {
    const Rig rig(problem);
    plan.execute(rig.in(), rig.out(), nullptr, 3);
    cudaDeviceSynchronize();
    EXPECT_TRUE(rig.holds_result(3));
  }
  EXPECT_EQ(memory_in_use(), held);
}

TEST_F(CufftPieces, ThatAreTooHungryArePlannedOnce) {
  const Problem problem = detail::canonical(Problem::parse("29 batch=4"));
  const detail::CufftLayout layout = detail::direct_steps(problem).value().first;
  detail::CufftRunner runner(layout);
  const detail::DeviceBuffer scratch(detail::CufftRunner::scratch_bytes(layout));
  const Rig rig(problem);
  runner.execute(rig.in(), rig.out(), 3, scratch.data(), nullptr);
  const std::size_t plans = cufft_plans_made();
  runner.execute(rig.in(), rig.out(), 3, scratch.data(), nullptr);
  cudaDeviceSynchronize();
  EXPECT_EQ(cufft_plans_made(), plans);
  EXPECT_TRUE(rig.holds_result(3));
}

class NewArrays : public SimulatedTest {};

TEST_F(NewArrays, AreCheckedOnceForEachAllocation) {
  constexpr std::size_t kBytes = 512;
  const SimulatedPlan plan(Problem::parse("64 inplace"), Recipe::parse("strategy=cpu"));
  const detail::DeviceBuffer pool(20 * kBytes);
  const detail::Stream stream;
  const auto run_on = [&](void* data) { plan.core->execute(data, data, 1, stream.get()); };
  run_on(detail::advanced(pool.data(), 7 * kBytes));
  const int asked = pointers_asked();
  for (std::size_t k = 0; k < 20; ++k) run_on(detail::advanced(pool.data(), k * kBytes));
  EXPECT_EQ(pointers_asked(), asked);
  EXPECT_THROW(run_on(detail::advanced(pool.data(), 4)), InputError);
  EXPECT_THROW(run_on(detail::advanced(pool.data(), pool.size())), InputError);
  stream.synchronize();
}

}  // namespace
}  // namespace fftune::test::simulated
