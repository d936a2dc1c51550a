#pragma once

#include <mpi.h>

#include <cstddef>
#include <string>

namespace fftune::mpi::detail {

/// How the ranks lie on machines and devices.
struct Arrangement {
  /// For a key, such as `ranks=8 machines=2 devices=8`. It is the same on all ranks, and names no machine.
  std::string text;
  int sharers = 1;             ///< ranks on this rank's device, itself included
  int threads = 1;             ///< its share of the CPUs on which it may run
  std::size_t free_bytes = 0;  ///< and of what is free on the device
};

/// Collective. `device` is a CUDA ordinal or kHostDevice.
Arrangement arrangement_of(MPI_Comm ranks, int device);

}  // namespace fftune::mpi::detail
