#include "device/timer.hpp"

#include <chrono>

#include "device/cuda.hpp"

namespace fftune::detail {

double TimingEvents::time_ms(cudaStream_t stream, const std::function<void()>& work) const {
  start.record(stream);
  work();
  check(cudaGetLastError(), "the launch failed");
  stop.record(stream);
  check(cudaEventSynchronize(stop.get()), "the timed work failed");
  return elapsed_ms().value();
}

std::optional<double> TimingEvents::elapsed_ms() const {
  float ms = 0;
  const cudaError_t status = cudaEventElapsedTime(&ms, start.get(), stop.get());
  if (status == cudaErrorNotReady) {
    cudaGetLastError();
    return std::nullopt;
  }
  check(status, "the timed work failed");
  return ms;
}

double wall_time_ms(const std::function<void()>& work) {
  const double start = steady_seconds();
  work();
  return 1e3 * (steady_seconds() - start);
}

double steady_seconds() noexcept {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace fftune::detail
