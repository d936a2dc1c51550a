#include <gmock/gmock.h>

#include <cmath>

#include "fftune/host.hpp"
#include "host/measure.hpp"
#include "host/pipeline_executor.hpp"
#include "problem/extras.hpp"
#include "support/random_pipeline.hpp"

namespace fftune::test {
namespace {

using detail::FullProblem;
using testing::HasSubstr;
using testing::ThrowsMessage;

Options untuned() {
  Options options;
  options.cache = ":memory:";
  options.mode = Mode::off;
  return options;
}

Operands operands_of(const PipelineCase& run) {
  return run.operands([](const Bytes& bytes) { return bytes.data(); });
}

std::string fault_of(HostPlan& plan, const PipelineCase& run, const Operands& operands,
                     std::int64_t batch = 0) {
  Bytes input = run.input;
  Bytes output = blank_output(run);
  plan.execute(run.problem.inplace ? output.data() : input.data(), output.data(), operands,
               batch > 0 ? batch : run.problem.batch);
  return input == run.input ? mismatch(run, output, batch) : "the input has changed";
}

std::string fault_of(const PipelineCase& run) {
  HostPlan plan(run.pipeline(), untuned());
  return fault_of(plan, run, operands_of(run));
}

std::string fault_with(detail::host::HostRecipe method, const PipelineCase& run) {
  const auto executor = detail::host::make_pipeline_executor(run.problem, method);
  if (!run.filter.empty()) executor->set_filter(run.filter.data());
  Bytes output = blank_output(run);
  executor->execute(run.problem.inplace ? output.data() : run.input.data(), output.data(), run.problem.batch);
  return mismatch(run, output);
}

PipelineCase case_of(const char* text, std::uint64_t seed = 1) {
  return random_data(FullProblem::parse(text), seed);
}

TEST(HostPipeline, RandomOnesMatchTheReference) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const PipelineCase run = random_pipeline(seed);
    EXPECT_EQ(fault_of(run), "") << "seed " << seed << ": " << run.description();
  }
}

TEST(HostPipeline, RandomOnesMatchItWithTilesAndThreads) {
  for (std::uint64_t seed = 300; seed < 400; ++seed) {
    const PipelineCase run = random_pipeline(seed);
    EXPECT_EQ(fault_with({.tile = 4, .threads = 3}, run), "") << "seed " << seed << ": " << run.description();
  }
}

TEST(HostPipeline, RandomOnesOfCosineKindsAndManyAxesMatchTheReference) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    for (const auto make : {random_cosine_pipeline, random_pipeline_of_many_axes}) {
      const PipelineCase run = make(seed, {});
      EXPECT_EQ(seed % 3 == 0 ? fault_with({.tile = 4, .threads = 3}, run) : fault_of(run), "")
          << "seed " << seed << ": " << run.description();
    }
  }
}

TEST(HostPipeline, LargerRandomOnesMatchTheReference) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const PipelineCase run = random_pipeline(seed, {.large = true});
    EXPECT_EQ(fault_of(run), "") << "seed " << seed << ": " << run.description();
  }
}

TEST(HostPipeline, RunsAndFiltersCrossChunks) {
  // A chunk holds 8 of these members.
  const PipelineCase run =
      case_of("conv f64 2048 batch=21 from=900 to=700+5 filter=33 filters=11 reduce=sum:7");
  EXPECT_EQ(fault_with({.threads = 1}, run), "");
}

TEST(HostPipeline, APartialBatchHoldsWholeRuns) {
  const PipelineCase run = case_of("r2c 3x16 axes=1 batch=6 to=5 reduce=sum:2");
  HostPlan plan(run.pipeline(), untuned());
  EXPECT_EQ(fault_of(plan, run, {}, 4), "");
  EXPECT_THAT([&] { fault_of(plan, run, {}, 3); }, ThrowsMessage<InputError>(HasSubstr("whole runs")));
}

TEST(HostPipeline, AFilterAmongTheOperandsServesOneExecution) {
  for (const char* text : {"r2c conv 12", "corr 6x5 batch=3 filter=2x2 filters=2",
                           "r2c corr 12 filter=spectrum", "conv 12 batch=2 filters=2 filter=real_spectrum"}) {
    SCOPED_TRACE(text);
    const PipelineCase kept = case_of(text);
    const PipelineCase passing = case_of(text, 2);
    HostPlan plan(kept.pipeline(), untuned());
    EXPECT_EQ(fault_of(plan, passing, operands_of(passing)), "");
    EXPECT_THAT([&] { fault_of(plan, kept, {}); }, ThrowsMessage<InputError>(HasSubstr("set_filter")));
    plan.set_filter(Bytes(kept.filter).data());
    EXPECT_EQ(fault_of(plan, passing, operands_of(passing)), "");
    EXPECT_EQ(fault_of(plan, kept, {}), "");
  }
}

TEST(HostPipeline, MaxKeepsANanInItsOwnRun) {
  for (const std::int64_t member : {0, 1, 2}) {
    PipelineCase run = case_of("c2r 8 batch=6 reduce=max:3");
    write_element(run.input, detail::input_type(run.problem), 5 * member, std::nanl(""));
    EXPECT_EQ(fault_of(run), "") << member;
  }
}

TEST(HostPipeline, RoundsToHalfOnlyOnceAndAtTheEnd) {
  // Through float, the first would be a tie and round down. The last is a sum whose terms overflow half.
  HostPlan plan(Pipeline::parse("c2r f64 1 batch=4 otype=f16 reduce=sum:2"), untuned());
  const std::array<std::complex<double>, 4> in{1 + 0x1p-11, 0x1p-40, 1e6, 2 - 1e6};
  std::array<std::uint16_t, 2> out{};
  plan.execute(in.data(), out.data());
  EXPECT_THAT(out, testing::ElementsAre(0x3C01, 0x4000));
}

TEST(HostPipeline, AProblemMayOverlapItsInput) {
  const PipelineCase run = case_of("r2c 16 batch=9 istrides=4,1");
  HostPlan plan(Problem::parse("r2c 16 batch=9 istrides=4,1 overwrite"), untuned());
  EXPECT_EQ(plan.problem().input_bytes(), run.input.size());
  EXPECT_EQ(fault_of(plan, run, {}), "");
}

TEST(HostPipeline, IsTunedAndCachedUnderItsOwnText) {
  Options options = untuned();
  options.mode = Mode::tune;
  options.time_limit = 0.3;
  const PipelineCase run = case_of("r2c conv 20x18 batch=6 from=9x9 filter=3x3 filters=2 reduce=max:3");
  HostPlan plan(run.pipeline(), options);
  EXPECT_EQ(plan.result().source, Source::tuned);
  EXPECT_GT(plan.result().trials, 1);
  EXPECT_EQ(plan.pipeline().text(), run.problem.text());
  EXPECT_EQ(plan.problem().text(), "r2c conv f32 20x18 batch=6");
  EXPECT_EQ(fault_of(plan, run, operands_of(run)), "");
  EXPECT_EQ(HostPlan::dry_run(run.pipeline(), options).source, Source::cache);
  EXPECT_EQ(HostPlan::dry_run(plan.problem(), options).source, Source::untuned);
  EXPECT_EQ(detail::host::measure(run.problem, options).fault, std::nullopt);
}

TEST(HostPipeline, KeepsToTheMemoryLimit) {
  Options options = untuned();
  options.memory = MemoryLimit::parse("1MiB");
  EXPECT_LE(HostPlan(Pipeline::parse("4096 batch=1000000 from=100"), options).result().workspace_bytes,
            1U << 20U);
  EXPECT_THROW(HostPlan(Pipeline::parse("1024x1024 from=8x8"), options), OutOfMemory);

  const PipelineCase run = case_of("conv 1024 filters=80 filter=4");
  HostPlan plan(run.pipeline(), options);
  EXPECT_EQ(fault_of(plan, run, operands_of(run)), "");
  plan.set_filter(run.filter.data());
  EXPECT_THROW(fault_of(plan, run, operands_of(run)), OutOfMemory);
  EXPECT_EQ(fault_of(plan, run, {}), "");
}

TEST(HostPipeline, RefusesExpressionsAndOperandsThatItLacks) {
  const Pipeline scaled = Pipeline::parse("16").load("x * 2");
  EXPECT_THAT([&] { HostPlan(scaled, untuned()); }, ThrowsMessage<InputError>(HasSubstr("need a GPU")));
  EXPECT_THAT([&] { HostPlan::dry_run(scaled, untuned()); },
              ThrowsMessage<InputError>(HasSubstr("need a GPU")));
  const PipelineCase run = case_of("16 from=4");
  HostPlan plan(run.pipeline(), untuned());
  EXPECT_THAT([&] { fault_of(plan, run, Operands().scalar("s", 1)); },
              ThrowsMessage<InputError>(HasSubstr("no scalar 's'")));
  EXPECT_THAT([&] { fault_of(plan, run, Operands().filter(run.input.data())); },
              ThrowsMessage<InputError>(HasSubstr("takes no filter")));
}

}  // namespace
}  // namespace fftune::test
