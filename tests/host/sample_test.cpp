#include "host/sample.hpp"

#include <gmock/gmock.h>

#include "graph/layout.hpp"

namespace fftune::detail::host {
namespace {

Problem sample_for(const char* text) { return timing_sample(Problem::parse(text), std::size_t{1} << 40, 64); }

TEST(HostSample, IsTheProblemItselfWhenThatIsSmall) {
  const Problem problem = Problem::parse("r2c 300x200 batch=7");
  EXPECT_EQ(sample_for("r2c 300x200 batch=7").text(), problem.text());
  EXPECT_EQ(time_ratio(problem, problem), 1);
}

TEST(HostSample, HasFewerMembersOfTheSameShape) {
  const Problem problem = Problem::parse("512x512 batch=100000");
  const Problem sample = sample_for("512x512 batch=100000");
  EXPECT_EQ(sample.shape, problem.shape);
  EXPECT_DOUBLE_EQ(time_ratio(problem, sample), 100000.0 / static_cast<double>(sample.batch));
}

TEST(HostSample, StaysSmallHoweverLargeAMemberIs) {
  for (const char* text :
       {"400x512x256", "r2c f64 2048x2048x2048 inplace", "4294967291", "509x509x509 batch=40",
        "conv 65536x65536", "9x9x9x9x9x9x9x9000 axes=7", "13x13x13x13x13x13x13x13 axes=0,1",
        "13x13x13x13x13x13x13x13", "8192x8192 istrides=1,8200,1"}) {
    const Problem sample = sample_for(text);
    EXPECT_NO_THROW(canonical(sample)) << text;
    EXPECT_THAT(bytes_moved(sample), testing::AllOf(testing::Gt(8U << 20), testing::Le(256U << 20))) << text;
    EXPECT_GT(time_ratio(Problem::parse(text), sample), 4) << text;
  }
}

TEST(HostSample, KeepsTheKindOfEachLength) {
  EXPECT_THAT(sample_for("4096x65536 axes=1").shape, testing::ElementsAre(128, 65536));
  EXPECT_THAT(sample_for("400x512x256").shape, testing::ElementsAre(200, 128, 256));
  EXPECT_THAT(sample_for("509x127x251").shape, testing::ElementsAre(251, 127, 251));
  EXPECT_THAT(sample_for("dct1 4097x4097").shape, testing::ElementsAre(2049, 4097));
}

}  // namespace
}  // namespace fftune::detail::host
