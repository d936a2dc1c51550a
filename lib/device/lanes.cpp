#include "device/lanes.hpp"

#include <algorithm>

#include "device/cuda.hpp"

namespace fftune::detail {

std::size_t Lanes::enter(const StreamState& state) {
  const unsigned long long id = state.id();
  auto lane = std::ranges::find(lanes_, id, &Lane::stream_id);
  if (lane == lanes_.end()) {
    lane = std::ranges::find_if(lanes_,
                                [](const Lane& one) { return cudaEventQuery(one.end.get()) == cudaSuccess; });
    if (cudaPeekAtLastError() == cudaErrorNotReady) cudaGetLastError();
  }
  if (lane == lanes_.end()) lane = lanes_.emplace(lane);
  lane->stream_id = id;
  return static_cast<std::size_t>(lane - lanes_.begin());
}

void Lanes::wait() const noexcept {
  const RelaxedCapture relaxed;
  for (const Lane& lane : lanes_) cudaEventSynchronize(lane.end.get());
}

}  // namespace fftune::detail
