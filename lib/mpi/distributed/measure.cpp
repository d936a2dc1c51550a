#include "mpi/distributed/measure.hpp"

#include "device/timer.hpp"
#include "mpi/exchange.hpp"
#include "tune/interleave.hpp"

namespace fftune::mpi::detail {

std::vector<double> median_times_ms(MPI_Comm ranks, const std::vector<std::function<void()>>& jobs,
                                    double seconds) {
  std::vector<core::Sampler> samplers;
  samplers.reserve(jobs.size());
  for (const auto& job : jobs) {
    samplers.emplace_back([ranks, &job](std::int64_t /*one*/) {
      check_mpi(MPI_Barrier(ranks), "MPI_Barrier");
      double time_ms = core::wall_time_ms(job);
      check_mpi(MPI_Allreduce(MPI_IN_PLACE, &time_ms, 1, MPI_DOUBLE, MPI_MAX, ranks), "MPI_Allreduce");
      return time_ms;
    });
  }
  return core::interleaved_medians_ms(
      samplers, {.total_ms = 1e3 * seconds, .fewest_rounds = 5, .most_rounds = 1001, .warm_runs = 0});
}

}  // namespace fftune::mpi::detail
