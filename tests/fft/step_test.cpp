// What subscripts and general writes become in a description, and what is refused.

#include <gmock/gmock.h>

#include <set>

#include "fftune/error.hpp"
#include "graph/members.hpp"
#include "graph/writes.hpp"
#include "problem/call_checks.hpp"
#include "problem/pipeline_access.hpp"

namespace fftune::detail {
namespace {

using testing::ElementsAre;

auto is_refused_for(const char* cause) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(cause));
}

Pipeline step(const char* words) {
  return Pipeline::parse(words).array("n", "i64", {8}).array("w", "f32", {8}).array("m", "f32", {8, 3});
}

Description described(const Pipeline& pipeline) { return PipelineAccess::problem(pipeline); }

TEST(Step, RollsAndPaddingsHaveKeysInWords) {
  for (const auto& [given, key] : std::initializer_list<std::pair<const char*, const char*>>{
           {"8 iroll=-1 oroll=10", "c2c f32 8 iroll=7 oroll=2"},
           {"8 iroll=8", "c2c f32 8"},
           {"8 from=4 iroll=2", "c2c f32 8 from=4+2"},
           {"8 from=4 iroll=6", "c2c f32 8 from=4 iroll=6"},
           {"8 from=3+2 pad=wrap shift=in", "c2c f32 8 from=3+2 pad=wrap shift=in"},
           {"r2c 9x8 from=2x8+3,0 pad=edge real_input deterministic", "r2c f32 9x8 from=2x8+3,0 pad=edge"},
           {"4x3x8 axes=2 reduce=sum over=1,0", "c2c f32 4x3x8 axes=2 reduce=sum:12"}}) {
    EXPECT_EQ(Pipeline::parse(given).text(), key);
    EXPECT_EQ(Pipeline::parse(key).text(), key);
  }
}

TEST(Step, ASubscriptThatChangesNothingIsAPlainRead) {
  const std::string key = step("3x8 axes=1").load("x * w").store("x + 1").text();
  EXPECT_EQ(step("3x8 axes=1").load("x[i0, i1] * w[2 * i1 - i1]").store("x[i1] + (1 - w[i1 + 8])").text(),
            key);
}

TEST(Step, KeysTellApartWhatDiffersAndNothingElse) {
  const auto key = [](const char* load) { return step("3x8 axes=1").load(load).text(); };
  EXPECT_EQ(key("x[i1 - 1] * w[n] + w[7 - i1]"), key("w[-(i1 - 7)] + w[n] * x[i0, -1 + i1]"));
  const auto placed = [](const char* words, const char* at) { return step(words).at(at).text(); };
  const auto second = [](const char* words, const char* after = "") {
    return step("3x8 axes=1").output("y", words, "", after).text();
  };
  const std::vector<std::string> keys{key("x[i1 - 1]"),
                                      key("x[i1 + 1]"),
                                      key("x[n]"),
                                      key("x[i0 - 1, i1]"),
                                      key("x * w[n]"),
                                      key("x * w[i0]"),
                                      key("x[n] * w"),
                                      placed("8 oshape=9", "i0"),
                                      placed("8 oshape=9", "i0 + 1"),
                                      placed("8 oshape=9", "n"),
                                      placed("8 oshape=9 deterministic", "n"),
                                      placed("8 oshape=10", "n"),
                                      second(""),
                                      second("to=4"),
                                      second("oroll=1"),
                                      second("otype=f16"),
                                      second("ostrides=1,1,3"),
                                      second("reduce=sum:3"),
                                      second("reduce=sum:3", "x * w"),
                                      second("reduce=sum over=1"),
                                      second("matrix=m")};
  EXPECT_EQ(std::set(keys.begin(), keys.end()).size(), keys.size());
}

TEST(Step, WritesHaveTheirFormsAndShapes) {
  const Description problem = described(step("c2r 4x3x8 axes=2 batch=2 reduce=argmax:3")
                                            .output("a", "reduce=min over=0")
                                            .output("b1", "oshape=20", "", "", "4 * i1 + i2 - 2")
                                            .output("c", "oshape=5x6", "", "", "i0, n")
                                            .output("d", "matrix=m")
                                            .output("e", "reduce=max:1", "", "x * x"));
  std::vector<WriteForm> forms(problem.writes.size());
  for (std::size_t k = 0; k < forms.size(); ++k) forms[k] = form_of(problem, k);
  using enum WriteForm;
  EXPECT_THAT(forms, ElementsAre(runs, reduces, overlaps, scatters, matrix, direct));
  EXPECT_THAT(problem.output(0).shape, ElementsAre(2, 4, 1, 8));
  EXPECT_THAT(problem.output(1).shape, ElementsAre(2, 1, 3, 8));
  EXPECT_THAT(problem.output(2).shape, ElementsAre(2, 1, 1, 20));
  EXPECT_THAT(problem.output(3).shape, ElementsAre(2, 1, 5, 6));
  EXPECT_THAT(problem.output(4).shape, ElementsAre(2, 4, 3, 3));
  EXPECT_THAT(dropped_dims(problem, problem.writes[3]), ElementsAre(2));
  EXPECT_EQ(problem.output().type.storage, Storage::i64);
}

TEST(Step, IsCutOnlyWhereMembersAreIndependent) {
  const Description mixed = described(step("5x3x8 axes=2 batch=6").store("x[0, i2]"));
  EXPECT_EQ(mixed_members(mixed), 3);
  EXPECT_EQ(granule_of(mixed, 0), 1);
  EXPECT_EQ(granule_of(mixed, 2), 0);
  const Description runs = described(step("8 batch=12 reduce=sum:2").output("y", "reduce=sum:3"));
  EXPECT_EQ(granule_of(runs, 0), 6);
  EXPECT_EQ(batch_offset(runs, 1, 6), 16);
  EXPECT_EQ(granule_of(
                described(step("8 batch=12 reduce=sum:2").array("each", "f32", {6, 1}).after("x * each")), 0),
            12);
}

TEST(Step, RefusesWhatMakesNoSense) {
  struct Mistake {
    const char* cause;
    const char* words;
    const char* load = "";
    const char* store = "";
    const char* at = "";
    const char* after = "";
  };
  for (const Mistake& one :
       std::initializer_list<Mistake>{{"use an array of integers, or cast", "8", "x[w]"},
                                      {"batch has none", "8 batch=2", "x[0, i0]"},
                                      {"-1 lies outside the input", "8", "x[-1]"},
                                      {"8 lies outside the array", "8", "w[8]"},
                                      {"fewer axes", "8", "w[0, i0]"},
                                      {"takes no subscripts", "8", "b[0]"},
                                      {"expected ']'", "8", "(w[i0)]"},
                                      {"beyond 2^50", "8", "x[i0 * 1000000000000000]"},
                                      {"must be i0", "8", "", "x[7 - i0]"},
                                      {"needs a load expression", "8 ishape=20"},
                                      {"does not broadcast", "8 ishape=20", "x"},
                                      {"more axes than the shape", "8 ishape=4x4", "x[i0]"},
                                      {"less padding", "8 ishape=3 pad=reflect", "x[i0 - 3]"},
                                      {"no more padding", "8 from=2 pad=wrap"},
                                      {"need each other", "8 oshape=20"},
                                      {"need each other", "8", "", "", "i0"},
                                      {"no element", "8 oshape=20", "", "", "i0 + 20"},
                                      {"only one of", "r2c 8 batch=2 oshape=20 reduce=sum:2", "", "", "i0"},
                                      {"no order", "8 reduce=argmax over=0"},
                                      {"no after", "c2r 8 reduce=argmin over=0", "", "", "", "x + 1"},
                                      {"no otype", "c2r 8 reduce=argmax over=0 otype=f16"},
                                      {"each once", "8 reduce=sum over=0,-1"},
                                      {"axes of the shape", "8 reduce=sum over=1"},
                                      {"not both", "8 batch=2 reduce=sum:2 over=0"},
                                      {"needs reduce=", "8 over=0"},
                                      {"no member b", "8 reduce=sum over=0", "", "", "", "x * b"},
                                      {"which is missing", "8 matrix=bank"},
                                      {"the shape 5xN", "r2c 8 matrix=m"},
                                      {"gives a real number", "r2c 8 complex_input"},
                                      {"cannot be inplace", "8 inplace", "x[i0 - 1]"}}) {
    EXPECT_THAT([&] { step(one.words).load(one.load).store(one.store).at(one.at).after(one.after).text(); },
                is_refused_for(one.cause))
        << one.words << ", " << one.cause;
  }
  EXPECT_THAT([] { step("8").output("y", "from=4"); }, is_refused_for("no word of an output"));
  EXPECT_THAT([] { step("8").output("w", ""); }, is_refused_for("declared twice"));
  EXPECT_THAT([] { step("8 batch=2").output("y", "ostrides=4,1"); }, is_refused_for("overlap"));
  EXPECT_THAT([] { step("8").output_shape("y"); }, is_refused_for("no output 'y'"));
  EXPECT_THAT([] { Pipeline::parse("8 matrix=m").output_bytes(); }, is_refused_for("missing"));
}

TEST(Step, AMistakeNamesItsFurtherOutput) {
  const auto third = [](const char* words, const char* store = "") {
    step("8 batch=2").output("y", "", "", "x * 2").output("z", words, store).text();
  };
  for (const char* words : {"from=4", "to=9", "reduce=max:2", "matrix=bank", "ostrides=4,1", "ostrides=1"})
    EXPECT_THAT([&] { third(words); }, is_refused_for("in the output 'z': ")) << words;
  for (const char* store : {"x;", "x * gian"})
    EXPECT_THAT([&] { third("", store); }, is_refused_for("in the output 'z': the store expression"));
  EXPECT_THAT([] { step("8").output("", ""); }, is_refused_for("needs a name"));
}

TEST(Step, TheNameOfAMatrixIsKeptAsItIsWritten) {
  const auto shape = [](const char* words) {
    return step(words).array("M", "f32", {8, 5}).array("m2x", "f32", {8, 2}).output_shape();
  };
  EXPECT_THAT(shape("8 matrix=m"), ElementsAre(1, 3));
  EXPECT_THAT(shape("8 MATRIX=M F32"), ElementsAre(1, 5));
  EXPECT_THAT(shape("matrix=m2x 8"), ElementsAre(1, 2));
  EXPECT_THAT([&] { shape("8 matrix=W"); }, is_refused_for("'W', which is missing"));
}

TEST(Step, SubscriptsStayWithinTheShapeOfAnEnd) {
  EXPECT_THAT([] { Pipeline::parse("2x4 ishape=8").load("x[i0, i1]").text(); },
              is_refused_for("the input has 2 subscripts, but its shape 8 takes at most 1"));
  EXPECT_THAT([] { Pipeline::parse("2x4 oshape=8").at("i0, i1").text(); },
              is_refused_for("the output has 2 subscripts"));
}

TEST(Step, OnlyAnAfterThatCountsAlongAnAxisForbidsItsTiles) {
  const auto granule = [](const char* reduce, const char* after) {
    return granule_of(described(Pipeline::parse(std::string("r2c 32x16 axes=1 real_output reduce=") + reduce)
                                    .store("abs(x)")
                                    .after(after)),
                      1);
  };
  EXPECT_EQ(granule("min:8", ""), 8);
  EXPECT_EQ(granule("sum:8", "sqrt(x) + i1"), 8);
  EXPECT_EQ(granule("sum:8", "x + i0"), 0);
}

TEST(Step, OutputsMustNotOverlapAnything) {
  const Description problem =
      described(Pipeline::parse("8 batch=2").array("w", "c64", {8}).output("y", "").output("z", "to=4"));
  const CallChecks checks(problem);
  std::vector<std::complex<float>> memory(80);
  const auto call = [&](int y, int z, std::int64_t batch = 2) {
    const Operands operands =
        Operands().array("w", &memory[32]).output("y", &memory[y]).output("z", &memory[z]);
    checks.admit(memory.data(), &memory[16], batch, &operands, false);
  };
  call(40, 56);
  call(8, 24, 1);
  EXPECT_THAT([&] { call(40, 55); }, is_refused_for("'y' overlaps the output 'z'"));
  EXPECT_THAT([&] { call(40, 24); }, is_refused_for("the output overlaps the output 'z'"));
  EXPECT_THAT([&] { call(39, 56); }, is_refused_for("the array 'w' overlaps the output 'y'"));
  EXPECT_THAT([&] { call(40, 8); }, is_refused_for("the input overlaps the output 'z'"));
  const Operands lacking = Operands().array("w", &memory[32]).output("y", &memory[40]);
  EXPECT_THAT([&] { checks.admit(memory.data(), &memory[16], 2, &lacking, false); },
              is_refused_for("the output 'z' is missing"));
}

}  // namespace
}  // namespace fftune::detail
