#include <gmock/gmock.h>

#include <future>
#include <set>

#include "cases.hpp"
#include "device/jit_work.hpp"
#include "devices.hpp"
#include "fft/kernels/lower/kernel_files.hpp"
#include "fft/kernels/lower/source.hpp"
#include "fft/kernels/search/search.hpp"
#include "fft/planner.hpp"
#include "fft/strategies/table.hpp"
#include "fftune/error.hpp"
#include "problem/text.hpp"
#include "tune/combinations.hpp"
#include "tune/narrowing.hpp"

namespace fftune::test {
namespace {

using detail::block_strategy;
using detail::passes_strategy;
using testing::HasSubstr;

detail::Task task_of(const char* problem) { return {Problem::parse(problem)}; }

class KernelStrategies : public ::testing::Test {
 protected:
  detail::Planner planner{detail::all_strategies(), kH100};
};

TEST_F(KernelStrategies, OfferOnlyWhatTheDeviceCanRun) {
  for (const detail::DeviceLimits& limits : {kH100, kT4}) {
    for (const char* problem :
         {"r2c 137 batch=9000", "f64 3838 batch=50", "256x256 batch=99", "conv 100000"}) {
      const detail::Task task = task_of(problem);
      detail::Planner own(detail::all_strategies(), limits);
      std::size_t offered = 0;
      for (const detail::Strategy* strategy : {&block_strategy(), &passes_strategy()}) {
        for (const Recipe& recipe : strategy->offer(task, own).recipes) {
          ++offered;
          ASSERT_TRUE(own.accepts(task.problem, recipe)) << problem << ": " << recipe.text();
          for (const passes::LoweredKernel& launch : passes::program_of(task.problem, recipe, limits).specs) {
            EXPECT_LE(launch.shared_bytes, limits.max_shared_per_block) << recipe.text();
            EXPECT_LE(launch.variant.cluster, limits.max_cluster) << recipe.text();
          }
        }
      }
      EXPECT_GT(offered, 4U) << problem;
    }
  }
}

TEST_F(KernelStrategies, DeclineWithAReason) {
  const detail::Offer offer = block_strategy().offer(task_of("512x512x512"), planner);
  EXPECT_TRUE(offer.recipes.empty());
  EXPECT_THAT(offer.declined_because, HasSubstr("on the chip"));
}

TEST_F(KernelStrategies, KeepToFixedValues) {
  detail::Task task = task_of("1024 batch=1000");
  task.narrowing = {{"ept", {"8"}}, {"fpb", {"2", "3"}}};
  std::vector<Recipe> recipes = block_strategy().offer(task, planner).recipes;
  ASSERT_FALSE(recipes.empty());
  const std::vector<Timing> timings{{recipes[0], 1}};
  for (const Recipe& recipe : block_strategy().refine(task, timings, planner)) recipes.push_back(recipe);
  for (const Recipe& recipe : recipes) {
    EXPECT_EQ(recipe["ept"], 8);
    EXPECT_THAT(recipe["fpb"], testing::AnyOf(2, 3));
  }
}

TEST_F(KernelStrategies, OfferEveryCombinationOfFixedValues) {
  detail::Task task = task_of("1024 batch=100000");
  task.narrowing = {{"ept", {"4", "8", "16", "32", "64"}}, {"fpb", {"1", "2", "3", "4"}}};
  std::set<std::pair<std::int64_t, std::int64_t>> cells;
  for (const Recipe& recipe : block_strategy().offer(task, planner).recipes)
    cells.emplace(recipe["ept"], recipe["fpb"]);
  EXPECT_EQ(cells.size(), 20U);
}

TEST_F(KernelStrategies, FixValuesInEveryPass) {
  detail::Task task = task_of("1048576 batch=8");
  task.narrowing = {{"ept", {"16"}}, {"grid", {"132", "264"}}};
  const std::vector<Recipe> recipes = passes_strategy().offer(task, planner).recipes;
  for (const char* grid : {"132", "264"}) {
    const auto is_admitted = [&](const Recipe& recipe) {
      return detail::admits({{"ept", {"16"}}, {"grid", {grid}}}, recipe);
    };
    EXPECT_TRUE(std::ranges::any_of(recipes, is_admitted)) << grid;
  }
  EXPECT_FALSE(detail::admits({{"ept", {"16"}}}, Recipe::parse("ept1=16 ept2=8")));
}

TEST_F(KernelStrategies, CombineTheBestOfEachPass) {
  const detail::Task task = task_of("4000x4000");
  const std::vector<Recipe> first = passes_strategy().offer(task, planner).recipes;
  ASSERT_GT(first.size(), 4U);
  const passes::Design base = passes::design_of(first[0]);
  const auto change_of = [&](std::size_t pass) {
    return *std::ranges::find_if(first, [&](const Recipe& recipe) {
      const passes::Design design = passes::design_of(recipe);
      return route_text(design.route) == route_text(base.route) &&
             design.variants[pass] != base.variants[pass];
    });
  };
  const std::vector<Timing> timings{{change_of(0), 8}, {change_of(1), 9}, {first[0], 10}};
  passes::Design expected = passes::design_of(change_of(0));
  expected.variants[1] = passes::design_of(change_of(1)).variants[1];
  EXPECT_EQ(passes_strategy().refine(task, timings, planner).at(0).text(),
            passes::recipe_of(expected).text());
}

TEST_F(KernelStrategies, StopSearchingAtTheSpeedOfACopy) {
  const detail::Task task = task_of("4096 batch=32768");
  const Recipe first = block_strategy().offer(task, planner).recipes.at(0);
  EXPECT_TRUE(block_strategy().refine(task, std::vector<Timing>{{first, 0.72}}, planner).empty());
  EXPECT_FALSE(block_strategy().refine(task, std::vector<Timing>{{first, 0.76}}, planner).empty());
}

TEST_F(KernelStrategies, RefuseUnsoundRecipes) {
  const detail::Task task = task_of("4096 batch=8");
  const Recipe sound = Recipe::parse("strategy=block fft=16x16x16 ept=16 fpb=1 block=256");
  EXPECT_TRUE(planner.accepts(task.problem, sound));
  EXPECT_FALSE(planner.accepts(task.problem, Recipe(sound).set("strategy", "passes")));
  for (const char* change :
       {"fft=16x16", "fft=128x32", "fft=rader4096:63x65", "fft=bluestein4096:64x64", "fft=16x",
        "fft=16x16x16x1", "block=250", "block=2048", "block=32", "fpb=0", "cluster=2", "grid=-1",
        "resident=9", "route=plane", "route=split:64x64", "colour=3", "ept2=4"}) {
    const Recipe::Entry entry = Recipe::parse(change).entries().at(0);
    EXPECT_FALSE(planner.accepts(task.problem, Recipe(sound).set(entry.first, entry.second))) << change;
  }
}

TEST(Joins, AreRefusedWhereASliceWouldWriteOverAnother) {
  const auto slices = [](const char* problem, const char* route, passes::PassRange range) {
    const passes::Schedule schedule =
        schedule_of(detail::parse_description(problem), passes::parse_route(route));
    return slice_count(range.of(schedule.passes));
  };
  // Both legs use the temporary array, with members of different sizes.
  EXPECT_EQ(slices("r2c 512x1024 batch=64", "split:32x32,split:16x32", {0, 4}), 1);
  EXPECT_EQ(slices("r2c 512x1024 batch=64", "split:32x32,split:16x32", {0, 2}), 64 * 512);
  EXPECT_EQ(slices("conv r2c 16x32768 batch=128 from=8x16384", "split:256x128,line", {0, 5}), 1);
  EXPECT_EQ(slices("r2c 30x40x50 batch=2 inplace", "line,line,line", {0, 2}), 60);
  EXPECT_EQ(slices("r2c 30x40x50 batch=2 inplace", "line,line,line", {0, 3}), 2);
}

TEST(KernelSource, IsTheSameForEveryBatch) {
  const auto source_for = [](const char* problem) {
    const Recipe recipe = recipe_of({"", "fft=10x10 ept=10 fpb=16 block=160"});
    return passes::kernel_source(passes::program_of(Problem::parse(problem), recipe, kH100).specs_of(0));
  };
  EXPECT_EQ(source_for("100x37 axes=0"), source_for("100x37 axes=0 batch=999"));
  EXPECT_NE(source_for("100x37 axes=0"), source_for("100x38 axes=0"));
}

std::string cubin_of(const KernelCase& kernel_case, const detail::DeviceLimits& limits,
                     bool cancelled = false) {
  const auto program =
      passes::program_of(Problem::parse(kernel_case.problem), recipe_of(kernel_case), limits);
  const std::atomic<bool> flag = cancelled;
  return detail::compile(
      {passes::kernel_source(program.specs_of(0)), passes::kernel_files(), limits.compute_capability}, flag);
}

TEST(KernelSource, CompilesForTheOldestGpuAndForClusters) {
  const KernelCase real{"r2c f64 46 batch=9", "fft=rader23:11x2 ept=11 fpb=8 block=32 grid=4"};
  EXPECT_THAT(cubin_of(real, kT4), HasSubstr("fftune_"));
  const KernelCase plane{"16x16", "route=plane fft=4x4,16 ept=4 fpb=1 block=32 cluster=2"};
  EXPECT_THAT(cubin_of(plane, kH100), HasSubstr("fftune_"));
  EXPECT_THROW(cubin_of(plane, kH100, true), DeviceError);
}

TEST(BackgroundWork, IsSharedByKey) {
  const auto first = detail::BackgroundWork::named("key", [](const auto&) { return "first"; });
  const auto second = detail::BackgroundWork::named("key", [](const auto&) { return "second"; });
  EXPECT_FALSE(second->is_done());
  first->start();
  EXPECT_EQ(second->result(), "first");
  EXPECT_TRUE(first->is_done());
}

TEST(BackgroundWork, IsCancelledWithItsLastHandleAndEndsBeforeItsThread) {
  std::promise<void> started;
  bool ended = false;
  std::thread([&] {
    const auto work = detail::BackgroundWork::named("endless", [&](const std::atomic<bool>& cancelled) {
      started.set_value();
      while (!cancelled) std::this_thread::yield();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      ended = true;
      return "";
    });
    work->start();
    started.get_future().wait();
  }).join();
  EXPECT_TRUE(ended);
}

}  // namespace
}  // namespace fftune::test
