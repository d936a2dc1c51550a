// The problem layer's part of pipelines: their text, their geometry, and the public Pipeline and Operands.

#include <gmock/gmock.h>

#include <set>

#include "fftune/error.hpp"
#include "graph/members.hpp"
#include "problem/pipeline_access.hpp"
#include "problem/text.hpp"
#include "support/random_pipeline.hpp"

namespace fftune::detail {
namespace {

using Sizes = std::vector<std::int64_t>;
using testing::ElementsAre;

auto refuses_with(const char* cause) { return testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)); }

Description pipeline_of(const char* text) { return parse_description(text); }

/// The element that each position of an axis is, or -1.
Sizes elements_of(const Description& problem, Side side, int axis) {
  Sizes elements(problem.fft().shape[axis], -1);
  for (const auto& [first, end, start, step] : segments_of(problem, side, axis + 1)) {
    for (std::int64_t at = first; at < end; ++at) elements.at(at) = start + step * at;
  }
  return elements;
}

TEST(PipelineText, HasOneSpelling) {
  for (const auto& [given, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"shift=BOTH to=4x4+1,2 inverse 8x8 from=(3, 5)",
            "c2c f32 8x8 inverse from=3x5 to=4x4+1,2 shift=both"},
           {"8x8 from=8x8 to=8x8+0,0 shift=none itype=f32 otype=f32 reduce=sum:1", "c2c f32 8x8"},
           {"r2c 8 to=5 shift=out", "r2c f32 8"},
           {"c2r 8 shift=both real_output", "c2r f32 8 shift=out"},
           {"dct2 8 from=8 to=5+3 real_output", "dct2 f32 8 to=5+3"},
           {"bf16 8", "c2c f32 8 itype=bf16 otype=bf16"},
           {"otype=f32 f16 8", "c2c f32 8 itype=f16"},
           {"f64 8 itype=f32", "c2c f64 8 itype=f32"},
           {"3x8x8 axes=1,2 from=3x4x5", "c2c f32 3x8x8 axes=1,2 from=4x5"},
           {"conv 8 filter=8 filters=1", "c2c conv f32 8"},
           {"conv 8 filter=signal filters=2", "c2c conv f32 8 filters=2"},
           {"reduce=max:2 corr r2c 8 batch=4 filter=3", "r2c corr f32 8 batch=4 filter=3 reduce=max:2"},
           // Release 0.1 told these from others that have the same graph.
           {"1 shift=both", "c2c f32 1 shift=both"},
           {"8 inverse to=2+5 shift=out", "c2c f32 8 inverse to=2+5 shift=out"},
           {"corr 8 filter=real_spectrum", "c2c corr f32 8 filter=real_spectrum"},
           {"8 batch=2 from=4 istrides=4,1 overwrite", "c2c f32 8 batch=2 from=4"},
           {"8 batch=2 istrides=0,1 overwrite", "c2c f32 8 batch=2 istrides=0,1"}}) {
    EXPECT_EQ(Pipeline::parse(given).text(), expected) << given;
  }
}

TEST(PipelineText, ReadsBackAsItWasWritten) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Description problem = test::random_pipeline(seed).problem;
    const Description again = parse_description(problem.text());
    EXPECT_EQ(again.text(), problem.text());
    for (const Side side : {Side::input, Side::output}) {
      EXPECT_EQ(again.tensor(side).strides, problem.tensor(side).strides) << problem.text();
      for (const int axis : axes_of(problem.fft()))
        EXPECT_EQ(elements_of(again, side, axis), elements_of(problem, side, axis)) << problem.text();
    }
  }
}

TEST(PipelineText, NamesWhatIsWrong) {
  for (const auto& bad : std::initializer_list<std::pair<const char*, const char*>>{
           {"8 from=9", "from=9 is outside the shape"},
           {"8 from=0", "outside the shape"},
           {"r2c 8 to=6", "up to 5"},
           {"8x8 to=4", "each of the 2 transformed axes"},
           {"3x8 axes=1 from=2x4", "axis 0, which is not transformed"},
           {"8 to=4+1", "no offset"},
           {"8 inverse to=4+5", "to=4+5 is outside"},
           {"8 inverse to=4+-1", "outside the shape"},
           {"8x8 inverse to=4x4+1", "offset of to="},
           {"dct2 8 shift=in", "takes no shift="},
           {"dst3 8x8 inverse shift=out", "takes no shift="},
           {"dct2 8 to=4+5", "to=4+5 is outside"},
           {"dct2 8 filters=2", "for conv and corr"},
           {"8 from=4 from=5", "contradicts"},
           {"8 f16 f64", "contradicts"},
           {"8 shift=left", "in, out or both"},
           {"8 itype=f8", "storage is"},
           {"8 otype=i16", "integers are for input"},
           {"8 filters=2", "for conv and corr"},
           {"conv 8 filters=0", "at least 1"},
           {"conv 1024 filters=2^40", "2^44"},
           {"conv 8 filter=9", "outside the shape"},
           {"conv 8 filter=taps", "real_spectrum"},
           {"8 reduce=mean:2", "sum, max, min, argmax or argmin"},
           {"8 reduce=sum", "sum:15"},
           {"8 batch=5 reduce=sum:2", "whole runs"},
           {"8 reduce=sum:0", "whole runs"},
           {"8 batch=2 reduce=max:2", "the word real_output"},
           {"8 real_output", "store expression"},
           {"8 from=4 inplace", "same shape and type"},
           {"8 otype=f16 inplace", "same shape and type"},
           {"8 batch=2 reduce=sum:2 inplace", "same shape and type"},
           {"8 batch=2 istrides=0,1 inplace", "at least 1"},
           {"8 batch=2 to=4 ostrides=3,1", "ostrides overlap"},
           {"8 expressions=00", "again as text"},
           {"8 whole=4x8", "tile"}}) {
    EXPECT_THAT([&] { Pipeline::parse(bad.first).text(); }, refuses_with(bad.second)) << bad.first;
  }
  EXPECT_THAT([] { Pipeline::parse("8x16 axes=1,0 from=4x8"); }, refuses_with("ascending"));
  EXPECT_THAT([] { Pipeline::parse("conv 8x16 axes=-1,-2 filter=4x8"); }, refuses_with("ascending"));
  EXPECT_THAT([] { Problem::parse("8 from=4"); }, refuses_with("Pipeline::parse"));
}

Sizes elements_of(const char* text, Side side) {
  const Description problem = pipeline_of(text);
  return elements_of(problem, side, static_cast<int>(problem.fft().shape.size()) - 1);
}

TEST(PipelineWindow, OfASignalCountsLeadingSamples) {
  EXPECT_THAT(elements_of("5 from=2", Side::input), ElementsAre(0, 1, -1, -1, -1));
  EXPECT_THAT(elements_of("5 shift=in", Side::input), ElementsAre(2, 3, 4, 0, 1));
  EXPECT_THAT(elements_of("5 from=3 shift=in", Side::input), ElementsAre(2, -1, -1, 0, 1));
  EXPECT_THAT(elements_of("5 inverse to=2+2", Side::output), ElementsAre(-1, -1, 0, 1, -1));
  EXPECT_THAT(elements_of("conv 5 to=3+1 shift=out", Side::output), ElementsAre(1, 2, -1, -1, 0));
}

TEST(PipelineWindow, ReflectsAsNumPyPads) {
  EXPECT_THAT(elements_of("7 from=4+2", Side::input), ElementsAre(-1, -1, 0, 1, 2, 3, -1));
  EXPECT_THAT(elements_of("9 from=4+2 pad=reflect", Side::input), ElementsAre(2, 1, 0, 1, 2, 3, 2, 1, 0));
  EXPECT_THAT(elements_of("6 from=4+1 pad=reflect shift=in", Side::input), ElementsAre(2, 3, 2, 1, 0, 1));
  EXPECT_EQ(pipeline_of("pad=reflect shift=in 6 from=4+1").text(), "c2c f32 6 from=4+1 pad=reflect shift=in");
  EXPECT_EQ(pipeline_of("6 from=6 pad=reflect").text(), "c2c f32 6");
  EXPECT_THAT([] { pipeline_of("6 pad=reflect"); }, refuses_with("needs from="));
  EXPECT_THAT([] { pipeline_of("8 from=4 pad=reflect"); }, refuses_with("less padding on each side"));
  EXPECT_THAT([] { pipeline_of("8 inverse from=6 pad=reflect"); }, refuses_with("is a signal"));
  EXPECT_THAT([] { pipeline_of("8 from=6+3"); }, refuses_with("from=6+3 is outside"));
  EXPECT_THAT([] { pipeline_of("8 pad=mean"); }, refuses_with("zero, reflect, edge or wrap"));
}

TEST(PipelineWindow, OfASpectrumCountsTheLowestFrequencies) {
  EXPECT_THAT(elements_of("6 to=3", Side::output), ElementsAre(0, 1, -1, -1, -1, 2));
  EXPECT_THAT(elements_of("6 inverse from=4", Side::input), ElementsAre(0, 1, -1, -1, 2, 3));
  EXPECT_THAT(elements_of("6 to=4 shift=out", Side::output), ElementsAre(2, 3, -1, -1, 0, 1));
  EXPECT_THAT(elements_of("r2c 2x6 to=2x3 shift=out", Side::output), ElementsAre(0, 1, 2, -1, -1, -1));
  EXPECT_THAT(elements_of("4x3 axes=0 to=2 shift=out", Side::output), ElementsAre(0, 1, 2));
}

TEST(PipelineRuns, AreBoxesWhereTheyCanBe) {
  const Description within = pipeline_of("4x8x6 axes=1 batch=5 reduce=sum:12");
  EXPECT_THAT(run_extents(within), ElementsAre(1, 2, 1, 6));
  EXPECT_EQ(granule_of(within, 1), 2);
  EXPECT_THAT(member_strides(within), ElementsAre(24, 6, 0, 1));
  EXPECT_THAT(PipelineAccess::pipeline(within).output_shape(), ElementsAre(5, 2, 8, 1));

  const Description across = pipeline_of("8x6 axes=0 batch=4 reduce=sum:4");
  EXPECT_THAT(run_extents(across), testing::IsEmpty());
  EXPECT_EQ(granule_of(across, kBatchDim), 2);
  EXPECT_EQ(granule_of(across, 2), 0);
  EXPECT_THAT(PipelineAccess::pipeline(across).output_shape(), ElementsAre(6, 8, 1));
}

TEST(PipelinePart, KeepsItsStridesAndItsPlaceInTheWhole) {
  const Description plain = pipeline_of("8x6 axes=0 batch=4 from=3");
  EXPECT_EQ(part_of(plain, 2, 2, true).text(), "c2c f32 8x2 batch=4 axes=0 from=3");
  EXPECT_EQ(part_of(plain, 2, 2, false).text(),
            "c2c f32 8x2 batch=4 axes=0 istrides=18,6,1 ostrides=48,6,1 from=3");

  const Description filtered = pipeline_of("conv 8x6 axes=0 batch=4 filters=5");
  const Description part = part_of(part_of(filtered, 2, 2, true), kBatchDim, 1, true);
  EXPECT_EQ(part.text(), "c2c conv f32 8x2 axes=0 filters=5 whole=4x8x6");
  EXPECT_EQ(member_strides(part), member_strides(filtered));
  EXPECT_EQ(part_of(filtered, kBatchDim, 4, false).text(), filtered.text());
}

TEST(Pipeline, DescribesItsArrays) {
  const Pipeline conv =
      Pipeline::parse("r2c conv 16x12 batch=6 from=9x9 filter=3x2 filters=2 itype=u8 otype=bf16");
  EXPECT_THAT(conv.input_shape(), ElementsAre(6, 9, 9));
  EXPECT_THAT(conv.filter_shape(), ElementsAre(2, 3, 2));
  EXPECT_EQ(conv.input_type() + " " + conv.filter_type() + " " + conv.output_type(), "u8 f32 bf16");
  EXPECT_EQ(conv.input_bytes(), 6 * 9 * 9);
  EXPECT_EQ(conv.output_bytes(), 6 * 16 * 12 * 2);
  EXPECT_EQ(conv.problem().text(), "r2c conv f32 16x12 batch=6");

  Pipeline bins = Pipeline::parse("r2c conv f64 16x12 filter=spectrum");
  EXPECT_THAT(bins.filter_shape(), ElementsAre(1, 16, 7));
  EXPECT_EQ(bins.filter_type(), "c128");
  EXPECT_EQ(Pipeline::parse("8 itype=i8").input_type(), "ci8");
  EXPECT_EQ(Pipeline::parse("conv 8").spectrum("x * x").filter_type(), "");
  EXPECT_EQ(Pipeline::parse("conv 8 filter=signal").spectrum("x * x").filter_type(), "c64");
}

TEST(PipelineKey, CoversAllThatItsCodeDependsOn) {
  const auto made = [] { return Pipeline::parse("conv 8"); };
  const std::set<std::string> keys{made().text(),
                                   made().spectrum("x").text(),
                                   made().load("x * 2").text(),
                                   made().store("x * 2").text(),
                                   made().load("x * s").scalar("s").text(),
                                   made().load("x * s").complex_scalar("s").text(),
                                   made().load("x * s").array("s", "f32", {8}).text(),
                                   made().load("x * s").array("s", "f32", {1}).text(),
                                   made().load("x * s").array("s", "f16", {8}).text()};
  EXPECT_EQ(keys.size(), 9);
}

TEST(PipelineKey, NamesTheGraphAndNotItsSpelling) {
  const auto made = [] { return Pipeline::parse("conv 8"); };
  const std::string key = made().array("w", "f32", {8}).array("v", "f32", {8}).load("x*w - v").text();
  EXPECT_EQ(made().array("dc", "f32", {1, 8}).array("taper", "f32", {8}).load("(taper * x) - dc").text(),
            key);
  EXPECT_EQ(
      made().array("idle", "u8", {3}).array("w", "f32", {8}).array("v", "f32", {8}).load("x*w - v").text(),
      key);
  EXPECT_NE(made().array("w", "f32", {8}).load("x*w - w").text(), key);
  EXPECT_EQ(made().scalar("s").scalar("t").store("s*x + t").text(),
            made().scalar("t").scalar("s").store("t + x*s").text());
  EXPECT_EQ(made().load("x").store(" \n").text(), made().text());
}

TEST(PipelineKey, TellsApartMapsThatNoWordsSay) {
  // Zeros, and then padding that repeats an edge, wraps around or mirrors; a gap; and a reversal.
  const std::vector<AxisMap> maps{{{0, 6}},
                                  {{0, 6}, {6, 8, 5, 0}},
                                  {{0, 6}, {6, 8, -6}},
                                  {{0, 6}, {6, 8, 10, -1}},
                                  {{0, 6}, {6, 8, 11, -1}},
                                  {{0, 3}, {5, 8, -2}},
                                  {{0, 6, 5, -1}}};
  std::set<std::string> keys;
  for (const AxisMap& map : maps) {
    Description padded = pipeline_of("8 from=6");
    Description cropped = pipeline_of("8 inverse to=6");
    padded.stages[0].map[1] = cropped.writes[0].map[1] = map;
    keys.insert({padded.text(), cropped.text()});
  }
  EXPECT_EQ(keys.size(), 2 * maps.size());
  for (const char* said : {"8 from=6", "8 from=6 pad=reflect", "8 inverse to=6"}) {
    EXPECT_THAT(keys, testing::Contains(pipeline_of(said).text()));
    EXPECT_THAT(pipeline_of(said).text(), testing::Not(testing::HasSubstr("map=")));
  }
}

TEST(Description, OfAConvolutionIsTwoStagesWithAProductBetween) {
  const Description problem = Problem::parse("corr r2c 3x8 axes=1");
  ASSERT_EQ(problem.stages.size(), 2);
  EXPECT_EQ(problem.stages[0].fft.text(), "r2c f32 3x8 axes=1");
  EXPECT_EQ(problem.stages[1].fft.text(), "c2r f32 3x8 axes=1 norm=backward");
  EXPECT_TRUE(problem.graph[problem.stages[1].input].is("*"));
  EXPECT_THAT(problem.filter()->shape, ElementsAre(1, 1, 5));
  EXPECT_TRUE(is_bare(problem));
}

TEST(Pipeline, ArraysBroadcastToWhatEachExpressionSees) {
  const auto with = [](const Sizes& shape) {
    return Pipeline::parse("r2c conv 16 batch=3 from=5 to=7").array("w", "f32", shape);
  };
  EXPECT_NO_THROW(with({5}).load("x * w").text());
  EXPECT_NO_THROW(with({3, 9}).spectrum("x * w").text());
  EXPECT_NO_THROW(with({1, 1, 7}).store("x * w").text());
  EXPECT_THAT([&] { with({5}).load("x * w").store("x + w").text(); },
              refuses_with("does not broadcast to 3x7"));
  EXPECT_THAT([&] { with({2, 3, 5}).load("x * w").text(); }, refuses_with("does not broadcast"));
  EXPECT_NO_THROW(with({4}).load("2 * x").text());
  EXPECT_THAT(operand("w", {}, {3, 1, 8}).strides, ElementsAre(8, 0, 1));
}

TEST(Pipeline, IsUnchangedByWhatItRefuses) {
  Pipeline pipeline = Pipeline::parse("conv 8").array("w", "f32", {8}).scalar("s").load("x * w");
  const Pipeline copy = pipeline;
  EXPECT_THAT([&] { pipeline.array("w", "f32", {8}); }, refuses_with("declared twice"));
  EXPECT_THAT([&] { pipeline.array("v", "float", {8}); }, refuses_with("no type"));
  EXPECT_THAT([&] { pipeline.array("v", "f32", {0}); }, refuses_with("at least 1"));
  EXPECT_THAT([&] { pipeline.array("v", "f32", {1LL << 40, 1LL << 40}); }, refuses_with("2^44"));
  for (const char* name : {"x", "b", "i0"})
    EXPECT_THAT([&] { pipeline.scalar(name); }, refuses_with("is taken"));
  for (const char* name : {"", "2a", "_a", "a b"})
    EXPECT_THAT([&] { pipeline.scalar(name); }, refuses_with("is no name"));
  for (const char* text : {"x; x", "x // half", "x) * (x", "x \xC3\x97 w"}) {
    EXPECT_THAT([&] { pipeline.load(text); }, refuses_with("at character")) << text;
  }
  EXPECT_THAT([&] { pipeline.store("(x"); }, refuses_with("the store expression leaves a bracket open"));
  EXPECT_THAT([&] { pipeline.spectrum(std::string(4097, 'x')); }, refuses_with("the limit is 4096"));
  EXPECT_EQ(pipeline.text(), copy.text());

  pipeline.store(std::string(4095, ' ') + "x");
  for (int i = 1; i < 8; ++i) pipeline.scalar("s" + std::to_string(i));
  EXPECT_THAT([&] { pipeline.scalar("ninth"); }, refuses_with("at most 8"));
  EXPECT_NE(pipeline.store("x * s7").text(), copy.text());
}

TEST(Operands, ArriveInTheOrderOfTheDescription) {
  const Description problem = PipelineAccess::problem(Pipeline::parse("8")
                                                          .array("w", "c64", {8})
                                                          .array("a", "u8", {})
                                                          .scalar("s")
                                                          .scalar("t")
                                                          .load("x * w * t"));
  alignas(8) const std::array<char, 8> data{};
  Operands given;
  given.scalar("s", 1).scalar("t", 2).scalar("s", 3).array("a", &data[1]);
  const auto values_with = [&](const void* w) {
    return PipelineAccess::values(Operands(given).array("w", w), problem);
  };
  EXPECT_EQ(values_with(data.data()), (OperandValues{{data.data(), &data[1]}, {2, 3}}));

  EXPECT_THAT([&] { PipelineAccess::values(given, problem); }, refuses_with("the array 'w' is missing"));
  EXPECT_THAT([&] { values_with(nullptr); }, refuses_with("'w' is null"));
  EXPECT_THAT([&] { values_with(&data[4]); }, refuses_with("aligned to 8 bytes"));
  EXPECT_THAT(
      [&] { PipelineAccess::values(Operands(given).array("w", data.data()).scalar("t", {1, 1}), problem); },
      refuses_with("'t' is real"));
  EXPECT_THAT([&] { given.filter(nullptr); }, refuses_with("is null"));
  given.filter(data.data());
  EXPECT_THAT([&] { values_with(data.data()); }, refuses_with("takes no filter"));
  given.scalar("w", 0);
  EXPECT_THAT([&] { values_with(data.data()); }, refuses_with("has no scalar 'w'"));
}

}  // namespace
}  // namespace fftune::detail
