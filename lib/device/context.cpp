#include "device/context.hpp"

#include <string>

#include "device/cuda.hpp"
#include "device/driver.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

void check_driver(CUresult status, const char* what) {
  if (status != CUDA_SUCCESS)
    throw DeviceError(std::string(what) + " failed with status " + std::to_string(status));
}

}  // namespace

CudaContext CudaContext::current() {
  CudaContext result;
  static auto* const get = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  check_driver(get != nullptr ? get(&result.context_) : CUDA_ERROR_NOT_FOUND, "cuCtxGetCurrent");
  return result;
}

void CudaContext::make_current() const {
  static auto* const set = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  check_driver(set != nullptr ? set(context_) : CUDA_ERROR_NOT_FOUND, "cuCtxSetCurrent");
}

std::uint64_t current_context_id() noexcept {
  static auto* const get_id = driver_function<decltype(cuCtxGetId)>("cuCtxGetId");
  unsigned long long id = 0;
  return get_id != nullptr && get_id(nullptr, &id) == CUDA_SUCCESS ? id + 1 : 0;
}

bool is_in_green_context(CUstream_st* stream) noexcept {
  static auto* const get = driver_function<decltype(cuStreamGetGreenCtx)>("cuStreamGetGreenCtx", 12040);
  CUgreenCtx green = nullptr;
  return get != nullptr && get(stream, &green) == CUDA_SUCCESS && green != nullptr;
}

}  // namespace fftune::detail
