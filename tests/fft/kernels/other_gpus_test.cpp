// The planner and the compiler need no GPU, so these tests run them with the limits of GPUs that are not
// here.

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <numbers>

#include "devices.hpp"
#include "fft/kernels/lower/kernel_files.hpp"
#include "fft/kernels/lower/source.hpp"
#include "fft/kernels/search/search.hpp"
#include "fftune/error.hpp"
#include "problem/pipeline_access.hpp"

namespace fftune::test {
namespace {

std::vector<Problem> listed_problems(const std::string& list) {
  std::ifstream file(FFTUNE_LISTS "/" + list);
  std::vector<Problem> problems;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && line[0] != '#') problems.push_back(Problem::parse(line));
  }
  return problems;
}

std::vector<Recipe> single_passes(const std::string& problem, const detail::DeviceLimits& gpu) {
  return passes::Search(Problem::parse(problem), gpu, {}).first_recipes(true);
}

/// CUDA's rules for a launch and its launch bounds, stated apart from the planner's.
void expect_legal(const passes::Program& program, const Problem& problem, const detail::DeviceLimits& gpu) {
  for (std::size_t i = 0; i < program.launches.size(); ++i) {
    const passes::Variant& variant = program.specs_of(i).front().variant;
    const std::size_t shared = shared_bytes(program.specs_of(i));
    EXPECT_LE(variant.block, gpu.max_threads_per_block);
    EXPECT_LE(variant.resident, gpu.max_blocks_per_sm);
    EXPECT_LE(variant.resident * variant.block, gpu.max_threads_per_sm);
    EXPECT_LE(shared, gpu.max_shared_per_block);
    EXPECT_LE(shared + gpu.reserved_shared, gpu.shared_per_sm);
    EXPECT_LE(variant.cluster, gpu.max_cluster);
    const unsigned grid = passes::LaunchArguments(program, i, {}, problem.batch).grid();
    EXPECT_GT(grid, 0U);
    EXPECT_LT(grid, 1U << 31);
    EXPECT_EQ(grid % variant.cluster, 0U);
  }
}

class OnGpu : public testing::TestWithParam<detail::DeviceLimits> {};

TEST_P(OnGpu, EveryOfferForTheListsIsLegal) {
  for (const char* list : {"suite.txt", "real.txt"}) {
    const std::vector<Problem> problems = listed_problems(list);
    ASSERT_GT(problems.size(), 20U) << list;
    for (const Problem& problem : problems) {
      const passes::Search search(problem, GetParam(), {});
      std::vector<Recipe> recipes = search.first_recipes(true);
      for (Recipe& recipe : search.first_recipes(false)) recipes.push_back(std::move(recipe));
      ASSERT_FALSE(recipes.empty()) << problem.text();
      for (const Recipe& recipe : recipes) {
        SCOPED_TRACE(problem.text() + ": " + recipe.text());
        expect_legal(passes::program_of(problem, recipe, GetParam()), problem, GetParam());
      }
    }
  }
}

TEST_P(OnGpu, WhatFitsOnTheChipGetsOnePass) {
  const detail::DeviceLimits& gpu = GetParam();
  for (const std::size_t bytes : {8, 16}) {
    const std::string words = bytes == 8 ? "f32 batch=1000 " : "f64 batch=1000 ";
    const std::size_t points = std::bit_floor(gpu.max_shared_per_block / bytes) * gpu.max_cluster;
    EXPECT_THAT(single_passes(words + std::to_string(points), gpu), testing::Not(testing::IsEmpty()))
        << points;
    EXPECT_THAT(single_passes(words + std::to_string(points / 64) + "x64", gpu),
                testing::Not(testing::IsEmpty()))
        << points;
    EXPECT_THAT(single_passes(words + std::to_string(2 * points), gpu), testing::IsEmpty()) << points;
  }
}

TEST_P(OnGpu, OffersCompile) {
  const detail::DeviceLimits& gpu = GetParam();
  const std::size_t longest = std::bit_floor(gpu.max_shared_per_block / 8) * gpu.max_cluster;
  for (const std::string& text :
       {std::to_string(longest) + " batch=1000", std::string("r2c f64 46 batch=9000")}) {
    const passes::Program program =
        passes::program_of(Problem::parse(text), single_passes(text, gpu).at(0), gpu);
    const std::atomic<bool> cancelled = false;
    const detail::JitSource source{passes::kernel_source(program.specs_of(0)), passes::kernel_files(),
                                   gpu.compute_capability};
    EXPECT_THAT(detail::compile(source, cancelled), testing::HasSubstr(kernel_name(program.specs_of(0))))
        << text;
  }
}

/// The emulator cannot see what NVRTC makes of a static constant.
TEST_P(OnGpu, RootsOfUnityReachTheCode) {
  const passes::Program program =
      passes::program_of(Problem::parse("17 batch=99"),
                         Recipe::parse("strategy=block fft=17 ept=17 fpb=32 block=32"), GetParam());
  const std::atomic<bool> cancelled = false;
  const std::string cubin = detail::compile(
      {passes::kernel_source(program.specs_of(0)), passes::kernel_files(), GetParam().compute_capability},
      cancelled);
  const auto bytes =
      std::bit_cast<std::array<char, 4>>(static_cast<float>(std::cos(2 * std::numbers::pi / 17)));
  EXPECT_THAT(cubin, testing::HasSubstr(std::string(bytes.begin(), bytes.end())));
}

TEST_P(OnGpu, AFusedOfferCompiles) {
  const detail::Description problem = detail::PipelineAccess::problem(
      Pipeline::parse("conv r2c bf16 64 batch=900 from=30 to=30 filters=3 reduce=max:3")
          .array("gate", "f16", {30})
          .load("x * gate")
          .spectrum("conj(x)"));
  const Recipe recipe = passes::Search(problem, GetParam(), {}).first_recipes(true).at(0);
  const std::atomic<bool> cancelled = false;
  const detail::JitSource source{
      passes::kernel_source(passes::program_of(problem, recipe, GetParam()).specs_of(0)),
      passes::kernel_files(), GetParam().compute_capability};
  EXPECT_THAT(detail::compile(source, cancelled), testing::HasSubstr("fftune_real_conv_64_"));
}

INSTANTIATE_TEST_SUITE_P(Published, OnGpu,
                         testing::Values(kT4, kA100, kRtx3090, kL40S, kH100, kB200, kRtx5090),
                         [](const auto& gpu) {
                           return "sm_" + std::to_string(gpu.param.compute_capability);
                         });

TEST(OtherGpus, TuringUsesAllItsSharedMemory) {
  EXPECT_FALSE(single_passes("8192", kT4).empty());
  EXPECT_FALSE(single_passes("128x64", kT4).empty());
}

TEST(OtherGpus, ClustersKeepToTheDevicesLimit) {
  const Problem problem = Problem::parse("131072 batch=1000");
  const passes::Search search(problem, kRtx5090, {});
  const std::vector<Recipe> recipes = search.first_recipes(false);
  ASSERT_FALSE(recipes.empty());
  for (const Recipe& recipe : recipes)
    expect_legal(passes::program_of(problem, recipe, kRtx5090), problem, kRtx5090);
  // Eight blocks of 99 KiB do not hold it. Sixteen would.
  EXPECT_TRUE(search.first_recipes(true).empty());
  detail::DeviceLimits larger = kRtx5090;
  larger.max_cluster = 16;
  const Recipe sixteen = single_passes(problem.text(), larger).at(0);
  EXPECT_THROW(passes::program_of(problem, sixteen, kRtx5090), InputError);
}

TEST(OtherGpus, RatesChangeTheOrderOfOffers) {
  const auto order = [](const detail::DeviceLimits& gpu) {
    std::vector<std::string> texts;
    for (const Recipe& recipe : single_passes("f64 1021 batch=60000", gpu)) texts.push_back(recipe.text());
    return texts;
  };
  detail::DeviceLimits slow_memory = kH100;
  slow_memory.peak_bytes_per_ms /= 4;
  detail::DeviceLimits slow_doubles = kH100;
  slow_doubles.f32_per_f64 = 64;
  EXPECT_NE(order(slow_memory), order(kH100));
  EXPECT_NE(order(slow_doubles), order(kH100));
}

}  // namespace
}  // namespace fftune::test
