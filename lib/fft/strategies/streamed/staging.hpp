#pragma once

#include <cstddef>
#include <vector>

#include "device/stream_pool.hpp"
#include "fft/copy/host_memory.hpp"
#include "fft/transform.hpp"

namespace fftune::detail {

class StreamedTransform;

/// Feeds a transform from pageable memory: each worker thread copies tiles through a pinned one of its own.
class Staging {
 public:
  Staging(std::size_t threads, std::size_t tile_bytes);

  std::size_t bytes() const noexcept { return done_.size() * tile_bytes_; }
  /// Returns when the result is complete. The streams must be idle.
  void run(StreamedTransform& transform, const Call& call, const StreamPool::Streams& streams);

 private:
  std::size_t tile_bytes_;
  HostMemory ring_;
  std::vector<Event> done_;  ///< one for each thread
};

}  // namespace fftune::detail
