#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>

// Its weak declarations must come before the simulator's definitions.
#include "device/cuda.hpp"

struct CUctx_st {};

// A CUDA runtime without a GPU. Device memory is host memory, poisoned and counted. Work is put off until the
// host waits, and then only what that wait depends on is run, in an order that respects nothing but streams
// and events. So a missing wait gives a wrong result.
//
// All streams are non-blocking. Freeing memory waits for nothing, as with a caller's allocator.
namespace fftune::test::simulated {

/// Seed 0 runs the newest work that is ready. Any other picks at random.
void seed_order(std::uint32_t seed);

/// Enqueues `work`, as a kernel. It may call nothing of the runtime but is_mapped().
void launch(cudaStream_t stream, std::function<void()> work);
/// Whether the range lies within one block of device or pinned memory. If not, the test fails.
bool is_mapped(const void* data, std::size_t bytes);

/// cudaMalloc fails beyond so many bytes more than are in use now.
void limit_memory(std::size_t bytes = SIZE_MAX / 2);
std::size_t memory_in_use();
/// cudaHostRegister fails while this is set.
void refuse_pinning(bool refuses);
/// No stream has room for a cluster of more blocks. Below 16, all are of a green context.
void limit_clusters(unsigned blocks = 16);
unsigned largest_cluster();
int graph_launches();
int events_recorded();
int pointers_asked();
/// What events measure: each operation takes 1 ms, and a call of cuFFT has so many more for its batch.
void set_cufft_operations(std::function<std::int64_t(std::int64_t batch)> more);
std::size_t cufft_plans_made();
std::size_t cufft_plans_alive();
int compilations();
/// While this is set, some stream waits for the program. Whatever would wait for every stream then fails the
/// test, but for the unloading of a module, which just waits.
void block_a_stream(bool is_blocked);
void wait_for_every_stream(const char* call);

/// The thread's current context. A stream takes work only from threads that are in its own.
CUcontext& context();

}  // namespace fftune::test::simulated
