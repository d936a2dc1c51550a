#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "device/lanes.hpp"

namespace fftune::detail {

/// Streams that work beside the caller's. The count includes the caller's own, which comes first.
/// Callers on different streams get different ones, so that none waits for another.
class StreamPool {
 public:
  using Streams = std::vector<cudaStream_t>;

  explicit StreamPool(int count);

  /// Gives `work` up to `wanted` streams that start after what is on `stream`, which then waits for them all,
  /// even if `work` throws.
  void spread(cudaStream_t stream, bool capturing, std::int64_t wanted,
              const std::function<void(const Streams&)>& work);

 private:
  struct Crew {
    explicit Crew(int count) : streams(static_cast<std::size_t>(count - 1)) {}

    std::vector<Stream> streams;
    Event event;
  };

  int count_;
  Lanes lanes_;
  std::vector<Crew> direct_;  ///< by lane
  /// A stream stays in a capture until that ends, and the plan may be run outside it meanwhile.
  Crew captured_;
};

}  // namespace fftune::detail
