// The preload with real plans, beside a program whose cuFFT has each habit that the real one shows.
#include <gtest/gtest.h>

#include <cstdlib>
#include <numbers>

#include "preload/handle.hpp"
#include "preload/translate.hpp"
#include "simulated_plan.hpp"

namespace fftune::test::simulated {
namespace {

namespace preload = detail::preload;

enum class Quirk { none, half_length, last_member_only };

/// The program's plan.
struct {
  Problem problem;
  Quirk quirk = Quirk::none;
  cudaStream_t stream = nullptr;
} program;

/// Rows of even length as one complex transform of half their length, which reads every imaginary part.
Values by_half_length(const Problem& problem, const void* in) {
  Problem columns = problem;
  columns.kind = Kind::c2c;
  columns.direction = Direction::inverse;
  columns.istrides = columns.ostrides = {};
  const std::int64_t half = problem.shape.back() / 2;
  columns.shape.back() = half + 1;
  for (int axis = 0; axis + 1 < std::ssize(problem.shape); ++axis) columns.axes.push_back(axis);
  Values rows = input_values(problem, in);
  if (!columns.axes.empty()) rows = reference_of_values(columns, rows);
  Values result;
  const auto turn = [&](std::int64_t steps) {
    return std::polar(1.0L, std::numbers::pi_v<long double> * steps / half);
  };
  for (auto row = rows.begin(); row != rows.end(); row += half + 1) {
    for (std::int64_t pair = 0; pair < half; ++pair) {
      std::complex<long double> sum;
      for (std::int64_t k = 0; k < half; ++k) {
        const auto mirror = std::conj(row[half - k]);
        sum += (row[k] + mirror + decltype(sum)(0, 1) * turn(k) * (row[k] - mirror)) * turn(2 * k * pair);
      }
      result.insert(result.end(), {sum.real(), sum.imag()});
    }
  }
  return result;
}

Values programs_result(const void* in) {
  Values result = reference(program.problem, in);
  if (program.quirk == Quirk::none) return result;
  const Values other = by_half_length(program.problem, in);
  const std::ptrdiff_t count =
      std::ssize(result) / (program.quirk == Quirk::half_length ? 1 : program.problem.batch);
  std::copy(other.end() - count, other.end(), result.end() - count);
  return result;
}

cufftResult run_on_cufft(const PreloadCall* call) {
  launch(program.stream, [in = call->in, out = call->out] {
    store_values(program.problem, detail::Side::output, programs_result(in), out);
  });
  return CUFFT_SUCCESS;
}

class Preload : public SimulatedTest {
 protected:
  // A restriction has a plan of ours serve at once.
  static constexpr std::array<std::array<const char*, 2>, 6> kSettings{{{"FFTUNE_MEMORY", "64MiB"},
                                                                        {"FFTUNE_CACHE", ":memory:"},
                                                                        {"FFTUNE_MODE", "off"},
                                                                        {"FFTUNE_STRATEGY", "cufft"},
                                                                        {"FFTUNE_TILE", "2"},
                                                                        {"FFTUNE_STREAMS", "1"}}};

  void SetUp() override {
    SimulatedTest::SetUp();
    for (const auto& [name, value] : kSettings) setenv(name, value, 1);
  }

  void TearDown() override {
    SimulatedTest::TearDown();
    for (const auto& [name, value] : kSettings) unsetenv(name);
  }

  /// Runs one call, which must give the program's result. True if a plan of ours served it.
  bool is_served(const PreloadGeometry& geometry, bool inplace, Quirk quirk) const {
    const detail::Stream stream;
    program = {preload::problem_of(geometry, inplace, false), quirk, stream.get()};
    preload::Context context(*backend, backend->context());
    preload::Handle handle(*backend, 1);
    handle.planned(geometry, &context);
    handle.set_stream(stream.get());
    const Rig rig(program.problem);
    const Values expected = programs_result(random_input(program.problem).data());
    EXPECT_EQ(handle.execute({1, geometry.type, rig.in(), rig.out(), CUFFT_INVERSE, run_on_cufft}),
              CUFFT_SUCCESS);
    stream.synchronize();
    EXPECT_LT(relative_error(program.problem, rig.output().data(), expected), 1e-6) << program.problem.text();
    return context.tallies().at(program.problem.text()).served_calls == 1;
  }

  const std::unique_ptr<preload::Backend> backend = preload::cuda_backend();
};

TEST_F(Preload, GivesCufftsResultOnInputThatIsNotHermitian) {
  const std::array<PreloadGeometry, 5> geometries{
      {{1, {16}, {}, {}, 300, CUFFT_C2R, 0},
       {1, {2}, {}, {}, 5, CUFFT_Z2D, 0},
       {2, {6, 8}, {}, {}, 5, CUFFT_C2R, 0},
       {3, {3, 4, 10}, {}, {}, 3, CUFFT_Z2D, 0},
       {2, {5, 6}, {true, {5, 5}, 1, 26}, {true, {5, 10}, 1, 52}, 3, CUFFT_C2R, 0}}};
  for (const PreloadGeometry& geometry : geometries) {
    for (const bool inplace : {false, true}) {
      EXPECT_TRUE(is_served(geometry, inplace, Quirk::none));
      EXPECT_TRUE(is_served(geometry, inplace, Quirk::half_length));
      EXPECT_FALSE(is_served(geometry, inplace, Quirk::last_member_only));
    }
  }
}

TEST_F(Preload, ServesRealRowsOfOddLength) {
  EXPECT_TRUE(is_served({2, {4, 9}, {}, {}, 5, CUFFT_C2R, 0}, false, Quirk::none));
  EXPECT_TRUE(is_served({1, {9}, {}, {}, 5, CUFFT_R2C, 0}, true, Quirk::none));
}

TEST_F(Preload, OneHandleKeepsItsStreamsIndependent) {
  const PreloadGeometry geometry{1, {16}, {}, {}, 5, CUFFT_C2C, 0};
  const Problem problem = preload::problem_of(geometry, false, false);
  preload::Context context(*backend, backend->context());
  preload::Handle handle(*backend, 1);
  handle.planned(geometry, &context);
  const std::array<detail::Stream, 2> streams;
  const std::array rigs{Rig(problem, false, 1), Rig(problem, false, 2)};
  bool has_first_run = false;
  launch(streams[0].get(), [&] { has_first_run = true; });
  for (std::size_t i = 0; i < streams.size(); ++i) {
    handle.set_stream(streams[i].get());
    handle.execute({1, CUFFT_C2C, rigs[i].in(), rigs[i].out(), CUFFT_FORWARD, run_on_cufft});
  }
  streams[1].synchronize();
  EXPECT_FALSE(has_first_run);
  streams[0].synchronize();
  for (const Rig& rig : rigs) EXPECT_TRUE(rig.holds_result());
  EXPECT_EQ(context.tallies().at(problem.text()).served_calls, 2U);
}

}  // namespace
}  // namespace fftune::test::simulated
