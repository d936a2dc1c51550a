#pragma once

#include "mpi/distributed/transform.hpp"

namespace fftune::mpi::detail {

/// Collective: chooses the transform's method, and leaves it prepared on all ranks. The first rank runs the
/// ordinary tuner, with its own settings and cache, and the others do as it says. Only its result lists the
/// sweep.
TuneResult tune_exchange(SlabTransform& transform, Options options, cudaStream_t stream);

}  // namespace fftune::mpi::detail
