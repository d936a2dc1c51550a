#pragma once

#include <functional>
#include <future>
#include <optional>

#include "device/stream.hpp"

// Loading or unloading a kernel and cudaFree wait for every stream, and stall every launch meanwhile. If a
// stream waits for something that the program does later, that is a deadlock. So they need an idle device.
namespace fftune::detail {

/// Lets IdleWatch work in the thread's context. It may itself wait for every stream, so it belongs beside the
/// making of a cuFFT plan. It never throws: without it, the device is just never found idle.
void prepare_idle_watches() noexcept;

/// Asks until the answer is yes, but for no longer than given.
bool happens_within(double seconds, const std::function<bool()>& has_happened);

/// Finds the moments at which a context has no work. It stalls no launch and breaks no capture.
class IdleWatch {
 public:
  /// Waits up to `seconds` for the stream, and then briefly for all others. After a wait in vain it makes do
  /// without for a while, so such waits take a small share of the time. The capture mode must be relaxed.
  bool wait(cudaStream_t stream, double seconds);

 private:
  /// Makes waits in vain ever rarer.
  struct Backoff {
    double until = 0;
    double factor = 0;

    void note(bool has_failed, double seconds);
  };

  bool stream_drains(cudaStream_t stream, double seconds);
  bool others_drain();

  std::optional<Event> marker_;  ///< behind the work that last failed to drain
  Backoff of_stream_;
  Backoff of_others_;
  std::future<bool> probe_;
};

}  // namespace fftune::detail
