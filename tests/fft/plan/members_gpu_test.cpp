// What is in one member never reaches another, although cuFFT pairs real rows.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/identity.hpp"
#include "fft/plan/core.hpp"
#include "fft/tuning/tunable.hpp"
#include "problems.hpp"
#include "rig.hpp"
#include "support/gpu.hpp"

namespace fftune::test {
namespace {

class Members : public GpuTest {
 protected:
  /// Puts each kind of trouble into member 1. The bits of all other members must stay as they were.
  static void expect_apart(const Problem& problem, const std::string& words = "") {
    const Options options = detail::on_a_gpu(quick_options(Mode::off));
    detail::Planner planner = detail::planner_for(options);
    const Recipe recipe = Recipe::parse(planner.plain({problem}).text() + " " + words);
    SCOPED_TRACE(problem.text() + " by " + recipe.text());
    detail::PlanCore plan(problem, planner.make(problem, recipe), options);
    const Rig rig(problem);
    if (detail::convolves(problem)) plan.set_filter(rig.filter(), nullptr);
    const auto result = [&] {
      plan.execute(rig.in(), rig.out(), problem.batch, nullptr);
      EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
      return output_values(problem, rig.output().data());
    };
    const Values clean = result();
    EXPECT_TRUE(rig.holds_result());
    const std::ptrdiff_t member = std::ssize(clean) / problem.batch;
    auto* const place = static_cast<std::byte*>(rig.in()) +
                        detail::dims_of(problem)[0].istride * detail::input_element_bytes(problem);
    for (const double trouble : {double{NAN}, HUGE_VAL, 1e30}) {
      rig.reset();
      const auto narrow = static_cast<float>(trouble);
      const void* const value =
          problem.precision == Precision::f32 ? static_cast<const void*>(&narrow) : &trouble;
      ASSERT_EQ(cudaMemcpy(place, value, detail::scalar_bytes(problem.precision), cudaMemcpyDefault),
                cudaSuccess);
      Values spoiled = result();
      EXPECT_FALSE(spoiled == clean) << trouble;
      std::copy_n(clean.begin() + member, member, spoiled.begin() + member);
      EXPECT_TRUE(spoiled == clean) << trouble << " has reached another member";
    }
  }
};

TEST_F(Members, StayApartInEveryKindOfRealTransform) {
  for (const char* kind : {"r2c", "c2r", "conv r2c", "dct2", "dct3", "dst1"}) {
    for (const char* shape : {"1001", "f64 131 inplace", "1002", "262 inplace", "4x39", "39x4 axes=0"})
      expect_apart(Problem::parse(std::string(kind) + " batch=4 " + shape));
  }
}

TEST_F(Members, StayApartInEveryLayoutAndTile) {
  for (const Problem& problem : contract_problems()) {
    if (problem.batch > 1 && detail::has_real_signal(problem)) expect_apart(problem);
  }
  for (const char* words : {"layout=staged", "tile=2 streams=2", "tile=1 streams=1"}) {
    expect_apart(Problem::parse("r2c 1001 batch=5"), words);
    expect_apart(Problem::parse("c2r 1001 batch=5 overwrite"), words);
  }
  expect_apart(Problem::parse("r2c 1000 batch=4 istrides=1011,1 ostrides=520,1"));
  expect_apart(Problem::parse("c2r 2x3x2x39 batch=3"));
}

TEST_F(Members, StayApartWithoutAStageWhereCufftNeedsNoWorkArea) {
  for (const char* kind : {"r2c", "c2r", "c2r f64", "conv r2c"}) {
    for (const char* shape : {"19", "63", "127 inplace", "625", "6x19 inplace", "33x63"})
      expect_apart(Problem::parse(std::string(kind) + " batch=5 " + shape));
  }
  EXPECT_EQ(Plan("r2c 63 batch=500 inplace", quick_options(Mode::off)).scratch_bytes(), 0U);
}

TEST_F(Members, StayApartWhenCufftGetsThemOneAtATime) {
  if (detail::identity_of(0).model == "simulated") GTEST_SKIP() << "the simulator is too slow for this size";
  expect_apart(Problem::parse("r2c 2025x1125 batch=2"));
}

}  // namespace
}  // namespace fftune::test
