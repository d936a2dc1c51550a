#include "device/cuda.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <string>

#include "fftune/error.hpp"
#include "fftune/options.hpp"

namespace fftune::detail {

bool is_sticky(const Error& error) noexcept {
  const auto* device_error = dynamic_cast<const DeviceError*>(&error);
  return device_error != nullptr && device_error->sticky();
}

bool is_sticky(cudaError_t status) noexcept {
  switch (status) {
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorHardwareStackError:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorECCUncorrectable:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorContained:
    case cudaErrorTensorMemoryLeak:
    case cudaErrorExternalDevice:
    case cudaErrorMpsClientTerminated:
      return true;
    default:
      return false;
  }
}

void throw_cuda_error(cudaError_t status, std::string_view what) {
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) {
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    if (cudaMemGetInfo(&free_bytes, &total_bytes) != cudaSuccess) cudaGetLastError();
    // CUDA does not say how much it wanted.
    throw OutOfMemory(std::string(what) + " ran out of device memory: it", free_bytes + 1, free_bytes);
  }
  throw DeviceError(
      std::string(what) + ": " + cudaGetErrorString(status) + " (" + cudaGetErrorName(status) + ")",
      is_sticky(status));
}

void require_cuda_runtime() {
  constexpr int kOldestRuntime = 12080;
  int version = kOldestRuntime;
  if (cudaRuntimeGetVersion(&version) != cudaSuccess) cudaGetLastError();
  if (version >= kOldestRuntime) return;
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&cudaRuntimeGetVersion), &library);
  throw DeviceError(
      fmt::format("fftune needs the CUDA runtime 12.8 or later, but this process has loaded {}.{} from {}",
                  version / 1000, version % 1000 / 10, library.dli_fname));
}

int gpu_count() noexcept {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

int resolve_device(int requested) {
  if (requested == kHostDevice) return requested;
  if (requested < kCurrentDevice) throw InputError("there is no device " + std::to_string(requested));
  require_cuda_runtime();
  int count = 0;
  check(cudaGetDeviceCount(&count), "no usable GPU");
  if (requested == kCurrentDevice) check(cudaGetDevice(&requested), "cudaGetDevice");
  if (requested >= count) {
    throw InputError("there is no device " + std::to_string(requested) +
                     "; visible GPUs: " + std::to_string(count));
  }
  return requested;
}

bool is_capturing(cudaStream_t stream) {
  for (cudaStream_t asked : {stream, cudaStreamLegacy}) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t status = cudaStreamIsCapturing(asked, &capture);
    if (status == cudaErrorStreamCaptureImplicit) {
      cudaGetLastError();
      return true;
    }
    check(status, "cudaStreamIsCapturing");
    if (capture != cudaStreamCaptureStatusNone) return true;
  }
  return false;
}

DeviceGuard::DeviceGuard(int device) { enter(device); }

DeviceGuard::DeviceGuard(int device, std::nothrow_t /*tag*/) noexcept {
  try {
    enter(device);
  } catch (const Error&) {
    previous_.reset();
  }
}

void DeviceGuard::enter(int device) {
  if (device < 0) return;
  int current = 0;
  check(cudaGetDevice(&current), "cudaGetDevice");
  if (current == device) return;
  previous_ = CudaContext::current();
  check(cudaSetDevice(device), "cudaSetDevice");
}

DeviceGuard::~DeviceGuard() {
  try {
    if (previous_) previous_->make_current();
  } catch (const Error&) {
    // CUDA is broken or shutting down, and the next call will say so.
  }
}

RelaxedCapture::RelaxedCapture() noexcept
    : exchanged_(cudaThreadExchangeStreamCaptureMode(&mode_) == cudaSuccess) {}

RelaxedCapture::~RelaxedCapture() {
  if (exchanged_) cudaThreadExchangeStreamCaptureMode(&mode_);
}

}  // namespace fftune::detail
