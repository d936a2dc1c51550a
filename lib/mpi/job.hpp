#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace fftune::mpi::detail {

/// MPI for a program that has no other use for it, from MPI_Init to MPI_Finalize. Its functions are
/// collective, and an exception on one rank is thrown on all.
class MpiJob {
 public:
  MpiJob();
  ~MpiJob();
  MpiJob(const MpiJob&) = delete;
  MpiJob& operator=(const MpiJob&) = delete;

  /// Among the ranks on this machine.
  int local_rank() const noexcept { return local_rank_; }

  /// Runs `work` on every rank.
  static void on_all(const std::function<void()>& work);
  /// Runs `work` on the first rank, which alone has stdin, and gives its result to all.
  static std::vector<std::string> from_first(const std::function<std::vector<std::string>()>& work);

  /// Deals the numbers below `count` among the ranks of each kind of device, and calls `work` with this
  /// rank's. Ranks that share a device go one after another. Gives the highest status that `work` gave.
  static int share_out(std::size_t count, int device,
                       const std::function<int(const std::vector<std::size_t>&)>& work);

 private:
  int local_rank_ = 0;
};

}  // namespace fftune::mpi::detail
