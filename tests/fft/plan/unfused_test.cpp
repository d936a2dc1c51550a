#include <gmock/gmock.h>

#include "../kernels/devices.hpp"
#include "fft/strategies/table.hpp"
#include "fft/strategies/unfused/source.hpp"
#include "fft/strategies/unfused/work_array.hpp"
#include "fft/tuning/sample.hpp"
#include "fft/tuning/tunable.hpp"
#include "problem/pipeline_access.hpp"
#include "problem/text.hpp"
#include "support/random_pipeline.hpp"

namespace fftune::detail {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

void expect_to_compile(const Description& problem) {
  const ElementwiseSource all = elementwise_source(problem, test::kH100.compute_capability);
  const std::string cubin = compile(all.source, false);
  for (const auto& [step, name] : all.names) EXPECT_THAT(cubin, HasSubstr(name));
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

TEST(Unfused, AProfileTellsItsKernelsApart) {
  const auto names_of = [](const char* text) {
    return elementwise_source(parse_description(text), 90).names;
  };
  using kernels::unfused::Step;
  EXPECT_THAT(names_of("conv 8x6 from=2x2").at(Step::spectrum), testing::StartsWith("fftune_spectrum_8x6_"));
  EXPECT_NE(names_of("8 from=2").at(Step::load), names_of("8 from=3").at(Step::load));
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
  EXPECT_EQ(elementwise_source(sample, 90).source.text, elementwise_source(gated, 90).source.text);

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
