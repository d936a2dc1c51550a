#include "mpi/distributed/device.hpp"

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstring>
#include <new>

#include "device/buffer.hpp"
#include "device/cuda.hpp"
#include "device/memory_gate.hpp"
#include "device/stream.hpp"
#include "fftune/error.hpp"
#include "mpi/exchange.hpp"

// Open MPI and MPICH have it. Weak, since other libraries do not.
extern "C" [[gnu::weak]] int MPIX_Query_cuda_support();

namespace fftune::mpi::detail {
namespace {

class Cpu final : public Device {
 public:
  bool is_gpu() const override { return false; }

  Memory allocate(std::size_t bytes) const override {
    static constexpr std::align_val_t kAlignment{64};
    if (bytes == 0) return nullptr;
    auto* memory = static_cast<std::byte*>(::operator new(bytes, kAlignment, std::nothrow));
    if (memory == nullptr)
      throw OutOfMemory("a host buffer", bytes, core::free_memory(kHostDevice).value_or(0));
    return {memory, [](std::byte* own) { ::operator delete(own, kAlignment); }};
  }

  void copy(std::byte* to, Block target, const std::byte* from, Block source,
            cudaStream_t /*stream*/) const override {
    for (std::size_t row = 0; row < source.rows && source.width > 0; ++row) {
      std::memcpy(to + target.offset + row * target.pitch, from + source.offset + row * source.pitch,
                  source.width);
    }
  }

  void fill(std::byte* array, int byte, std::size_t bytes, cudaStream_t /*stream*/) const override {
    if (bytes > 0) std::memset(array, byte, bytes);
  }
};

template <class Buffer>
Memory shared(Buffer buffer) {
  const auto owner = std::make_shared<Buffer>(std::move(buffer));
  return {owner, static_cast<std::byte*>(owner->data())};
}

/// Open MPI 4 says only how it was built. Whether its support is switched on is in a variable.
bool mpi_takes_device_pointers() {
  if (MPIX_Query_cuda_support == nullptr || MPIX_Query_cuda_support() != 1) return false;
  const auto* is_on = static_cast<const bool*>(dlsym(RTLD_DEFAULT, "opal_cuda_support"));
  return is_on == nullptr || *is_on;
}

class Gpu final : public Device {
 public:
  explicit Gpu(std::shared_ptr<Allocator> allocator) : allocator_(std::move(allocator)) {}

  bool is_gpu() const override { return true; }
  // Open MPI's nonblocking collectives take no device memory, whatever its other calls do.
  bool is_open_to_mpi(bool is_collective) const override { return is_open_to_mpi_ && !is_collective; }

  Memory allocate(std::size_t bytes) const override { return shared(core::DeviceBuffer(bytes, allocator_)); }

  void check_array(const void* array, const char* name) const override {
    cudaPointerAttributes attributes{};
    core::check(cudaPointerGetAttributes(&attributes, array), "cudaPointerGetAttributes");
    if (attributes.type != cudaMemoryTypeDevice && attributes.type != cudaMemoryTypeManaged)
      throw InputError(std::string("the ") + name + " is host memory, but the plan is for a GPU");
  }

  void copy(std::byte* to, Block target, const std::byte* from, Block source,
            cudaStream_t stream) const override {
    if (source.bytes() == 0) return;
    to += target.offset;
    from += source.offset;
    if (source.is_contiguous() && target.is_contiguous()) return copy_run(to, from, source.bytes(), stream);
    if (std::max(source.pitch, target.pitch) <= kLongestPitch) {
      return core::check(cudaMemcpy2DAsync(to, target.pitch, from, source.pitch, source.width, source.rows,
                                           cudaMemcpyDefault, stream),
                         "cudaMemcpy2DAsync");
    }
    for (std::size_t row = 0; row < source.rows; ++row)
      copy_run(to + row * target.pitch, from + row * source.pitch, source.width, stream);
  }

  void fill(std::byte* array, int byte, std::size_t bytes, cudaStream_t stream) const override {
    if (bytes > 0) core::check(cudaMemsetAsync(array, byte, bytes, stream), "cudaMemsetAsync");
  }

  cudaStream_t lane(std::size_t index) const override { return lanes_.at(index).get(); }

  void fork(cudaStream_t stream) const override {
    event_.record(stream);
    for (const core::Stream& lane : lanes_) event_.block(lane.get());
  }

  void join(cudaStream_t stream) const override {
    for (const core::Stream& lane : lanes_) {
      event_.record(lane.get());
      event_.block(stream);
    }
  }

  void wait(cudaStream_t stream) const override {
    core::check(cudaStreamSynchronize(stream), "a distributed transform failed");
  }

 private:
  static constexpr std::size_t kLongestPitch = INT_MAX;  // cudaDeviceProp::memPitch

  static void copy_run(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
    core::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
  }

  std::shared_ptr<Allocator> allocator_;
  bool is_open_to_mpi_ = mpi_takes_device_pointers();
  std::array<core::Stream, kLanes> lanes_;
  core::Event event_;
};

}  // namespace

Memory allocate_tile(const Device& device, std::size_t bytes, bool is_collective) {
  return device.is_open_to_mpi(is_collective) ? device.allocate(bytes) : shared(core::PinnedBuffer(bytes));
}

std::unique_ptr<Device> make_device(int device, std::shared_ptr<Allocator> allocator) {
  if (device == kHostDevice) return std::make_unique<Cpu>();
  return std::make_unique<Gpu>(std::move(allocator));
}

}  // namespace fftune::mpi::detail
