// Random pipelines by recipes that are forced, against the long-double reference.
#include <gmock/gmock.h>

#include <cstring>
#include <iostream>
#include <utility>

#include "../kernels/fused_steps.hpp"
#include "device/stream.hpp"
#include "fft/plan/core.hpp"
#include "fft/strategies/streamed/transform.hpp"
#include "fft/strategies/table.hpp"
#include "fft/strategies/unfused/chunks.hpp"
#include "fft/tuning/tunable.hpp"
#include "graph/sizes.hpp"
#include "graph/writes.hpp"
#include "pipeline_rig.hpp"
#include "problem/text.hpp"
#include "problems.hpp"
#include "steps.hpp"
#include "support/gpu.hpp"

namespace fftune::test {
namespace {

using detail::Description;
using detail::Strategy;

class PipelineRecipes : public GpuTest {
 protected:
  /// No bare ones. A quarter are large, and a quarter have no expressions.
  static std::vector<PipelineCase> pipelines(std::uint64_t first_seed, int count,
                                             const std::function<bool(const Description&)>& suits = {}) {
    std::vector<PipelineCase> found;
    for (std::uint64_t seed = first_seed; std::ssize(found) < scaled(count); ++seed) {
      PipelineCase run =
          random_pipeline(seed, {.expressions = seed % 4 != 0, .large = seed % 4 == 1 && !is_simulated()});
      if (!is_bare(run.problem) && (!suits || suits(run.problem))) found.push_back(std::move(run));
    }
    return found;
  }

  /// With subscripts, mixing and writes of every form.
  static std::vector<PipelineCase> steps(std::uint64_t first_seed, int count,
                                         const std::function<bool(const Description&)>& suits = {}) {
    std::vector<PipelineCase> found;
    for (std::uint64_t seed = first_seed; std::ssize(found) < scaled(count); ++seed) {
      PipelineCase run = (seed % 8 == 7 ? random_cosine_pipeline : random_pipeline)(
          seed, {.expressions = seed % 4 != 0,
                 .large = seed % 16 == 1 && !is_simulated(),
                 .reads = seed % 5 < 3,
                 .mixing = seed % 3 == 0,
                 .writes = seed % 7 != 0});
      if (!is_plain(run.problem) && (!suits || suits(run.problem))) found.push_back(std::move(run));
    }
    return found;
  }

  /// By the baseline, and by our kernels in as few passes as they offer and in several. Some are bare.
  template <class Draw>
  void check_every_way(Draw draw, int count) {
    int ours = 0;
    for (std::uint64_t seed = 7000; std::cmp_less(seed, 7000 + scaled(count)); ++seed) {
      const PipelineCase run =
          draw(seed, {.expressions = seed % 4 != 0, .large = seed % 4 == 1 && !is_simulated()});
      add(run, planner().plain({run.problem}));
      for (const Strategy* strategy : {&detail::block_strategy(), &detail::passes_strategy()}) {
        const std::vector<Recipe> recipes = offers(*strategy, run.problem);
        if (!recipes.empty()) add(run, recipes[ours++ % recipes.size()]);
      }
    }
    EXPECT_GE(ours, scaled(count) / 3);
    check_all();
  }

  std::vector<Recipe> offers(const Strategy& strategy, const Description& problem) {
    return strategy.suits(problem) ? strategy.offer({problem}, planner()).recipes : std::vector<Recipe>();
  }

  /// In turn the plain recipe, and the first of our kernels if they have one.
  Recipe inner_recipe(const Description& problem) {
    if (cases_.size() % 2 == 1) {
      for (const Strategy* strategy : {&detail::block_strategy(), &detail::passes_strategy()}) {
        if (const std::vector<Recipe> recipes = offers(*strategy, problem); !recipes.empty())
          return recipes[0];
      }
    }
    return planner().plain({problem});
  }

  /// All that are added compile side by side.
  void add(const PipelineCase& run, const Recipe& recipe) {
    // A planner of its own, since a transform is the root of only one plan.
    detail::Planner own = detail::planner_for(options_);
    Case& added = cases_.emplace_back(Case{run, recipe, own.make(run.problem, recipe), nullptr});
    added.root->prefetch();
    if (!has_signal_filter(run.problem)) return;
    const Description forward = filter_problem(run.problem);
    added.filter_transform = own.make(forward, own.plain({forward}));
    added.filter_transform->prefetch();
  }

  /// Gives how many there were.
  int check_all() {
    const auto count = static_cast<int>(cases_.size());
    for (bool shifted = false; !cases_.empty(); cases_.pop_front(), shifted = cases_.size() % 3 == 0) {
      const Case& one = cases_.front();
      SCOPED_TRACE(one.run.description() + " by " + one.recipe.text() +
                   (shifted ? ", on unaligned arrays" : ""));
      try {
        check(one, shifted);
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
        if (cudaDeviceSynchronize() != cudaSuccess) break;
      }
    }
    return count;
  }

  /// The share of random pipelines for which the strategy offers. Its first recipe and its last are checked.
  double check_offers(const Strategy& strategy, const std::vector<PipelineCase>& runs) {
    int offered = 0;
    for (const PipelineCase& run : runs) {
      const std::vector<Recipe> recipes = offers(strategy, run.problem);
      if (recipes.empty()) continue;
      add(run, recipes.front());
      if (++offered % 3 == 0 && recipes.size() > 1) add(run, recipes.back());
    }
    std::cout << strategy.name() << " offered for " << offered << " of " << runs.size() << " pipelines\n";
    check_all();
    return static_cast<double>(offered) / static_cast<double>(runs.size());
  }

  detail::Planner& planner() {
    return planner_ ? *planner_ : planner_.emplace(detail::planner_for(options_));
  }

 private:
  struct Case {
    PipelineCase run;
    Recipe recipe;
    std::shared_ptr<detail::Transform> root;
    std::shared_ptr<detail::Transform> filter_transform;
  };

  void check(const Case& one, bool shifted) const {
    const Description& problem = one.run.problem;
    const PipelineRig rig(one.run, shifted);
    detail::PlanCore core(problem, one.root, options_, true, one.filter_transform);
    const detail::Stream stream;
    const auto execute = [&](const Operands& operands, std::int64_t batch) {
      rig.reset();
      core.execute(rig.in(), rig.out(), batch, stream.get(), &operands);
      stream.synchronize();
    };
    execute(rig.operands(), problem.batch());
    ASSERT_TRUE(rig.holds_result());

    // A graph is built on the second call, and used on the third.
    const std::vector<Bytes> first = rig.outputs();
    const bool is_atomic = !problem.deterministic && has_form(problem, detail::WriteForm::scatters);
    const auto repeats = [&] {
      return is_atomic ? static_cast<bool>(rig.holds_result()) : rig.outputs() == first;
    };
    execute(rig.operands(), problem.batch());
    EXPECT_TRUE(repeats()) << "the second result differs";
    if (!is_pageable(problem)) {
      rig.reset();
      const detail::CudaGraph graph(stream.get(), [&] {
        core.execute(rig.in(), rig.out(), problem.batch(), stream.get(), &rig.operands());
      });
      graph.launch(stream.get());
      stream.synchronize();
      EXPECT_TRUE(repeats()) << "the captured result differs";
    }
    execute(rig.operands(), problem.batch());
    EXPECT_TRUE(repeats()) << "the third result differs";

    if (problem.filter() != nullptr) core.set_filter(one.run.filter.data(), stream.get());
    const std::int64_t fewer = std::max(problem.batch() - granule_of(problem, 0), granule_of(problem, 0));
    execute(rig.without_filter(), fewer);
    EXPECT_TRUE(rig.holds_result(fewer)) << "with set_filter and a batch of " << fewer;
  }

  Options options_ = [] {
    Options options = quick_options(Mode::off);
    options.device = 0;
    return options;
  }();
  std::optional<detail::Planner> planner_;
  std::deque<Case> cases_;
};

bool has_several_axes(const Description& problem) { return detail::axes_of(problem.fft()).size() > 1; }

bool can_be_tiled(const Description& problem) {
  return problem.batch() > granule_of(problem, 0) || detail::tileable_dims(problem).size() > 1;
}

/// Two or more tiles, the last of them ragged where it can be. It takes each tileable dimension in turn.
Recipe tile_words(const Description& problem, std::size_t turn) {
  std::vector<int> dims = detail::tileable_dims(problem);
  std::erase_if(dims, [&](int dim) { return dims_of(problem)[dim].length == granule_of(problem, dim); });
  const int dim = dims.at(turn % dims.size());
  const std::int64_t granule = granule_of(problem, dim);
  Recipe words;
  words.set("tile", dims_of(problem)[dim].length > 2 * granule ? 2 * granule : granule).set("streams", 2);
  return dim == detail::kBatchDim ? words : words.set("along", dim - 1);
}

Recipe joined(const Recipe& inner, const Recipe& words) {
  return Recipe::parse(inner.text() + " " + words.text());
}

TEST_F(PipelineRecipes, UnfusedAroundCufftInChunksOfAnySize) {
  std::int64_t turn = 0;
  for (const PipelineCase& run : pipelines(1000, 120)) {
    Recipe recipe = planner().plain({run.problem});
    ASSERT_EQ(recipe.word("strategy"), "unfused");
    if (++turn % 2 == 0) recipe.set("members", turn / 2 % 5 + 1);
    add(run, recipe);
  }
  check_all();
}

TEST_F(PipelineRecipes, UnfusedAroundOurKernels) {
  for (const PipelineCase& run : pipelines(2000, 16))
    add(run, offers(detail::unfused_strategy(), run.problem).at(1));
  check_all();
}

TEST_F(PipelineRecipes, LongRunsAreSharedAmongLanesAndChunks) {
  for (const char* text :
       {"c2r 10 batch=600 reduce=max:300 shift=out", "7x50x3 axes=0 batch=2 to=5 reduce=sum:150"}) {
    const PipelineCase run = random_data(detail::parse_draft(text));
    for (const int members : {1000, 130}) add(run, planner().plain({run.problem}).set("members", members));
  }
  check_all();
}

TEST_F(PipelineRecipes, OneTransformServesAFamily) {
  const std::vector<std::vector<const char*>> families{
      {"r2c 5x16 axes=1 batch=2 istrides=40,4,1 from=9+3 pad=reflect",
       "r2c 1x16 axes=1 batch=11 istrides=17,1,1 from=12+1 pad=reflect",
       "r2c 47x16 axes=1 istrides=0,0,1 from=10+2 pad=reflect"},
      {"conv 12 batch=6 from=5 to=3+2 filter=spectrum filters=2 reduce=sum:2",
       "conv 12 batch=210 from=11 to=8+1 filter=spectrum filters=7 reduce=sum:70",
       "conv 12 batch=23 from=1 to=1+9 filter=spectrum filters=23 reduce=sum:23"},
      {"1x8 axes=1 batch=3 to=4", "5x8 axes=1 batch=9 to=6"}};
  const detail::Stream stream;
  for (const std::vector<const char*>& family : families) {
    const Description open = opened(detail::parse_description(family[0])).value();
    const Recipe plain = planner().plain({open});
    std::vector recipes{Recipe(plain).set("members", 40), Recipe(plain).set("members", 3)};
    if (open.write().run == 1) recipes.push_back(offers(detail::block_strategy(), open).at(0));
    for (const Recipe& recipe : recipes) {
      const auto root = planner().make(open, recipe);
      root->load();
      root->settle();
      const GuardedArray scratch(root->footprint().scratch, Location::device);
      scratch.write({});
      for (const char* text : family) {
        const PipelineRig rig(random_data(detail::parse_draft(text)));
        const Description& actual = rig.run.problem;
        ASSERT_EQ(family_of(actual), family_of(open)) << text;
        const detail::OperandValues values = detail::PipelineAccess::values(rig.operands(), actual);
        root->run({.in = rig.in(),
                   .out = rig.out(),
                   .batch = actual.batch(),
                   .scratch = scratch.data(),
                   .stream = stream.get(),
                   .filter = values.filter,
                   .operands = &values,
                   .actual = &actual});
        stream.synchronize();
        EXPECT_TRUE(rig.holds_result()) << text << " by " << recipe.text();
        scratch.read();
      }
    }
  }
}

TEST_F(PipelineRecipes, StepsUnfusedInChunksOfAnySize) {
  std::int64_t turn = 0;
  for (const PipelineCase& run : steps(8000, 200)) {
    Recipe recipe = planner().plain({run.problem});
    if (++turn % 2 == 0) recipe.set("members", turn / 2 % 5 + 1);
    add(run, recipe);
  }
  check_all();
}

TEST_F(PipelineRecipes, StepsOfApplications) {
  for (const Pipeline& pipeline : whole_steps()) {
    const PipelineCase run = random_data(detail::PipelineAccess::draft(pipeline));
    for (const int members : {1000, 33, 1}) add(run, planner().plain({run.problem}).set("members", members));
    if (is_simulated()) continue;
    const Recipe ours = offers(detail::unfused_strategy(), run.problem).at(1);
    add(run, ours);
    add(run, Recipe(ours).set("members", 1));
  }
  check_all();
}

TEST_F(PipelineRecipes, StepsWithIndicesFarOutside) {
  // A repeated edge holds every position, so these kernels count in 64 bits.
  PipelineCase run = random_data(
      detail::PipelineAccess::draft(Pipeline::parse("40x8 axes=1 batch=2 ishape=11 pad=edge reduce=sum:40")
                                        .array("at", "i64", {8})
                                        .load("x[at + i0]")
                                        .output("placed", "oshape=5", "", "", "at")));
  const std::array<std::int64_t, 8> at{-3, 4, (1LL << 32) + 2, -(1LL << 32) + 1, 1LL << 40, 0, 9, INT32_MIN};
  std::memcpy(run.array("at").data(), at.data(), sizeof at);
  add(run, planner().plain({run.problem}));
  check_all();
}

TEST_F(PipelineRecipes, StepsReadIntegersExactlyInSubscripts) {
  detail::Draft draft =
      detail::PipelineAccess::draft(Pipeline::parse("8 batch=2")
                                        .array("at", "i32", {8})
                                        .array("w", "f32", {7})
                                        .load("x * w[(at + k) % 7] + w[at[7 - i0] % 7] * (at > 0)"));
  draft.scalars = {{"k", true, true}};
  PipelineCase run = random_data(draft);
  std::array<std::int32_t, 8> at{};
  for (int i = 0; i < 8; ++i) at.at(i) = (1 << 30) + i;
  std::memcpy(run.array("at").data(), at.data(), sizeof at);
  run.scalars = {{0x1p40, -3}};
  add(run, planner().plain({run.problem}));
  add(run, offers(detail::block_strategy(), run.problem).at(0));
  check_all();
}

TEST_F(PipelineRecipes, StepsWithAMinimumInTilesAlongAnAxis) {
  const PipelineCase run = random_data(detail::parse_draft("c2r 10x8 axes=1 batch=2 reduce=min:2"));
  const Recipe plain = planner().plain({run.problem});
  add(run, joined(plain, Recipe::parse("tile=4 streams=2 along=0")));
  check_all();
}

TEST_F(PipelineRecipes, AGraphOfTilesIsNotReplayedForAnotherChunk) {
  const PipelineCase run = random_data(detail::parse_draft("conv 16 batch=16 filters=16"));
  const detail::WorkArray work(run.problem, 4, {false, true, false});
  const Recipe inner = joined(planner().first_of_our_own({work.transforms.at(0)}),
                              Recipe::parse("tile=2 streams=1 launch=graph"));
  add(run, detail::with_part(Recipe::parse("strategy=unfused fuses=spectrum members=4"), "both.", inner));
  check_all();
}

TEST_F(PipelineRecipes, StepsPartlyInOurKernels) {
  constexpr std::array kFusings{std::pair{"load,spectrum", detail::Fused{true, true, false}},
                                std::pair{"load,store", detail::Fused{true, false, true}},
                                std::pair{"spectrum,store", detail::Fused{false, true, true}},
                                std::pair{"spectrum", detail::Fused{false, true, false}},
                                std::pair{"load", detail::Fused{true, false, false}},
                                std::pair{"store", detail::Fused{false, false, true}}};
  const std::vector<PipelineCase> runs = steps(9000, 80);
  for (std::size_t turn = 0; turn < runs.size(); ++turn) {
    const Description& problem = runs[turn].problem;
    const std::int64_t members = turn % 3 == 0 ? 1 : detail::member_count(problem.fft());
    // The first that our kernels take, from a place that moves on.
    for (std::size_t k = 0; k < kFusings.size(); ++k) {
      const auto& [word, fused] = kFusings.at((turn + k) % kFusings.size());
      if (!convolves(problem) && (fused.spectrum || fused.load == fused.store)) continue;
      Recipe recipe = Recipe().set("strategy", "unfused").set("fuses", word).set("members", members);
      const detail::WorkArray work(problem, detail::unfused::capacity_for(problem, fused, members), fused);
      for (const Description& part : work.transforms) {
        const char* prefix = convolves(part)                  ? "both."
                             : detail::is_inverse(part.fft()) ? "inverse."
                                                              : "forward.";
        recipe = detail::with_part(recipe, prefix, planner().first_of_our_own({part}));
      }
      if (!planner().accepts(problem, recipe)) continue;
      add(runs[turn], recipe);
      break;
    }
  }
  EXPECT_GE(check_all(), runs.size() / 2);
}

TEST_F(PipelineRecipes, SumsComeBeforeTheInverse) {
  const std::vector pipelines{
      // A filter's gradient.
      Pipeline::parse("corr r2c 3x2x32 axes=2 from=16 filter=16 filters=6 to=9 reduce=sum over=0"),
      // Runs that are no boxes, whose sums are transformed as they lie.
      Pipeline::parse("conv 16x3 axes=0 batch=4 reduce=sum:2"),
      Pipeline::parse("conv r2c 8x12 batch=9 to=5x7+1,2 shift=out otype=f16 reduce=sum:3")
          .array("w", "f32", {9, 1, 7})
          .spectrum("x * w")
          .after("x * x + i1")};
  for (const Pipeline& pipeline : pipelines) {
    const PipelineCase run = random_data(detail::PipelineAccess::draft(pipeline));
    std::vector<Recipe> recipes = offers(detail::unfused_strategy(), run.problem);
    std::erase_if(recipes, [](const Recipe& recipe) { return !recipe.has("sums"); });
    ASSERT_EQ(recipes.size(), 3) << run.description();
    if (is_simulated() && &pipeline != pipelines.data()) recipes.erase(recipes.begin(), recipes.end() - 1);
    for (const Recipe& recipe : recipes) add(run, recipe);
    add(run, Recipe(recipes.back()).set("members", 1));
    const std::int64_t granule = granule_of(run.problem, detail::kBatchDim);
    if (granule < run.problem.batch())
      add(run, Recipe(recipes.back()).set("tile", granule).set("streams", 2));
  }
  check_all();
}

TEST_F(PipelineRecipes, FusedStepsOfApplications) {
  std::vector<FusedStep> all = fused_steps();
  all.erase(all.begin() + (is_simulated() ? std::min<int>(scaled(20), std::ssize(all)) : std::ssize(all)),
            all.end());
  for (const auto& [pipeline, text] : all) {
    const PipelineCase run = random_data(detail::PipelineAccess::draft(pipeline));
    const Recipe recipe = Recipe::parse(text);
    add(run, recipe);
    const std::int64_t granule = granule_of(run.problem, detail::kBatchDim);
    if (granule < run.problem.batch()) add(run, Recipe(recipe).set("tile", granule).set("streams", 2));
  }
  check_all();
}

TEST_F(PipelineRecipes, FusedStepsAtRealLengths) {
  if (is_simulated()) GTEST_SKIP() << "too slow without a GPU";
  for (const Pipeline& pipeline : fused_steps_at_real_lengths()) {
    const PipelineCase run = random_data(detail::PipelineAccess::draft(pipeline));
    const std::vector<Recipe> recipes = offers(detail::block_strategy(), run.problem);
    ASSERT_FALSE(recipes.empty()) << run.description();
    add(run, recipes.front());
    add(run, Recipe(recipes.back()).set("grid", 5).set("ahead", 0));
  }
  check_all();
}

TEST_F(PipelineRecipes, FusedStepsAtRandom) {
  const auto is_taken_by = [&](const Strategy& strategy) {
    return [&](const Description& problem) { return !offers(strategy, problem).empty(); };
  };
  check_offers(detail::block_strategy(), steps(11000, 60, is_taken_by(detail::block_strategy())));
  check_offers(detail::passes_strategy(), steps(12000, 20, is_taken_by(detail::passes_strategy())));
}

TEST_F(PipelineRecipes, StepsInTilesAndFromTheHost) {
  std::vector<PipelineCase> runs = steps(10000, 60, can_be_tiled);
  for (std::size_t turn = 0; turn < runs.size(); ++turn) {
    Description& problem = runs[turn].problem;
    Recipe words = tile_words(problem, turn);
    if (turn % 3 == 0) {
      words.set("launch", turn % 2 == 0 ? "graph" : "direct");
    } else {
      problem = located(problem, turn % 3 == 1 ? Location::pinned : Location::pageable);
    }
    const detail::Tiling tiling = detail::Tiling::of(problem, words);
    const Description tile = is_on_device(problem) ? tile_problem(problem, tiling.dim(), tiling.width())
                                                   : device_part(problem, words);
    const Recipe recipe = joined(is_simulated() ? planner().plain({tile}) : inner_recipe(tile), words);
    if (planner().accepts(problem, recipe)) add(runs[turn], recipe);
  }
  EXPECT_GT(check_all(), runs.size() * 3 / 4);
}

TEST_F(PipelineRecipes, FurtherOutputsOfDataOnTheHost) {
  const PipelineCase whole = random_data(
      detail::PipelineAccess::draft(Pipeline::parse("r2c 6x8 axes=1 batch=5")
                                        .output("peak", "real_output reduce=argmax over=1", "norm(x)")
                                        .output("low", "to=3 reduce=sum:2 ostrides=20,5,1")));
  for (const char* text : {"slabs=2", "tile=2 streams=2 host=stage threads=2", "tile=3 streams=2"}) {
    const Recipe words = Recipe::parse(text);
    PipelineCase run = whole;
    run.problem = located(run.problem, words.has("host") ? Location::pageable : Location::pinned);
    add(run, joined(planner().plain({device_part(run.problem, words)}), words));
  }
  check_all();
}

TEST_F(PipelineRecipes, Block) {
  const auto has_one_axis = [](const Description& problem) { return !has_several_axes(problem); };
  EXPECT_GE(check_offers(detail::block_strategy(), pipelines(3000, 80, has_one_axis)), 0.5);
}

TEST_F(PipelineRecipes, BlockOnPlanes) {
  const auto has_two_axes = [](const Description& problem) {
    return detail::axes_of(problem.fft()).size() == 2;
  };
  EXPECT_GE(check_offers(detail::block_strategy(), pipelines(3500, 40, has_two_axes)), 0.2);
}

TEST_F(PipelineRecipes, Passes) {
  EXPECT_GE(check_offers(detail::passes_strategy(), pipelines(4000, 50, has_several_axes)), 0.5);
}

TEST_F(PipelineRecipes, CosineKinds) { check_every_way(random_cosine_pipeline, 80); }

TEST_F(PipelineRecipes, ManyAxes) { check_every_way(random_pipeline_of_many_axes, 30); }

TEST_F(PipelineRecipes, Mirrors) {
  check_every_way(
      [](std::uint64_t seed, PipelineChoices choices) {
        choices.mirrors = true;
        return (seed % 4 == 3 ? random_cosine_pipeline : random_pipeline)(seed, choices);
      },
      40);
}

TEST_F(PipelineRecipes, BaselinesOfCosineKindsAndManyAxes) {
  std::vector<Problem> problems = contract_problems();
  std::erase_if(problems, [](const Problem& problem) { return detail::cufft_strategy().suits(problem); });
  for (const char* kind : {"dct", "dst"}) {
    for (const char* rest : {"1 2x3", "2 1x2x5", "3 1x2x5", "4 1x2x5"}) {
      problems.push_back(Problem::parse(std::string(kind) + rest + " batch=2 norm=ortho"));
    }
  }
  for (const char* words : {"overwrite", "inplace", "istrides=900,420,200,100,48,22,10,4,1"}) {
    problems.push_back(Problem::parse(std::string("c2r 2x2x2x2x2x2x2x5 batch=2 ") + words));
  }
  for (const Problem& problem : problems) {
    const PipelineCase run = random_data({problem});
    add(run, planner().plain({run.problem}));
  }
  check_all();
}

TEST_F(PipelineRecipes, Tiles) {
  const std::vector<PipelineCase> runs = pipelines(5000, 40, can_be_tiled);
  for (std::size_t turn = 0; turn < runs.size(); ++turn) {
    const Description& problem = runs[turn].problem;
    const Recipe words = tile_words(problem, turn).set("launch", turn % 3 == 0 ? "graph" : "direct");
    const detail::Tiling tiling = detail::Tiling::of(problem, words);
    const Recipe recipe = joined(inner_recipe(tile_problem(problem, tiling.dim(), tiling.width())), words);
    // A tile whose frames no longer overlap is bare, and the ragged one may not suit the same kernels.
    if (planner().accepts(problem, recipe)) add(runs[turn], recipe);
  }
  EXPECT_GT(check_all(), runs.size() * 3 / 4);
}

TEST_F(PipelineRecipes, DataOnTheHost) {
  struct Frame {
    Location in;
    Location out;
    const char* words;
    bool has_tiles = true;
  };
  const std::array frames{
      Frame{Location::pageable, Location::pageable, "host=stage threads=2"},
      Frame{Location::pinned, Location::pinned, ""}, Frame{Location::pageable, Location::pageable, "", false},
      Frame{Location::device, Location::pinned, ""}, Frame{Location::pageable, Location::device, "host=pin"}};
  std::vector<PipelineCase> runs = pipelines(6000, 40, can_be_tiled);
  for (std::size_t turn = 0; turn < runs.size(); ++turn) {
    Description& problem = runs[turn].problem;
    const Frame& frame = frames[turn % (problem.inplace ? 3 : frames.size())];
    problem.tensors[Description::kInput].at = frame.in;
    problem.tensors[Description::kOutput].at = frame.out;
    const Recipe words =
        joined(frame.has_tiles ? tile_words(problem, turn) : Recipe(), Recipe::parse(frame.words))
            .set("slabs", problem.inplace ? 1 : 2);
    const Recipe recipe = joined(inner_recipe(device_part(problem, words)), words);
    if (planner().accepts(problem, recipe)) add(runs[turn], recipe);
  }
  EXPECT_GT(check_all(), runs.size() * 3 / 4);
}

TEST_F(PipelineRecipes, FramesThatOverlapAndNarrowNumbersComeFromTheHost) {
  for (const char* text :
       {"r2c 64 batch=40 istrides=24,1 itype=i16 data=pageable", "r2c 30 batch=9 istrides=0,1 data=pageable",
        "r2c 6x5 batch=7 istrides=70,1,9 itype=u8 otype=f16 data=pinned",
        "corr 16 batch=9 istrides=4,1 data=pinned",
        // A small negative integer has the bits of a NaN.
        "r2c 16 batch=9 istrides=40,2 itype=i32 data=pinned"}) {
    const PipelineCase run = random_data(detail::parse_draft(text));
    const Recipe plain = planner().plain({run.problem});
    add(run, plain);
    add(run, Recipe(plain).set("tile", 4).set("streams", 2));
  }
  check_all();
}

}  // namespace
}  // namespace fftune::test
