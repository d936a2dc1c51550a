#include "device/stream_ordered.hpp"

#include <tuple>
#include <utility>

#include "device/cuda.hpp"

namespace fftune::detail {

StreamBuffer::StreamBuffer(std::size_t bytes, cudaStream_t stream) : stream_(stream) {
  if (bytes > 0) check(cudaMallocAsync(&data_, bytes, stream), "cudaMallocAsync");
}

StreamBuffer::~StreamBuffer() {
  if (data_ == nullptr) return;
  const RelaxedCapture relaxed;
  cudaFreeAsync(data_, stream_);
}

void share_with_graph(cudaStream_t stream, std::shared_ptr<void> share) {
  using Share = std::shared_ptr<void>;
  const RelaxedCapture relaxed;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cudaGraph_t graph = nullptr;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph), "cudaStreamGetCaptureInfo");
  auto own = std::make_unique<Share>(std::move(share));
  const auto drop = [](void* held) { delete static_cast<Share*>(held); };
  cudaUserObject_t object = nullptr;
  check(cudaUserObjectCreate(&object, own.get(), +drop, 1, cudaUserObjectNoDestructorSync),
        "cudaUserObjectCreate");
  std::ignore = own.release();
  check(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove), "cudaGraphRetainUserObject");
}

}  // namespace fftune::detail
