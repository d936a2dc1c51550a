// Subscripts, several outputs, matrices and scatters in our own kernels, under the emulator.

#include "fused_steps.hpp"

#include "device/jit.hpp"
#include "fft/kernels/lower/kernel_files.hpp"
#include "fft/kernels/lower/source.hpp"
#include "fft/kernels/lower/writes.hpp"
#include "fused_rig.hpp"

namespace fftune::test {
namespace {

PipelineCase data_for(const Pipeline& pipeline) {
  return random_data(detail::PipelineAccess::draft(pipeline));
}

TEST(FusedSteps, OfRealProgramsMatchTheReference) {
  std::vector<FusedRun> runs;
  for (const auto& [pipeline, recipe] : fused_steps())
    runs.push_back({data_for(pipeline), Recipe::parse(recipe)});
  expect_all_match(runs);
}

TEST(FusedSteps, ReadAsTheReferenceDoesByAnyRecipe) {
  expect_most_match(
      [](std::uint64_t seed, PipelineChoices) {
        return random_pipeline(seed, {.expressions = true, .reads = true});
      },
      first_seed(20), 10);
}

TEST(FusedSteps, WriteAsTheReferenceDoesByAnyRecipe) {
  const auto draw = [](std::uint64_t seed, PipelineChoices) {
    return random_pipeline(seed, {.expressions = true, .reads = seed % 3 == 0, .writes = true});
  };
  expect_most_match(draw, first_seed(30), 12);
}

/// Draws steps that have a rare property.
template <class Draw, class Suits>
auto drawing_only(Draw draw, Suits suits) {
  return [=](std::uint64_t seed, const PipelineChoices&) {
    for (std::uint64_t next = seed << 16;; ++next) {
      PipelineCase run = draw(next, {.expressions = true, .reads = seed % 2 == 0, .writes = next % 4 != 0});
      if (suits(run.problem)) return run;
    }
  };
}

bool is_taken(const detail::Description& problem) {
  const passes::Search search(problem, kH100, {});
  return !search.first_recipes(true).empty() || !search.first_recipes(false).empty();
}

TEST(FusedSteps, OfCosineTransformsMatchTheReferenceByAnyRecipe) {
  expect_most_match(drawing_only(random_cosine_pipeline, is_taken), first_seed(40), 6);
}

TEST(FusedSteps, MixMembersAsTheReferenceDoesByAnyRecipe) {
  const auto draw = [](std::uint64_t seed, PipelineChoices choices) {
    return random_pipeline(
        seed, {.expressions = true, .reads = choices.reads, .mixing = true, .writes = seed % 2 == 0});
  };
  const auto mixes = [](const detail::Description& problem) {
    return mixed_members(problem) > 1 && is_taken(problem);
  };
  expect_most_match(drawing_only(draw, mixes), first_seed(60), 10);
  expect_most_match(drawing_only(draw, mixes), first_seed(70), 2, RandomRecipes::With::a_join);
}

TEST(FusedSteps, WriteAbuttingFramesByAnyRecipe) {
  expect_most_match(drawing_only(random_pipeline, passes::abuts), first_seed(50), 6);
}

/// One column has no weights, one has more than shared memory holds, and one has a gap.
TEST(FusedMatrix, TakesBandsOfAnyWidth) {
  constexpr std::int64_t kBins = 33;
  constexpr std::int64_t kColumns = 40;
  PipelineCase data = data_for(Pipeline::parse("r2c 64 batch=9 real_output matrix=bank")
                                   .array("bank", "f32", {kBins, kColumns})
                                   .store("abs(x)"));
  for (std::int64_t k = 0; k < kBins; ++k) {
    for (std::int64_t column = 0; column < kColumns; ++column) {
      const bool is_held =
          column == 7 || (column == 9 ? k % 5 == 2 : column != 3 && std::abs(k - column) <= column / 12);
      if (!is_held) write_element(data.array("bank"), {}, k * kColumns + column, 0);
    }
  }
  expect_all_match({{data, suggested_for(data.problem)}});
}

TEST(FusedSteps, AMelSpectrogramIsOneKernel) {
  const Pipeline mel =
      Pipeline::parse("r2c 3001x400 axes=1 batch=64 ishape=480000 pad=reflect real_output matrix=bank")
          .array("window", "f32", {400})
          .array("bank", "f32", {201, 80})
          .load("x[160 * i0 + i1 - 200] * window")
          .store("norm(x)")
          .after("log10(fmax(x, 1e-10f))");
  const detail::Description problem = detail::PipelineAccess::problem(mel);
  const passes::Program program = passes::program_of(problem, suggested_for(problem), kH100);
  EXPECT_EQ(program.launches.size(), 1);
  EXPECT_EQ(program.scratch_bytes, 0);
}

TEST(FusedSteps, AShortRunIsSoonTriedAbreast) {
  for (const Pipeline& pipeline :
       {Pipeline::parse("conv r2c 2046x2880 batch=8 from=256x256 reduce=max:8")
            .output("which", "reduce=argmax:8")
            .output("sum", "reduce=sum:8")
            .output("squares", "reduce=sum:8", "x * x"),
        Pipeline::parse("conv r2c 4096x4096 batch=8 from=192x192 reduce=max:8"),
        Pipeline::parse("inverse 16x15x640x368 axes=2,3 shift=both real_output reduce=sum:15")
            .store("norm(x)")}) {
    const passes::Search search(detail::PipelineAccess::problem(pipeline), kH100, {});
    const std::vector<Recipe> recipes = search.first_recipes(false);
    const auto is_abreast = [&](std::size_t i) {
      return passes::is_abreast(passes::design_of(recipes.at(i)).route);
    };
    EXPECT_TRUE(is_abreast(0) || is_abreast(1)) << pipeline.text();
  }
}

TEST(FusedSteps, CompileUnderNvrtc) {
  for (const auto& [pipeline, route] :
       {std::pair(Pipeline::parse("c2r 16 batch=8 reduce=argmax:4"), " route=line,reduce"),
        {Pipeline::parse("c2r 9x16 axes=1 oshape=40 pad=reflect").at("4 * i0 + i1 - 7"), ""},
        {Pipeline::parse("conv r2c 2x16 axes=1").spectrum("x[1 - i0, i1]").store("x * x[0, i1]"), ""}}) {
    const Recipe recipe = Recipe::parse("strategy=block fft=8 ept=8 fpb=4 block=32" + std::string(route));
    const passes::Program program =
        passes::program_of(detail::PipelineAccess::problem(pipeline), recipe, kH100);
    const detail::JitSource source{kernel_source(program.specs), passes::kernel_files(),
                                   kH100.compute_capability};
    EXPECT_THAT(detail::compile(source, false), testing::HasSubstr(kernel_name(program.specs)));
  }
}

TEST(FusedSteps, RunTheComponentsOfACrossProductTogether) {
  const Pipeline cross = Pipeline::parse("r2c 3x96x96x96 axes=1,2,3").load("x[(i0 + 1) % 3, i1, i2, i3] * x");
  const passes::Schedule schedule =
      schedule_of(detail::PipelineAccess::problem(cross), passes::parse_route("line,line,line"));
  std::vector<int> dims;
  for (const passes::Index& index : schedule.passes.front().members) dims.push_back(index.dim);
  EXPECT_THAT(dims, testing::ElementsAre(3, 1, 2, 0));
  EXPECT_EQ(passes::slice_count(std::span(schedule.passes).first(2)), 96 * 3);
}

TEST(FusedSteps, AreDeclinedWhereTheKernelsWouldBreakAPromise) {
  const auto scatter = [](const std::string& more) {
    return Pipeline::parse("4x16 axes=1 oshape=30 " + more).array("start", "i64", {4, 1}).at("start + i1");
  };
  for (const Pipeline& pipeline :
       {scatter("deterministic"), scatter("otype=f16"), scatter("").after("x * x"),
        Pipeline::parse("4x4x16 axes=2").store("x[i1, i0, i2]"),
        Pipeline::parse("dct2 4x16 axes=1").store("x[0, i1]"),
        Pipeline::parse("4x16 axes=1 reduce=sum over=0").store("x * x[0, i1]"),
        Pipeline::parse("16 to=5").output("all", ""), Pipeline::parse("dst4 15x5 oshape=9x3").at("i0, i1"),
        Pipeline::parse("dct3 4x12 oroll=3,0"), Pipeline::parse("dct2 12 from=1+3 pad=edge"),
        Pipeline::parse("c2r 16 batch=200 reduce=argmax:100"),
        Pipeline::parse("64x64 oshape=63").array("bin", "i64", {64, 64}).at("bin"),
        Pipeline::parse("9x16 axes=1 oshape=10 pad=reflect").at("i0 + i1 - 7"),
        Pipeline::parse("9x16 axes=1 oshape=40 pad=edge").at("4 * i0 + i1 - 7"),
        Pipeline::parse("9x16 axes=1 oshape=40 pad=reflect").at("4 * i0 + i1 - 7").after("x * x")}) {
    EXPECT_FALSE(is_taken(detail::PipelineAccess::problem(pipeline))) << pipeline.text();
  }
}

}  // namespace
}  // namespace fftune::test
