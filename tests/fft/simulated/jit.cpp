// In place of NVRTC and the loader. A "cubin" is the source, which the host's compiler builds when it is
// loaded.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <nvrtc.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runtime.hpp"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier)
  std::string text;
};

struct CUlib_st {
  void* handle;
};

namespace fftune::test::simulated {
namespace {

std::atomic<int> compiled = 0;

/// A cluster's size is the first attribute.
bool fits(const cudaLaunchConfig_t& config) {
  return config.numAttrs == 0 || config.attrs->id != cudaLaunchAttributeClusterDimension ||
         config.attrs->val.clusterDim.x <= largest_cluster();
}

/// As in kernel_entry.hpp.
struct Entry {
  std::array<std::size_t, 2> parameter_bytes;
  void (*run)(void** parameters, unsigned grid, unsigned block, std::size_t shared_bytes);
};

void* build(const std::string& source) {
  std::string folder = std::filesystem::temp_directory_path() / "fftune-simulated-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return nullptr;
  const std::string path = folder + "/kernel.so";
  const std::string command =
      FFTUNE_KERNEL_COMPILER " -shared -fPIC -fvisibility=hidden -x c++ - -o '" + path + "'";
  std::FILE* compiler = popen(command.c_str(), "w");
  if (compiler == nullptr) return nullptr;
  const bool is_elementwise = source.starts_with("#include \"elementwise.cuh\"");
  const bool is_joined = source.find("join.cuh") != std::string::npos;
  const std::string shape = is_joined ? "1, true" : "fftune::kernels::Config::kernel.blocking.cluster, false";
  std::string whole = "#include \"simulated/kernel_entry.hpp\"\n" + source;
  for (auto at = source.find("\nfftune_"); at != std::string::npos; at = source.find("\nfftune_", at + 1)) {
    const std::string name = source.substr(at + 1, source.find('(', at) - at - 1);
    whole += "FFTUNE_ENTRY entry_" + name + " = " +
             (is_elementwise ? "elementwise_entry<" + name : "fft_entry<" + name + ", " + shape) + ">();\n";
  }
  std::fputs(whole.c_str(), compiler);
  void* library = pclose(compiler) == 0 ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  std::filesystem::remove_all(folder);
  return library;
}

cudaError_t launch_entry(const void* function, dim3 grid, dim3 block, void** parameters,
                         std::size_t shared_bytes, cudaStream_t stream) {
  const Entry entry = *static_cast<const Entry*>(function);
  if (grid.x == 0) return cudaErrorInvalidConfiguration;
  std::array<std::vector<std::byte>, 2> copies;
  for (std::size_t i = 0; i < copies.size() && entry.parameter_bytes[i] > 0; ++i) {
    const auto* first = static_cast<const std::byte*>(parameters[i]);
    copies[i].assign(first, first + entry.parameter_bytes[i]);
  }
  launch(stream, [=]() mutable {
    std::array<void*, 2> pointers{copies[0].data(), copies[1].data()};
    entry.run(pointers.data(), grid.x, block.x, shared_bytes);
  });
  return cudaSuccess;
}

}  // namespace

int compilations() { return compiled; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* text, const char*, int, const char* const*,
                               const char* const*) {
  return *program = new _nvrtcProgram{text}, NVRTC_SUCCESS;
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) { return delete *program, NVRTC_SUCCESS; }
nvrtcResult nvrtcSetFlowCallback(nvrtcProgram, int (*)(void*, void*), void*) { return NVRTC_SUCCESS; }
nvrtcResult nvrtcCompileProgram(nvrtcProgram, int, const char* const*) { return ++compiled, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* bytes) {
  return *bytes = program->text.size() + 1, NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return std::memcpy(cubin, program->text.c_str(), program->text.size() + 1), NVRTC_SUCCESS;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption*, void**, unsigned,
                                cudaLibraryOption*, void**, unsigned) {
  wait_for_every_stream("loading a kernel");
  static std::map<std::string, CUlib_st> built;
  CUlib_st& own = built[static_cast<const char*>(code)];
  if (own.handle == nullptr) own.handle = build(static_cast<const char*>(code));
  *library = &own;
  return own.handle != nullptr ? cudaSuccess : cudaErrorInvalidKernelImage;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  *kernel = static_cast<cudaKernel_t>(dlsym(library->handle, (std::string("entry_") + name).c_str()));
  return *kernel != nullptr ? cudaSuccess : cudaErrorSymbolNotFound;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t) {
  return wait_for_every_stream("unloading a kernel"), cudaDeviceSynchronize();
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*) { return cudaSuccess; }
cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** parameters,
                             std::size_t shared_bytes, cudaStream_t stream) {
  return launch_entry(function, grid, block, parameters, shared_bytes, stream);
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void*, const cudaLaunchConfig_t* config) {
  return *clusters = fits(*config) ? 1 : 0, cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** parameters) {
  if (!fits(*config)) return cudaErrorInvalidClusterSize;
  return launch_entry(function, config->gridDim, config->blockDim, parameters, config->dynamicSmemBytes,
                      config->stream);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace fftune::test::simulated
