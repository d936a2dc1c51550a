#include <gmock/gmock.h>

#include "../kernels/devices.hpp"
#include "fft/strategies/table.hpp"
#include "fft/strategies/unfused/source.hpp"
#include "fft/strategies/unfused/stage.hpp"
#include "fft/tuning/sample.hpp"
#include "fft/tuning/tunable.hpp"
#include "support/random_pipeline.hpp"

namespace fftune::detail {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::string compiler_error(const Pipeline& pipeline) {
  Planner planner(all_strategies(), test::kH100);
  try {
    compile_expressions(PipelineAccess::problem(pipeline), planner);
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

std::vector<std::string> stage_of(const char* text) {
  std::vector<std::string> transforms;
  for (const FullProblem& one : Stage(FullProblem::parse(text), 5).transforms)
    transforms.push_back(one.text());
  return transforms;
}

TEST(Unfused, NvrtcCompilesEveryStep) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const test::PipelineCase run = test::random_pipeline(seed, {.expressions = true});
    EXPECT_EQ(compiler_error(run.pipeline()), "") << run.description();
  }
  const Pipeline wide =
      Pipeline::parse("corr f64 65536 batch=65536 itype=f16 otype=bf16 real_output reduce=max:8");
  EXPECT_EQ(compiler_error(Pipeline(wide).spectrum("x / abs(x)").store("log1p(abs(x))")), "");
}

TEST(Unfused, AnErrorPointsIntoTheUsersText) {
  const Pipeline conv = Pipeline::parse("conv r2c 64 batch=2");
  EXPECT_THAT(
      compiler_error(Pipeline(conv).load("2 *\n  x * windw")),
      AllOf(HasSubstr("load(2): error"), HasSubstr("x * windw\n"), HasSubstr("^"), Not(HasSubstr("Steps<"))));
  EXPECT_THAT(compiler_error(Pipeline(conv).spectrum("x < 1 ? x : 0")), HasSubstr("spectrum(1): error"));
  EXPECT_THAT(compiler_error(Pipeline(conv).store("polar(x, 1)")),
              AllOf(HasSubstr("store("), HasSubstr("polar(x, 1)")));
}

TEST(Unfused, ASideThatAsksForNothingIsTransformedWhereItLies) {
  EXPECT_THAT(stage_of("r2c 8x6 batch=9 to=2x2"), ElementsAre("r2c f32 8x6 batch=5"));
  EXPECT_THAT(stage_of("r2c 8x6 batch=9 from=2x2"), ElementsAre("r2c f32 8x6 batch=5 overwrite"));
  EXPECT_THAT(stage_of("8x6 axes=0 shift=in"), ElementsAre("c2c f32 8 batch=5 inplace"));
  EXPECT_THAT(stage_of("conv r2c 8 batch=9 otype=f16"),
              ElementsAre("r2c f32 8 batch=5", "c2r f32 8 batch=5 inplace"));
}

TEST(Unfused, TakesOnlyItsOwnWordsAndOnlyPipelines) {
  Planner planner(all_strategies(), test::kH100);
  const FullProblem conv = FullProblem::parse("conv 64 batch=10 from=9");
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
  const FullProblem gated = PipelineAccess::problem(
      Pipeline::parse("1024 batch=10000").array("gate", "c64", {10000, 1024}).store("x * gate"));
  const FullProblem sample = pipeline_sample(gated, kBatchDim, 100 * (4 * 8192 + 2048));
  EXPECT_EQ(sample.batch, 100);
  EXPECT_THAT(sample.expressions.arrays.at(0).shape, ElementsAre(100, 1024));
  EXPECT_EQ(elementwise_source(sample, 90).text, elementwise_source(gated, 90).text);

  const FullProblem one_run =
      pipeline_sample(FullProblem::parse("5000x1024 axes=1 reduce=sum:5000"), kBatchDim, 1 << 20);
  EXPECT_LE(array_bytes(one_run), 1 << 20);
  EXPECT_EQ(one_run.run, one_run.shape[0]);
  for (const char* text :
       {"1024 batch=100 istrides=3,1", "1024 batch=100 reduce=sum:100", "conv 1024 batch=100 filters=100"}) {
    EXPECT_FALSE(is_bare(pipeline_sample(FullProblem::parse(text), kBatchDim, 1))) << text;
  }
}

}  // namespace
}  // namespace fftune::detail
