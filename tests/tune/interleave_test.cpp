#include "tune/interleave.hpp"

#include <gmock/gmock.h>

#include <string>

namespace fftune::test {
namespace {

using detail::interleaved_medians_ms;
using testing::ElementsAre;

/// Its first run is a hundred times slower. It notes its name and the runs of each sample.
detail::Sampler noting(char name, double run_ms, std::string& notes) {
  return [name, run_ms, &notes](std::int64_t runs) {
    const bool is_cold = notes.find(name) == std::string::npos;
    notes += name + std::to_string(runs) + " ";
    return (is_cold ? 100 : 1) * run_ms * static_cast<double>(runs);
  };
}

TEST(Interleave, RoundsAlternateAndShortRunsAreRepeatedOnceWarm) {
  std::string notes;
  EXPECT_THAT(interleaved_medians_ms(
                  {noting('a', 2, notes), noting('b', 0.25, notes), noting('c', 0, notes)},
                  {.total_ms = 1000, .fewest_rounds = 1, .most_rounds = 2, .sample_ms = 1, .most_runs = 9}),
              ElementsAre(2, 0.25, 0));
  EXPECT_EQ(notes, "a1 a1 b1 b1 c1 c1 a1 b4 c9 c9 b4 a1 ");
}

TEST(Interleave, TheTimeEndsTheRoundsButNotBeforeTheFewestAndAColdRunIsNoTiming) {
  for (const auto& [total_ms, runs] : {std::pair(1.0, 1 + 2), std::pair(45.0, 1 + 5)}) {
    std::string notes;
    EXPECT_THAT(interleaved_medians_ms({noting('a', 10, notes)},
                                       {.total_ms = total_ms, .fewest_rounds = 2, .most_rounds = 50}),
                ElementsAre(10));
    EXPECT_EQ(std::ranges::count(notes, 'a'), runs);
  }
}

}  // namespace
}  // namespace fftune::test
