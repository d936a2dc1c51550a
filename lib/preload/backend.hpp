#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "fft/transform.hpp"
#include "fftune/options.hpp"
#include "fftune/problem.hpp"
#include "fftune/result.hpp"
#include "preload/habits.hpp"
#include "runtime/adaptive/pace.hpp"

// All that the preload asks of the GPU and the cache, so that its policy is tested without either.
namespace fftune::detail::preload {

/// A work area that the program gave to cuFFT; empty if there is none that we can use.
struct WorkArea {
  void* data = nullptr;
  std::size_t bytes = 0;

  /// What a plan must allocate beside it.
  std::size_t leaves(Footprint needs) const {
    return needs.tables + (needs.scratch > bytes ? needs.scratch : 0);
  }
};

/// A plan of ours.
class TunedPlan {
 public:
  virtual ~TunedPlan() = default;

  virtual const TuneResult& result() const = 0;
  virtual Footprint footprint() const = 0;
  /// Readies the next call to borrow `area` for its scratch. If that is too small, each stream that is busy
  /// needs scratch of its own. Gives the bytes that the plan will then hold.
  virtual std::size_t choose_scratch(WorkArea area, cudaStream_t stream) = 0;
  virtual void allocate_scratch() = 0;
  /// It follows no other stream. The call is left for cuFFT to run if it throws InputError.
  virtual void execute(void* in, void* out, Habits habits, cudaStream_t stream) = 0;
};

/// What the cache says of a problem.
struct Finding {
  std::optional<TuneResult> choice;  ///< under a narrowing that is not going to be tuned, the default
  std::string miss;                  ///< why it needs tuning; empty if it does not
  bool is_narrowed = false;
  Mode mode = Mode::tune;
  double time_limit = 0;       ///< seconds that a sweep would take
  bool is_unfinished = false;  ///< it is no miss, but a search could go on
};

/// What came of a look at an adaptive search.
struct Improvement {
  bool goes_on = true;
  std::optional<TuneResult> choice{};  ///< if there is a new one
  double seconds_spent = 0;            ///< by the whole search, holding the program up
  bool is_eager = false;               ///< as Improver::is_eager()
};

/// One problem in one CUDA context.
class Subject {
 public:
  virtual ~Subject() = default;

  /// The first call.
  virtual Finding look_up() = 0;
  /// These two write later, and make no CUDA call, so they are safe at exit.
  virtual void record_miss(const std::string& reason) = 0;
  virtual void record_usage(double device_ms) = 0;
  /// The milliseconds that all processes have written.
  virtual double usage() = 0;
  virtual TuneResult sweep(cudaStream_t stream) = 0;
  /// As Improver::review(). Our plans hold `held_bytes`. The call's cuFFT plan is the baseline.
  virtual Improvement improve(Usage use, std::size_t held_bytes, const PreloadCall& call,
                              cudaStream_t stream) = 0;
  /// As IdleWatch::wait().
  virtual bool is_idle(cudaStream_t stream, double seconds) = 0;
  virtual Footprint footprint(const Recipe& recipe) = 0;
  /// Never tunes. `needs` is the choice's footprint.
  virtual std::unique_ptr<TunedPlan> build(Footprint needs, WorkArea area, cudaStream_t stream) = 0;
  /// Null if there is no room for it.
  virtual std::unique_ptr<HabitTest> test_habits(const PreloadCall& call, cudaStream_t stream) = 0;

  virtual void start_timer(cudaStream_t stream) = 0;
  virtual void stop_timer(cudaStream_t stream) = 0;
  /// Milliseconds, or nothing until the device has got there. Never waits.
  virtual std::optional<double> read_timer() = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// Of the thread's CUDA context, or 0. No later context has the same, even after cudaDeviceReset.
  virtual std::uint64_t context() noexcept = 0;
  /// cuFFT has just waited for the device, so this is the moment for prepare_idle_watches().
  virtual void note_planning() noexcept {}
  virtual bool is_capturing(cudaStream_t stream) = 0;
  /// As detail::share_with_graph().
  virtual void share_with_graph(cudaStream_t stream, std::shared_ptr<void> share) = 0;
  /// Whether there is an error that the program has yet to see. Our own calls might clear it.
  virtual bool has_pending_error() noexcept = 0;
  /// Device memory that all our plans in the thread's context may hold together.
  virtual std::size_t allowance() = 0;
  virtual std::unique_ptr<Subject> subject(const Problem& problem) = 0;
  /// False only if the cache had nothing that could serve it when this was first asked. Far quicker than a
  /// lookup. `text` is the problem's.
  virtual bool may_be_cached(const Problem& problem, const std::string& text) = 0;
  /// Writes what the subjects have recorded.
  virtual void flush() noexcept = 0;
};

std::unique_ptr<Backend> cuda_backend();

}  // namespace fftune::detail::preload
