#include <random>

#include "../plan/rig.hpp"
#include "cases.hpp"
#include "device/buffer.hpp"
#include "device/stream.hpp"
#include "fft/planner.hpp"
#include "fft/strategies/table.hpp"
#include "support/gpu.hpp"

namespace fftune::test {
namespace {

class OwnKernels : public GpuTest {
 protected:
  /// All are compiled at once. With no recipe, the model's first choice runs.
  void add(const Problem& problem, std::optional<Recipe> recipe = {}) {
    if (!planner_) planner_.emplace(detail::all_strategies(), detail::limits_of(0));
    for (const detail::Strategy* strategy : {&detail::block_strategy(), &detail::passes_strategy()}) {
      const std::vector<Recipe> recipes =
          recipe ? std::vector{*recipe} : strategy->offer({problem}, *planner_).recipes;
      if (recipes.empty() || !planner_->accepts(problem, recipes[0])) continue;
      runs_.push_back({problem, recipes[0], planner_->make(problem, recipes[0])});
      return runs_.back().transform->prefetch();
    }
    EXPECT_TRUE(recipe && recipe->has("cluster") && (*recipe)["cluster"] > planner_->limits.max_cluster)
        << problem.text() << " has no kernel";
  }

  void add_length(int length) {
    constexpr const char* kKinds[] = {"c2c",         "r2c",         "c2c inverse", "c2r",
                                      "c2c inplace", "r2c inplace", "c2r inplace"};
    const char* precision = runs_.size() % 3 == 2 ? " f64 " : " f32 ";
    add(Problem::parse(kKinds[runs_.size() % 7] + (precision + std::to_string(length)) +
                       " batch=" + std::to_string(2 + 5000 / length)));
  }

  /// The accuracy rule's fixed bound alone, which is the stricter half.
  void expect_all_right() const {
    for (const auto& [problem, recipe, transform] : runs_) {
      const Rig rig(problem);
      const detail::DeviceBuffer scratch(transform->footprint().scratch);
      transform->load();
      const Bytes bins = detail::convolves(problem) ? filter_spectrum(problem, rig.filter()) : Bytes();
      const GuardedArray spectrum(bins.size(), Location::device);
      spectrum.write(bins);
      rig.reset();
      transform->run({rig.in(), rig.out(), problem.batch, scratch.data(), nullptr, false, spectrum.data()});
      ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess) << problem.text() << ": " << recipe.text();
      EXPECT_TRUE(rig.holds_result(0, allowed_error(problem.precision)))
          << problem.text() << ": " << recipe.text();
    }
  }

 private:
  struct Run {
    Problem problem;
    Recipe recipe;
    std::shared_ptr<detail::Transform> transform;
  };
  std::optional<detail::Planner> planner_;
  std::vector<Run> runs_;
};

TEST_F(OwnKernels, AreRightWithEveryMethod) {
  for (const auto cases : {std::span<const KernelCase>(kLineCases),
                           {kRealCases},
                           {kPlaneCases},
                           {kSplitPlaneCases},
                           {kPairedCases},
                           {kLongCases},
                           {kConvolutionCases},
                           {kTwinCases},
                           {kJoinedCases}}) {
    for (const KernelCase& one : cases) add(Problem::parse(one.problem), recipe_of(one));
  }
  expect_all_right();
}

/// Each kernel would fill the GPU alone, so most of its blocks start late.
TEST_F(OwnKernels, JoinedPassesShareTheGpuWithEachOther) {
  const Problem problem = Problem::parse("c2r 256x256 batch=96");
  detail::Planner planner(detail::all_strategies(), detail::limits_of(0));
  const auto transform = planner.make(
      problem,
      recipe_of({"",
                 "route=line,line fft1=16x16 ept1=16 fpb1=8 block1=128 resident1=8 fft2=16x8 ept2=16 "
                 "fpb2=16 block2=128 resident2=8 lag2=40"}));
  ASSERT_LT(transform->footprint().scratch, problem.input_bytes() / 4) << "the scratch is a ring";
  transform->load();
  struct User {
    Rig rig;
    detail::DeviceBuffer scratch;
    detail::Stream stream{};
  };
  std::vector<std::unique_ptr<User>> users;
  for (std::uint32_t seed = 1; seed <= 3; ++seed) {
    users
        .emplace_back(
            new User{Rig(problem, false, seed), detail::DeviceBuffer(transform->footprint().scratch)})
        ->rig.reset();
  }
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  for (int round = 0; round < 20; ++round) {
    for (const auto& user : users)
      transform->run(
          {user->rig.in(), user->rig.out(), problem.batch, user->scratch.data(), user->stream.get()});
  }
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  for (const auto& user : users) EXPECT_TRUE(user->rig.holds_result());
}

TEST_F(OwnKernels, AreRightAtEveryShortLength) {
  for (int length = 1; length <= 128; ++length) add_length(length);
  expect_all_right();
}

TEST_F(OwnKernels, AreRightForCosineKinds) {
  std::mt19937 random(5);
  const auto add_kind = [&](const std::string& words) {
    const std::string kind = (random() % 2 == 0 ? "dct" : "dst") + std::to_string(1 + random() % 4);
    add(Problem::parse(kind + (random() % 3 == 0 ? " f64 " : " ") + words +
                       (random() % 2 == 0 ? " norm=ortho" : "")));
  };
  for (int length = 2; length <= 40; ++length) add_kind(std::to_string(length) + " batch=70");
  for (int i = 0; i < 30; ++i) add_kind(std::to_string(41 + random() % 20000) + " batch=3");
  for (const char* kind : {"dct2 ", "dst3 inplace "}) {
    for (const char* shape :
         {"262144 batch=2", "100003", "256x256 batch=3", "251x137", "4096x300", "20000x6", "48x50x52"}) {
      add(Problem::parse(std::string(kind) + shape));
    }
  }
  expect_all_right();
}

TEST_F(OwnKernels, AreRightAtRandomLengths) {
  std::mt19937 random(3);
  for (int i = 0; i < 150; ++i) add_length(static_cast<int>(129 + random() % (16384 - 128)));
  expect_all_right();
}

}  // namespace
}  // namespace fftune::test
