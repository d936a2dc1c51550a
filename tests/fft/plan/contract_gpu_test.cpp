// What every strategy that computes must do, alone and inside those that wrap it.
#include <cstring>
#include <ranges>
#include <string>

#include "capturer.hpp"
#include "device/cuda.hpp"
#include "fft/plan/core.hpp"
#include "fft/strategies/streamed/transform.hpp"
#include "fft/strategies/table.hpp"
#include "fft/tuning/tunable.hpp"
#include "fft/tuning/verifier.hpp"
#include "problems.hpp"
#include "rig.hpp"
#include "support/gpu.hpp"

namespace fftune::test {
namespace {

using detail::PlanCore;
using detail::Strategy;

Options on_the_first_gpu() {
  Options options = quick_options(Mode::off);
  options.device = 0;
  return options;
}

std::unique_ptr<PlanCore> plan_for(const Problem& problem, const Recipe& recipe, const Rig& rig) {
  const Options options = on_the_first_gpu();
  auto plan =
      std::make_unique<PlanCore>(problem, detail::planner_for(options).make(problem, recipe), options);
  if (detail::convolves(problem)) plan->set_filter(rig.filter(), nullptr);
  return plan;
}

/// What the strategy inside the wrappers' words is given.
detail::Description problem_within(const detail::Description& problem, const Recipe& frame) {
  if (!detail::is_on_device(problem)) return detail::device_part(problem, frame);
  const auto tiling = detail::Tiling::of(problem, frame);
  return frame.has("tile") ? detail::tile_problem(problem, tiling.dim(), tiling.width()) : problem;
}

void run_and_wait(PlanCore& plan, const Rig& rig, std::int64_t batch) {
  rig.reset();
  plan.execute(rig.in(), rig.out(), batch, nullptr);
  detail::check(cudaDeviceSynchronize(), "executing");
}

class Contract : public GpuTest, public ::testing::WithParamInterface<const Strategy*> {
 protected:
  struct Case {
    Problem problem;
    Recipe recipe;
  };

  /// The strategy's first offer for each problem, inside `frame`. All compile side by side.
  std::vector<Case> cases(const std::vector<Problem>& problems, const std::string& frame = "") {
    std::vector<Case> found;
    for (const Problem& problem : problems) {
      detail::Planner planner = detail::planner_for(on_the_first_gpu());
      const detail::Description within = problem_within(detail::canonical(problem), Recipe::parse(frame));
      const detail::Offer offer = offer_of(*GetParam(), within, planner);
      EXPECT_EQ(!offer.recipes.empty(), should_offer(*GetParam(), within))
          << within.text() << ": " << offer.declined_because;
      const std::size_t wanted = GetParam()->name() == "cufft" ? offer.recipes.size() : 1;
      for (const Recipe& recipe : offer.recipes | std::views::take(wanted)) {
        found.push_back({problem, Recipe::parse(recipe.text() + " " + frame)});
        compiling().emplace_back(planner.make(problem, found.back().recipe))->prefetch();
      }
    }
    EXPECT_FALSE(found.empty()) << "nothing to test inside '" << frame << "'";
    return found;
  }

  /// Reports what one case throws, and goes on to the next.
  static void for_each(const std::vector<Case>& all, const std::function<void(const Case&)>& test) {
    for (const Case& one : all) {
      SCOPED_TRACE(one.problem.text() + " by " + one.recipe.text());
      EXPECT_NO_THROW(test(one));
      ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    }
  }

  static void TearDownTestSuite() { compiling().clear(); }

 private:
  /// They keep compiled kernels from one test to the next.
  static detail::Transform::Children& compiling() {
    static detail::Transform::Children kept;
    return kept;
  }
};

TEST_P(Contract, MeetsTheAccuracyRuleForEveryBatchAndAlignment) {
  const std::vector<Case> all = cases(contract_problems());
  EXPECT_GE(all.size(), 8);
  for_each(all, [](const Case& one) {
    const Rig rig(one.problem);
    const Recipe plain = detail::planner_for(on_the_first_gpu()).plain({detail::canonical(one.problem)});
    run_and_wait(*plan_for(one.problem, plain, rig), rig, one.problem.batch);
    const double allowed = allowed_error(one.problem.precision, rig.error());
    const auto plan = plan_for(one.problem, one.recipe, rig);
    run_and_wait(*plan, rig, one.problem.batch);
    EXPECT_TRUE(rig.holds_result());
    EXPECT_LE(rig.error(), allowed);
    const Rig shifted(one.problem, true);
    for (std::int64_t batch = 1; batch <= one.problem.batch; ++batch) {
      run_and_wait(*plan, shifted, batch);
      EXPECT_TRUE(shifted.holds_result(batch)) << "shifted, batch " << batch;
    }
  });
}

TEST_P(Contract, CanBeCapturedAndPassesTheVerifier) {
  for_each(cases(contract_problems()), [](const Case& one) {
    const Rig rig(one.problem);
    const auto plan = plan_for(one.problem, one.recipe, rig);
    const detail::Stream stream;
    const detail::CudaGraph graph(
        stream.get(), [&] { plan->execute(rig.in(), rig.out(), one.problem.batch, stream.get()); });
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    graph.launch(stream.get());
    stream.synchronize();
    EXPECT_TRUE(rig.holds_result());

    detail::TrialArrays arrays(one.problem, stream.get());
    if (one.problem.operation != Operation::transform) plan->set_filter(arrays.write_filter(), stream.get());
    const auto run = [&](detail::ArrayPair pair) {
      plan->execute(pair.in, pair.out, one.problem.batch, stream.get());
    };
    EXPECT_EQ(verify_transform(arrays, run, detail::Rigour::full).fault.value_or(""), "");
  });
}

/// Of the contract's problems, a few for the strategies that compile.
std::vector<Problem> framed_problems(const Strategy& strategy, Location in, Location out) {
  std::vector<Problem> problems = contract_problems();
  if (strategy.name() != "cufft") {
    problems = Problem::parse_list(
        "c2c 137 batch=7 inplace\nr2c f64 7x9x5 batch=3\nconv 48 batch=5\ndct3 6x8 batch=5");
  }
  std::erase_if(problems, [&](const Problem& problem) { return problem.inplace && in != out; });
  for (Problem& problem : problems) {
    problem.in = in;
    problem.out = out;
  }
  return problems;
}

void expect_right_again_and_again(const Problem& problem, const Recipe& recipe) {
  const Rig rig(problem);
  const auto plan = plan_for(problem, recipe, rig);
  // The third run is the first from a graph.
  for (const std::int64_t batch : {problem.batch, problem.batch, problem.batch, problem.batch / 2 + 1}) {
    run_and_wait(*plan, rig, batch);
    EXPECT_TRUE(rig.holds_result(batch)) << "batch " << batch;
  }
}

TEST_P(Contract, RunsInTiles) {
  const auto test = [](const Case& one) { expect_right_again_and_again(one.problem, one.recipe); };
  std::vector<Problem> problems = framed_problems(*GetParam(), Location::device, Location::device);
  for_each(cases(problems, "tile=1 streams=3 launch=graph"), test);
  for_each(cases(problems, "tile=2 streams=2 launch=direct"), test);
  problems =
      Problem::parse_list("c2c 48x36 axes=0 batch=3 inplace\nc2r 16x17 axes=0 batch=2\nc2c 12x9x10 axes=0,2");
  for_each(cases(problems, "tile=5 along=1 streams=3 launch=graph"), test);
}

TEST_P(Contract, BuildsGraphsAndWaitsWithoutBreakingAnotherThreadsCapture) {
  const auto test = [](const Case& one) {
    const Rig rig(one.problem);
    const detail::Stream stream;
    const auto plan = plan_for(one.problem, one.recipe, rig);
    rig.reset();
    detail::check(cudaDeviceSynchronize(), "filling the arrays");
    {
      const Capturer capturer(cudaStreamNonBlocking, std::chrono::milliseconds(0));
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      for (int run = 0; run < 4; ++run) plan->execute(rig.in(), rig.out(), one.problem.batch, stream.get());
    }
    stream.synchronize();
    EXPECT_TRUE(rig.holds_result());
  };
  for_each(cases({Problem::parse("48x36 batch=5")}, "tile=1 streams=3 launch=graph"), test);
  for_each(
      cases({Problem::parse("48x36 batch=5 data=pageable")}, "tile=2 streams=2 slabs=2 host=stage threads=2"),
      test);
}

TEST_P(Contract, RunsOnHostData) {
  const auto test = [](const Case& one) { expect_right_again_and_again(one.problem, one.recipe); };
  const auto at = [](Location in, Location out) { return framed_problems(*GetParam(), in, out); };
  for_each(cases(at(Location::pinned, Location::pinned), "tile=2 streams=3 slabs=2"), test);
  for_each(cases(at(Location::pageable, Location::pageable), "tile=2 streams=2 slabs=2 host=stage threads=3"),
           test);
  if (GetParam()->name() != "cufft") return;
  for_each(cases(at(Location::device, Location::pageable), "slabs=2"), test);
  for_each(cases(at(Location::pageable, Location::device), "tile=1 streams=2 slabs=2 host=pin threads=2"),
           test);
  const auto in_place = Problem::parse_list(
      "r2c 10x15 batch=3 inplace data=pinned\nc2r 35 batch=6 data=pinned\nr2c 251 batch=9 data=pageable");
  for_each(cases(in_place, "tile=2 streams=2 slabs=1"), test);
  const auto columns = Problem::parse_list("c2c 48x36 axes=0 batch=3 inplace data=pageable");
  for_each(cases(columns, "tile=7 along=1 streams=2 slabs=1 host=stage threads=2"), test);
}

TEST_P(Contract, KeepsANanInItsOwnMember) {
  const std::vector<Case> all =
      cases(Problem::parse_list("r2c 251 batch=64\nr2c 21x251 batch=64\ndct2 21x251 batch=64"));
  EXPECT_FALSE(all.empty());
  for_each(all, [](const Case& one) {
    constexpr std::size_t kSpoiltMember = 20;
    const Bytes clean = random_input(one.problem);
    Bytes spoilt = clean;
    std::memset(&spoilt[kSpoiltMember * clean.size() / 64], 0xff, sizeof(float));
    const Rig rig(one.problem, spoilt);
    run_and_wait(*plan_for(one.problem, one.recipe, rig), rig, 64);
    Values actual = output_values(one.problem, rig.output().data());
    Values expected = reference(one.problem, clean.data());
    const std::size_t member = actual.size() / 64;
    for (Values* values : {&actual, &expected}) std::fill_n(&(*values)[kSpoiltMember * member], member, 0);
    EXPECT_LT(relative_error(actual, expected), 1e-6);
  });
}

INSTANTIATE_TEST_SUITE_P(Table, Contract, ::testing::ValuesIn(innermost_strategies()),
                         [](const auto& one) { return std::string(one.param->name()); });

}  // namespace
}  // namespace fftune::test
