#include "support/reference.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace fftune::test {
namespace {

double reference_error(const char* text, const std::vector<double>& input, const Values& expected,
                       const std::vector<double>& filter = {}) {
  return relative_error(reference(Problem::parse(text), input.data(), filter.data()), expected);
}

TEST(Reference, TransformsStridedColumns) {
  EXPECT_LT(
      reference_error("r2c f64 4 batch=2 istrides=1,2", {0, 1, 1, 1, 0, 1, 0, 1}, {1, {0, -1}, -1, 4, 0, 0}),
      1e-18);
}

TEST(Reference, IgnoresWhatNumPyIgnoresInC2r) {
  EXPECT_LT(reference_error("c2r f64 4 norm=backward", {1, 100, 1, 0, 1, 7}, {1, 0, 0, 0}), 1e-18);
  EXPECT_LT(reference_error("c2r f64 2x2", {1, 2, 3, 4, 5, 6, 7, 8}, {16, -4, -8, 0}), 1e-18);
}

TEST(Reference, ConvolvesAndCorrelatesWithNoStrayFactor) {
  EXPECT_LT(reference_error("r2c conv f64 3", {1, 2, 3}, {3, 1, 2}, {0, 1, 0}), 1e-18);
  EXPECT_LT(reference_error("r2c corr f64 3", {1, 2, 3}, {2, 3, 1}, {0, 1, 0}), 1e-18);
  EXPECT_LT(reference_error("corr f64 1", {1, 0}, {{0, -1}}, {0, 1}), 1e-18);
}

TEST(Reference, GivesWhatSciPyGivesForCosineKinds) {
  for (const auto& [words, expected] : std::initializer_list<std::pair<std::string, Values>>{
           {"dct1 norm=ortho", {4.41421356, -2.82842712, 1.58578644}},
           {"dct1 inverse", {2.50000000, -1.00000000, 0.50000000}},
           {"dct2 norm=ortho", {4.61880215, -2.82842712, 0.81649658}},
           {"dct2 inverse", {1.57735027, -1.50000000, 0.42264973}},
           {"dct3 norm=ortho", {4.03280528, -3.50513264, 1.20437816}},
           {"dct3 inverse", {2.66666667, -1.15470054, 0.33333333}},
           {"dct4 norm=ortho", {3.00000000, -3.46410162, 3.00000000}},
           {"dct4 inverse", {1.22474487, -1.41421356, 1.22474487}},
           {"dst1 norm=ortho", {4.41421356, -2.82842712, 1.58578644}},
           {"dst1 inverse", {1.56066017, -1.00000000, 0.56066017}},
           {"dst2 norm=ortho", {4.08248290, -2.82842712, 2.30940108}},
           {"dst2 inverse", {1.57735027, -0.50000000, 0.42264973}},
           {"dst3 norm=ortho", {4.70921320, -2.07025477, 1.88078607}},
           {"dst3 inverse", {1.66666667, -1.15470054, 1.33333333}},
           {"dst4 norm=ortho", {5.30940108, -1.15470054, 0.69059892}},
           {"dst4 inverse", {2.16755391, -0.47140452, 0.28193583}}}) {
    EXPECT_LT(reference_error((words + " f64 3").c_str(), {1, 2, 5}, expected), 1e-8) << words;
  }
  EXPECT_LT(reference_error("dct2 f64 1x1x1x1", {1}, {16}), 1e-18);
}

TEST(Reference, CountsNanAsAnInfiniteError) { EXPECT_TRUE(std::isinf(relative_error({NAN}, {1}))); }

}  // namespace
}  // namespace fftune::test
