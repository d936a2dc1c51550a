#include "fft/plan/order.hpp"

#include <utility>

namespace fftune::detail {

Order::Use::Use(Order& order, const StreamState& state, bool writes)
    : lock_(order.mutex_), stream_(state.stream) {
  if (!state.capturing) {
    const std::size_t lane = order.lanes_.enter(state);
    const std::size_t before = writes ? std::exchange(order.last_writer_, lane).value_or(lane) : lane;
    if (before != lane) order.lanes_.end_of(before).block(stream_);
    end_ = order.lanes_.end_of(lane).get();
  } else if (writes) {
    if (std::exchange(order.last_capture_, state.id) == state.id) order.captured_.block(stream_);
    end_ = order.captured_.get();
  }
}

Order::Use::~Use() {
  if (end_ != nullptr) cudaEventRecord(end_, stream_);
}

}  // namespace fftune::detail
