#include "fft/plan/order.hpp"

#include <algorithm>
#include <utility>

#include "device/cuda.hpp"

namespace fftune::detail {
namespace {

/// CUDA does not tell when a capture has ended, so this many count as open.
constexpr std::size_t kMostCaptures = 64;

}  // namespace

Order::Use::Use(Order& order, const StreamState& state, Access access)
    : order_(order), lock_(order.mutex_), stream_(state.stream), capturing_(state.capturing) {
  if (access == Access::unrecorded) return;
  const bool writes = access == Access::writes;
  if (!state.capturing) {
    const std::size_t lane = order.lanes_.enter(state);
    const std::size_t before = writes ? std::exchange(order.last_writer_, lane).value_or(lane) : lane;
    if (before != lane) order.lanes_.end_of(before).block(stream_);
    end_ = order.lanes_.end_of(lane).get();
    if (writes && order.shared_write_) {
      order.shared_write_->block(stream_);
      ends_shared_write_ = true;
    }
  } else if (writes) {
    std::list<Capture>& captures = order.captures_;
    if (const auto open = std::ranges::find(captures, state.id(), &Capture::id); open != captures.end()) {
      open->last_write.block(stream_);
      captures.splice(captures.begin(), captures, open);
    } else {
      if (captures.size() == kMostCaptures) captures.pop_back();
      captures.push_front({state.id()});
    }
    end_ = captures.front().last_write.get();
  }
}

void Order::Use::order_launches() {
  if (!order_.shared_write_) order_.shared_write_.emplace();
  ends_shared_write_ = true;
  if (std::exchange(order_.captures_.front().orders_launches, true)) return;
  // Such a node waits for whatever was last recorded when the graph is launched.
  const auto follow = [&](const Event& event) {
    check(cudaStreamWaitEvent(stream_, event.get(), cudaEventWaitExternal), "cudaStreamWaitEvent");
  };
  follow(*order_.shared_write_);
  if (order_.last_writer_) follow(order_.lanes_.end_of(*order_.last_writer_));
}

Order::Use::~Use() {
  if (ends_shared_write_ && order_.shared_write_) {
    cudaEventRecordWithFlags(order_.shared_write_->get(), stream_,
                             capturing_ ? cudaEventRecordExternal : cudaEventRecordDefault);
  }
  if (end_ != nullptr) cudaEventRecord(end_, stream_);
}

}  // namespace fftune::detail
