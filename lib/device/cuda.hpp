#pragma once

#include <cuda_runtime_api.h>

#include <new>
#include <optional>
#include <string_view>

#include "device/context.hpp"

// Older runtimes of CUDA 12 lack these, and a program such as PyTorch may have loaded one before us. As weak
// symbols they let our libraries load, so that require_cuda_runtime() can say what is wrong.
// NOLINTBEGIN(readability-redundant-declaration)
extern "C" {
[[gnu::weak]] decltype(cudaEventElapsedTime) cudaEventElapsedTime;
[[gnu::weak]] decltype(cudaLibraryGetKernel) cudaLibraryGetKernel;
[[gnu::weak]] decltype(cudaLibraryLoadData) cudaLibraryLoadData;
[[gnu::weak]] decltype(cudaLibraryUnload) cudaLibraryUnload;
}
// NOLINTEND(readability-redundant-declaration)

#include "fftune/error.hpp"

namespace fftune::detail {

/// Whether CUDA is unusable for the rest of the process after this error.
bool is_sticky(cudaError_t status) noexcept;
bool is_sticky(const Error& error) noexcept;

/// Clears CUDA's last error and throws OutOfMemory or DeviceError, naming `what`.
[[noreturn]] void throw_cuda_error(cudaError_t status, std::string_view what);

inline void check(cudaError_t status, std::string_view what) {
  if (status != cudaSuccess) throw_cuda_error(status, what);
}

/// Throws DeviceError, naming the file and the version needed, if the loaded CUDA runtime is too old.
void require_cuda_runtime();

/// 0 without a driver.
int gpu_count() noexcept;

/// Turns Options::device into an ordinal or kHostDevice. Throws DeviceError when no GPU is usable, and
/// InputError for an ordinal that does not exist.
int resolve_device(int requested);

/// True too while a capture forbids the legacy stream, since tuning could then break that capture.
bool is_capturing(cudaStream_t stream);

/// Makes a device current for a scope, and then the context that was current before. Does nothing for
/// kHostDevice, or if the thread already has a context on that device.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device);
  /// For destructors, which must go on when CUDA is broken or shutting down.
  DeviceGuard(int device, std::nothrow_t /*tag*/) noexcept;
  ~DeviceGuard();
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  void enter(int device);

  std::optional<CudaContext> previous_;
};

/// For a scope, lets this thread allocate and free without invalidating a capture that is under way.
class RelaxedCapture {
 public:
  RelaxedCapture() noexcept;
  ~RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  bool exchanged_;
};

}  // namespace fftune::detail
