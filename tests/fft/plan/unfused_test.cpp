#include <gmock/gmock.h>

#include <climits>

#include "../kernels/devices.hpp"
#include "fft/strategies/table.hpp"
#include "fft/strategies/unfused/device/chunk.hpp"
#include "fft/strategies/unfused/source.hpp"
#include "fft/strategies/unfused/summed_spectra.hpp"
#include "fft/strategies/unfused/work_array.hpp"
#include "fft/tuning/index_range.hpp"
#include "fft/tuning/sample.hpp"
#include "fft/tuning/tunable.hpp"
#include "problem/pipeline_access.hpp"
#include "problem/text.hpp"
#include "steps.hpp"
#include "support/random_pipeline.hpp"

namespace fftune::detail {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

ElementwiseSource source_of(const Description& problem) {
  return elementwise_source(problem, WorkArray(problem, 1), test::kH100.compute_capability);
}

void expect_to_compile(const Description& problem) {
  const ElementwiseSource all = source_of(problem);
  const std::string cubin = compile(all.source, false);
  for (const ElementwiseKernel& kernel : all.kernels) EXPECT_THAT(cubin, HasSubstr(kernel.name));
}

std::vector<std::string> transforms_of(const char* text) {
  std::vector<std::string> transforms;
  for (const Description& one : WorkArray(parse_description(text), 5).transforms)
    transforms.push_back(one.text());
  return transforms;
}

TEST(Unfused, NvrtcCompilesEveryStep) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const test::PipelineCase run = test::random_pipeline(seed, {.expressions = true});
    SCOPED_TRACE(run.description());
    expect_to_compile(run.problem);
  }
  Pipeline wide = Pipeline::parse("corr f64 65536 batch=65536 itype=f16 otype=bf16 real_output reduce=max:8");
  wide.array("keep", "bool", {65536}).array("n", "i64", {65536, 1}).complex_scalar("z");
  wide.load("keep ? x * z : n").spectrum("x / abs(x)").store("log1p(abs(x))");
  expect_to_compile(PipelineAccess::problem(wide));
}

TEST(Unfused, NvrtcCompilesEveryFormOfWrite) {
  for (const Pipeline& pipeline : test::whole_steps()) expect_to_compile(PipelineAccess::problem(pipeline));
  expect_to_compile(PipelineAccess::problem(Pipeline::parse("c2r f64 65536x65536 axes=1 oshape=100000")
                                                .at("i0 + i1")
                                                .output("top", "reduce=argmax over=0,1")));
}

TEST(Unfused, LeavesOurKernelsAllThatTheyTake) {
  Planner planner(all_strategies(), test::kH100);
  const auto offer_for = [&](const Pipeline& pipeline) {
    return unfused_strategy().offer({PipelineAccess::problem(pipeline)}, planner).recipes.at(1);
  };
  EXPECT_THAT(offer_for(test::matching()).text(), HasSubstr("fuses=load,spectrum members=80 both.strategy="));
  EXPECT_THAT(offer_for(test::resynthesis()).text(),
              HasSubstr("fuses=load members=63 inverse.strategy=block"));
  EXPECT_THAT(offer_for(test::patches(true)).text(), HasSubstr("fuses=load"));
  EXPECT_THAT(offer_for(test::features()).text(), HasSubstr("fuses=load"));

  const Description problem = PipelineAccess::problem(test::resynthesis());
  const Recipe first = offer_for(test::resynthesis());
  const std::vector<Recipe> next = planner.next({problem}, std::array{Timing{first, 1}});
  EXPECT_THAT(next, testing::Contains(Recipe(first).set("members", 21)));
  EXPECT_GT(std::ranges::count(next, 63, [](const Recipe& recipe) { return recipe["members"]; }), 3);
  for (const char* word : {"spectrum", "load,store", "all"})
    EXPECT_FALSE(planner.accepts(problem, Recipe(first).set("fuses", word)));
}

TEST(Unfused, CutsChunksOfAboutOneSize) {
  Planner planner(all_strategies(), test::kH100);
  const auto chunk_of = [&](const std::string& more) {
    return planner.plain({parse_description("r2c 32768 from=16384 " + more)})["members"];
  };
  EXPECT_EQ(chunk_of("batch=2048"), 2048);
  EXPECT_EQ(chunk_of("batch=2401"), 1201);
  EXPECT_EQ(chunk_of("batch=2408 reduce=sum:8"), 1208);
}

TEST(Unfused, InvertsOnlyTheSumsOfAConvolution) {
  const Description gradient = parse_description(
      "corr r2c 4x512x1024 axes=2 from=512 filter=512 filters=2048 to=512 reduce=sum over=0");
  ASSERT_TRUE(can_sum_spectra(gradient));
  EXPECT_EQ(member_count(Halves(gradient).inverse.fft()), 512);

  const auto conv = [](const std::string& more) { return Pipeline::parse("conv r2c 4x64 axes=1 " + more); };
  Planner planner(all_strategies(), test::kH100);
  for (const Pipeline& pipeline :
       {conv("to=9"), conv("reduce=max:4"), conv("reduce=sum over=0,1"), conv("reduce=sum:4").store("x * x"),
        conv("reduce=sum:4").output("all", "")}) {
    const Description problem = PipelineAccess::problem(pipeline);
    EXPECT_FALSE(planner.accepts(problem, planner.plain({problem}).set("sums", "spectra"))) << problem.text();
  }
}

TEST(TrialArrays, IndicesLeadAllOverWhatTheyIndex) {
  const auto range_for = [](const char* load, const char* type = "i64") {
    const Description problem = PipelineAccess::problem(
        Pipeline::parse("16 batch=4").array("table", "f32", {1000}).array("at", type, {4, 1}).load(load));
    const auto at = std::ranges::find(problem.tensors, "at", &Tensor::name);
    return index_range(problem, static_cast<int>(at - problem.tensors.begin()));
  };
  EXPECT_EQ(range_for("x * table[at]"), 1000);
  EXPECT_EQ(range_for("x * table[at]", "i32"), 1000);
  EXPECT_EQ(range_for("x * table[at]", "i8"), 127);
  EXPECT_EQ(range_for("x * table[10 * at + i0]"), 99);
  EXPECT_EQ(range_for("x * table[i0] * at"), std::nullopt);
}

TEST(Unfused, AProfileTellsItsKernelsApart) {
  const auto name_of = [](const char* text, std::size_t kernel) {
    return source_of(parse_description(text)).kernels.at(kernel).name;
  };
  EXPECT_THAT(name_of("conv 8x6 from=2x2", 1), testing::StartsWith("fftune_spectrum_"));
  EXPECT_NE(name_of("8 from=2", 0), name_of("8 from=2 itype=f16", 0));
}

TEST(Unfused, NoSizeIsCompiledIn) {
  const auto text_of = [](const char* words, const std::vector<std::int64_t>& window) {
    Pipeline pipeline = Pipeline::parse(words);
    pipeline.array("w", "f32", window).load("x * w + b").store("x * i0");
    return source_of(PipelineAccess::problem(pipeline)).source.text;
  };
  EXPECT_EQ(text_of("conv r2c 7x64 axes=1 batch=3 from=50+3 to=9+1 filter=5 filters=3 reduce=sum:7", {50}),
            text_of("conv r2c 1x4000 axes=1 batch=8 from=7+99 to=1+7 filter=9 reduce=sum:2 istrides=4,0,2",
                    {8, 1, 1}));
  EXPECT_EQ(text_of("r2c 5x64 axes=1 from=60+2 pad=reflect norm=ortho", {60}),
            text_of("r2c 9x31 axes=1 batch=2 from=20+5 pad=reflect istrides=100,3,1", {9, 20}));
}

TEST(Unfused, DividesEveryNumberOf31BitsExactly) {
  const Description problem = parse_description("8 from=2");
  const WorkArray work(problem, 1);
  for (const int divisor : {1, 2, 3, 7, 513, 641, 65537, (1 << 29) + 1, (1 << 30) - 1, 1 << 30}) {
    unfused::Numbers numbers;
    numbers.add_divisor([=](const unfused::Sizes&) { return divisor; });
    std::array<int, 3> written{};
    numbers.write({problem, work, {}}, written.data());
    const int last = INT_MAX / divisor * divisor;
    for (const int number : {0, divisor - 1, divisor, last - 1, last, INT_MAX})
      EXPECT_EQ(kernels::unfused::quotient(number, written.data()), number / divisor) << number;
  }
}

TEST(Unfused, ASideThatAsksForNothingIsTransformedWhereItLies) {
  EXPECT_THAT(transforms_of("r2c 8x6 batch=9 to=2x2"), ElementsAre("r2c f32 8x6 batch=5"));
  EXPECT_THAT(transforms_of("r2c 8x6 batch=9 from=2x2"), ElementsAre("r2c f32 8x6 batch=5 overwrite"));
  EXPECT_THAT(transforms_of("8x6 axes=0 shift=in"), ElementsAre("c2c f32 8 batch=5 inplace"));
  EXPECT_THAT(transforms_of("conv r2c 8 batch=9 otype=f16"),
              ElementsAre("r2c f32 8 batch=5", "c2r f32 8 batch=5 inplace"));
}

TEST(Unfused, TakesOnlyItsOwnWordsAndOnlyPipelines) {
  Planner planner(all_strategies(), test::kH100);
  const Description conv = parse_description("conv 64 batch=10 from=9");
  const Recipe plain = planner.plain({conv});
  EXPECT_EQ(plain.text(), "strategy=unfused members=10 forward.strategy=cufft inverse.strategy=cufft");
  EXPECT_TRUE(planner.accepts(conv, Recipe(plain).set("members", INT64_MAX)));
  EXPECT_FALSE(planner.accepts(conv, Recipe(plain).set("members", 0)));
  EXPECT_FALSE(planner.accepts(conv, Recipe(plain).set("ept", 4)));
  EXPECT_FALSE(planner.accepts(conv, Recipe(plain).set("forward.strategy", "unfused")));
  EXPECT_FALSE(planner.accepts(conv, Recipe(plain).erase("inverse.strategy")));
  EXPECT_FALSE(planner.accepts(conv, Recipe().set("strategy", "cufft")));
  EXPECT_FALSE(planner.accepts(Problem::parse("conv 64 batch=10"), plain));
}

TEST(PipelineKeys, OnlyTheyHaveItsVersionAndSomeHaveNoFamily) {
  const auto key_of = [](const Pipeline& pipeline) {
    return tunable_for(PipelineAccess::problem(pipeline), {})->key();
  };
  const Pipeline padded = Pipeline::parse("64 batch=8 from=9");
  EXPECT_THAT(key_of(Pipeline::parse("64 batch=8")).version, Not(HasSubstr("unfused")));
  EXPECT_THAT(key_of(padded).version, HasSubstr("unfused=1"));
  EXPECT_EQ(key_of(padded).family, Pipeline::parse("64 from=9").text());
  EXPECT_EQ(key_of(Pipeline::parse("64 batch=8 reduce=sum:2")).family, "");
  EXPECT_EQ(key_of(Pipeline(padded).array("w", "f32", {9}).load("x * w")).family, "");
}

TEST(PipelineSample, CutsArraysAndRunsAndIsNeverBare) {
  const Description gated = PipelineAccess::problem(
      Pipeline::parse("1024 batch=10000").array("gate", "c64", {10000, 1024}).store("x * gate"));
  const Description sample = pipeline_sample(gated, kBatchDim, 100 * (4 * 8192 + 2048));
  EXPECT_EQ(sample.batch(), 100);
  EXPECT_THAT(sample.arrays()[0].shape, ElementsAre(100, 1024));
  EXPECT_EQ(source_of(sample).source.text, source_of(gated).source.text);

  const Description one_run =
      pipeline_sample(parse_description("5000x1024 axes=1 reduce=sum:5000"), kBatchDim, 1 << 20);
  EXPECT_LE(array_bytes(one_run), 1 << 20);
  EXPECT_EQ(one_run.write().run, one_run.fft().shape[0]);
  for (const char* text :
       {"1024 batch=100 istrides=3,1", "1024 batch=100 reduce=sum:100", "conv 1024 batch=100 filters=100"}) {
    EXPECT_FALSE(is_bare(pipeline_sample(parse_description(text), kBatchDim, 1))) << text;
  }
}

}  // namespace
}  // namespace fftune::detail
