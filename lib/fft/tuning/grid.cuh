#pragma once

// The grid that the kernels of both verifiers run on.

#include <algorithm>
#include <cstdint>

#include "device/cuda.hpp"

namespace fftune::detail::grid {

inline constexpr int kThreads = 256;
inline constexpr std::int64_t kMostBlocks = 2048;

__device__ inline std::int64_t first_index() { return std::int64_t{blockIdx.x} * kThreads + threadIdx.x; }
__device__ inline std::int64_t index_step() { return std::int64_t{gridDim.x} * kThreads; }

/// Every thread of the block calls it, and gets the sum.
__device__ inline double block_sum(double value) {
  __shared__ double values[kThreads];
  values[threadIdx.x] = value;
  for (int half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) values[threadIdx.x] += values[threadIdx.x + half];
  }
  __syncthreads();
  const double sum = values[0];
  __syncthreads();
  return sum;
}

__device__ inline void add_block_sum(double* total, double value) {
  const double sum = block_sum(value);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

inline unsigned blocks_over(std::int64_t count) {
  return static_cast<unsigned>(std::min((count + kThreads - 1) / kThreads, kMostBlocks));
}

inline void check_launch() { check(cudaGetLastError(), "launching a check"); }

}  // namespace fftune::detail::grid
