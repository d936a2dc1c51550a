#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

// For the reason that device/cuda.hpp gives.
#pragma weak cudaGetDriverEntryPointByVersion

namespace fftune::detail {

/// For what the runtime has no name for, since nothing here links libcuda. Null without a driver.
template <class Function>
Function* driver_function(const char* name, unsigned version = 12000) noexcept {
  void* function = nullptr;
  if (&cudaGetDriverEntryPointByVersion == nullptr) return nullptr;
  if (cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, nullptr) != cudaSuccess) {
    cudaGetLastError();
  }
  return reinterpret_cast<Function*>(function);
}

}  // namespace fftune::detail
