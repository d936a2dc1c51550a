#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "fftune/host.hpp"
#include "graph/members.hpp"
#include "graph/writes.hpp"
#include "host/interpreter.hpp"
#include "host/measure.hpp"
#include "problem/pipeline_access.hpp"
#include "problem/text.hpp"
#include "support/random_pipeline.hpp"

namespace fftune::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Options untuned() {
  Options options;
  options.cache = ":memory:";
  options.mode = Mode::off;
  return options;
}

Operands operands_of(const PipelineCase& run, std::span<void* const> more_outputs = {}) {
  return run.operands([](const Bytes& bytes) { return bytes.data(); }, more_outputs);
}

std::string fault_of(HostPlan& plan, const PipelineCase& run, const Operands& operands,
                     std::int64_t batch = 0) {
  Bytes input = run.input;
  Bytes output = blank_output(run);
  plan.execute(run.problem.inplace ? output.data() : input.data(), output.data(), operands,
               batch > 0 ? batch : run.problem.batch());
  return input == run.input ? mismatch(run, output, batch) : "the input has changed";
}

std::string fault_of(const PipelineCase& run) {
  HostPlan plan(run.pipeline(), untuned());
  return fault_of(plan, run, operands_of(run));
}

std::string fault_with(detail::host::HostRecipe method, const PipelineCase& run) {
  const auto executor = detail::host::make_interpreter(run.problem, method);
  if (!run.filter.empty()) executor->set_filter(run.filter.data());
  Bytes output = blank_output(run);
  executor->execute(run.problem.inplace ? output.data() : run.input.data(), output.data(),
                    run.problem.batch(), detail::PipelineAccess::values(operands_of(run), run.problem));
  return mismatch(run, output);
}

PipelineCase case_of(const char* text, std::uint64_t seed = 1) {
  return random_data(detail::parse_draft(text), seed);
}

TEST(HostPipeline, RandomOnesMatchTheReference) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const PipelineCase run = random_pipeline(seed, {.expressions = seed % 3 != 0});
    EXPECT_EQ(fault_of(run), "") << "seed " << seed << ": " << run.description();
  }
}

TEST(HostPipeline, RandomOnesMatchItWithTilesAndThreads) {
  for (std::uint64_t seed = 300; seed < 400; ++seed) {
    const PipelineCase run = random_pipeline(seed, {.expressions = seed % 3 != 0});
    EXPECT_EQ(fault_with({.tile = 4, .threads = 3}, run), "") << "seed " << seed << ": " << run.description();
  }
}

TEST(HostPipeline, RandomOnesOfCosineKindsAndManyAxesMatchTheReference) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    for (const auto make : {random_cosine_pipeline, random_pipeline_of_many_axes}) {
      const PipelineCase run = make(seed, {.expressions = seed % 2 == 0});
      EXPECT_EQ(seed % 3 == 0 ? fault_with({.tile = 4, .threads = 3}, run) : fault_of(run), "")
          << "seed " << seed << ": " << run.description();
    }
  }
}

TEST(HostPipeline, MirroredOnesMatchTheReference) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const auto make = seed % 4 == 0 ? random_cosine_pipeline : random_pipeline;
    const PipelineCase run = make(seed, {.expressions = seed % 3 != 0, .mirrors = true});
    EXPECT_EQ(fault_of(run), "") << "seed " << seed << ": " << run.description();
  }
}

TEST(HostPipeline, RandomStepsMatchTheReference) {
  std::set<detail::WriteForm> forms;
  int mixed = 0;
  for (std::uint64_t seed = 0; seed < 240; ++seed) {
    const auto make = seed % 11 == 0 ? random_cosine_pipeline : random_pipeline;
    const PipelineCase run = make(seed, {.expressions = seed % 3 != 0,
                                         .reads = seed % 2 == 0,
                                         .mixing = seed % 5 < 2,
                                         .writes = seed % 4 != 0});
    for (std::size_t k = 0; k < run.problem.writes.size(); ++k) forms.insert(form_of(run.problem, k));
    mixed += mixed_members(run.problem) > 1 ? 1 : 0;
    std::vector<Bytes> outputs = blank_outputs(run);
    std::vector<void*> more;
    for (Bytes& output : std::span(outputs).subspan(1)) more.push_back(output.data());
    const std::int64_t granule = granule_of(run.problem, detail::kBatchDim);
    const std::int64_t batch = seed % 7 == 0 ? granule : run.problem.batch();
    HostPlan(run.pipeline(), untuned())
        .execute(run.input.data(), outputs[0].data(), operands_of(run, more), batch);
    EXPECT_EQ(mismatch(run, outputs, batch), "") << "seed " << seed << ": " << run.description();
  }
  EXPECT_EQ(forms.size(), 6);
  EXPECT_GT(mixed, 20);
}

TEST(HostPipeline, StepsCrossChunksAndThreads) {
  // A chunk would hold 8 of these members for each thread.
  const auto step = [](const char* words) {
    return Pipeline::parse(std::string("f64 7x3x2048 axes=2 ") + words);
  };
  for (const Pipeline& pipeline :
       {step("conv").spectrum("x * x[(i1 + 1) % 3, i2]").store("x - x[2 - i1, i2]"),
        step("conv oshape=3x3000").spectrum("x").at("i1, 200 * i0 + i2 - 7").after("x * i2"),
        step("reduce=argmin over=0,2 real_output shift=out").store("norm(x)"),
        step("to=300 matrix=m").array("m", "f32", {300, 3}).after("x * i1")}) {
    const PipelineCase run = random_data(detail::PipelineAccess::draft(pipeline));
    EXPECT_EQ(fault_with({.threads = 2}, run), "") << run.description();
  }
}

TEST(HostPipeline, LargerRandomOnesMatchTheReference) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const PipelineCase run = random_pipeline(seed, {.expressions = seed % 3 != 0, .large = true});
    EXPECT_EQ(fault_of(run), "") << "seed " << seed << ": " << run.description();
  }
}

TEST(HostPipeline, RunsAndFiltersCrossChunks) {
  // A chunk holds 8 of these members.
  const PipelineCase run =
      case_of("conv f64 2048 batch=21 from=900 to=700+5 filter=33 filters=11 reduce=sum:7");
  EXPECT_EQ(fault_with({.threads = 1}, run), "");
}

TEST(HostPipeline, ExpressionsSeeTheirPlaceAcrossBlocksAndChunks) {
  Pipeline pipeline = Pipeline::parse(
      "corr r2c f64 2048 batch=18 from=1500 to=900+5 shift=both filter=9 filters=3 reduce=max:9");
  pipeline.array("w", "f16", {1500}).array("g", "f64", {18, 1}).scalar("s");
  pipeline.load("x * w + i0 / 700").spectrum("x * polar(g, i0 % 7)").store("b % 2 == 0 ? x * s : i0");
  const PipelineCase run = random_data(detail::PipelineAccess::draft(pipeline));
  EXPECT_EQ(fault_with({.threads = 1}, run), "");
}

TEST(HostPipeline, AnExpressionNeedNotUseItsElement) {
  for (const char* text : {"w", "2", "s", "i0"}) {
    Pipeline pipeline = Pipeline::parse("conv 600 batch=2");
    pipeline.array("w", "c64", {600}).scalar("s");
    for (const Pipeline& one :
         {Pipeline(pipeline).load(text), Pipeline(pipeline).spectrum(text), Pipeline(pipeline).store(text)}) {
      EXPECT_EQ(fault_of(random_data(detail::PipelineAccess::draft(one))), "") << text;
    }
  }
}

TEST(HostPipeline, FollowsAMapThatReflectsAndRepeats) {
  // Reading 1 2 3 4 as 3 2 1 2 3 4 4 4, through a filter that changes nothing.
  detail::Description problem = detail::parse_description("conv r2c 8 from=4 filter=1");
  problem.stages[0].map[1] = {{0, 2, 2, -1}, {2, 6, -2, 1}, {6, 8, 3, 0}};
  const auto interpreter = detail::host::make_interpreter(problem, {});
  const std::array<float, 4> in{1, 2, 3, 4};
  std::array<float, 8> out{};
  interpreter->set_filter(in.data());
  interpreter->execute(in.data(), out.data(), 1);
  EXPECT_THAT(out, testing::Pointwise(testing::FloatNear(1e-5), {3, 2, 1, 2, 3, 4, 4, 4}));
}

TEST(HostPipeline, WithExpressionsIsTunedAndMeasured) {
  Options options = untuned();
  options.mode = Mode::tune;
  options.time_limit = 0.1;
  Pipeline pipeline = Pipeline::parse("conv 32 batch=6 real_output");
  pipeline.array("w", "c64", {32}).scalar("s").spectrum("x * w").store("s * norm(x)");
  const PipelineCase run = random_data(detail::PipelineAccess::draft(pipeline));
  HostPlan plan(pipeline, options);
  EXPECT_EQ(plan.result().source, Source::tuned);
  EXPECT_EQ(fault_of(plan, run, operands_of(run)), "");
  EXPECT_THAT([&] { fault_of(plan, run, {}); }, ThrowsMessage<InputError>(HasSubstr("is missing")));
  Bytes shared = run.arrays[0];
  shared.resize(run.problem.output_bytes());
  EXPECT_THAT(
      [&] { plan.execute(run.input.data(), shared.data(), operands_of(run).array("w", shared.data())); },
      ThrowsMessage<InputError>(HasSubstr("overlaps the output")));
  EXPECT_EQ(detail::host::measure(run.problem, options).fault, std::nullopt);
}

TEST(HostPipeline, ThatOfAPlanCanBeAddedTo) {
  const HostPlan first(Pipeline::parse("2").load("x + 1"), untuned());
  HostPlan second(first.pipeline().scalar("s").store("x * s"), untuned());
  const std::array<std::complex<float>, 2> in{3, 1};
  std::array<std::complex<float>, 2> out{};
  second.execute(in.data(), out.data(), Operands().scalar("s", 10));
  EXPECT_THAT(out, testing::ElementsAre(60.0F, 20.0F));
  EXPECT_EQ(HostPlan(Problem::parse("2"), untuned()).pipeline().load("x + 1").text(),
            first.pipeline().text());
}

TEST(HostPipeline, APartialBatchHoldsWholeRuns) {
  const PipelineCase run = case_of("r2c 3x16 axes=1 batch=6 to=5 reduce=sum:2");
  HostPlan plan(run.pipeline(), untuned());
  EXPECT_EQ(fault_of(plan, run, {}, 4), "");
  EXPECT_THAT([&] { fault_of(plan, run, {}, 3); }, ThrowsMessage<InputError>(HasSubstr("ends inside a run")));
}

TEST(HostPipeline, AFilterAmongTheOperandsServesOneExecution) {
  for (const char* text : {"r2c conv 12", "corr 4x6 axes=0 batch=2", "corr 6x5 batch=3 filter=2x2 filters=2",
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
    write_element(run.input, run.problem.input().type, 5 * member, std::nanl(""));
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

TEST(HostPipeline, RefusesPackedArraysThatOverlap) {
  HostPlan plan(Problem::parse("8 batch=4"), untuned());
  std::array<std::complex<float>, 64> data{};
  for (const int in : {0, 31}) {
    EXPECT_THAT([&] { plan.execute(&data[in], &data[31 - in]); },
                ThrowsMessage<InputError>(HasSubstr("overlaps the output")));
  }
  EXPECT_NO_THROW(plan.execute(data.data(), &data[32]));
  EXPECT_NO_THROW(plan.execute(&data[8], data.data(), 1));
  HostPlan woven(Problem::parse("8 istrides=16,2 ostrides=16,2"), untuned());
  EXPECT_NO_THROW(woven.execute(data.data(), &data[1]));
}

TEST(HostPipeline, RefusesAnOutputInsideFramesOrSpectra) {
  std::array<float, 128> data{};
  HostPlan frames(Problem::parse("r2c 16 batch=3 istrides=4,1"), untuned());
  EXPECT_THAT([&] { frames.execute(data.data(), &data[22]); },
              ThrowsMessage<InputError>(HasSubstr("the input overlaps")));
  EXPECT_NO_THROW(frames.execute(data.data(), &data[24]));
  HostPlan padded(Problem::parse("8 batch=4 istrides=9,1"), untuned());
  EXPECT_THROW(padded.execute(data.data(), &data[16]), InputError);
  HostPlan halves(Problem::parse("8 batch=4 istrides=16,1 ostrides=16,1"), untuned());
  EXPECT_NO_THROW(halves.execute(data.data(), &data[16]));
  // Only a partial batch leaves gaps here.
  HostPlan columns(Problem::parse("8 batch=4 istrides=1,4 ostrides=1,4"), untuned());
  EXPECT_NO_THROW(columns.execute(data.data(), &data[4], 2));
  EXPECT_THROW(columns.execute(data.data(), &data[4]), InputError);
  HostPlan filtered(Pipeline::parse("conv 8 filter=spectrum"), untuned());
  EXPECT_THAT([&] { filtered.execute(data.data(), &data[16], Operands().filter(&data[30])); },
              ThrowsMessage<InputError>(HasSubstr("the filter overlaps")));
}

TEST(HostPipeline, AnEmptyBatchNeedsNothing) {
  HostPlan plan(Pipeline::parse("conv 8 batch=2").scalar("s").store("x * s"), untuned());
  EXPECT_NO_THROW(plan.execute(nullptr, nullptr, 0));
}

TEST(HostPipeline, AgreesWithItsPlanOnTheProblem) {
  for (const char* text : {"r2c 16 batch=9 istrides=4,1", "conv 2x2x2x2 inplace", "16 from=4 istrides=8,2"})
    EXPECT_EQ(Pipeline::parse(text).problem().text(),
              HostPlan(Pipeline::parse(text), untuned()).problem().text());
}

TEST(HostPipeline, AnIntegerArrayIsExactInASubscriptAndARealElsewhere) {
  HostPlan plan(
      Pipeline::parse("1").array("k", "i32", {1}).array("w", "f32", {3}).load("w[k % 3] + k / (2 * k)"),
      untuned());
  const std::int32_t k = (1 << 24) + 1;
  const std::array<float, 3> w{10, 20, 30};
  const std::complex<float> in;
  std::complex<float> out;
  plan.execute(&in, &out, Operands().array("k", &k).array("w", w.data()));
  EXPECT_EQ(out, 30.5F);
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

TEST(HostPipeline, RefusesOperandsThatItLacks) {
  const PipelineCase run = case_of("16 from=4");
  HostPlan plan(run.pipeline(), untuned());
  EXPECT_THAT([&] { fault_of(plan, run, Operands().scalar("s", 1)); },
              ThrowsMessage<InputError>(HasSubstr("no scalar 's'")));
  EXPECT_THAT([&] { fault_of(plan, run, Operands().filter(run.input.data())); },
              ThrowsMessage<InputError>(HasSubstr("takes no filter")));
}

}  // namespace
}  // namespace fftune::test
