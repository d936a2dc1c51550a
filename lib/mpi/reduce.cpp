#include <array>
#include <limits>

#include "fftune/mpi.hpp"
#include "mpi/together.hpp"
#include "runtime/claims.hpp"

namespace fftune::mpi {
namespace {

thread_local int local_scopes = 0;

}  // namespace

LocalReductions::LocalReductions() noexcept { ++local_scopes; }
LocalReductions::~LocalReductions() { --local_scopes; }

std::vector<char> detail::gather_results(MPI_Comm ranks, std::size_t bytes,
                                         const std::function<void(void*)>& reduce) {
  std::vector<char> own(bytes);
  if (local_scopes > 0 || fftune::detail::is_sweeping()) {
    reduce(own.data());
    return own;
  }
  refuse_inside_together();
  const auto size = static_cast<std::size_t>(size_of(ranks));
  FirstFailure failure;
  failure.attempt([&] {
    if (bytes > std::numeric_limits<int>::max())
      throw InputError("a reduction across ranks has at most 2 GiB of results");
    reduce(own.data());
  });

  // One small message finds out whether any rank failed, and the largest and smallest size.
  std::array<std::int64_t, 3> most{failure ? 1 : 0, static_cast<std::int64_t>(bytes),
                                   -static_cast<std::int64_t>(bytes)};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_INT64_T, MPI_MAX, ranks),
            "MPI_Allreduce");
  if (most[0] != 0) failure.share(ranks);
  if (most[1] != -most[2])
    throw InputError("the ranks of a reduction differ in their batch or in their value's size");

  std::vector<char> all(size * bytes);
  const int count = static_cast<int>(bytes);
  check_mpi(MPI_Allgather(own.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, ranks), "MPI_Allgather");
  return all;
}

}  // namespace fftune::mpi
