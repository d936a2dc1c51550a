// A program that moves over from FFTW's MPI interface keeps its arrays, and gets the same results in them.
#include "mpi/slab_rig.hpp"

#ifdef FFTUNE_HAS_FFTW_MPI
#include "bench/fftw_mpi.hpp"
#endif

namespace fftune::test {
namespace {

#ifdef FFTUNE_HAS_FFTW_MPI

void expect_same_slab(mpi::Slab ours, mpi::Slab theirs) {
  EXPECT_EQ(ours.first, theirs.first);
  EXPECT_EQ(ours.count, theirs.count);
  EXPECT_LE(ours.bytes, theirs.bytes);
}

/// FFTW's c2r is defined only for the spectrum of a real signal.
Values input_for_fftw(Problem problem) {
  const bool is_spectrum = problem.kind == Kind::c2r;
  if (is_spectrum) problem.kind = Kind::r2c;
  const Bytes signal = random_input(problem);
  return is_spectrum ? reference(problem, signal.data()) : input_values(problem, signal.data());
}

void expect_as_fftw(MPI_Comm ranks, const Problem& problem, Transposed transposed) {
  const mpi::Slabs slabs = bench::fftw_slabs(ranks, problem, transposed);
  expect_same_slab(mpi::slabs_of(ranks, problem, transposed).input, slabs.input);
  expect_same_slab(mpi::slabs_of(ranks, problem, transposed).output, slabs.output);
  const Bytes input = SlabLayout(problem, detail::Side::input, transposed, slabs.input)
                          .scatter(input_for_fftw(problem), slabs.input.bytes);
  const auto result_of = [&](const std::function<void(void*, void*)>& transform) {
    Bytes in = input;
    Bytes out(in.size());
    transform(in.data(), problem.inplace ? in.data() : out.data());
    return problem.inplace ? in : out;
  };
  const Bytes theirs = result_of([&](void* in, void* out) {
    bench::fftw_mpi_plan(ranks, problem, transposed, in, out, FFTW_ESTIMATE)();
  });
  const Bytes ours = result_of([&](void* in, void* out) {
    Options options;
    options.mode = Mode::off;
    mpi::Distributed<HostPlan>(ranks, problem, transposed, options).execute(in, out);
  });
  EXPECT_LE(SlabLayout(problem, detail::Side::output, transposed, slabs.output).error(ranks, ours, theirs),
            allowed_error(problem.precision));
}

TEST(HostBesideFftw, TheSlabsAndTheResultsAreTheSame) {
  const std::vector<SlabCase> cases{{"c2c f64 12x10"},
                                    {"c2c f32 9x7x5 inverse inplace"},
                                    {"c2c f32 5x13 inplace", Transposed::output},
                                    {"c2c f64 6x9x4", Transposed::output},
                                    {"c2c f64 7x3 inverse", Transposed::input},
                                    {"c2c f32 2x11x3 inplace", Transposed::input},
                                    {"r2c f32 11x9"},
                                    {"r2c f64 5x6x8 inplace"},
                                    {"r2c f64 10x14 inplace", Transposed::output},
                                    {"r2c f32 9x5x7", Transposed::output},
                                    {"c2r f64 9x12 inplace"},
                                    {"c2r f32 6x7x9"},
                                    {"c2r f32 5x11", Transposed::input},
                                    {"c2r f64 8x9x6 inplace", Transposed::input}};
  for (int count = 1; count <= 4; ++count) {
    on_first_ranks(count, [&](MPI_Comm ranks) {
      for (const auto& [text, transposed] : cases) {
        SCOPED_TRACE(text + " on " + std::to_string(count));
        expect_as_fftw(ranks, Problem::parse(text), transposed);
      }
    });
  }
}

#else

TEST(HostBesideFftw, TheSlabsAndTheResultsAreTheSame) { GTEST_SKIP() << "FFTW's MPI library was not found"; }

#endif

}  // namespace
}  // namespace fftune::test
