#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

namespace fftune::detail {

struct CudaRelease {
  void operator()(cudaStream_t stream) const noexcept;
  void operator()(cudaEvent_t event) const noexcept;
  void operator()(cudaGraph_t graph) const noexcept;
  void operator()(cudaGraphExec_t graph) const noexcept;
};

/// A non-blocking stream on the current device.
class Stream {
 public:
  Stream();

  cudaStream_t get() const noexcept { return stream_.get(); }
  void synchronize() const;

 private:
  std::unique_ptr<CUstream_st, CudaRelease> stream_;
};

/// A stream as CUDA sees it now.
struct StreamState {
  explicit StreamState(cudaStream_t of);

  /// Of the capture, or else of the stream. Unlike a handle, it is never used again.
  unsigned long long id() const;

  cudaStream_t stream;
  bool capturing = false;

 private:
  unsigned long long capture_id_ = 0;
};

class Event {
 public:
  enum class Use { ordering, timing };
  explicit Event(Use use = Use::ordering);

  cudaEvent_t get() const noexcept { return event_.get(); }
  void record(cudaStream_t stream) const;
  /// Makes later work on `stream` wait for the last record().
  void block(cudaStream_t stream) const;
  void synchronize() const;

 private:
  std::unique_ptr<CUevent_st, CudaRelease> event_;
};

/// An instantiated CUDA graph.
class CudaGraph {
 public:
  /// Captures what `enqueue` puts on `stream`, which must not be the legacy stream. The capture is ended even
  /// if `enqueue` throws.
  CudaGraph(cudaStream_t stream, const std::function<void()>& enqueue);

  void launch(cudaStream_t stream) const;

 private:
  std::unique_ptr<CUgraphExec_st, CudaRelease> graph_;
};

}  // namespace fftune::detail
