#pragma once

#include <cstddef>
#include <vector>

#include "device/stream.hpp"

namespace fftune::detail {

/// Numbers the streams that have unfinished work of ours, so that each can have things of its own. A number
/// passes to another stream once its work is done, which keeps them few. Not for streams in a capture.
class Lanes {
 public:
  /// The capture mode must be relaxed.
  std::size_t enter(const StreamState& state);
  /// To be recorded after the lane's work: by the time that it is needed, the stream may be gone.
  const Event& end_of(std::size_t lane) const { return lanes_[lane].end; }
  /// On the host, for every lane.
  void wait() const noexcept;

 private:
  struct Lane {
    unsigned long long stream_id = 0;
    Event end{};
  };

  std::vector<Lane> lanes_;
};

}  // namespace fftune::detail
