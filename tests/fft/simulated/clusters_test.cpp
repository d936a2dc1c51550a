// As in a green context, which holds smaller clusters than its GPU.
#include <gtest/gtest.h>

#include "fft/kernels/devices.hpp"
#include "simulated_plan.hpp"

namespace fftune::test::simulated {
namespace {

TEST(ClustersThatDoNotFit, AreReplacedInAPlanButFailInASweep) {
  const Problem problem = Problem::parse("conv 1024 batch=2");
  const Rig rig(problem);
  const auto transform =
      detail::Planner(detail::all_strategies(), kH100)
          .make(problem, Recipe::parse("strategy=block fft=32,8x4 ept=16 fpb=1 block=32 cluster=2"));
  limit_clusters(1);
  transform->load();
  EXPECT_THROW(transform->run({rig.in(), rig.out(), problem.batch}), DeviceError);
  detail::PlanCore plan(problem, transform, detail::on_a_gpu({}));
  plan.set_filter(rig.filter(), nullptr);
  for (const int blocks : {1, 16, 1, 16}) {
    limit_clusters(blocks);
    for (const std::int64_t batch : {2, 1}) {
      rig.reset();
      plan.execute(rig.in(), rig.out(), batch, nullptr);
      cudaDeviceSynchronize();
      EXPECT_TRUE(rig.holds_result(batch)) << "with room for " << blocks;
    }
  }
}

}  // namespace
}  // namespace fftune::test::simulated
