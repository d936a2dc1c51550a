// The verifier's sums for cosine kinds and many axes. plan/cufft_steps_test.cpp has those of other problems.

#include "verify/probe.hpp"

#include <gtest/gtest.h>

#include <numbers>
#include <string>

#include "graph/layout.hpp"
#include "support/reference.hpp"

namespace fftune::test {
namespace {

namespace probe = detail::probe;

/// For a packed f64 problem.
std::vector<double> probe_numbers(const probe::Array& array, probe::Signal signal, std::int64_t count) {
  std::vector<double> numbers;
  for (std::int64_t index = 0; index < count; ++index) {
    const probe::Place place = place_at(array, index);
    const probe::Number value = input_at(array, signal, place.transform, place.point);
    numbers.push_back(value.re);
    if (!array.real) numbers.push_back(value.im);
  }
  return numbers;
}

double error_of_sums(const std::string& text) {
  const Problem problem = Problem::parse("f64 " + text);
  const probe::Shape shape = probe::shape_of(problem);
  const probe::Signal signal{1, 1};
  Values sums(shape.output.count);
  for (std::int64_t index = 0; index < shape.output.count; ++index) {
    const probe::Place place = place_at(shape.output, index);
    for (probe::Point from = 0; from < volume(shape.input.stored); ++from) {
      const probe::Number value = input_at(shape.input, signal, place.transform, from);
      sums[place.offset] += widened(term(shape, value, from, place.point));
    }
  }
  const std::vector<double> input = probe_numbers(shape.input, signal, shape.input.count);
  const std::vector<double> filter =
      probe_numbers(shape.input, filter_signal(shape), volume(shape.input.stored));
  return relative_error(sums, reference(problem, input.data(), filter.data()));
}

TEST(ProbeSums, AgreeWithTheReferenceForCosineKinds) {
  for (const std::string kind : {"dct1", "dct2", "dct3", "dct4", "dst1", "dst2", "dst3", "dst4"}) {
    for (const char* words : {" 37", " 16 inverse", " 2x3x5 axes=0,2 batch=2 norm=ortho",
                              " 3x2x4x3 inverse norm=ortho", " 6 norm=forward"}) {
      EXPECT_LT(error_of_sums(kind + words), 2e-15) << kind << words;
    }
    if (kind == "dct1") continue;
    EXPECT_LT(error_of_sums(kind + " 1x4x1"), 2e-15) << kind;
    EXPECT_LT(error_of_sums(kind + " 1 norm=ortho"), 2e-15) << kind;
  }
}

TEST(ProbeSums, AgreeWithTheReferenceOverManyAxes) {
  for (const char* text : {"2x2x1x2x3x2x2x2 inverse", "r2c 3x2x2x3x5 axes=0,1,3,4 batch=2", "c2r 2x3x2x3x4",
                           "conv 2x3x2x5", "r2c corr 3x2x3x2x4"}) {
    EXPECT_LT(error_of_sums(text), 2e-15) << text;
  }
}

TEST(ProbeSums, DoNotOverflowOnTheLongestAxis) {
  const auto last_term = [](const char* text) {
    constexpr probe::Point kLast = detail::kMaxTransformedLength - 2;
    return term(probe::shape_of(Problem::parse(text)), {1, 0}, kLast, kLast).re;
  };
  // For an odd N, (2 N - 1)^2 / (8 N) is a whole number of turns and 1 / (8 N).
  EXPECT_NEAR(last_term("dct4 4294967295"), 2, 1e-14);
  EXPECT_NEAR(last_term("dst4 4294967295") * 4294967295.0, std::numbers::pi / 2, 1e-14);
  EXPECT_NEAR(last_term("dst2 4294967295"), 2, 1e-14);
}

}  // namespace
}  // namespace fftune::test
