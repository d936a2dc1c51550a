// Tells Python when a stream is being captured, and when the graph of a capture is gone.

#include <atomic>
#include <memory>

#include "bindings.hpp"
#include "device/cuda.hpp"

namespace fftune::python {
namespace {

/// Of the graph that a stream is capturing into, and of every copy, instance and launch of it.
class GraphLife {
 public:
  GraphLife(int device, Address stream) {
    const detail::DeviceGuard guard(device);
    const detail::RelaxedCapture relaxed;
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    detail::check(cudaStreamGetCaptureInfo(pointer_at<cudaStream_t>(stream), &status, nullptr, &graph),
                  "cudaStreamGetCaptureInfo");
    auto share = std::make_unique<Flag>(is_over_);
    cudaUserObject_t object = nullptr;
    detail::check(cudaUserObjectCreate(&object, share.get(), end, 1, cudaUserObjectNoDestructorSync),
                  "cudaUserObjectCreate");
    static_cast<void>(share.release());  // to end()
    detail::check(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove),
                  "cudaGraphRetainUserObject");
  }

  bool is_over() const { return *is_over_; }

 private:
  using Flag = std::shared_ptr<std::atomic<bool>>;

  /// Runs on a thread of CUDA's, which may call neither CUDA nor Python.
  static void end(void* share) { **std::unique_ptr<Flag>(static_cast<Flag*>(share)) = true; }

  Flag is_over_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace

std::int64_t capture_number(int device, Address stream) {
  if (stream == 0) return 0;
  const detail::DeviceGuard guard(device);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;
  detail::check(cudaStreamGetCaptureInfo(pointer_at<cudaStream_t>(stream), &status, &id),
                "cudaStreamGetCaptureInfo");
  return status == cudaStreamCaptureStatusActive ? static_cast<std::int64_t>(id) + 1 : 0;
}

void bind_captures(nb::module_& module) {
  module.def("capture_number", capture_number);
  nb::class_<GraphLife>(module, "GraphLife")
      .def(nb::init<int, Address>())
      .def_prop_ro("is_over", &GraphLife::is_over);
}

}  // namespace fftune::python
