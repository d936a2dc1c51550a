#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <optional>

#include "device/stream.hpp"

namespace fftune::detail {

/// Milliseconds that `work` takes on the stream, launch cost included. Waits for it; throws if it failed.
class GpuTimer {
 public:
  double time_ms(cudaStream_t stream, const std::function<void()>& work) const;

 private:
  Event start_{Event::Use::timing};
  Event stop_{Event::Use::timing};
};

/// Times work without waiting for it.
struct TimingEvents {
  Event start{Event::Use::timing};
  Event stop{Event::Use::timing};

  /// Nothing until the device has got there.
  std::optional<double> elapsed_ms() const;
};

double wall_time_ms(const std::function<void()>& work);

/// Seconds on a clock that never goes back.
double steady_seconds() noexcept;

}  // namespace fftune::detail
