// What a Plan promises for a pipeline.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <random>

#include "device/buffer.hpp"
#include "device/stream.hpp"
#include "fft/bench/measure.hpp"
#include "fft/bench/plain.hpp"
#include "fft/plan/core.hpp"
#include "fft/strategies/cufft/watcher.hpp"
#include "fft/tuning/pipeline_verifier.hpp"
#include "fft/tuning/tunable.hpp"
#include "pipeline_rig.hpp"
#include "runtime/tuner.hpp"
#include "steps.hpp"
#include "support/gpu.hpp"

namespace fftune::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using PipelinePlan = GpuTest;

PipelineCase case_of(const Pipeline& pipeline, std::uint64_t seed = 1) {
  return random_data(detail::PipelineAccess::draft(pipeline), seed);
}

/// A filter for each channel, between two gates.
PipelineCase gated_conv(const std::string& words = "", std::uint64_t seed = 1) {
  return case_of(Pipeline::parse("conv r2c 3x64 axes=1 batch=4 from=32 to=32 filter=20 filters=3 " + words)
                     .array("gate", "bf16", {4, 3, 32})
                     .scalar("gain")
                     .load("x * gate")
                     .store("x * gain + b"),
                 seed);
}

PipelineCase power_spectrum(const std::string& words = "") {
  return case_of(
      Pipeline::parse("r2c 12x64 axes=1 batch=3 istrides=420,32,1 itype=i16 real_output reduce=sum:12 " +
                      words)
          .array("window", "f32", {64})
          .load("x * window")
          .store("norm(x)"));
}

/// The simulator builds kernels one at a time, so there a sweep ends early.
Options sweep_options() { return quick_options(Mode::tune, is_simulated() ? 0.3 : 2); }

TEST_F(PipelinePlan, ASweepFindsNoCandidateWrongAndTheNextPlanComesFromTheCache) {
  std::vector<PipelineCase> runs{gated_conv(), power_spectrum("data=pageable")};
  if (!is_simulated()) {
    runs.insert(
        runs.end(),
        {power_spectrum(), gated_conv("inplace"), gated_conv("f64 data=pinned"), case_of(matching()),
         case_of(resynthesis()), case_of(patches(false)), case_of(features()),
         case_of(Pipeline::parse("corr r2c 200x128 batch=6 from=20x20 filter=spectrum reduce=max:6"))});
  }
  for (const PipelineCase& run : runs) {
    SCOPED_TRACE(run.description());
    const PipelineRig rig(run);
    Plan plan(run.pipeline(), sweep_options());
    EXPECT_EQ(plan.result().source, Source::tuned);
    EXPECT_GT(plan.result().baseline_ms, 0);
    for (const Trial& trial : plan.result().sweep) {
      EXPECT_LE(trial.status, Trial::Status::verified) << trial.recipe.text() << ": " << trial.reason;
    }
    EXPECT_TRUE(rig.is_solved_by(plan));

    Plan again(run.pipeline(), sweep_options());
    EXPECT_EQ(again.result().source, Source::cache);
    EXPECT_EQ(again.result().trials, 0);
    EXPECT_EQ(again.result().recipe, plan.result().recipe);
    EXPECT_EQ(Plan::dry_run(run.pipeline(), sweep_options()).workspace_bytes, plan.result().workspace_bytes);
    EXPECT_TRUE(rig.is_solved_by(again));
  }
}

TEST_F(PipelinePlan, AHugeMeanMakesNoCandidateWrong) {
  if (is_simulated()) GTEST_SKIP() << "it takes millions of points";
  Options options = quick_options(Mode::tune, 8);
  options.strategy = {"passes"};
  const Plan plan(Pipeline::parse("r2c 4092x5760 itype=u8 to=2046x1441"), options);
  for (const Trial& trial : plan.result().sweep)
    EXPECT_NE(trial.status, Trial::Status::wrong) << trial.reason;
}

TEST_F(PipelinePlan, ALargeOneIsTunedOnASample) {
  PipelineCase run =
      case_of(Pipeline::parse("r2c 64 batch=400 itype=u8 to=9").array("w", "f32", {400, 1}).load("x * w"));
  Options options = sweep_options();
  options.strategy = {"unfused"};
  options.memory = MemoryLimit::bytes(60000);  // less than its two arrays and the reference's result
  Plan plan(run.pipeline(), options);
  EXPECT_EQ(plan.result().source, Source::tuned);
  EXPECT_LE(plan.result().workspace_bytes, 60000);
  EXPECT_TRUE(PipelineRig(run).is_solved_by(plan));
}

TEST_F(PipelinePlan, RunsInTheMemoryThatItsErrorAsksFor) {
  for (const PipelineCase& run :
       {power_spectrum(), power_spectrum("data=pinned"), gated_conv(), case_of(matching())}) {
    SCOPED_TRACE(run.description());
    Options options = quick_options(Mode::off);
    options.strategy = {"unfused"};
    const std::size_t usual = Plan::dry_run(run.pipeline(), options).workspace_bytes;
    std::size_t budget = 1;
    std::optional<Plan> plan;
    // The filters, their transform and the pipeline may each be the first not to fit.
    for (int tries = 0; !plan && tries < 4; ++tries) {
      options.memory = MemoryLimit::bytes(budget);
      try {
        plan.emplace(run.pipeline(), options);
      } catch (const OutOfMemory& error) {
        EXPECT_GT(error.needed(), budget);
        budget = error.needed();
      }
    }
    ASSERT_TRUE(plan.has_value());
    EXPECT_LE(plan->result().workspace_bytes, budget);
    EXPECT_LT(budget, usual);
    EXPECT_TRUE(PipelineRig(run).is_solved_by(*plan));
  }
}

TEST_F(PipelinePlan, SharesAWorkspaceAndClonesWithItsFilter) {
  const PipelineRig rig(gated_conv());
  const Workspace workspace(1 << 20);
  Plan plan(rig.run.pipeline(), workspace, quick_options(Mode::off));
  EXPECT_EQ(plan.pipeline().text(), rig.run.pipeline().text());
  EXPECT_EQ(plan.problem().text(), "r2c conv f32 3x64 batch=4 axes=1");
  EXPECT_TRUE(rig.is_solved_by(plan));
  plan.set_filter(rig.run.filter.data());
  Plan twin = plan.clone();
  rig.reset();
  twin.execute(rig.in(), rig.out(), rig.without_filter());
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_TRUE(rig.holds_result());
}

TEST_F(PipelinePlan, AFilterOfOneCallLeavesTheOneThatWasSet) {
  for (const char* text :
       {"corr r2c 6x10 batch=3", "conv 24 batch=3 filter=5 filters=2", "corr 24 batch=3 filter=spectrum"}) {
    const PipelineRig kept(case_of(Pipeline::parse(text), 1));
    const PipelineRig passing(case_of(Pipeline::parse(text), 2));
    Plan plan(text, quick_options(Mode::off));
    const detail::Stream stream;
    plan.execute(passing.in(), passing.out(), passing.operands(), stream.get());
    EXPECT_THAT([&] { plan.execute(kept.in(), kept.out()); },
                ThrowsMessage<InputError>(HasSubstr("needs set_filter")));
    plan.set_filter(kept.run.filter.data(), stream.get());
    const detail::CudaGraph graph(
        stream.get(), [&] { plan.execute(passing.in(), passing.out(), passing.operands(), stream.get()); });
    stream.synchronize();
    passing.reset();
    graph.launch(stream.get());
    plan.execute(kept.in(), kept.out(), stream.get());
    stream.synchronize();
    EXPECT_TRUE(kept.holds_result());
    EXPECT_TRUE(passing.holds_result());
  }
}

TEST_F(PipelinePlan, AGraphOfTilesIsNotUsedForOtherOperands) {
  const PipelineRig first(gated_conv("", 1));
  const detail::Description& problem = first.run.problem;
  const Options options = detail::on_a_gpu(quick_options(Mode::off));
  detail::Planner planner = detail::planner_for(options);
  const Recipe recipe = planner.plain({problem}).set("tile", 1).set("streams", 2).set("launch", "graph");
  detail::PlanCore core(problem, planner.make(problem, recipe), options, true,
                        planner.make(filter_problem(problem), planner.plain({filter_problem(problem)})));
  const detail::Stream stream;
  for (int call = 0; call < 3; ++call)
    core.execute(first.in(), first.out(), 4, stream.get(), &first.operands());

  PipelineCase other_scalar = first.run;
  other_scalar.scalars = {3};
  PipelineCase other_array = first.run;
  other_array.arrays = gated_conv("", 2).arrays;
  const GuardedArray gate(other_array.arrays[0].size(), Location::device);
  gate.write(other_array.arrays[0]);
  for (const auto& [run, operands] :
       {std::pair(other_scalar, Operands(first.operands()).scalar("gain", 3)),
        std::pair(other_array, Operands(first.operands()).array("gate", gate.data()))}) {
    core.execute(first.in(), first.out(), 4, stream.get(), &operands);
    stream.synchronize();
    EXPECT_EQ(mismatch(run, first.output()), "");
  }
}

TEST_F(PipelinePlan, AMaximumKeepsANanWithinItsRun) {
  for (const char* strategy : {"unfused", "block"}) {
    PipelineCase run = case_of(Pipeline::parse("c2r 16 batch=40 reduce=max:20"));
    write_element(run.input, run.problem.input().type, 3 * 9, NAN);
    const PipelineRig rig(run);
    Options options = quick_options(Mode::off);
    options.strategy = {strategy};
    Plan(run.pipeline(), options).execute(rig.in(), rig.out());
    const Bytes output = rig.output();
    for (int at = 0; at < 32; ++at) {
      EXPECT_EQ(std::isnan(read_element(output, run.problem.output().type, at).real()), at < 16)
          << strategy << " " << at;
    }
  }
}

TEST_F(PipelinePlan, RefusesBadOperandsAndLaunchesNothing) {
  const PipelineRig rig(gated_conv());
  Plan plan(rig.run.pipeline(), quick_options(Mode::off));
  const auto refuses = [&](const Operands& operands, const char* reason) {
    EXPECT_THAT([&] { plan.execute(rig.in(), rig.out(), operands); },
                ThrowsMessage<InputError>(HasSubstr(reason)));
  };
  const auto good = [&] { return rig.operands(); };
  const std::vector<float> on_the_host(1000);
  EXPECT_THAT([&] { plan.execute(rig.in(), rig.out()); },
              ThrowsMessage<InputError>(HasSubstr("'gate' is missing")));
  refuses(Operands().array("gate", rig.in()), "'gain' is missing");
  refuses(good().scalar("loss", 1), "no scalar 'loss'");
  refuses(rig.without_filter(), "needs set_filter");
  refuses(good().array("gate", nullptr), "is null");
  refuses(good().array("gate", static_cast<char*>(rig.in()) + 1), "aligned to 2");
  refuses(good().array("gate", on_the_host.data()), "is host memory");
  refuses(good().array("gate", static_cast<char*>(rig.out()) + 64), "overlaps the output");
  refuses(good().filter(on_the_host.data()), "is host memory");
  refuses(good().filter(static_cast<char*>(rig.in()) + 2), "aligned to 4");
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_TRUE(rig.output() == blank_output(rig.run));
  EXPECT_TRUE(rig.is_solved_by(plan));
}

TEST_F(PipelinePlan, RefusesABatchThatEndsInsideARunAndAFilterThatItHasNoUseFor) {
  const PipelineRig rig(case_of(Pipeline::parse("c2r 16 batch=40 reduce=max:20")));
  Plan plan(rig.run.pipeline(), quick_options(Mode::off));
  EXPECT_THAT([&] { plan.execute(rig.in(), rig.out(), nullptr, 30); },
              ThrowsMessage<InputError>(HasSubstr("a multiple of 20")));
  EXPECT_THAT([&] { plan.set_filter(rig.in()); }, ThrowsMessage<InputError>(HasSubstr("takes no filter")));
  EXPECT_THAT([&] { plan.execute(rig.in(), rig.out(), Operands().filter(rig.in())); },
              ThrowsMessage<InputError>(HasSubstr("takes no filter")));
}

TEST_F(PipelinePlan, AMistakenExpressionIsNeverTuned) {
  Options options = sweep_options();
  options.progress = [](const Progress& progress) { ADD_FAILURE() << "tuned " << progress.problem; };
  const Pipeline pipeline = Pipeline::parse("conv 48 batch=2 filter=3").store("x * gian");
  const auto names_the_place =
      ThrowsMessage<InputError>(AllOf(HasSubstr("the store expression"), HasSubstr("gian")));
  EXPECT_THAT([&] { Plan(pipeline, options); }, names_the_place);
  EXPECT_THAT([&] { Plan::dry_run(pipeline, options); }, names_the_place);
}

void add_error(double error, const Problem& transform, void* out, cudaStream_t stream) {
  std::vector<float> numbers(transform.output_bytes() / sizeof(float));
  cudaStreamSynchronize(stream);
  cudaMemcpy(numbers.data(), out, transform.output_bytes(), cudaMemcpyDefault);
  std::mt19937 random(1);
  const double size = std::sqrt(static_cast<double>(detail::transform_size(transform)));
  for (float& number : numbers)
    number += static_cast<float>(error * size * std::uniform_real_distribution(-1.0, 1.0)(random));
  cudaMemcpy(out, numbers.data(), transform.output_bytes(), cudaMemcpyDefault);
  cudaDeviceSynchronize();
}

/// By the last verdict's reference. All but the first have jitter, unless little was finite.
int reference_runs = 0;

/// What the verifier says of the plain result after `spoil`. The transforms' numbers can be given an `error`,
/// relative to their typical size.
std::optional<std::string> verdict_on(const Pipeline& pipeline,
                                      const std::function<void(detail::ArrayPair)>& spoil, double error = 0) {
  const detail::Description problem = detail::PipelineAccess::problem(pipeline);
  const detail::Stream stream;
  detail::TrialArrays arrays(problem, stream.get());
  detail::PlainCufft plain(problem);
  const auto run = [&](detail::ArrayPair pair) {
    plain.execute(pair.in, pair.out, stream.get(), pair.operands);
  };
  reference_runs = 0;
  detail::PipelineVerifier verifier(arrays, [&](auto pair) { ++reference_runs, run(pair); }, nullptr);
  if (!verifier.can_tell().finish()) return "cannot tell";
  return verifier
      .check([&](detail::ArrayPair pair) {
        const detail::CufftWatcher watcher(std::bind_front(add_error, error));
        run(pair);
        stream.synchronize();
        spoil(pair);
        cudaDeviceSynchronize();
      })
      .finish()
      .fault;
}

TEST_F(PipelinePlan, TheVerifierSeesOneWrongNumber) {
  const auto set = [](void* array, std::size_t first, int value) {
    cudaMemsetAsync(static_cast<char*>(array) + first, value, 4, nullptr);
  };
  const auto says = [](const char* text) { return ::testing::Optional(HasSubstr(text)); };
  const Pipeline gaps = Pipeline::parse("c2r 64 batch=20 to=50 ostrides=60,1");
  EXPECT_EQ(verdict_on(gaps, [](auto) {}), std::nullopt);
  EXPECT_THAT(verdict_on(gaps, [&](auto pair) { set(pair.out, 8, 0); }), says("1 of 1000 numbers differ"));
  EXPECT_THAT(verdict_on(gaps, [&](auto pair) { set(pair.out, 8, 0xff); }), says("1 of 1000 numbers differ"));
  EXPECT_THAT(verdict_on(gaps, [&](auto pair) { set(pair.out, 220, 0); }), says("1 of 1000 numbers differ"));
  EXPECT_THAT(verdict_on(gaps, [&](auto pair) { set(pair.in, 8, 0); }), says("changed 1 numbers"));
  for (const Pipeline& one : {gaps, Pipeline(Pipeline::parse("c2c 64 batch=20 inplace")).load("2 * x")}) {
    const std::size_t end = one.output_bytes();
    for (const std::size_t past : {0, 252})
      EXPECT_THAT(verdict_on(one, [&](auto pair) { set(pair.out, end + past, 0); }), says("past its output"));
  }

  // A logarithm needs positive input.
  const Pipeline jumps =
      Pipeline::parse("r2c 64 batch=20 real_output").load("log(x)").store("abs(x) > 1 ? 2 : 3");
  EXPECT_THAT(verdict_on(jumps, [&](auto pair) { set(pair.out, 8, 0); }), says("1 of 660 numbers differ"));
  EXPECT_THAT(verdict_on(jumps, [&](auto pair) { set(pair.out, 8, 0xff); }), says("1 of 660 numbers differ"));
  const Pipeline logarithm = Pipeline::parse("r2c 64 batch=20").load("log(x)");
  EXPECT_THAT(verdict_on(logarithm, [&](auto pair) { set(pair.out, 0, 0); }),
              says("1 of 1320 numbers differ"));
  EXPECT_THAT(verdict_on(Pipeline(logarithm).load("log(-1 - x * x)"), [](auto) {}), says("cannot tell"));
}

TEST_F(PipelinePlan, TheVerifierSeesEveryOutput) {
  EXPECT_EQ(verdict_on(matching(), [](auto) {}, 1e-6), std::nullopt);
  for (const std::size_t k : {0, 2}) {
    const auto spoil = [&](auto pair) {
      cudaMemsetAsync(pair.operands->more_outputs.at(k), 0x77, 1 + 3 * k / 2, nullptr);
    };
    EXPECT_THAT(verdict_on(matching(), spoil),
                ::testing::Optional(HasSubstr("1 of 240 numbers of output " + std::to_string(k + 2))));
  }
  const std::size_t end = bytes_of(detail::PipelineAccess::problem(matching()).more_outputs.at(1));
  const auto overrun = [&](auto pair) {
    cudaMemsetAsync(static_cast<char*>(pair.operands->more_outputs.at(1)) + end, 0, 1, nullptr);
  };
  EXPECT_THAT(verdict_on(matching(), overrun), ::testing::Optional(HasSubstr("past output 3")));
}

TEST_F(PipelinePlan, AMatrixIsTriedAsAFilterBank) {
  const detail::Stream stream;
  detail::TrialArrays arrays(detail::PipelineAccess::problem(features()), stream.get());
  std::array<std::array<float, 7>, 65> bank{};
  cudaMemcpyAsync(bank.data(), arrays.next().operands->arrays[0], sizeof bank, cudaMemcpyDefault,
                  stream.get());
  stream.synchronize();
  for (std::size_t row = 0; row < bank.size(); ++row) {
    EXPECT_GT(bank.at(row).at(row * 7 / 65), 0) << row;
    EXPECT_GE(std::ranges::count(bank.at(row), 0), 4) << row;
  }
}

TEST_F(PipelinePlan, TheVerifierExcusesOnlyWhatRoundingCanDo) {
  const auto with_store = [](const char* words, const char* store) {
    return Pipeline::parse(words).store(store);
  };
  const std::array pipelines{
      with_store("r2c 256 batch=200", "x / abs(x)"),
      with_store("r2c 256 batch=200 real_output", "sqrt(real(x))"),
      with_store("r2c 256 batch=200 real_output", "arg(x)"),
      with_store("r2c 256 batch=200 itype=f16 real_output", "1 / (real(x) * real(x))"),
      with_store("c2r 256 batch=200", "sin(40 * x) > 0 ? 2 : 3"),
      Pipeline::parse("conv r2c 256 batch=200").spectrum("sin(20 * real(x)) > 0 ? x : x * 2")};
  int needed_excuses = 0;
  for (const Pipeline& pipeline : pipelines) {
    SCOPED_TRACE(&pipeline - pipelines.data());
    // Several times a right kernel's errors, so that so few numbers have some that jump.
    EXPECT_EQ(verdict_on(pipeline, [](auto) {}, 1e-6), std::nullopt);
    needed_excuses += reference_runs > 1 ? 1 : 0;
    const auto spoil_an_edge = [](detail::ArrayPair pair) { cudaMemsetAsync(pair.out, 0x3e, 4, nullptr); };
    EXPECT_THAT(verdict_on(pipeline, spoil_an_edge, 1e-6),
                ::testing::Optional(::testing::StartsWith("1 of")));
  }
  EXPECT_GE(needed_excuses, 4);
  EXPECT_NE(verdict_on(pipelines[0], [](auto) {}, 1e-3), std::nullopt);
}

TEST_F(PipelinePlan, ABenchmarkTimesItBesideTheUnfusedBaseline) {
  for (const PipelineCase& run : {gated_conv(), power_spectrum()}) {
    const detail::Measurement found =
        detail::measure(run.problem, quick_options(Mode::off), {{"rival", nullptr}});
    EXPECT_EQ(found.fault, std::nullopt);
    EXPECT_LT(found.error, 1e-5);
    EXPECT_GT(std::min({found.time_ms, found.baseline_ms, found.floor_ms}), 0);
    EXPECT_THAT(found.contenders.at(0).fault, ::testing::Optional(HasSubstr("pipelines")));
  }
}

}  // namespace
}  // namespace fftune::test
