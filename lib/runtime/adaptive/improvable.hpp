#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <optional>

#include "fftune/tunable.hpp"
#include "tune/machine.hpp"

namespace fftune::detail {

/// A tunable that an Improver can sweep while the program runs. One thread uses it at a time. The defaults
/// suit the host, where work is done when its call returns.
class Improvable {
 public:
  virtual ~Improvable() = default;

  virtual Tunable& tunable() = 0;
  /// The same ones each time.
  virtual Instruments& instruments() = 0;
  /// Whether such a step of a trial must be done in a call of the program's. If not, the worker does it.
  virtual bool needs_turn(TrialStep::Kind /*kind*/) const { return true; }

  // On a thread of the program. `caller` is the stream of the call that it is in.

  /// For the next sweeps. The device is an ordinal or kHostDevice.
  virtual Options options() = 0;
  /// No recipe makes a call faster than this; 0 if that is not known.
  virtual double least_call_seconds() const { return 0; }
  /// Whether that stream has work left. The worker may be at work meanwhile.
  virtual bool has_backlog(cudaStream_t /*caller*/) const { return false; }
  /// As IdleWatch::drains().
  virtual bool drains(cudaStream_t /*caller*/, double /*seconds*/) { return true; }
  /// As IdleWatch::wait(). The tunable's hooks and steps, and take_over(), follow only a true answer.
  virtual bool is_idle(cudaStream_t /*caller*/, double /*seconds*/) { return true; }
  /// Times what `work` enqueues, and does not wait for it.
  virtual void enqueue(cudaStream_t /*caller*/, const std::function<void()>& work) {
    time_ms_ = instruments().time_ms(work);
  }
  /// That time, or nothing if the work has not ended within so many seconds.
  virtual std::optional<double> read_ms(double /*seconds*/) { return time_ms_; }
  /// As Tunable::prepare(), or a part of it that takes a millisecond or two. True once it is prepared.
  virtual bool prepare_further(const Recipe& recipe) {
    tunable().prepare(recipe);
    return true;
  }
  /// As Tunable::verify(), but where that would wait for the device it gives nothing, and goes on next time.
  virtual std::optional<StepResult> verify_further(const Recipe& recipe) {
    return StepResult{.flaw = tunable().verify(recipe, nullptr)};
  }
  /// Does a slow part of take_over() ahead, so that they fall into different calls. False if none is
  /// left.
  virtual bool load_choice() { return false; }
  /// Has the program's calls run this from now on. If it throws, they go on as before.
  virtual void take_over(const TuneResult& choice) = 0;

  // On the worker.

  /// Whether give_back() may be called there too.
  virtual bool gives_back_anywhere() const { return true; }
  /// Frees the arrays and all else that is large. It waits for no work but our own.
  virtual void give_back() noexcept { tunable().after_tuning(); }
  /// Starts to work out the tunable's space in the background, and says whether that is done.
  virtual bool has_space() { return true; }
  virtual bool can_take_over(const Recipe& /*choice*/) { return true; }
  /// Starts whatever take_over() would have to wait for, and says whether that is done.
  virtual bool is_compiled(const Recipe& /*choice*/) { return true; }
  /// Stores what a later process needs to run the last choice. That is slow, so it follows the takeover.
  virtual void store_choice() {}
  virtual void stop_compiling() { tunable().prefetch({}); }

 private:
  double time_ms_ = 0;
};

}  // namespace fftune::detail
