// Kernels that take their sizes with each call, under the emulator.

#include <fmt/format.h>

#include "fft/kernels/lower/source.hpp"
#include "fused_rig.hpp"
#include "graph/sizes.hpp"

namespace fftune::test {
namespace {

using detail::Description;

std::string source_of(const passes::Program& program) {
  std::string all;
  for (std::size_t l = 0; l < program.launches.size(); ++l) all += kernel_source(program.specs_of(l));
  return all;
}

TEST(AnySize, KernelsServeTheWholeFamilyWhicheverProblemOpenedIt) {
  const auto words = [](const char* text) { return Pipeline::parse(text); };
  const auto windowed = [&](const char* text, const std::vector<std::int64_t>& gains) {
    return words(text).array("w", "f32", {40}).array("g", "f32", gains).load("x * w * g + b");
  };
  const auto bands = [](int samples, int batch) {
    return Pipeline::parse(
               fmt::format("r2c {}x40 axes=1 batch={} ishape={} pad=reflect real_output matrix=bank",
                           1 + samples / 16, batch, samples))
        .array("w", "f32", {40})
        .array("bank", "f32", {21, 6})
        .load("x[16 * i0 + i1 - 20] * w")
        .store("norm(x)")
        .output("bins", "");
  };
  const std::string line = "strategy=block fft=5x4 ept=5 fpb=3 block=32";
  const std::string split =
      "strategy=passes route=split:8x6 ept1=8 fpb1=4 block1=32 ept2=6 fpb2=8 block2=32 ";
  const std::vector<std::pair<std::vector<Pipeline>, std::string>> families{
      {{bands(205, 2), bands(100, 5)}, line},
      {{windowed("r2c 9x40 axes=1 batch=2 istrides=200,16,1", {9, 1}),
        windowed("r2c 2x40 axes=1 batch=7 istrides=61,7,1", {2, 1})},
       line},
      {{words("c2r 1x40 axes=1 batch=5 from=20 to=31+2"), words("c2r 7x40 axes=1 from=1 to=8+30")},
       line + " stage_in=1 grid=2"},
      {{words("20 batch=4 from=12+4 pad=reflect istrides=50,3 ostrides=41,2"),
        words("20 from=9+3 pad=reflect istrides=0,2 ostrides=100,5 batch=2")},
       line},
      {{words("conv r2c 48 batch=6 from=24 to=24 filter=5 filters=3"),
        words("conv r2c 48 batch=10 from=31 to=17+4 filter=12 filters=2")},
       split + "fft1=4 fft2=6 fft3=4 ept3=4 fpb3=8 block3=32"},
      {{words("3x48 axes=1 from=47 itype=i16"), words("1x48 axes=1 batch=4 from=5 itype=i16")},
       split + "fft1=8 fft2=6"},
      {{words("conv r2c 12x16 batch=2 from=7x10 to=7x10+2,3 filter=spectrum"),
        words("conv r2c 12x16 batch=3 from=1x13 to=11x5+1,0 filter=spectrum")},
       "strategy=passes route=line,line fft1=8 ept1=8 fpb1=4 block1=32 fft2=4x3 ept2=4 fpb2=4 block2=32 "
       "fft3=8 ept3=8 fpb3=4 block3=32"},
  };
  std::vector<passes::Program> programs;
  for (const auto& [members, recipe] : families) {
    const auto program_of = [&recipe = recipe](const Pipeline& first) {
      return passes::program_of(opened(detail::PipelineAccess::problem(first)).value(), Recipe::parse(recipe),
                                kH100);
    };
    EXPECT_TRUE(source_of(programs.emplace_back(program_of(members[0]))) == source_of(program_of(members[1])))
        << members[0].text();
  }
  const Emulator emulator(std::move(programs));
  for (std::size_t f = 0; f < families.size(); ++f) {
    for (const Pipeline& member : families[f].first) {
      const PipelineCase data = random_data(detail::PipelineAccess::draft(member));
      ASSERT_EQ(family_of(data.problem), family_of(detail::PipelineAccess::problem(families[f].first[0])));
      EXPECT_EQ(mismatch(data, emulate(emulator, f, data, data.problem.batch())), "") << member.text();
    }
  }
}

TEST(AnySize, KernelsMatchTheReferenceByAnyRecipe) {
  std::vector<PipelineCase> cases;
  std::vector<passes::Program> programs;
  for (std::uint64_t seed = first_seed(10); cases.size() < 5; ++seed) {
    PipelineCase data = random_pipeline(seed, {.expressions = true});
    const std::optional<Description> open = is_bare(data.problem) ? std::nullopt : opened(data.problem);
    const std::optional<Recipe> recipe =
        open && open->any_size ? RandomRecipes(seed).draw(*open) : std::nullopt;
    ASSERT_LT(seed, first_seed(12)) << "too many are declined";
    if (!recipe) continue;
    programs.push_back(passes::program_of(open.value(), *recipe, kH100));
    cases.push_back(std::move(data));
  }
  const Emulator emulator(std::move(programs));
  for (std::size_t i = 0; i < cases.size(); ++i)
    EXPECT_EQ(mismatch(cases[i], emulate(emulator, i, cases[i], cases[i].problem.batch())), "")
        << cases[i].description();
}

}  // namespace
}  // namespace fftune::test
