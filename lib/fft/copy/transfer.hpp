#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

#include "fft/copy/view.hpp"

namespace fftune::detail {

/// Copies what the views have in common, in the order of `stream`. At least one is on the device.
void transfer(const View& from, const View& to, cudaStream_t stream);

/// The same by CUDA's own copies, which may be slower, but load no kernel.
void transfer_in_rows(const View& from, const View& to, cudaStream_t stream);

/// Waits for the stream even when `work` throws, so that the caller's memory is no longer in use.
void run_to_completion(cudaStream_t stream, const std::function<void()>& work);

/// Pins host memory for its lifetime, if CUDA agrees. No work may use the memory when it ends.
class Registration {
 public:
  /// Memory that is not `written` may be mapped read-only, as an input file is.
  Registration(const void* data, std::size_t bytes, bool written = true);

  explicit operator bool() const noexcept { return pinned_ != nullptr; }

 private:
  struct Release {
    void operator()(void* data) const noexcept;
  };
  std::unique_ptr<void, Release> pinned_;
};

}  // namespace fftune::detail
