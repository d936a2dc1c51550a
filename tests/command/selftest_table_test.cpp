// The rows of `fftune selftest` run only on a GPU. Here they are planned with the published limits of
// several.

#include <gmock/gmock.h>

#include <set>

#include "fft/kernels/devices.hpp"
#include "fft/strategies/table.hpp"
#include "problem/text.hpp"
#include "selftest/checks.hpp"

namespace fftune::test {
namespace {

/// Gives the names of the checks that the GPU would skip.
std::set<std::string_view> plan_every_check(const detail::DeviceLimits& gpu) {
  detail::Planner planner(detail::all_strategies(), gpu);
  std::set<std::string_view> skipped;
  for (const cli::SelfCheck& check : cli::gpu_checks()) {
    if (check.sweeps()) continue;
    const auto problem = detail::parse_description(check.problem);
    try {
      const Recipe recipe = cli::recipe_of(check, planner);
      EXPECT_NO_THROW(planner.make(problem, recipe)) << check.name << ": " << recipe.text();
    } catch (const cli::Declined& reason) {
      EXPECT_STRNE(reason.what(), "");
      skipped.insert(check.name);
    }
  }
  return skipped;
}

TEST(SelftestTable, AGpuWithClustersRunsEveryCheck) {
  EXPECT_THAT(plan_every_check(kH100), testing::IsEmpty());
  EXPECT_THAT(plan_every_check(kRtx5090), testing::IsEmpty());
}

TEST(SelftestTable, AnOlderGpuSkipsOnlyTheCluster) {
  EXPECT_THAT(plan_every_check(kT4), testing::ElementsAre("block cluster"));
  EXPECT_THAT(plan_every_check(kA100), testing::ElementsAre("block cluster"));
}

TEST(SelftestTable, EveryStrategyMakesTheRootOfSomeCheck) {
  detail::Planner planner(detail::all_strategies(), kH100);
  std::set<const detail::Strategy*> roots;
  for (const cli::SelfCheck& check : cli::gpu_checks()) {
    if (check.sweeps()) continue;
    const Recipe recipe = cli::recipe_of(check, planner);
    const auto suited = planner.strategies_for(detail::parse_description(check.problem));
    roots.insert(*std::ranges::find_if(suited, [&](const auto* one) { return one->claims(recipe); }));
  }
  for (const detail::Strategy* strategy : detail::all_strategies()) {
    EXPECT_TRUE(roots.contains(strategy)) << strategy->name();
  }
}

}  // namespace
}  // namespace fftune::test
