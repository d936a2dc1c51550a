#include "adaptive_plan.hpp"
#include "fft/plan/pipeline_rig.hpp"

namespace fftune::test::simulated {
namespace {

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
