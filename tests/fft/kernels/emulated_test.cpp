#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <span>

#include "cases.hpp"
#include "devices.hpp"
#include "emulator/emulator.hpp"
#include "fft/kernels/search/search.hpp"

namespace fftune::test {
namespace {

using Choice = std::pair<Problem, Recipe>;

constexpr std::byte kPoison{0xff};

Emulator emulator_for(const std::vector<Choice>& choices) {
  std::vector<passes::Program> programs;
  for (const auto& [problem, recipe] : choices)
    programs.push_back(passes::program_of(problem, recipe, kH100));
  return Emulator(std::move(programs));
}

Emulator::Arrays arrays_for(const Problem& problem) {
  return {random_input(problem), Bytes(problem.inplace ? 0 : problem.output_bytes(), kPoison), {}};
}

void expect_right(const Emulator& emulator, std::size_t index, const Problem& problem) {
  Emulator::Arrays arrays = arrays_for(problem);
  const Bytes input = arrays.in;
  const bool convolves = problem.operation != Operation::transform;
  const Bytes filter = convolves ? random_filter(problem) : Bytes();
  if (convolves) arrays.filter_spectrum = filter_spectrum(problem, filter.data());
  emulator.run(index, arrays, problem.batch);

  const Bytes& output = problem.inplace ? arrays.in : arrays.out;
  EXPECT_LE(relative_error(problem, output.data(), reference(problem, input.data(), filter.data())),
            allowed_error(problem.precision));
  if (problem.inplace) return;
  EXPECT_TRUE(problem.overwrite || arrays.in == input) << "the input changed";
  const std::vector<bool> mask = output_mask(problem);
  for (std::size_t i = 0; i < mask.size(); ++i)
    ASSERT_TRUE(mask[i] || output[i] == kPoison) << "gap byte " << i;
}

void expect_all_right(const std::vector<Choice>& choices) {
  const Emulator emulator = emulator_for(choices);
  for (std::size_t i = 0; i < choices.size(); ++i) {
    SCOPED_TRACE(choices[i].first.text() + ": " + choices[i].second.text());
    expect_right(emulator, i, choices[i].first);
  }
}

void expect_all_right(std::span<const KernelCase> cases) {
  std::vector<Choice> choices;
  for (const KernelCase& one : cases) choices.emplace_back(Problem::parse(one.problem), recipe_of(one));
  expect_all_right(choices);
}

TEST(EmulatedKernels, TransformLines) { expect_all_right(kLineCases); }
TEST(EmulatedKernels, TransformRealLines) { expect_all_right(kRealCases); }
TEST(EmulatedKernels, TransformPlanes) { expect_all_right(kPlaneCases); }
TEST(EmulatedKernels, SplitPlanes) { expect_all_right(kSplitPlaneCases); }
TEST(EmulatedKernels, PairBinsInAStage) { expect_all_right(kPairedCases); }
TEST(EmulatedKernels, TransformLongAxes) { expect_all_right(kLongCases); }
TEST(EmulatedKernels, Convolve) { expect_all_right(kConvolutionCases); }
TEST(EmulatedKernels, TransformTwinLines) { expect_all_right(kTwinCases); }
TEST(EmulatedKernels, JoinPasses) { expect_all_right(kJoinedCases); }

TEST(EmulatedKernels, RunWhatTheSearchSuggests) {
  std::vector<Choice> choices;
  for (const char* text : {"52329", "f64 8191 batch=2", "r2c 202x106 inplace", "65537"}) {
    const Problem problem = Problem::parse(text);
    const passes::Search search(problem, kH100, {});
    const std::vector<Recipe> single = search.first_recipes(true);
    choices.emplace_back(problem, single.empty() ? search.first_recipes(false).at(0) : single[0]);
  }
  expect_all_right(choices);
}

TEST(EmulatedKernels, CountMembersIn64Bits) {
  const KernelCase huge{"6x5 axes=0 batch=1000000000", "fft=3x2 ept=3 fpb=16 block=32"};
  expect_right(emulator_for({{Problem::parse(huge.problem), recipe_of(huge)}}), 0,
               Problem::parse("6x5 axes=0 batch=9"));
}

TEST(EmulatedKernels, KeepMembersApart) {
  const KernelCase shared_block{"r2c 251 batch=8", "fft=rader251:25x10 ept=25 fpb=4 block=64"};
  const Problem problem = Problem::parse(shared_block.problem);
  const Emulator emulator = emulator_for({{problem, recipe_of(shared_block)}});
  Emulator::Arrays arrays = arrays_for(problem);
  const Values expected = reference(problem, arrays.in.data());
  const float nan = NAN;
  std::memcpy(&arrays.in[(251 + 7) * sizeof nan], &nan, sizeof nan);
  emulator.run(0, arrays, 6);

  const Values actual = output_values(problem, arrays.out.data());
  for (std::ptrdiff_t member = 0; member < 8; ++member) {
    const auto part = [&](const Values& all) { return Values(&all[member * 126], &all[member * 126] + 126); };
    const bool poisoned_or_left_out = member == 1 || member >= 6;
    EXPECT_EQ(relative_error(part(actual), part(expected)) > allowed_error(Precision::f32),
              poisoned_or_left_out)
        << "member " << member;
  }
}

}  // namespace
}  // namespace fftune::test
