#include "mpi/distributed/measure.hpp"

#include <algorithm>

#include "device/timer.hpp"
#include "mpi/exchange.hpp"
#include "tune/rules.hpp"

namespace fftune::mpi::detail {

std::vector<double> median_times_ms(MPI_Comm ranks, const std::vector<std::function<void()>>& jobs,
                                    double seconds) {
  constexpr int kLeastRounds = 5;
  constexpr int kMostRounds = 1001;
  const auto slowest_ms = [ranks](const std::function<void()>& job) {
    check_mpi(MPI_Barrier(ranks), "MPI_Barrier");
    double time_ms = core::host_time_ms(job);
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &time_ms, 1, MPI_DOUBLE, MPI_MAX, ranks), "MPI_Allreduce");
    return time_ms;
  };
  for (const auto& job : jobs) job();  // a first, cold run is never a timing
  std::vector<std::vector<double>> samples(jobs.size());
  // All ranks have the same times, so they stop together.
  double spent_ms = 0;
  for (int round = 0; round < kLeastRounds || (round < kMostRounds && spent_ms < 1e3 * seconds); ++round) {
    for (std::size_t i = 0; i < jobs.size(); ++i) spent_ms += samples[i].emplace_back(slowest_ms(jobs[i]));
  }
  std::vector<double> medians(jobs.size());
  std::ranges::transform(samples, medians.begin(), core::median_of);
  return medians;
}

}  // namespace fftune::mpi::detail
