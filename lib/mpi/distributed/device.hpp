#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "fftune/options.hpp"

namespace fftune::mpi::detail {

using Memory = std::shared_ptr<std::byte>;

/// Rows of bytes, at an offset from some array's start.
struct Block {
  std::size_t offset = 0;
  std::size_t pitch = 0;
  std::size_t width = 0;
  std::size_t rows = 0;

  std::size_t bytes() const { return width * rows; }
  bool is_contiguous() const { return rows <= 1 || pitch == width; }
};

/// All that differs between a rank's GPU and its CPU. On the CPU, work is done at once and streams mean
/// nothing.
class Device {
 public:
  /// Streams of the device's own, for copies that overlap the caller's stream.
  static constexpr std::size_t kLanes = 2;

  virtual ~Device() = default;

  virtual bool is_gpu() const = 0;
  /// Whether MPI can read and write what allocate() gives, in a collective or else in pairwise messages. If
  /// not, they go through pinned memory.
  virtual bool is_open_to_mpi(bool /*is_collective*/) const { return true; }

  /// Throws OutOfMemory.
  virtual Memory allocate(std::size_t bytes) const = 0;
  /// Throws InputError unless the device can work on the array.
  virtual void check_array(const void* /*array*/, const char* /*name*/) const {}

  /// Between blocks of one size. Either may be in host memory.
  virtual void copy(std::byte* to, Block target, const std::byte* from, Block source,
                    cudaStream_t stream) const = 0;
  virtual void fill(std::byte* array, int byte, std::size_t bytes, cudaStream_t stream) const = 0;

  virtual cudaStream_t lane(std::size_t /*index*/) const { return nullptr; }
  /// Makes the lanes wait for what is on `stream` now, and the other way round.
  virtual void fork(cudaStream_t /*stream*/) const {}
  virtual void join(cudaStream_t /*stream*/) const {}
  virtual void wait(cudaStream_t /*stream*/) const {}
};

/// Memory that is open to MPI. Throws OutOfMemory.
Memory allocate_tile(const Device& device, std::size_t bytes, bool is_collective);

/// Of kHostDevice, or of the current GPU.
std::unique_ptr<Device> make_device(int device, std::shared_ptr<Allocator> allocator);

}  // namespace fftune::mpi::detail
