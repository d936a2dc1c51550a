#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

// Lifetimes that follow the device's work, and never wait for it.
namespace fftune::detail {

/// Device memory for the work that is put on one stream while it lives. In a capture, the graph allocates it.
class StreamBuffer {
 public:
  /// Throws OutOfMemory. Zero bytes allocate nothing.
  StreamBuffer(std::size_t bytes, cudaStream_t stream);
  ~StreamBuffer();
  StreamBuffer(const StreamBuffer&) = delete;
  StreamBuffer& operator=(const StreamBuffer&) = delete;

  void* data() const noexcept { return data_; }

 private:
  void* data_ = nullptr;
  cudaStream_t stream_;
};

/// Gives a share to the graph that the stream is capturing. It is dropped with the graph's last copy,
/// instance and launch, on a thread that may not call CUDA.
void share_with_graph(cudaStream_t stream, std::shared_ptr<void> share);

}  // namespace fftune::detail
