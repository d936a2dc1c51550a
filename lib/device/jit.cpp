#include "device/jit.hpp"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "device/cuda.hpp"
#include "device/driver.hpp"
#include "device/nvrtc.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

constexpr std::array kLanguageOptions{"-std=c++20", "-default-device", "-minimal"};

void check_nvrtc(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw DeviceError(std::string("NVRTC failed: ") + nvrtcGetErrorString(result));
}

int target_for(int compute_capability) {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check_nvrtc(nvrtcGetSupportedArchs(known.data()));
  return best_target(known, compute_capability);
}

using ProgramOwner = std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, std::function<void(nvrtcProgram)>>;

ProgramOwner create_program(const Nvrtc& nvrtc, const JitSource& source) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const SourceFile& header : source.headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtc.create(&program, source.text.c_str(), "fftune.cu", static_cast<int>(names.size()),
                           texts.data(), names.data()));
  return {program, [&nvrtc](nvrtcProgram own) { nvrtc.destroy(&own); }};
}

std::string compiler_log(const Nvrtc& nvrtc, nvrtcProgram program) {
  std::size_t size = 0;
  check_nvrtc(nvrtc.get_log_size(program, &size));
  std::string log(size, '\0');
  check_nvrtc(nvrtc.get_log(program, log.data()));
  return log.substr(0, log.find('\0'));
}

int is_cancelled(void* flag, void* /*reserved*/) {
  return static_cast<std::atomic<bool>*>(flag)->load() ? 1 : 0;
}

std::string compile_with(const Nvrtc& nvrtc, const JitSource& source, const std::atomic<bool>& cancelled) {
  const ProgramOwner program = create_program(nvrtc, source);
  check_nvrtc(
      nvrtc.set_flow_callback(program.get(), is_cancelled, const_cast<std::atomic<bool>*>(&cancelled)));
  const std::string target = "-arch=sm_" + std::to_string(target_for(source.compute_capability));
  std::vector<const char*> options(kLanguageOptions.begin(), kLanguageOptions.end());
  options.push_back(target.c_str());
  // NVRTC's own cache would fill with the variants that lost.
  if (nvrtc_version() >= std::pair(12, 9)) options.push_back("-no-cache");
  const nvrtcResult result = nvrtc.compile(program.get(), static_cast<int>(options.size()), options.data());
  if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION) {
    throw DeviceError(kCompileFailure + compiler_log(nvrtc, program.get()));
  }
  check_nvrtc(result);
  std::size_t size = 0;
  check_nvrtc(nvrtc.get_cubin_size(program.get(), &size));
  std::string cubin(size, '\0');
  check_nvrtc(nvrtc.get_cubin(program.get(), cubin.data()));
  return cubin;
}

}  // namespace

// Code runs on later GPUs of its own major version, except that Tegra's runs nowhere else.
int best_target(std::span<const int> known, int compute_capability) {
  constexpr std::array kTegra{72, 87, 88, 101, 110};
  int best = 0;
  for (const int target : known) {
    const bool carries_over = target / 10 == compute_capability / 10 && target < compute_capability &&
                              std::ranges::count(kTegra, target) == 0;
    if (carries_over || target == compute_capability) best = std::max(best, target);
  }
  return best;
}

std::pair<int, int> nvrtc_version() {
  std::pair<int, int> version;
  check_nvrtc(nvrtcVersion(&version.first, &version.second));
  return version;
}

std::optional<std::string> why_nothing_compiles(int compute_capability) {
  const auto [major, minor] = nvrtc_version();
  if (nvrtc_version() < std::pair(12, 8)) {
    return fmt::format("fftune's kernels need NVRTC 12.8 or later, but this process has loaded {}.{}", major,
                       minor);
  }
  if (target_for(compute_capability) != 0) return std::nullopt;
  return fmt::format("NVRTC {}.{} cannot compile fftune's kernels for sm_{}", major, minor,
                     compute_capability);
}

std::string jit_key(const JitSource& source) {
  const auto [major, minor] = nvrtc_version();
  // A collision would run the wrong kernel. Each part keeps its final zero, so that their bounds count.
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  const auto add = [&](const char* text) { XXH3_128bits_update(&state, text, std::strlen(text) + 1); };
  for (const char* option : kLanguageOptions) add(option);
  for (const SourceFile& header : source.headers) {
    add(header.name);
    add(header.text);
  }
  add(source.text.c_str());
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("nvrtc{}.{} sm_{} {:016x}{:016x}", major, minor, source.compute_capability, hash.high64,
                     hash.low64);
}

std::string compile(const JitSource& source, const std::atomic<bool>& cancelled) {
  if (const auto reason = why_nothing_compiles(source.compute_capability)) throw DeviceError(*reason);
  const NvrtcLease lease(
      [&](const Nvrtc& nvrtc) { compile_with(nvrtc, {"", {}, source.compute_capability}, false); });
  return compile_with(lease.get(), source, cancelled);
}

LoadedKernel::LoadedKernel(const std::string& cubin, const char* name) {
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a kernel");
  library_.reset(library);
  check(cudaLibraryGetKernel(&kernel_, library, name), "finding a kernel");
}

const void* LoadedKernel::sibling(const char* name) const {
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library_.get(), name), "finding a kernel");
  return kernel;
}

void LoadedKernel::bind() noexcept {
  static auto* const get = driver_function<decltype(cuKernelGetFunction)>("cuKernelGetFunction");
  // A plan may outlive a green context.
  if (get == nullptr || is_in_green_context() || get(&bound_, kernel_) != CUDA_SUCCESS) bound_ = nullptr;
}

// What the driver refuses has not run. The runtime then finds the context's function, or says what is wrong.
// A capture might not survive the refusal.
cudaError_t LoadedKernel::launch(const cudaLaunchConfig_t& config, void** parameters,
                                 bool capturing) const noexcept {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  static auto* const launch_bound = driver_function<decltype(cuLaunchKernelEx)>("cuLaunchKernelEx");
  const CUlaunchConfig same{config.gridDim.x,
                            config.gridDim.y,
                            config.gridDim.z,
                            config.blockDim.x,
                            config.blockDim.y,
                            config.blockDim.z,
                            static_cast<unsigned>(config.dynamicSmemBytes),
                            config.stream,
                            reinterpret_cast<CUlaunchAttribute*>(config.attrs),
                            config.numAttrs};
  const bool is_launched = bound_ != nullptr && launch_bound != nullptr && !capturing &&
                           launch_bound(&same, bound_, parameters, nullptr) == CUDA_SUCCESS;
  return is_launched ? cudaSuccess : cudaLaunchKernelExC(&config, kernel_, parameters);
}

void LoadedKernel::Unload::operator()(cudaLibrary_t library) const noexcept {
  const RelaxedCapture relaxed;
  if (cudaLibraryUnload(library) != cudaSuccess) cudaGetLastError();
}

}  // namespace fftune::detail
