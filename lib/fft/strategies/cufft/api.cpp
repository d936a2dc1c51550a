#include "fft/strategies/cufft/api.hpp"

#include <dlfcn.h>

#include <string>

#include "device/cuda.hpp"
#include "device/symbol.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

/// The toolkit's folder is often on no search path, but the runtime that we are linked to lies in it.
std::string cuda_runtime_folder() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&cudaGetLastError), &info) == 0) return "";
  const std::string path = info.dli_fname;
  return path.substr(0, path.rfind('/') + 1);
}

void* open_cufft() {
  const std::string name = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
  for (const std::string& path : {name, cuda_runtime_folder() + name}) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
  }
  throw DeviceError("cannot load " + name + "; add the CUDA Toolkit's lib64 folder to LD_LIBRARY_PATH");
}

template <typename Function>
void bind_cufft(Function& function, const char* name) {
  if (!find_function(cufft_library(), function, name))
    throw DeviceError(std::string("the cuFFT library has no ") + name);
}

CufftApi load_cufft_api() {
  CufftApi api{};
  bind_cufft(api.get_version, "cufftGetVersion");
  bind_cufft(api.create, "cufftCreate");
  bind_cufft(api.destroy, "cufftDestroy");
  bind_cufft(api.set_auto_allocation, "cufftSetAutoAllocation");
  find_function(cufft_library(), api.set_property, "cufftSetPlanPropertyInt64");
  bind_cufft(api.get_size, "cufftGetSizeMany64");
  bind_cufft(api.make_plan, "cufftMakePlanMany64");
  bind_cufft(api.set_stream, "cufftSetStream");
  bind_cufft(api.set_work_area, "cufftSetWorkArea");
  bind_cufft(api.exec_c2c, "cufftExecC2C");
  bind_cufft(api.exec_r2c, "cufftExecR2C");
  bind_cufft(api.exec_c2r, "cufftExecC2R");
  bind_cufft(api.exec_z2z, "cufftExecZ2Z");
  bind_cufft(api.exec_d2z, "cufftExecD2Z");
  bind_cufft(api.exec_z2d, "cufftExecZ2D");
  return api;
}

const char* cufft_error_text(cufftResult status) {
  switch (status) {
    case CUFFT_INVALID_VALUE:
      return "invalid value";
    case CUFFT_INTERNAL_ERROR:
      return "internal error";
    case CUFFT_EXEC_FAILED:
      return "the launch failed";
    case CUFFT_SETUP_FAILED:
      return "the library could not start";
    case CUFFT_INVALID_SIZE:
      return "unsupported size";
    case CUFFT_NOT_SUPPORTED:
      return "not supported";
    default:
      return "failed";
  }
}

}  // namespace

void* cufft_library() {
  static void* const library = open_cufft();
  return library;
}

const CufftApi& cufft_api() {
  static const CufftApi api = load_cufft_api();
  return api;
}

void check_cufft(cufftResult status, std::string_view what) {
  if (status == CUFFT_SUCCESS) return;
  // cuFFT hides a broken context behind codes of its own.
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  if (const cudaError_t cause = cudaMemGetInfo(&free_bytes, &total_bytes); is_sticky(cause)) {
    throw_cuda_error(cause, what);
  }
  // It also calls it an internal error when there is no room to load its kernels or tables.
  const bool is_full =
      status == CUFFT_INTERNAL_ERROR && total_bytes > 0 && free_bytes < std::size_t{256} << 20;
  if (status == CUFFT_ALLOC_FAILED || is_full) throw_cuda_error(cudaErrorMemoryAllocation, what);
  cudaGetLastError();
  throw DeviceError(std::string(what) + ": " + cufft_error_text(status) + " (cuFFT status " +
                    std::to_string(status) + ")");
}

int cufft_version() {
  int version = 0;
  check_cufft(cufft_api().get_version(&version), "cufftGetVersion");
  return version;
}

}  // namespace fftune::detail
