#pragma once

#include <mpi.h>

#include <functional>

#include "mpi/distributed/device.hpp"
#include "mpi/distributed/geometry.hpp"
#include "verify/verdict.hpp"

namespace fftune::mpi::detail {

/// Slabs on which a distributed transform is timed and checked. They hold zeros, which stay finite however
/// often they are transformed in place. Making and checking them are collective, and the device is current.
class TrialSlabs {
 public:
  /// Throws OutOfMemory on all ranks if they exceed the budget of any.
  TrialSlabs(MPI_Comm ranks, const Geometry& geometry, const Device& device, cudaStream_t stream,
             std::size_t budget);

  std::byte* in() const { return in_.get(); }
  std::byte* out() const { return out_.get(); }
  std::size_t bytes() const;

  /// Checks `run`, which transforms them, with full rigour. All ranks get the same verdict. The CPU does the
  /// sums for either device.
  fftune::detail::CheckResult check(const std::function<void()>& run) const;

 private:
  class Observer;

  void fill(int byte) const;

  MPI_Comm ranks_;
  const Geometry& geometry_;
  const Device& device_;
  cudaStream_t stream_;
  Memory in_;
  Memory out_;
};

}  // namespace fftune::mpi::detail
