#include "tune/instruments.hpp"

#include <chrono>
#include <optional>
#include <thread>

#include "device/cuda.hpp"
#include "device/timer.hpp"
#include "fftune/options.hpp"

namespace fftune::detail {
namespace {

class HostInstruments : public Instruments {
 public:
  double time_ms(const std::function<void()>& work) override { return wall_time_ms(work); }
  double now() override { return steady_seconds(); }
  void sleep(double seconds) override { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }
};

class GpuInstruments final : public HostInstruments {
 public:
  explicit GpuInstruments(cudaStream_t stream) : stream_(stream) {}

  double time_ms(const std::function<void()>& work) override {
    if (!timer_) timer_.emplace();
    return timer_->time_ms(stream_, work);
  }

  void settle() override {
    check(cudaStreamSynchronize(stream_), "earlier work on the GPU failed");
    check(cudaGetLastError(), "an earlier CUDA call failed");
  }

  bool is_capturing() override { return detail::is_capturing(stream_); }

 private:
  cudaStream_t stream_;
  std::optional<TimingEvents> timer_;  ///< made on first use, so that a cache hit creates no event
};

}  // namespace

std::unique_ptr<Instruments> instruments_for(int device, cudaStream_t stream) {
  if (device == kHostDevice) return std::make_unique<HostInstruments>();
  return std::make_unique<GpuInstruments>(stream);
}

}  // namespace fftune::detail
