#include "graph/sizes.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <set>
#include <string>

#include "graph/layout.hpp"
#include "problem/pipeline_access.hpp"

namespace fftune::detail {
namespace {

Description parsed(const std::string& words) { return PipelineAccess::problem(Pipeline::parse(words)); }

Description spectrogram(std::int64_t rows, std::int64_t samples, const char* load = "x * window") {
  const std::string words =
      fmt::format("r2c {}x400 axes=1 batch={} istrides={},160,1", (samples - 400) / 160 + 1, rows, samples);
  return PipelineAccess::problem(Pipeline::parse(words).array("window", "f32", {400}).load(load));
}

TEST(Family, HoldsWhatDiffersOnlyInSizes) {
  const auto same = [](const std::string& one, const std::string& other) {
    EXPECT_NE(family_of(parsed(one)), "");
    EXPECT_EQ(family_of(parsed(one)), family_of(parsed(other))) << one << " and " << other;
  };
  same("1024 batch=300", "1024 batch=1000");
  same("r2c 4096 from=1000 batch=5", "r2c 4096 from=3001+7 batch=7");
  same("r2c conv 4096 from=3000 to=3000 filter=255 filters=4 batch=8",
       "r2c conv 4096 from=2001 to=17+5 filter=31 filters=3 batch=9");
  same("r2c 9x256 axes=1 batch=4 reduce=sum:9", "r2c 20x256 axes=1 batch=2 reduce=sum:20");
  EXPECT_EQ(family_of(spectrogram(4, 50000)), family_of(spectrogram(3, 160001)));
}

TEST(Family, TellsApartWhatKernelsCompileIn) {
  std::set<std::string> seen;
  for (const char* words :
       {"4096 from=1000 batch=5", "2048 from=1000 batch=5", "4096 from=1000 batch=500", "4096 batch=5",
        "4096 from=1000 batch=5 f64", "4096 from=1000 batch=5 itype=f16", "4096 from=1000 batch=5 norm=ortho",
        "4096 from=1000 batch=5 istrides=1001,1", "4096 from=1000 batch=5 istrides=2000,2",
        "4096 from=1000 batch=5 to=9", "4096 from=3000+500 pad=reflect batch=5", "r2c 4096 from=1000 batch=5",
        "4096 from=1000 batch=5 reduce=sum:5"})
    EXPECT_TRUE(seen.insert(family_of(parsed(words))).second) << words;
  EXPECT_NE(family_of(spectrogram(4, 50000)), family_of(spectrogram(4, 50000, "x + window")));
}

TEST(Family, OfBatchesHoldsEveryOtherSize) {
  const auto of = [](const char* words) { return family_of(parsed(words), Varies::batch); };
  EXPECT_EQ(of("4096 from=1000 batch=5"), of("4096 from=1000 batch=9"));
  EXPECT_NE(of("4096 from=1000 batch=5"), of("4096 from=1001 batch=5"));
  EXPECT_NE(of("4096 batch=5 istrides=5000,1"), of("4096 batch=5 istrides=5001,1"));
  EXPECT_NE(of("conv 4096 filter=9 filters=2 batch=6"), of("conv 4096 filter=9 filters=3 batch=6"));
  EXPECT_EQ(opened(parsed("4096 from=1000 batch=5"), Varies::batch).value().text(),
            "c2c f32 4096 batch=16 from=1000");
}

TEST(Family, HasOneOpenProblemThatHoldsItsLargest) {
  std::set<std::string> families;
  for (std::int64_t samples = 16000; samples < 200000; samples += 997) {
    const Description problem = spectrogram(1 + samples % 4, samples);
    const Description open = opened(problem).value();
    EXPECT_TRUE(open.any_size);
    EXPECT_EQ(family_of(open), family_of(problem));
    EXPECT_GE(member_count(open.fft()), member_count(problem.fft()));
    EXPECT_LT(member_count(open.fft()), 8 * member_count(problem.fft()));
    families.insert(family_of(problem));
  }
  EXPECT_LE(families.size(), 4U);
}

TEST(Family, RaisesFiltersAndArraysWithTheBatch) {
  const Description open =
      opened(PipelineAccess::problem(Pipeline::parse("conv 4096 filter=9 filters=5 batch=5")
                                         .array("gain", "f32", {5, 1})
                                         .load("x * gain")))
          .value();
  EXPECT_EQ(open.batch(), 16);
  EXPECT_EQ(open.arrays()[0].shape[kBatchDim], 16);
  EXPECT_EQ(filter_problem(open).batch(), 16);
  EXPECT_TRUE(filter_problem(open).any_size);
}

TEST(Family, OfBatchesLeavesABareProblemBare) {
  EXPECT_EQ(opened(parsed("r2c 1024 batch=300"), Varies::batch).value().text(), "r2c f32 1024 batch=1024");
  // More members would overlap these.
  EXPECT_FALSE(opened(parsed("1024 batch=300 istrides=1,300"), Varies::batch));
  EXPECT_FALSE(opened(parsed("1024 batch=300 data=pageable")));
  EXPECT_FALSE(opened(parsed("1024 from=9 batch=1000000")));
}

}  // namespace
}  // namespace fftune::detail
