#pragma once

#include <mpi.h>

#include <functional>
#include <vector>

namespace fftune::mpi::detail {

/// Collective: the median milliseconds of each job on the slowest rank. They are interleaved, for about
/// `seconds` in all.
std::vector<double> median_times_ms(MPI_Comm ranks, const std::vector<std::function<void()>>& jobs,
                                    double seconds);

}  // namespace fftune::mpi::detail
