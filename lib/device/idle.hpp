#pragma once

#include <functional>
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

/// Whether the stream has work left. The capture mode must be relaxed.
bool has_work(cudaStream_t stream);

/// Finds the moments at which a context has no work. It stalls no launch and breaks no capture.
class IdleWatch {
 public:
  /// On busy cores the thread that looks at other streams is slow to start, which says nothing of the device.
  /// A watch that is asked seldom should give it so many seconds more.
  explicit IdleWatch(double start_seconds = 0.05) : start_seconds_(start_seconds) {}

  /// Waits up to `seconds` for the stream, and then briefly for all others. After a wait in vain it makes do
  /// without for a while, so such waits take a small share of the time. The capture mode must be relaxed.
  bool wait(cudaStream_t stream, double seconds);
  /// Only the first half of that. It does not wait if the second would be left out.
  bool drains(cudaStream_t stream, double seconds);

 private:
  /// Makes waits in vain ever rarer.
  struct Backoff {
    double until = 0;
    int failures = 0;  ///< in a row

    /// The first few `retries` come without a pause.
    void note(bool has_failed, double seconds, int retries = 0);
  };

  double start_seconds_;
  std::optional<Event> marker_;  ///< behind the work that last failed to drain
  Backoff of_stream_;
  Backoff of_others_;
};

}  // namespace fftune::detail
