// Pipelines in our own kernels, under the emulator. `--gtest_random_seed=N` draws other pipelines.

#include <fmt/format.h>

#include <cstring>

#include "fft/kernels/search/route_search.hpp"
#include "fused_rig.hpp"
#include "problem/text.hpp"

namespace fftune::test {
namespace {

using detail::Description;

class FusedKernels : public testing::TestWithParam<int> {};

TEST_P(FusedKernels, MatchTheReferenceByAnyRecipe) {
  std::vector<FusedRun> runs;
  for (std::uint64_t seed = first_seed(GetParam()); runs.size() < 10; ++seed) {
    PipelineCase data = random_pipeline(seed, {.expressions = true});
    const std::optional<Recipe> recipe = RandomRecipes(seed).draw(data.problem);
    ASSERT_TRUE(recipe) << "no recipe for " << data.description();
    runs.push_back({std::move(data), *recipe});
  }
  expect_all_match(runs);
}

INSTANTIATE_TEST_SUITE_P(Seeded, FusedKernels, testing::Range(0, 3));

TEST(FusedCosines, MatchTheReferenceByAnyRecipe) {
  expect_most_match(random_cosine_pipeline, first_seed(4), 12);
}

TEST(FusedManyAxes, MatchTheReferenceByAnyRecipe) {
  expect_most_match(random_pipeline_of_many_axes, first_seed(5), 3);
}

TEST(FusedMirrors, MatchTheReferenceByAnyRecipe) {
  expect_most_match(
      [](std::uint64_t seed, PipelineChoices choices) {
        choices.mirrors = true;
        return (seed % 4 == 0 ? random_cosine_pipeline : random_pipeline)(seed, choices);
      },
      first_seed(3), 12);
}

TEST(FusedTwins, MatchTheReferenceByAnyRecipe) {
  expect_most_match(random_pipeline, first_seed(6), 6, RandomRecipes::With::twins);
}

TEST(FusedSplitPlanes, MatchTheReferenceByAnyRecipe) {
  expect_most_match(random_pipeline, first_seed(10), 10, RandomRecipes::With::a_split_plane);
}

TEST(FusedJoins, MatchTheReferenceByAnyRecipe) {
  expect_most_match(random_pipeline, first_seed(7), 6, RandomRecipes::With::a_join);
  expect_most_match(random_cosine_pipeline, first_seed(8), 3, RandomRecipes::With::a_join);
}

TEST(FusedCosines, AreRightByEveryMethod) {
  std::vector<FusedRun> runs;
  for (const auto& [text, recipe] : {
           std::pair{"dst2 64 batch=3 norm=ortho", "strategy=block fft=8x4 ept=8 fpb=2 block=32 stage_in=1"},
           {"dct3 140 batch=3 to=100+6", "strategy=block fft=10,7 ept=10 fpb=2 block=32 stage_out=1"},
           {"dct2 37 batch=3 inplace", "strategy=block fft=rader37:6x6 ept=6 fpb=4 block=32"},
           {"dst3 19x12 batch=2 norm=ortho",
            "strategy=block route=plane fft=6,bluestein19:8x5 ept=16 fpb=1 block=32 cluster=2 stage_out=1"},
           {"dct2 6x16 batch=3 norm=ortho",
            "strategy=block route=plane fft=4x2,6 ept=8 fpb=2 block=32 cluster=2 async=1"},
           {"dst3 45 batch=3 to=30+4", "strategy=block fft=9,5 ept=9 fpb=2 block=32 stage_out=1"},
           {"dst2 7x23 batch=2 norm=ortho",
            "strategy=passes route=line,line fft1=rader23:11x2 ept1=11 fpb1=4 block1=32 stage_in1=1 fft2=7 "
            "ept2=7 fpb2=8 block2=32"},
           {"dst3 15 batch=3 norm=ortho",
            "strategy=passes route=split:3x5 fft1=3 ept1=3 fpb1=8 block1=32 fft2=5 ept2=5 fpb2=8 block2=32"},
           {"dct2 9x15 batch=2 inplace",
            "strategy=passes route=line,line fft1=5x3 ept1=5 fpb1=4 block1=32 fft2=3,3 ept2=3 fpb2=8 "
            "block2=32"},
           {"dct2 8400",
            "strategy=passes route=split:84x100 fft1=7x6 ept1=7 fpb1=16 block1=96 fft2=10x10 ept2=10 fpb2=8 "
            "block2=96"},
           {"dct3 f64 48x3 axes=0",
            "strategy=passes route=split:8x6 fft1=6 ept1=6 fpb1=8 block1=32 fft2=4 ept2=4 fpb2=8 block2=32"},
       }) {
    runs.push_back({random_data(detail::parse_draft(text)), Recipe::parse(recipe)});
  }
  expect_all_match(runs);
}

TEST(FusedSearch, SuggestsRecipesThatMatchTheReference) {
  std::vector<FusedRun> runs;
  for (std::uint64_t seed = first_seed(9); runs.size() < 4; ++seed) {
    PipelineCase data = random_pipeline(seed, {.expressions = true, .large = true});
    const Recipe recipe = suggested_for(data.problem);
    runs.push_back({std::move(data), recipe});
  }
  for (const char* text : {"r2c 16 batch=134 reduce=sum:67 itype=i16 istrides=8,1",
                           "conv r2c bf16 64 batch=6 from=32 to=32 filters=3"}) {
    const Description problem = detail::parse_description(text);
    runs.push_back({random_data(draft_of(problem)), suggested_for(problem)});
  }
  expect_all_match(runs);
}

TEST(FusedOperands, MayBeMasksLargeIntegersAndComplexScalars) {
  Pipeline pipeline = Pipeline::parse("r2c 64 batch=3");
  pipeline.array("keep", "bool", {3, 64}).array("n", "i64", {64}).complex_scalar("z");
  pipeline.load("keep ? x * (n % 5) : 0").store("x * z");
  PipelineCase data = random_data(detail::PipelineAccess::draft(pipeline));
  // A double would lose what the remainder depends on.
  for (std::int64_t i = 0; i < 64; ++i) {
    const std::int64_t large = (std::int64_t{1} << 60) + i;
    std::memcpy(&data.array("n")[i * sizeof large], &large, sizeof large);
  }
  expect_all_match({{data, suggested_for(data.problem)}});
}

TEST(FusedPairs, MayBeAlignedToOneElement) {
  const Description problem = detail::parse_description("r2c 64 batch=3 itype=i16");
  FusedRun run{random_data(draft_of(problem)), suggested_for(problem)};
  ASSERT_TRUE(needs_aligned_pairs(passes::program_of(problem, run.recipe, kH100).specs_of(0)));
  // The emulator's arrays end at a page, so one more element moves the start.
  run.data.input.resize(run.data.input.size() + 2);
  expect_all_match({run});
}

TEST(FusedConvolution, SkipsAFactorThatWouldSeeOnePointAndPadding) {
  std::vector<FusedRun> runs;
  const auto phases_of = [&](const char* text, const std::string& recipe, std::size_t pass) {
    const Description problem = detail::parse_description(text);
    runs.push_back({random_data(draft_of(problem)), Recipe::parse(recipe)});
    return passes::program_of(problem, runs.back().recipe, kH100).specs.at(pass).kernel.phases;
  };
  const std::string line = "strategy=block fft=5,3x3 ept=9 fpb=2 block=32";
  EXPECT_EQ(phases_of("conv 45 batch=3 from=10", line, 0), 3);
  EXPECT_EQ(phases_of("conv 45 batch=3 from=9", line, 0), 2);
  EXPECT_EQ(phases_of("corr r2c 45 batch=3 from=7 itype=i16", line + " stage_in=1", 0), 3);
  EXPECT_EQ(phases_of("conv r2c 64x16 batch=2 from=11x16",
                      "strategy=passes route=line,line fft1=8 ept1=8 fpb1=4 block1=32 "
                      "fft2=4,4x4 ept2=4 fpb2=4 block2=32 cluster2=2 fft3=8 ept3=8 fpb3=4 block3=32",
                      1),
            2);
  expect_all_match(runs);
}

TEST(FusedConvolution, TakesASpectrumExpressionBetweenTwoLongBluesteinTransforms) {
  Pipeline pipeline =
      Pipeline::parse("conv 23 batch=3").array("gain", "c64", {3, 23}).spectrum("x * x * gain + i0");
  std::string recipe = "strategy=passes route=bluestein:8x6";
  for (int pass = 1; pass <= 6; ++pass)
    recipe += fmt::format(" fft{0}={1} ept{0}={1} fpb{0}=4 block{0}=32", pass, pass % 3 == 2 ? 6 : 8);
  expect_all_match({{random_data(detail::PipelineAccess::draft(pipeline)), Recipe::parse(recipe)}});
}

TEST(FusedSchedule, SkipsLinesThatAreZeroOrUnwanted) {
  const auto lines_of = [](const char* problem, const char* route) {
    std::vector<std::int64_t> lines;
    for (const passes::Pass& pass :
         schedule_of(detail::parse_description(problem), passes::parse_route(route)).passes) {
      lines.push_back(member_count(pass));
    }
    return lines;
  };
  EXPECT_THAT(lines_of("r2c 256x256 to=32x16", "line,line"), testing::ElementsAre(256, 16));
  EXPECT_THAT(lines_of("conv r2c 512x512 from=20x20 to=400x400", "line,line"),
              testing::ElementsAre(20, 272, 400));  // 257, padded to cache lines
  EXPECT_THAT(lines_of("256x256 from=256x8", "line,line"), testing::ElementsAre(256, 256));
  EXPECT_THAT(lines_of("256x256 from=256x8", "line@0,line"), testing::ElementsAre(8, 256));
}

TEST(FusedSchedule, HoldsOnlyWhatIsNeededBetweenPasses) {
  passes::Schedule schedule =
      schedule_of(detail::parse_description("r2c 256x256 to=32x16"), passes::parse_route("line,line"));
  EXPECT_EQ(schedule.bytes_of(passes::Array::spectrum), 256 * 16 * 8);
}

TEST(FusedSearch, TriesTheOrderOfAxesThatPrunesMost) {
  const auto routes =
      passes::promising_routes(detail::parse_description("2048x2048 batch=8 from=2048x64"), kH100, {});
  EXPECT_EQ(route_text(routes.at(0).route), "line@0,line");
}

TEST(FusedSearch, TakesALatticeInTwoTrips) {
  EXPECT_EQ(
      passes::promising_routes(detail::parse_description("32x32x32x64 batch=64"), kH100, {}).at(0).passes, 2);
}

TEST(FusedSchedule, RefusesRoutesThatDoNotSuit) {
  for (const auto& [problem, route] : {std::pair{"64 batch=8 reduce=sum:8", "line"},
                                       {"64 batch=8", "line,reduce:8"},
                                       {"64 batch=8 reduce=sum:8", "line,reduce:4"},
                                       {"64 batch=8 reduce=sum:8", "line,reduce:16"},
                                       {"64 batch=8 reduce=sum:8", "reduce:8"},
                                       {"r2c 8x8", "line@0,line"},
                                       {"8x8", "line@1,line@1"},
                                       {"257 from=100", "rader:16x16"}}) {
    EXPECT_THROW(schedule_of(detail::parse_description(problem), passes::parse_route(route)), InputError)
        << problem << " by " << route;
  }
}

}  // namespace
}  // namespace fftune::test
