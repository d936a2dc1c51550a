#pragma once

// What jit.cpp puts around the source of a kernel, to run it on the CPU.

#include "kernels/emulator/platform.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
// NOLINTEND(bugprone-reserved-identifier)
#define FFTUNE_ENTRY extern "C" [[gnu::visibility("default")]] const Entry

inline struct {
  unsigned x;
} blockIdx, threadIdx;

struct Entry {
  std::size_t parameter_bytes[2];
  void (*run)(void** parameters, unsigned grid, unsigned block, std::size_t shared_bytes);
};

template <auto Kernel>
struct Parameters;
template <class First, void (*Kernel)(First)>
struct Parameters<Kernel> {
  using Arguments = First;
};
template <class First, class Second, void (*Kernel)(First, Second)>
struct Parameters<Kernel> {
  using Chunk = First;
  using Arguments = Second;
};

template <auto Kernel>
constexpr Entry elementwise_entry() {
  using Chunk = typename Parameters<Kernel>::Chunk;
  using Arguments = typename Parameters<Kernel>::Arguments;
  return {{sizeof(Chunk), sizeof(Arguments)},
          [](void** parameters, unsigned grid, unsigned block, std::size_t) {
            for (blockIdx.x = 0; blockIdx.x < grid; ++blockIdx.x) {
              for (threadIdx.x = 0; threadIdx.x < block; ++threadIdx.x) {
                Kernel(*static_cast<Chunk*>(parameters[0]), *static_cast<Arguments*>(parameters[1]));
              }
            }
          }};
}

template <auto Kernel, unsigned Cluster, bool DrawsTickets>
constexpr Entry fft_entry() {
  using Arguments = typename Parameters<Kernel>::Arguments;
  return {{sizeof(Arguments), 0},
          [](void** parameters, unsigned grid, unsigned block, std::size_t shared_bytes) {
            fftune::emulator::launch(
                [](const void* arguments) { Kernel(*static_cast<const Arguments*>(arguments)); },
                parameters[0], {block, Cluster, grid, shared_bytes, DrawsTickets});
          }};
}
