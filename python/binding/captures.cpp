// Tells Python when a stream is being captured, when the graph of a capture is gone, and when a GPU is idle.

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "bindings.hpp"
#include "device/cuda.hpp"
#include "device/idle.hpp"
#include "device/stream_ordered.hpp"
#include "fft/plan/adaptation.hpp"
#include "gil.hpp"

namespace fftune::python {
namespace {

std::atomic<std::int64_t> graphs_ended = 0;

/// Of the graph that a stream is capturing into, and of every copy, instance and launch of it.
class GraphLife {
 public:
  GraphLife(int device, Address stream) {
    const detail::DeviceGuard guard(device);
    const std::shared_ptr<void> share(&graphs_ended, [](auto* count) { ++*count; });
    detail::share_with_graph(pointer_at<cudaStream_t>(stream), share);
    share_ = share;
  }

  bool is_over() const { return share_.expired(); }

 private:
  std::weak_ptr<void> share_;
};

struct DeviceWatch {
  std::mutex mutex;
  detail::IdleWatch idle;
};

/// One for each device, so that all who ask in vain share a pause. The GIL guards the table.
DeviceWatch& watch_of(int device) {
  static auto& watches = *new std::map<int, DeviceWatch>;
  const auto [place, is_new] = watches.try_emplace(device);
  if (is_new) {
    const WithoutGil released;
    const detail::DeviceGuard guard(device);
    detail::prepare_idle_watches();
  }
  return place->second;
}

bool is_idle(int device, Address stream, double seconds) {
  DeviceWatch& watch = watch_of(device);
  const WithoutGil released;
  const std::unique_lock lock(watch.mutex, std::try_to_lock);
  // The watch might clear an error of the program's.
  if (!lock || cudaPeekAtLastError() != cudaSuccess) return false;
  const detail::DeviceGuard guard(device);
  const detail::RelaxedCapture relaxed;
  return watch.idle.wait(pointer_at<cudaStream_t>(stream), seconds);
}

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
  module.def("prepare_is_idle", [](int device) { watch_of(device); });
  module.def("is_idle", is_idle);
  module.def("call_aside", [](const nb::callable& work) {
    const detail::RelaxedCapture relaxed;
    const detail::WithoutTurns undisturbed;
    return work();
  });
  module.def("graphs_ended", [] { return graphs_ended.load(); });
  nb::class_<GraphLife>(module, "GraphLife")
      .def(nb::init<int, Address>())
      .def_prop_ro("is_over", &GraphLife::is_over);
}

}  // namespace fftune::python
