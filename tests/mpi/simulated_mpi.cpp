// The simulated GPU's memory is the host's, so any MPI can be said to take its pointers. As in Open MPI 4,
// support may be `none`, or built in and then `on` or `off`.
#include <cstdlib>
#include <string_view>

extern "C" {
[[gnu::visibility("default")]] bool opal_cuda_support = false;

int MPIX_Query_cuda_support() {
  const std::string_view support = std::getenv("MPI_CUDA_SUPPORT");
  opal_cuda_support = support == "on";
  return support == "none" ? 0 : 1;
}
}
