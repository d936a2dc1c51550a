#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <utility>

#include "fftune/problem.hpp"

namespace fftune::detail {

/// While it lives, it is shown each result that the strategy `cufft` enqueues on this thread, however deep in
/// a plan, and may change it.
class CufftWatcher {
 public:
  using Watch = std::function<void(const Problem& problem, void* out, cudaStream_t stream)>;

  explicit CufftWatcher(Watch its_watch) : watch(std::move(its_watch)) { current = this; }
  ~CufftWatcher() { current = nullptr; }
  CufftWatcher(const CufftWatcher&) = delete;
  CufftWatcher& operator=(const CufftWatcher&) = delete;

  static inline thread_local const CufftWatcher* current = nullptr;
  const Watch watch;
};

}  // namespace fftune::detail
