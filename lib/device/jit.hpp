#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace fftune::detail {

struct SourceFile {
  const char* name;
  const char* text;
};

/// A CUDA program. Functions with no execution space are device functions.
struct JitSource {
  std::string text;
  std::span<const SourceFile> headers;
  int compute_capability = 0;
};

/// The newest of the targets whose code the GPU runs, or 0.
int best_target(std::span<const int> known, int compute_capability);

/// Major and minor, of the library that is loaded. A program may bring another than the build had.
std::pair<int, int> nvrtc_version();

/// Nothing if the NVRTC that is loaded can compile for such a GPU. Cheap: it compiles nothing.
std::optional<std::string> why_nothing_compiles(int compute_capability);

/// Covers the text, the headers, the options, the target and the compiler's version. Every build gives the
/// same.
std::string jit_key(const JitSource& source);

/// Starts the message of every failure to compile. The tuner knows such trials by it, in caches too.
inline constexpr const char* kCompileFailure = "a kernel did not compile: ";
/// A word among the versions of a sweep for which nothing could be compiled, so that no kernel was offered.
inline constexpr const char* kNoCompiler = "nvrtc=none";

/// Gives a cubin. Throws DeviceError with the compiler's log, or soon after `cancelled` is set.
std::string compile(const JitSource& source, const std::atomic<bool>& cancelled);

/// A kernel of a cubin, usable on any device that the cubin suits.
class LoadedKernel {
 public:
  LoadedKernel(const std::string& cubin, const char* name);

  /// For the runtime's calls that take a kernel.
  const void* function() const noexcept { return kernel_; }
  /// Another kernel of the cubin, which lasts as long as this one.
  const void* sibling(const char* name) const;

  /// Loads it in the thread's context, which makes launch() there a tenth quicker.
  void bind() noexcept;
  /// As cudaLaunchKernelExC, in any context.
  cudaError_t launch(const cudaLaunchConfig_t& config, void** parameters, bool capturing) const noexcept;

 private:
  struct Unload {
    void operator()(cudaLibrary_t library) const noexcept;
  };
  std::unique_ptr<CUlib_st, Unload> library_;
  cudaKernel_t kernel_ = nullptr;
  CUfunc_st* bound_ = nullptr;
};

}  // namespace fftune::detail
