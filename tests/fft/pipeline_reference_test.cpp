// The reference for pipelines against values worked out by hand, and what its comparison notices.

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "graph/members.hpp"
#include "problem/text.hpp"
#include "support/random_pipeline.hpp"

namespace fftune::test {
namespace {

using detail::Storage;
using testing::HasSubstr;

Bytes stored_as(detail::ElementType type, const Values& values) {
  Bytes bytes(values.size() * detail::bytes_of(type));
  for (std::int64_t at = 0; at < std::ssize(values); ++at) write_element(bytes, type, at, values[at]);
  return bytes;
}

PipelineCase given(const char* text, const Values& input, const Values& filter = {}) {
  PipelineCase run = random_data(detail::parse_draft(text));
  run.input = stored_as(run.problem.input().type, input);
  if (!filter.empty()) run.filter = stored_as(detail::given_filter(run.problem).type, filter);
  return run;
}

std::string differs(const PipelineCase& run, const Values& output) {
  return mismatch(run, stored_as(run.problem.output().type, output));
}

constexpr Number kI{0, 1};

TEST(PipelineReference, PadsAndThenShiftsASignal) {
  EXPECT_EQ(differs(given("4 from=2", {1, 1}), {2, 1.0L - kI, 0, 1.0L + kI}), "");
  EXPECT_EQ(differs(given("conv 5 from=2 shift=in filter=1", {1, 2}, {1}), {0, 0, 0, 1, 2}), "");
  EXPECT_EQ(differs(given("conv 5 to=2+1 shift=out filter=1", {1, 2, 3, 4, 5}, {1}), {5, 1}), "");
}

TEST(PipelineReference, KeepsTheLowestFrequenciesOfASpectrum) {
  EXPECT_EQ(differs(given("4 to=2", {0, 1, 0, 0}), {1, kI}), "");
  EXPECT_EQ(differs(given("4 to=3 shift=out", {0, 1, 0, 0}), {kI, 1, -kI}), "");
  EXPECT_EQ(differs(given("4 inverse from=2 shift=in", {1, 0}), {1, -kI, -1, kI}), "");
  EXPECT_EQ(differs(given("c2r 4 from=2 norm=backward", {4, 2}), {2, 1, 0, 1}), "");
  EXPECT_EQ(differs(given("r2c 2x4 to=2x2 shift=out", {0, 1, 0, 0, 0, 2, 0, 0}), {-1, kI, 3, -3.0L * kI}),
            "");
}

TEST(PipelineReference, CountsLeadingElementsOnBothSidesOfACosineKind) {
  EXPECT_EQ(differs(given("dct1 3 from=2 to=2+1", {1, 2}), {1, -3}), "");
  EXPECT_EQ(differs(given("dct1 3 inverse from=2 to=2", {1, 2}), {1.25, 0.25}), "");
}

TEST(PipelineReference, FiltersAndReducesMembers) {
  EXPECT_EQ(differs(given("r2c conv 4 from=3 filter=2", {1, 2, 3}, {1, 10}), {1, 12, 23, 30}), "");
  EXPECT_EQ(differs(given("r2c corr 4 from=3 filter=2", {1, 2, 3}, {1, 10}), {21, 32, 3, 10}), "");
  EXPECT_EQ(differs(given("r2c conv 2 filter=real_spectrum", {1, 3}, {1, 0}), {2, 2}), "");
  const Values six{1, 2, 3, 4, 5, 6};
  EXPECT_EQ(differs(given("r2c conv 1 batch=6 filters=2 reduce=max:3", six, {1, -1}), {3, 5}), "");
  EXPECT_EQ(differs(given("1x3 batch=2 axes=0 reduce=sum:2", six), {3, 7, 11}), "");
  EXPECT_EQ(differs(given("c2r 1 batch=3 reduce=max:3", {1, std::nanl(""), 2}), {std::nanl("")}), "");
}

TEST(PipelineReference, ShowsAnExpressionItsPlace) {
  detail::Draft draft = detail::parse_draft("2x2 batch=2 axes=1 from=1");
  draft.arrays = {{"w", {Storage::u8, false}, {2, 1}}};
  draft.load = detail::expression_from("x * w", detail::Hook::load);
  draft.out.store = detail::expression_from("x + 10 * b + i1", detail::Hook::store);
  PipelineCase run = random_data(draft);
  run.input = stored_as(run.problem.input().type, {1, 1, 1, 1});
  run.array("w") = stored_as({Storage::u8, false}, {3, 5});
  EXPECT_EQ(differs(run, {3, 4, 15, 16, 23, 24, 35, 36}), "");
}

TEST(PipelineReference, RoundsShortFloatsAsTheirFormatsSay) {
  const auto bits = [](Storage storage, long double value) {
    const Bytes bytes = stored_as({storage, false}, {value});
    return std::to_integer<int>(bytes[0]) + 256 * std::to_integer<int>(bytes[1]);
  };
  EXPECT_EQ(bits(Storage::f16, -1), 0xBC00);
  EXPECT_EQ(bits(Storage::f16, 1 + 0x3p-11L), 0x3C02);
  EXPECT_EQ(bits(Storage::f16, 0x1p-24L), 1);
  EXPECT_EQ(bits(Storage::f16, 65519), 0x7BFF);
  EXPECT_EQ(bits(Storage::f16, 65520), 0x7C00);
  EXPECT_EQ(bits(Storage::bf16, 3.140625), 0x4049);
  EXPECT_EQ(read_element(stored_as({Storage::bf16, true}, {{3.14L, -1}}), {Storage::bf16, true}, 0),
            Number(3.140625, -1));
}

TEST(PipelineReference, NoticesSmallErrorsAndWrittenGaps) {
  for (const auto& [text, error] : {std::pair("64 from=40 ostrides=1,2", 3e-6L),
                                    {"f64 64 to=40 ostrides=1,2", 8e-15L},
                                    {"dct2 8x8 from=5x5 ostrides=1,16,2", 3e-6L},
                                    {"f16 64 ostrides=1,2", 1.5e-3L}}) {
    const PipelineCase run = random_data(detail::parse_draft(text));
    const detail::ElementType type = run.problem.output().type;
    Bytes output = reference_output(run);
    EXPECT_EQ(mismatch(run, output), "");
    write_element(output, type, 1, 0);
    EXPECT_THAT(mismatch(run, output), HasSubstr("is no output"));
    for (std::size_t at = 0; at < output.size() / detail::bytes_of(type); at += 2) {
      write_element(output, type, at, read_element(output, type, at) * (1 + error));
    }
    EXPECT_THAT(mismatch(run, output), HasSubstr("times the tolerance")) << text;
  }
}

TEST(RandomPipelines, AreValidAndUseEveryWord) {
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const PipelineCase run = random_pipeline(seed, {.expressions = true});
    SCOPED_TRACE(run.description());
    for (const auto& field : detail::fields_of(run.pipeline().text()))
      seen.insert({field.first, field.second});
    if (detail::run_extents(run.problem).empty()) seen.insert("unaligned runs");
    if (detail::find_overlap(run.problem.input())) seen.insert("overlap");
    EXPECT_EQ(mismatch(run, reference_output(run)), "");
    if (!run.problem.inplace) {
      EXPECT_NE(mismatch(run, blank_output(run)), "");
    }
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"from", "to", "shift", "itype", "otype", "real_output", "spectrum",
                                           "real_spectrum", "filters", "reduce", "expressions", "inplace",
                                           "c2r", "corr", "f64", "unaligned runs", "overlap"}));
}

TEST(RandomPipelines, CoverEveryCosineKindAndEveryNumberOfAxes) {
  std::set<Kind> kinds;
  std::set<std::size_t> ranks;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    for (const auto make : {random_cosine_pipeline, random_pipeline_of_many_axes}) {
      const PipelineCase run = make(seed, {.expressions = true});
      kinds.insert(run.problem.fft().kind);
      ranks.insert(detail::axes_of(run.problem.fft()).size());
      EXPECT_EQ(mismatch(run, reference_output(run)), "") << run.description();
    }
  }
  EXPECT_EQ(kinds.size(), 11U);
  EXPECT_EQ(ranks.size(), 8U);
}

}  // namespace
}  // namespace fftune::test
