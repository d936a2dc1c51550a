#include "runtime.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

/// Operations, each after some earlier ones. The first is a start that does nothing.
struct CUgraph_st {
  struct Operation {
    std::function<void()> work;
    std::vector<std::size_t> after;
    bool done = false;
    // Events outside the graph, which count when it is launched.
    cudaEvent_t awaits = nullptr;
    cudaEvent_t records = nullptr;
  };

  std::vector<Operation> operations{{{}, {}, true}};
  unsigned long long id = 0;
  std::vector<cudaStream_t> capturing;
  std::vector<std::shared_ptr<void>> user_objects{};

  std::size_t add(std::function<void()> work, std::vector<std::size_t> after) {
    operations.push_back({std::move(work), std::move(after)});
    return operations.size() - 1;
  }

  /// These operations and all that they wait for, less those that are done.
  std::set<std::size_t> needed_by(std::vector<std::size_t> open) const {
    std::set<std::size_t> needed;
    while (!open.empty()) {
      const std::size_t index = open.back();
      open.pop_back();
      if (operations[index].done || !needed.insert(index).second) continue;
      open.insert(open.end(), operations[index].after.begin(), operations[index].after.end());
    }
    return needed;
  }
};

struct CUgraphExec_st : CUgraph_st {};

struct CUuserObject_st {
  std::shared_ptr<void> object;
};

/// An operation of a capture or, without one, of the device.
struct CUevent_st {
  CUgraph_st* capture = nullptr;
  std::size_t operation = 0;
  std::size_t recorded_at = 0;  ///< operations of the device by then
};

struct CUstream_st {
  unsigned long long id = 0;
  CUcontext context = nullptr;  ///< null for the legacy stream, which every context has
  CUevent_st last;
  CUevent_st before_capture;
};

namespace fftune::test::simulated {
namespace {

struct Block {
  std::size_t bytes;
  cudaMemoryType type;
};

struct Gpu {
  std::recursive_mutex mutex;
  CUctx_st primary;
  CUgraph_st queue;
  std::size_t synchronized = 0;  ///< so many operations are known to be done
  CUstream_st legacy;
  unsigned long long ids = 0;
  int graph_launches = 0;
  int events_recorded = 0;
  int pointers_asked = 0;
  std::uint32_t seed = 0;
  std::mt19937 random;

  std::map<const std::byte*, Block, std::greater<>> blocks;
  std::size_t in_use = 0;
  std::size_t limit = SIZE_MAX / 2;
  bool refuses_pinning = false;
  unsigned largest_cluster = 16;
  std::atomic<bool> is_blocked = false;
} gpu;

std::unique_lock<std::recursive_mutex> hold() { return std::unique_lock(gpu.mutex); }

CUstream_st& stream_of(cudaStream_t stream) {
  return stream == nullptr || stream == cudaStreamLegacy ? gpu.legacy : *stream;
}

cudaMemoryType type_of(const void* data, std::size_t bytes = 1) {
  const auto* first = static_cast<const std::byte*>(data);
  const auto block = gpu.blocks.lower_bound(first);
  const bool is_inside = block != gpu.blocks.end() && first + bytes <= block->first + block->second.bytes;
  return is_inside ? block->second.type : cudaMemoryTypeUnregistered;
}

cudaError_t enqueue(cudaStream_t handle, std::function<void()> work, std::size_t also_after = 0) {
  const auto lock = hold();
  CUstream_st& stream = stream_of(handle);
  if (stream.context != nullptr && stream.context != context()) return cudaErrorInvalidResourceHandle;
  CUgraph_st& graph = stream.last.capture != nullptr ? *stream.last.capture : gpu.queue;
  stream.last.operation = graph.add(std::move(work), {stream.last.operation, also_after});
  return cudaSuccess;
}

void run_up_to(const std::vector<std::size_t>& targets) {
  auto& operations = gpu.queue.operations;
  const auto is_done = [&](std::size_t index) { return operations[index].done; };
  std::multimap<std::size_t, std::size_t> followers;
  std::set<std::size_t> ready;
  for (const std::size_t index : gpu.queue.needed_by(targets)) {
    for (const std::size_t earlier : operations[index].after) followers.emplace(earlier, index);
    if (std::ranges::all_of(operations[index].after, is_done)) ready.insert(index);
  }
  while (!ready.empty()) {
    const auto age = static_cast<std::ptrdiff_t>(gpu.seed == 0 ? 0 : gpu.random() % ready.size());
    const std::size_t index = *std::next(ready.rbegin(), age);
    ready.erase(index);
    if (const auto work = std::exchange(operations[index].work, {})) work();
    operations[index].done = true;
    for (auto [next, end] = followers.equal_range(index); next != end; ++next) {
      if (std::ranges::all_of(operations[next->second].after, is_done)) ready.insert(next->second);
    }
  }
}

cudaError_t wait_for(const CUevent_st& event) {
  const auto lock = hold();
  if (event.capture != nullptr) return cudaErrorStreamCaptureUnsupported;
  run_up_to({event.operation});
  return cudaSuccess;
}

cudaError_t allocate(void** data, std::size_t bytes, cudaMemoryType type) {
  const auto lock = hold();
  const std::size_t counted = type == cudaMemoryTypeDevice ? bytes : 0;
  if (gpu.in_use + counted > gpu.limit) return cudaErrorMemoryAllocation;
  gpu.in_use += counted;
  *data = std::memset(operator new(bytes, std::align_val_t{256}), 0xff, bytes);
  gpu.blocks[static_cast<std::byte*>(*data)] = {bytes, type};
  return cudaSuccess;
}

cudaError_t release(void* data) {
  const auto lock = hold();
  const Block block = gpu.blocks.extract(static_cast<std::byte*>(data)).mapped();
  if (block.type == cudaMemoryTypeDevice) gpu.in_use -= block.bytes;
  operator delete(data, std::align_val_t{256});
  return cudaSuccess;
}

template <class Value>
cudaError_t give(Value* place, Value value) {
  *place = value;
  return cudaSuccess;
}

CUresult get_green(CUstream /*stream*/, CUgreenCtx* green) {
  return *green = gpu.largest_cluster < 16 ? reinterpret_cast<CUgreenCtx>(&gpu) : nullptr, CUDA_SUCCESS;
}
CUresult get_context(CUcontext* current) { return *current = context(), CUDA_SUCCESS; }
CUresult set_context(CUcontext current) { return context() = current, CUDA_SUCCESS; }

CUresult get_range(CUdeviceptr* first, std::size_t* bytes, CUdeviceptr address) {
  const auto lock = hold();
  const auto block = std::ranges::find_if(
      gpu.blocks, [&](const auto& one) { return reinterpret_cast<CUdeviceptr>(one.first) <= address; });
  *first = reinterpret_cast<CUdeviceptr>(block->first);
  *bytes = block->second.bytes;
  return CUDA_SUCCESS;
}

CUresult get_function(CUfunction* function, CUkernel kernel) {
  return *function = reinterpret_cast<CUfunction>(kernel), CUDA_SUCCESS;
}

/// A green context refuses the primary one's functions.
CUresult launch_function(const CUlaunchConfig* given, CUfunction function, void** parameters,
                         void** /*extra*/) {
  if (gpu.largest_cluster < 16) return CUDA_ERROR_INVALID_HANDLE;
  const cudaLaunchConfig_t config{{given->gridDimX, given->gridDimY, given->gridDimZ},
                                  {given->blockDimX, given->blockDimY, given->blockDimZ},
                                  given->sharedMemBytes,
                                  given->hStream,
                                  reinterpret_cast<cudaLaunchAttribute*>(given->attrs),
                                  given->numAttrs};
  return cudaLaunchKernelExC(&config, function, parameters) == cudaSuccess ? CUDA_SUCCESS
                                                                           : CUDA_ERROR_INVALID_VALUE;
}

CUresult load_module(CUmodule* module, const void* /*image*/) {
  wait_for_every_stream("cuModuleLoadData");
  return *module = reinterpret_cast<CUmodule>(&gpu), CUDA_SUCCESS;
}

CUresult unload_module(CUmodule /*module*/) {
  gpu.is_blocked.wait(true);
  return cudaDeviceSynchronize(), CUDA_SUCCESS;
}

}  // namespace

void seed_order(std::uint32_t seed) { gpu.random.seed(gpu.seed = seed); }

void launch(cudaStream_t stream, std::function<void()> work) {
  EXPECT_EQ(enqueue(stream, std::move(work)), cudaSuccess) << "the stream is of another context";
}

bool is_mapped(const void* data, std::size_t bytes) {
  const auto lock = hold();
  if (type_of(data, bytes) != cudaMemoryTypeUnregistered) return true;
  ADD_FAILURE() << "the device cannot reach " << bytes << " bytes at " << data;
  return false;
}

void limit_memory(std::size_t bytes) { gpu.limit = gpu.in_use + bytes; }
std::size_t memory_in_use() {
  const auto lock = hold();
  return gpu.in_use;
}
void refuse_pinning(bool refuses) { gpu.refuses_pinning = refuses; }
void limit_clusters(unsigned blocks) { gpu.largest_cluster = blocks; }
unsigned largest_cluster() { return gpu.largest_cluster; }
int pointers_asked() { return gpu.pointers_asked; }
int events_recorded() { return gpu.events_recorded; }
int graph_launches() { return gpu.graph_launches; }

void block_a_stream(bool is_blocked) {
  gpu.is_blocked = is_blocked;
  gpu.is_blocked.notify_all();
}

void wait_for_every_stream(const char* call) {
  EXPECT_FALSE(gpu.is_blocked) << call << " would never return";
}

CUcontext& context() {
  thread_local CUcontext current = &gpu.primary;
  return current;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

// The device and its contexts.

cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaSetDevice(int /*device*/) { return give(&context(), &gpu.primary); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }

/// A small sm_80, whose L2 cache is small enough to call for tiles.
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr name, int /*device*/) {
  static const std::map<cudaDeviceAttr, int> values{{cudaDevAttrComputeCapabilityMajor, 8},
                                                    {cudaDevAttrMultiProcessorCount, 2},
                                                    {cudaDevAttrMaxThreadsPerBlock, 1024},
                                                    {cudaDevAttrMaxThreadsPerMultiProcessor, 2048},
                                                    {cudaDevAttrMaxBlocksPerMultiprocessor, 32},
                                                    {cudaDevAttrMaxRegistersPerMultiprocessor, 65536},
                                                    {cudaDevAttrMaxSharedMemoryPerBlockOptin, 163 << 10},
                                                    {cudaDevAttrMaxSharedMemoryPerMultiprocessor, 164 << 10},
                                                    {cudaDevAttrL2CacheSize, 16 << 10}};
  return give(value, values.contains(name) ? values.at(name) : 0);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {};
  std::ranges::copy("simulated", properties->name);
  properties->major = 8;
  properties->multiProcessorCount = 2;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
  const std::string_view wanted = name;
  if (wanted == "cuCtxGetCurrent") return give(function, reinterpret_cast<void*>(get_context));
  if (wanted == "cuStreamGetGreenCtx") return give(function, reinterpret_cast<void*>(get_green));
  if (wanted == "cuCtxSetCurrent") return give(function, reinterpret_cast<void*>(set_context));
  if (wanted == "cuMemGetAddressRange") return give(function, reinterpret_cast<void*>(get_range));
  if (wanted == "cuKernelGetFunction") return give(function, reinterpret_cast<void*>(get_function));
  if (wanted == "cuLaunchKernelEx") return give(function, reinterpret_cast<void*>(launch_function));
  if (wanted == "cuModuleLoadData") return give(function, reinterpret_cast<void*>(load_module));
  if (wanted == "cuModuleUnload") return give(function, reinterpret_cast<void*>(unload_module));
  return cudaErrorSymbolNotFound;
}

cudaError_t cudaDeviceSynchronize() {
  const auto lock = hold();
  std::vector<std::size_t> all(gpu.queue.operations.size() - gpu.synchronized);
  std::iota(all.begin(), all.end(), std::exchange(gpu.synchronized, gpu.queue.operations.size()));
  run_up_to(all);
  return cudaSuccess;
}

// Memory.

cudaError_t cudaMalloc(void** data, std::size_t bytes) { return allocate(data, bytes, cudaMemoryTypeDevice); }
cudaError_t cudaMallocHost(void** data, std::size_t bytes) {
  return allocate(data, bytes, cudaMemoryTypeHost);
}
cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(data, bytes);
}
cudaError_t cudaFree(void* data) { return wait_for_every_stream("cudaFree"), release(data); }
cudaError_t cudaMallocAsync(void** data, std::size_t bytes, cudaStream_t) { return cudaMalloc(data, bytes); }
cudaError_t cudaFreeAsync(void* data, cudaStream_t stream) {
  return enqueue(stream, [=] { release(data); });
}
cudaError_t cudaFreeHost(void* data) { return release(data); }

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  const auto lock = hold();
  *total_bytes = gpu.limit;
  return give(free_bytes, gpu.limit - gpu.in_use);
}

cudaError_t cudaHostRegister(void* data, std::size_t bytes, unsigned /*flags*/) {
  const auto lock = hold();
  if (gpu.refuses_pinning) return cudaErrorNotSupported;
  if (type_of(data) != cudaMemoryTypeUnregistered) return cudaErrorHostMemoryAlreadyRegistered;
  return give(&gpu.blocks[static_cast<std::byte*>(data)], {bytes, cudaMemoryTypeHost});
}

cudaError_t cudaHostUnregister(void* data) {
  const auto lock = hold();
  gpu.blocks.erase(static_cast<std::byte*>(data));
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data) {
  const auto lock = hold();
  ++gpu.pointers_asked;
  *attributes = {};
  attributes->type = type_of(data);
  if (attributes->type != cudaMemoryTypeUnregistered) attributes->devicePointer = const_cast<void*>(data);
  return cudaSuccess;
}

/// A pageable source is read at once, and a pageable destination makes the host wait.
cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t width, std::size_t rows, cudaMemcpyKind, cudaStream_t stream) {
  const auto lock = hold();
  if (width > std::min(to_pitch, from_pitch)) return cudaErrorInvalidPitchValue;
  const auto* source = static_cast<const std::byte*>(from);
  const std::size_t from_bytes = (rows - 1) * from_pitch + width;
  const bool is_to_pageable = type_of(to) == cudaMemoryTypeUnregistered;
  std::vector<std::byte> staged;
  if (type_of(from) == cudaMemoryTypeUnregistered) staged.assign(source, source + from_bytes);
  const cudaError_t status = enqueue(stream, [=, staged = std::move(staged)] {
    if (staged.empty() && !is_mapped(from, from_bytes)) return;
    if (!is_to_pageable && !is_mapped(to, (rows - 1) * to_pitch + width)) return;
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(static_cast<std::byte*>(to) + row * to_pitch,
                  (staged.empty() ? source : staged.data()) + row * from_pitch, width);
    }
  });
  return status == cudaSuccess && is_to_pageable ? cudaStreamSynchronize(stream) : status;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t status = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  return status == cudaSuccess ? cudaStreamSynchronize(nullptr) : status;
}

cudaError_t cudaMemsetAsync(void* data, int value, std::size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] {
    if (is_mapped(data, bytes)) std::memset(data, value, bytes);
  });
}

// Streams and events.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const auto lock = hold();
  return give(stream, new CUstream_st{++gpu.ids, context(), {}, {}});
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return give(id, stream_of(stream).id);
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return wait_for(stream_of(stream).last); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return give(event, new CUevent_st);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return wait_for(*event); }
cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto lock = hold();
  return gpu.queue.operations[event->operation].done ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventElapsedTime(float* time_ms, cudaEvent_t start, cudaEvent_t stop) {
  const auto lock = hold();
  return give(time_ms, static_cast<float>(stop->recorded_at - start->recorded_at));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = hold();
  ++gpu.events_recorded;
  *event = stream_of(stream).last;
  return give(&event->recorded_at, gpu.queue.operations.size());
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  if (flags != cudaEventRecordExternal) return cudaEventRecord(event, stream);
  const auto lock = hold();
  enqueue(stream, {});
  return give(&stream_of(stream).last.capture->operations.back().records, event);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned flags) {
  const auto lock = hold();
  CUstream_st& stream = stream_of(handle);
  if (flags == cudaEventWaitExternal) {
    enqueue(handle, {});
    return give(&stream.last.capture->operations.back().awaits, event);
  }
  if (stream.last.capture == nullptr && event->capture != nullptr) {
    stream.before_capture = std::exchange(stream.last, {event->capture, 0});
    event->capture->capturing.push_back(&stream);
  }
  if (stream.last.capture != event->capture) return cudaErrorStreamCaptureIsolation;
  return enqueue(handle, {}, event->operation);
}

// Capture and graphs.

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* /*mode*/) { return cudaSuccess; }

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const bool captures = stream_of(stream).last.capture != nullptr;
  return give(status, captures ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t**,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData**,
#endif
                                     std::size_t*) {
  CUgraph_st* const capture = stream_of(stream).last.capture;
  if (capture != nullptr && id != nullptr) *id = capture->id;
  if (graph != nullptr) *graph = capture;
  return cudaStreamIsCapturing(stream, status);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const auto lock = hold();
  stream->before_capture =
      std::exchange(stream->last, {new CUgraph_st{.id = ++gpu.ids, .capturing = {stream}}, 0});
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto lock = hold();
  std::unique_ptr<CUgraph_st> capture(stream->last.capture);
  const bool is_joined =
      capture->needed_by({stream->last.operation}).size() + 1 == capture->operations.size();
  for (cudaStream_t member : capture->capturing) member->last = member->before_capture;
  return is_joined ? give(graph, capture.release()) : cudaErrorStreamCaptureUnjoined;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long /*flags*/) {
  return give(ready, new CUgraphExec_st{*graph});
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  const auto lock = hold();
  ++gpu.graph_launches;
  const std::size_t start = gpu.queue.add({}, {stream_of(stream).last.operation});
  for (auto operation : std::span(graph->operations).subspan(1)) {
    for (std::size_t& earlier : operation.after) earlier += start;
    if (operation.awaits != nullptr) operation.after.push_back(operation.awaits->operation);
    if (operation.records != nullptr) *operation.records = {nullptr, gpu.queue.operations.size()};
    gpu.queue.operations.push_back(std::move(operation));
  }
  // The capture was joined, so its last operation follows all the others.
  return enqueue(stream, {}, gpu.queue.operations.size() - 1);
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* made, void* object, cudaHostFn_t destroy, unsigned,
                                 unsigned) {
  return give(made, new CUuserObject_st{{object, destroy}});
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t moved, unsigned, unsigned) {
  graph->user_objects.push_back(std::move(moved->object));
  return delete moved, cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return delete graph, cudaSuccess; }

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace fftune::test::simulated
