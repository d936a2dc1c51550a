#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <optional>

#include "device/stream.hpp"

namespace fftune::detail {

/// The events around timed work on a stream.
struct TimingEvents {
  Event start{Event::Use::timing};
  Event stop{Event::Use::timing};

  /// Nothing until the device has got there.
  std::optional<double> elapsed_ms() const;
  /// Records them around `work`, so that launch cost counts. Waits for it; throws if it failed.
  double time_ms(cudaStream_t stream, const std::function<void()>& work) const;
};

double wall_time_ms(const std::function<void()>& work);

/// Seconds on a clock that never goes back.
double steady_seconds() noexcept;

}  // namespace fftune::detail
