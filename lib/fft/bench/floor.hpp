#pragma once

#include <cstddef>
#include <optional>

#include "device/buffer.hpp"
#include "device/stream_pool.hpp"
#include "fft/copy/host_memory.hpp"
#include "graph/description.hpp"

namespace fftune::detail {

/// The least that a problem could take: moving its bytes once, with no arithmetic.
class Floor {
 public:
  explicit Floor(const Description& problem);

  /// On the device it reads `input`, so that it sees the same data and the same L2 as the transform.
  void run(const void* input, cudaStream_t stream) const;
  /// The whole problem over what run() moves.
  double scale() const noexcept { return scale_; }

 private:
  double scale_ = 1;
  std::size_t within_ = 0;
  std::size_t up_ = 0;
  std::size_t down_ = 0;
  DeviceBuffer device_;
  std::optional<HostMemory> host_;
  mutable StreamPool streams_{2};
};

}  // namespace fftune::detail
