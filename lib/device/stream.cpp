#include "device/stream.hpp"

#include "device/cuda.hpp"

namespace fftune::detail {
namespace {

using CapturedGraph = std::unique_ptr<CUgraph_st, CudaRelease>;

CapturedGraph capture_graph(cudaStream_t stream, const std::function<void()>& enqueue) {
  // Relaxed, so that what other threads do meanwhile can neither break this capture nor be refused.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "cudaStreamBeginCapture");
  cudaGraph_t graph = nullptr;
  try {
    enqueue();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) != cudaSuccess) cudaGetLastError();
    const CapturedGraph abandoned(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  return CapturedGraph(graph);
}

}  // namespace

void CudaRelease::operator()(cudaStream_t stream) const noexcept { cudaStreamDestroy(stream); }
void CudaRelease::operator()(cudaEvent_t event) const noexcept { cudaEventDestroy(event); }
void CudaRelease::operator()(cudaGraph_t graph) const noexcept { cudaGraphDestroy(graph); }
void CudaRelease::operator()(cudaGraphExec_t graph) const noexcept { cudaGraphExecDestroy(graph); }

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  stream_.reset(stream);
}

void Stream::synchronize() const { check(cudaStreamSynchronize(get()), "cudaStreamSynchronize"); }

StreamState::StreamState(cudaStream_t of) : stream(of) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamGetCaptureInfo(stream, &status, &capture_id_), "cudaStreamGetCaptureInfo");
  capturing = status != cudaStreamCaptureStatusNone;
}

unsigned long long StreamState::id() const {
  unsigned long long id = capture_id_;
  if (!capturing) check(cudaStreamGetId(stream, &id), "cudaStreamGetId");
  return id;
}

Event::Event(Use use) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, use == Use::timing ? cudaEventDefault : cudaEventDisableTiming),
        "cudaEventCreate");
  event_.reset(event);
}

void Event::record(cudaStream_t stream) const { check(cudaEventRecord(get(), stream), "cudaEventRecord"); }

void Event::block(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, get()), "cudaStreamWaitEvent");
}

void Event::synchronize() const { check(cudaEventSynchronize(get()), "cudaEventSynchronize"); }

CudaGraph::CudaGraph(cudaStream_t stream, const std::function<void()>& enqueue) {
  const CapturedGraph captured = capture_graph(stream, enqueue);
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiate(&graph, captured.get()), "cudaGraphInstantiate");
  graph_.reset(graph);
}

void CudaGraph::launch(cudaStream_t stream) const {
  check(cudaGraphLaunch(graph_.get(), stream), "cudaGraphLaunch");
}

}  // namespace fftune::detail
