#include "device/buffer.hpp"

#include <utility>

#include "device/cuda.hpp"
#include "device/memory_gate.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

void* null_if_exhausted(cudaError_t status, void* pointer, const char* what) {
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, what);
  return pointer;
}

void* allocate_on_device(std::size_t bytes) {
  void* pointer = nullptr;
  const cudaError_t status = cudaMalloc(&pointer, bytes);
  return null_if_exhausted(status, pointer, "cudaMalloc");
}

}  // namespace

DeviceBuffer::DeviceBuffer(std::size_t bytes, std::shared_ptr<Allocator> allocator) {
  if (bytes == 0) return;
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  const RelaxedCapture relaxed;
  void* pointer = allocator ? allocator->allocate(bytes) : allocate_on_device(bytes);
  if (pointer == nullptr) {
    throw OutOfMemory(allocator ? "a buffer from the caller's allocator" : "a device buffer", bytes,
                      allocator ? allocator->idle_bytes() : free_memory(device).value_or(0));
  }
  memory_ = {pointer, Release{bytes, device, std::move(allocator)}};
}

void DeviceBuffer::Release::operator()(void* pointer) const noexcept {
  const DeviceGuard guard(device, std::nothrow);
  const RelaxedCapture relaxed;
  if (allocator) {
    allocator->deallocate(pointer, bytes);
  } else {
    cudaFree(pointer);
  }
}

PinnedBuffer::PinnedBuffer(std::size_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  const RelaxedCapture relaxed;
  void* pointer = nullptr;
  const cudaError_t status = cudaHostAlloc(&pointer, bytes, cudaHostAllocPortable);
  memory_.reset(null_if_exhausted(status, pointer, "cudaHostAlloc"));
  if (!memory_) throw OutOfMemory("a pinned host buffer", bytes, free_memory(kHostDevice).value_or(0));
}

void PinnedBuffer::Release::operator()(void* pointer) const noexcept {
  const RelaxedCapture relaxed;
  cudaFreeHost(pointer);
}

}  // namespace fftune::detail
