#include "host/executor.hpp"

#include <gmock/gmock.h>

#include <span>
#include <tuple>

#include <array>
#include <cmath>

#include "host/check.hpp"
#include "support/reference.hpp"

namespace fftune::detail::host {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

constexpr std::array<HostRecipe, 4> kMethods = {
    {{HostRecipe::kPlainFftw, 1}, {HostRecipe::kPlainFftw, 3}, {1, 1}, {4, 3}}};

std::vector<Problem> problems_of_each_kind(std::initializer_list<const char*> layouts) {
  std::vector<Problem> problems;
  for (const std::string layout : layouts) {
    for (const char* kind : {"c2c", "inverse f64", "r2c", "r2c f64", "c2r", "c2r f64"}) {
      problems.push_back(Problem::parse(layout + " " + kind));
    }
  }
  return problems;
}

void expect_untouched_gaps(const Problem& problem, const test::Bytes& output) {
  const std::vector<bool> mask = test::output_mask(problem);
  for (std::size_t i = 0; i < mask.size(); ++i) {
    ASSERT_TRUE(mask[i] || output[i] == std::byte{0xFF}) << "byte " << i << " lies between elements";
  }
}

void expect_right_result(const Problem& problem, HostRecipe method) {
  SCOPED_TRACE(problem.text() + " tile=" + std::to_string(method.tile) +
               " threads=" + std::to_string(method.threads));
  const test::Bytes original = test::random_input(problem);
  Executor executor(problem, method);
  test::Bytes filter;
  if (problem.operation != Operation::transform) {
    filter = test::random_filter(problem);
    executor.set_filter(filter.data());
  }
  test::Bytes input = original;
  test::Bytes separate(problem.output_bytes(), std::byte{0xFF});
  test::Bytes& output = problem.inplace ? input : separate;
  executor.execute(input.data(), output.data(), problem.batch);
  const test::Values expected = test::reference(problem, original.data(), filter.data());
  EXPECT_LE(test::relative_error(problem, output.data(), expected), test::allowed_error(problem.precision));
  if (problem.inplace) return;
  expect_untouched_gaps(problem, output);
  EXPECT_TRUE(problem.overwrite || input == original) << "the input was changed";
}

void expect_right_results(const std::vector<Problem>& problems) {
  for (const Problem& problem : problems) {
    for (const HostRecipe method : kMethods) expect_right_result(problem, method);
  }
}

TEST(HostExecutor, TransformsPackedArrays) {
  expect_right_results(problems_of_each_kind(
      {"1", "2", "64 batch=7", "131 batch=5", "12x9 batch=3", "1x6", "6x1", "5x6x7 batch=2"}));
}

// At these lengths, FFTW's c2r works in its input if it may.
TEST(HostExecutor, KeepsTheInputOfAnEvenC2r) {
  for (const char* text : {"c2r 100 batch=5", "c2r f64 128 batch=5", "c2r 1000", "c2r f64 6x100"})
    expect_right_results({Problem::parse(text)});
}

TEST(HostExecutor, TransformsInPlaceOrOverwriting) {
  expect_right_results(problems_of_each_kind(
      {"35 batch=6 inplace", "10x12 batch=3 inplace", "3x5x7 inplace", "10x12 batch=3 overwrite"}));
}

TEST(HostExecutor, TransformsSomeAxes) {
  expect_right_results(problems_of_each_kind({"10x7 axes=0 batch=2", "3x8x5 axes=1", "4x3x6x2 axes=0,2"}));
}

TEST(HostExecutor, FollowsStrides) {
  expect_right_results(problems_of_each_kind(
      {"12 batch=5 istrides=1,5 ostrides=31,2", "6x8 batch=2 istrides=101,1,7 ostrides=1,20,2"}));
}

TEST(HostExecutor, Scales) {
  expect_right_results(problems_of_each_kind(
      {"6x10 batch=2 norm=backward", "15 norm=ortho inplace", "4x9 axes=0 norm=forward"}));
}

TEST(HostExecutor, ConvolvesAndCorrelates) {
  expect_right_results(
      Problem::parse_list("conv 30 batch=3\ncorr f64 6x10 inplace\nconv r2c 9x8 batch=2 inplace\n"
                          "corr r2c f64 5x7x3 axes=0,1\nconv 4x6x3 axes=1 batch=2"));
}

TEST(HostExecutor, TransformsAnyNumberOfAxes) {
  expect_right_results(
      problems_of_each_kind({"3x4x5x6 batch=2", "2x3x2x1x2x3x2x3 inplace", "3x2x4x3x5x2 axes=0,1,3,4"}));
  expect_right_results(Problem::parse_list("conv 3x4x2x5 batch=2\ncorr r2c 2x3x4x3x5"));
}

std::vector<Problem> problems_of_each_cosine_kind(std::initializer_list<const char*> layouts) {
  std::vector<Problem> problems;
  for (const std::string layout : layouts) {
    for (const char* kind : {"dct1", "dct2", "dct3", "dct4", "dst1", "dst2", "dst3", "dst4"}) {
      problems.push_back(Problem::parse(layout + " " + kind));
    }
  }
  return problems;
}

TEST(HostExecutor, ComputesCosineKinds) {
  expect_right_results(problems_of_each_cosine_kind(
      {"2", "64 batch=7 inverse", "131 batch=5 f64 norm=ortho", "12x9 batch=3 inplace norm=forward",
       "3x2x4x3x5 axes=0,1,2,4 inverse norm=ortho inplace",
       "6x8 batch=2 istrides=101,1,7 ostrides=1,20,2 norm=ortho"}));
  expect_right_results(
      Problem::parse_list("dct2 1\ndst1 1x6\ndct4 6x1\ndst3 1x5x1 norm=ortho\ndct3 1 batch=3 inverse"));
}

TEST(HostExecutor, TakesALargeBatchInRounds) {
  expect_right_result(Problem::parse("c2r 64x64 batch=37"), {8, 1});
  expect_right_result(Problem::parse("dst3 64x64 batch=37 norm=ortho"), {8, 1});
}

CheckResult findings_after(const Problem& problem, const std::function<void(float* in, float* out)>& spoil) {
  const Arrays arrays(problem);
  Executor executor(problem, {});
  if (problem.operation != Operation::transform) executor.set_filter(arrays.filter().data());
  return check_results(arrays, [&] {
    executor.execute(arrays.in().data(), arrays.out().data(), problem.batch);
    spoil(reinterpret_cast<float*>(arrays.in().data()), reinterpret_cast<float*>(arrays.out().data()));
  });
}

TEST(HostCheck, PassesRightResults) {
  std::vector<Problem> problems =
      problems_of_each_kind({"1", "6x9 batch=2 inplace norm=ortho", "4x3x6 axes=0,1"});
  for (const char* text : {"conv 12 batch=2", "corr 4x6", "corr r2c f64 5x7 axes=0"})
    problems.push_back(Problem::parse(text));
  for (const Problem& problem : problems) {
    EXPECT_EQ(findings_after(problem, [](float*, float*) {}).fault, std::nullopt) << problem.text();
  }
}

TEST(HostCheck, PassesAFilterThatThreadsShare) {
  const Problem problem = Problem::parse("corr 70000");
  const Arrays arrays(problem);
  Executor executor(problem, {.threads = 2});
  const auto run = [&] {
    executor.execute(arrays.in().data(), arrays.out().data(), 1, {.filter = arrays.filter().data()});
  };
  EXPECT_EQ(check_results(arrays, run).fault, std::nullopt);
}

TEST(HostCheck, PassesRightResultsOfCosineKindsAndManyAxes) {
  std::vector<Problem> problems =
      problems_of_each_cosine_kind({"2", "f64 1500 inverse", "f64 3x4x2x5 batch=2 norm=ortho"});
  for (const char* text : {"f64 2x3x2x2x3x2x2x3", "c2r 3x4x2x6", "conv r2c 3x2x2x3x4"})
    problems.push_back(Problem::parse(text));
  for (const Problem& problem : problems) {
    EXPECT_EQ(findings_after(problem, [](float*, float*) {}).fault, std::nullopt) << problem.text();
  }
}

TEST(HostCheck, FindsAWrongFactorOnTheEdgeOfACosineKind) {
  EXPECT_THAT(
      findings_after(Problem::parse("dct2 5000 norm=ortho"), [](float*, float* out) { out[0] *= 1.4F; })
          .fault,
      Optional(HasSubstr("off by")));
}

TEST(HostCheck, FindsEachKindOfFault) {
  const Problem problem = Problem::parse("64 batch=40");
  EXPECT_THAT(findings_after(problem, [](float*, float* out) { out[1001] = NAN; }).fault,
              Optional(HasSubstr("finite")));
  EXPECT_THAT(findings_after(problem, [](float* in, float*) { in[77] = 9; }).fault,
              Optional(HasSubstr("input")));
  EXPECT_THAT(findings_after(problem, [](float*, float* out) { out[1001] = 0; }).fault,
              Optional(HasSubstr("off by")));
  EXPECT_THAT(findings_after(problem, [](float*, float* out) { out[5119] += 1; }).fault,
              Optional(HasSubstr("sampled")));
}

/// The fault found when the output of one run alone is too large by `error` of itself.
template <typename Scalar>
std::string fault_when_off_by(double error, int spoilt_run) {
  const Problem problem = Problem::parse(sizeof(Scalar) == 4 ? "f32 5000 batch=3" : "f64 5000 batch=3");
  int run = 0;
  const auto spoil = [&](float* /*in*/, float* out) {
    if (run++ != spoilt_run) return;
    for (Scalar& part : std::span(reinterpret_cast<Scalar*>(out), problem.output_bytes() / sizeof(Scalar)))
      part *= static_cast<Scalar>(1 + error);
  };
  return findings_after(problem, spoil).fault.value_or("none");
}

TEST(HostCheck, HoldsEachRunToItsTolerance) {
  for (const auto& [run, fault, excess] :
       {std::tuple{0, "sampled", 1.5}, {1, "impulse", 1.5}, {2, "linearity", 4}}) {
    EXPECT_THAT(fault_when_off_by<float>(excess * 5e-6, run), HasSubstr(fault));
    EXPECT_THAT(fault_when_off_by<double>(excess * 1e-14, run), HasSubstr(fault));
    EXPECT_EQ(fault_when_off_by<float>(1e-6, run), "none");
    EXPECT_EQ(fault_when_off_by<double>(2e-15, run), "none");
  }
}

TEST(HostWorkers, VisitEachItemOnceInEachLoop) {
  Workers workers(4);
  std::vector<int> visits(101);
  for (int loop = 0; loop < 200; ++loop) {
    workers.run(std::ssize(visits), [&](int /*worker*/, std::int64_t first, std::int64_t last) {
      for (std::int64_t i = first; i < last; ++i) ++visits[i];
    });
  }
  EXPECT_THAT(visits, ::testing::Each(200));
}

}  // namespace
}  // namespace fftune::detail::host
