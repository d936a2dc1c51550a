// Distributed<HostPlan> beside FFTW's MPI library with FFTW_MEASURE, both on one thread a rank. Each of
// our sweeps gets 1.5 s, unless FFTUNE_TIME_LIMIT is set.
//
//   mpirun -n 4 fftune-bench-distributed ["PROBLEM [transposed]"...]
#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <string>

#include "fftw_mpi.hpp"
#include "mpi/distributed/measure.hpp"
#include "mpi/distributed/trial.hpp"
#include "mpi/exchange.hpp"
#include "mpi/job.hpp"
#include "runtime/config/environment.hpp"

namespace {

using namespace fftune;

constexpr const char* kUsualCases[] = {
    "c2c f32 128x128x128 inplace",    "r2c f64 128x128x128 inplace transposed",
    "c2r f64 100x100x100 transposed", "c2c f64 1024x1024",
    "r2c f32 1500x1000 inplace",      "c2c f64 256x256 inplace transposed"};

/// Prints a line, and gives FFTW's time over ours.
double compare(const std::string& text) {
  const std::size_t word = text.find(" transposed");
  const Problem problem = Problem::parse(text.substr(0, word));
  const mpi::Transposed side = problem.kind == Kind::c2r ? mpi::Transposed::input : mpi::Transposed::output;
  const mpi::Transposed transposed = word == std::string::npos ? mpi::Transposed::none : side;

  Options options;
  options.only["threads"] = {1};
  options.cache = ":memory:";
  if (!detail::environment_value("FFTUNE_TIME_LIMIT")) options.time_limit = 1.5;
  mpi::Distributed<HostPlan> plan(MPI_COMM_WORLD, problem, transposed, options);
  const mpi::detail::Geometry geometry(problem, transposed, mpi::detail::rank_in(MPI_COMM_WORLD),
                                       mpi::detail::size_of(MPI_COMM_WORLD));
  const auto host = mpi::detail::make_device(kHostDevice, nullptr);
  const mpi::detail::TrialSlabs slabs(MPI_COMM_WORLD, geometry, *host, nullptr, SIZE_MAX);
  const auto ours = [&] { plan.execute(slabs.in(), slabs.out()); };
  if (const auto fault = slabs.check(ours).fault) throw Error("the result is wrong: " + *fault);

  const std::size_t bytes = bench::fftw_slabs(MPI_COMM_WORLD, problem, transposed).input.bytes;
  const mpi::detail::Memory in = host->allocate(bytes);
  const mpi::detail::Memory out = problem.inplace ? in : host->allocate(bytes);
  const auto theirs =
      bench::fftw_mpi_plan(MPI_COMM_WORLD, problem, transposed, in.get(), out.get(), FFTW_MEASURE);
  host->fill(in.get(), 0, bytes, nullptr);
  // Our local plans would otherwise be built from what FFTW has just measured.
  fftw_forget_wisdom();
  fftwf_forget_wisdom();

  const std::vector<double> ms = mpi::detail::median_times_ms(MPI_COMM_WORLD, {ours, theirs}, 0.4);
  if (geometry.rank() == 0) {
    fmt::print("{:<42}{:>10.3f}{:>10.3f}{:>7.2f}x  {}\n", text, ms[0], ms[1], ms[1] / ms[0],
               plan.result().recipe.text());
    std::fflush(stdout);
  }
  return ms[1] / ms[0];
}

}  // namespace

int main(int argc, char** argv) {
  const mpi::detail::MpiJob job;
  const bool prints = mpi::detail::rank_in(MPI_COMM_WORLD) == 0;
  std::vector<std::string> cases(argv + 1, argv + argc);
  if (cases.empty()) cases.assign(std::begin(kUsualCases), std::end(kUsualCases));
  if (prints) fmt::print("{:<42}{:>10}{:>10}{:>8}  recipe\n", "problem", "ours, ms", "FFTW, ms", "gain");
  try {
    double log_sum = 0;
    for (const std::string& text : cases) log_sum += std::log(compare(text));
    if (prints)
      fmt::print("{:<62}{:>7.2f}x\n", "geometric mean",
                 std::exp(log_sum / static_cast<double>(cases.size())));
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
