// The simulated GPU's memory is the host's, so any MPI can be said to take its pointers.
#include <cstdlib>

extern "C" int MPIX_Query_cuda_support() {
  return std::getenv("MPI_TAKES_DEVICE_POINTERS") != nullptr ? 1 : 0;
}
