#include "fftune/problem.hpp"

#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "fftune/error.hpp"
#include "graph/layout.hpp"

namespace fftune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using TextPair = std::pair<const char*, const char*>;

std::vector<std::int64_t> dim_field(const char* text, std::int64_t detail::Dim::* field) {
  std::vector<std::int64_t> values;
  for (const detail::Dim& dim : detail::dims_of(Problem::parse(text))) values.push_back(dim.*field);
  return values;
}

TEST(Problem, EqualWorkloadsHaveOneTextThatReadsBack) {
  for (const auto& [text, canonical] : {
           TextPair{"INPLACE batch=2564 52329", "c2c f32 52329 batch=2564 inplace"},
           {"1024X1024", "c2c f32 1024x1024"},
           {"1024×1024 f64 f64\r\n", "c2c f64 1024x1024"},
           {"8 batch=1 forward outofplace norm=backward data=device", "c2c f32 8"},
           {"8 inverse norm=backward", "c2c f32 8 inverse norm=backward"},
           {"c2r inverse 8 norm=forward overwrite", "c2r f32 8 overwrite"},
           {"4x5x6 axes=2,0,1", "c2c f32 4x5x6"},
           {"4x5x6 axes=-1,0", "c2c f32 4x5x6 axes=0,2"},
           {"8 inplace overwrite", "c2c f32 8 inplace"},
           {"4x6 batch=2 istrides=24,6,1 ostrides=1,12,2", "c2c f32 4x6 batch=2 ostrides=1,12,2"},
           {"8 istrides=0,1", "c2c f32 8"},
           {"8 batch=2 inplace istrides=9,1", "c2c f32 8 batch=2 inplace istrides=9,1 ostrides=9,1"},
           {"r2c 8 batch=2 inplace ostrides=6,1", "r2c f32 8 batch=2 inplace istrides=12,1 ostrides=6,1"},
           {"corr r2c 8 norm=backward", "r2c corr f32 8"},
           {"8 in=pinned out=pinned", "c2c f32 8 data=pinned"},
           {"8 out=device data=pageable", "c2c f32 8 in=pageable"},
           {"r2c 2x3x4x5x6x7x8x9 axes=0,1,2,3,4,5,6,7", "r2c f32 2x3x4x5x6x7x8x9"},
           {"conv 2x3x4x5x6 axes=4,0,1,3", "c2c conv f32 2x3x4x5x6 axes=0,1,3,4"},
           {"8 DCT2 forward", "dct2 f32 8"},
           {"dst3 8 inverse norm=backward", "dst3 f32 8 inverse"},
           {"dct3 8 inverse norm=forward", "dct3 f32 8 inverse norm=forward"},
           {"dst4 f64 1 norm=ortho", "dst4 f64 1 norm=ortho"},
           {"dct1 1x2x3 axes=2,1", "dct1 f32 1x2x3 axes=1,2"},
           {"dst1 7 batch=2 inplace istrides=9,1", "dst1 f32 7 batch=2 inplace istrides=9,1 ostrides=9,1"},
       }) {
    EXPECT_EQ(Problem::parse(text).text(), canonical);
    EXPECT_EQ(Problem::parse(canonical).text(), canonical);
  }
}

TEST(Problem, BadTextNamesItsCause) {
  for (const TextPair& bad : {
           TextPair{"", "no shape"},
           {"0", "at least 1"},
           {"8x-4", "at least 1"},
           {"8 batch=0", "batch"},
           {"8 batch=", "whole numbers"},
           {"8x", "whole numbers"},
           {"1.5", "whole numbers"},
           {"99999999999999999999", "too large"},
           {"4294967296x4294967296x4294967296", "2^44"},
           {"4294967297", "2^32"},
           {"8 fast", "unknown word 'fast'"},
           {"8 f32 f64", "'f64' contradicts 'f32'"},
           {"8 16", "contradicts"},
           {"r2c inverse 8", "always forward"},
           {"8 norm=unit", "ortho"},
           {"8 data=disk", "pageable"},
           {"8x8 axes=2", "out of range"},
           {"8x8 axes=1,-1", "twice"},
           {"r2c 8x8 axes=1,0", "must come last"},
           {"dct1 1", "dct1 needs a length of at least 2"},
           {"dct1 inverse 8x1", "dct1 needs a length of at least 2"},
           {"dct5 8", "dct1 to dct4"},
           {"dct2 dst2 8", "'dst2' contradicts 'dct2'"},
           {"conv dct2 8", "never a cosine or sine"},
           {"corr dst1 8", "never a cosine or sine"},
           {"dct2 8 batch=2 inplace istrides=8,1 ostrides=9,1", "equal"},
           {"2x2x2x2x2x2x2x2x2 axes=0", "limit is 8"},
           {"conv c2r 8", "never c2r"},
           {"conv 8 norm=ortho", "no norm"},
           {"8 istrides=1", "needs 2 values"},
           {"8 istrides=8,-1", "at least 0"},
           {"8 ostrides=1,9223372036854775807", "too large"},
           {"8 batch=2 ostrides=7,1", "ostrides overlap"},
           {"8 batch=2 inplace istrides=8,1 ostrides=9,1", "equal"},
           {"r2c 8 batch=2 inplace istrides=8,1", "overlap"},
           {"r2c 8 batch=2 inplace istrides=11,1", "twice"},
           {"r2c 8x4 axes=0 inplace", "contiguous"},
           {"8 inplace in=pinned", "same place"},
       }) {
    EXPECT_THAT([&] { Problem::parse(bad.first); }, ThrowsMessage<InputError>(HasSubstr(bad.second)))
        << bad.first;
  }
}

TEST(Problem, ReadsShapesAsPeopleWriteThem) {
  for (const char* text : {"[512, 512]", "(512, 512)", "(512,512)", "[ 512 , 512 ]", "512 x 512", "512x 512",
                           "512 X512", "2^9x2^9", "2**9 x 2**9", "(2^9, 512,)"}) {
    EXPECT_EQ(Problem::parse(std::string("r2c ") + text + " batch=2^3").text(), "r2c f32 512x512 batch=8")
        << text;
  }
  EXPECT_EQ(Problem::parse("2^20").text(), "c2c f32 1048576");
  EXPECT_EQ(Problem::parse("(4, 5, 6) axes=(0, 2)").text(), "c2c f32 4x5x6 axes=0,2");
}

TEST(Problem, SaysWhatToWriteForAnAmbiguousShape) {
  for (const auto& [text, advice] : {std::pair{"512 512", "512x512"},
                                     {"512 f64 256", "512x512"},
                                     {"1,024", "write 1024"},
                                     {"512, 512", "512x512"},
                                     {"[1,024]", "without commas"},
                                     {"[512 512]", "whole numbers"},
                                     {"(512, 512", "512x512"},
                                     {"2^99", "too large"},
                                     {"2^", "whole numbers"},
                                     {"2^-1", "whole numbers"},
                                     {"512 x", "whole numbers"}}) {
    EXPECT_THAT([given = text] { Problem::parse(given); }, ThrowsMessage<InputError>(HasSubstr(advice)))
        << text;
  }
}

TEST(Problem, FieldsSetInCodeAreValidatedToo) {
  Problem problem;
  problem.shape = {8, 0};
  EXPECT_THROW(problem.text(), InputError);
  EXPECT_THROW(problem.input_bytes(), InputError);
}

TEST(ProblemList, SkipsMarksCommentsAndBlankLines) {
  std::vector<std::string> texts;
  for (const Problem& problem :
       Problem::parse_list("\xEF\xBB\xBF# sizes\r\n8\t1.5\r\n\r\n\t16 f64 # x\n \n32")) {
    texts.push_back(problem.text());
  }
  EXPECT_THAT(texts, ElementsAre("c2c f32 8", "c2c f64 16", "c2c f32 32"));
}

TEST(Problem, ReadsTheWordsOfOtherLibraries) {
  for (const auto& [text, canonical] : {
           TextPair{"8 float32 single complex64", "c2c f32 8"},
           {"8 Double float64 complex128 dtype=np.float64 torch.double", "c2c f64 8"},
           {"fft 8 inverse in-place", "c2c f32 8 inverse inplace"},
           {"ifftn 8x8", "c2c f32 8x8 inverse"},
           {"rfft 8", "r2c f32 8"},
           {"irfft2 4x8x8", "c2r f32 4x8x8 axes=1,2"},
           {"fft2 8x8", "c2c f32 8x8"},
           {"idct 8", "dct2 f32 8 inverse"},
           {"D2Z 8", "r2c f64 8"},
       }) {
    EXPECT_EQ(Problem::parse(text).text(), canonical);
  }
  for (const char* text : {"8 float", "8 single double", "rfft irfft 8", "fft2 8", "8 dtype="})
    EXPECT_THROW(Problem::parse(text), InputError) << text;
}

TEST(ProblemList, ColumnsAreReadAsMeantOrRefused) {
  for (const auto& [line, canonical] : {
           TextPair{"256x256\tfloat64", "c2c f64 256x256"},
           {"r2c\t64\t\tbatch=8\t", "r2c f32 64 batch=8"},
           {"64\tmy label\t12\tf64", "c2c f64 64"},
           {"64\t1.5\tthe inverse step", "c2c f32 64"},
           {"64\t3 runs", "c2c f32 64"},
           {"\"64\"\t\"f64\"", "c2c f64 64"},
           {"64\t# 768\tf64", "c2c f32 64"},
       }) {
    EXPECT_EQ(Problem::parse_list(line).at(0).text(), canonical);
  }
  for (const char* line : {"1024\t768", "8\tfloat128", "8\tfloat", "8\tbatch=x", "8\tf64 fast", "8 f32\tf64"})
    EXPECT_THROW(Problem::parse_list(line), InputError) << line;
}

TEST(ProblemList, ErrorsNameTheLine) {
  EXPECT_THAT([] { Problem::parse_list("8\r\n\r\nbig\r\n"); },
              ThrowsMessage<InputError>(HasSubstr("line 3")));
}

TEST(Layout, PadsRealRowsInPlace) {
  EXPECT_THAT(dim_field("r2c 3x8 batch=2 inplace", &detail::Dim::istride), ElementsAre(30, 10, 1));
  EXPECT_THAT(dim_field("c2r 3x7 batch=2 inplace", &detail::Dim::ostride), ElementsAre(24, 8, 1));
  EXPECT_THAT(dim_field("r2c conv 3x8 batch=2 inplace", &detail::Dim::ostride), ElementsAre(24, 8, 1));
  EXPECT_EQ(Problem::parse("r2c 3x8 batch=2 inplace").input_bytes(), 240U);
}

TEST(Layout, HalvesTheHighestTransformedAxis) {
  EXPECT_THAT(dim_field("r2c 4x8x3 axes=0,1", &detail::Dim::olength), ElementsAre(1, 4, 5, 3));
  EXPECT_THAT(dim_field("r2c 4x8x3 axes=0,1", &detail::Dim::ostride), ElementsAre(60, 15, 3, 1));
}

TEST(Layout, CountsBytesBeyond32Bits) {
  EXPECT_EQ(Problem::parse("4096 batch=560000").output_bytes(), 18'350'080'000U);
}

TEST(Layout, ScalesAsNumPy) {
  EXPECT_EQ(detail::scale_of(Problem::parse("4x16x3 axes=0,1 norm=ortho")), 0.125L);
  EXPECT_EQ(detail::scale_of(Problem::parse("c2r 8 norm=backward")), 0.125L);
  EXPECT_EQ(detail::scale_of(Problem::parse("r2c 8 norm=forward")), 0.125L);
  EXPECT_EQ(detail::scale_of(Problem::parse("8 inverse")), 1);
}

TEST(Layout, ScalesCosineKindsByTheirPeriods) {
  EXPECT_EQ(detail::scale_of(Problem::parse("dct2 8")), 1);
  EXPECT_EQ(detail::scale_of(Problem::parse("dct2 1x4 inverse")), 0.0625L);
  EXPECT_EQ(detail::scale_of(Problem::parse("dct1 9 norm=ortho")), 0.25L);
  EXPECT_EQ(detail::scale_of(Problem::parse("dst1 3 norm=forward")), 0.125L);
  EXPECT_EQ(detail::scale_of(Problem::parse("dst4 8 inverse norm=forward")), 1);
}

TEST(Layout, GivesCosineKindsRealArraysWithoutPadding) {
  const Problem problem = Problem::parse("dct2 3x8 batch=2 inplace");
  EXPECT_EQ(problem.input_bytes(), 192U);
  EXPECT_EQ(problem.output_bytes(), 192U);
}

}  // namespace
}  // namespace fftune
