#include "preload/meter.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace fftune::detail::preload {

void Meter::start(std::uint64_t call, cudaStream_t stream) {
  timed_call_ = call;
  subject_.start_timer(stream);
}

void Meter::stop(cudaStream_t stream) {
  subject_.stop_timer(stream);
  is_timing_ = true;
}

void Meter::read(std::uint64_t call) {
  if (!is_timing_) return;
  const std::optional<double> ms = subject_.read_timer();
  if (!ms) {
    if (call >= timed_call_ + kCallsBehind && !std::exchange(is_behind_, true)) ++backlogs_;
    return;
  }
  call_ms_ = samples_++ == 0 ? *ms : std::min(call_ms_, *ms);
  is_timing_ = false;
  if (!std::exchange(is_behind_, false) && !has_seen_backlog()) backlogs_ = 0;
}

}  // namespace fftune::detail::preload
