#pragma once

#include <cuda_runtime_api.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "device/identity.hpp"
#include "fftune/tunable.hpp"
#include "runtime/adaptive/relay.hpp"
#include "tune/instruments.hpp"

namespace fftune::detail {

/// A tunable that an Improver can sweep while the program runs. Derive from InTurns.
class Improvable {
 public:
  /// Ends the search. Like Relay::Stopped, it is no candidate's fault.
  struct NoRoom {
    std::string reason;
  };

  virtual ~Improvable() = default;

  virtual Tunable& tunable() = 0;
  /// The same ones each time.
  virtual Instruments& instruments() = 0;
  virtual cudaStream_t stream() const { return nullptr; }

  // On a thread of the program. `caller` is the stream of the call that it is in.

  /// For the next sweep. The device is an ordinal or kHostDevice.
  virtual Options options() = 0;
  /// No recipe makes a call faster than this; 0 if that is not known.
  virtual double least_call_seconds() const { return 0; }
  /// False while any work could harm the program.
  virtual bool may_work(cudaStream_t /*caller*/) noexcept { return true; }
  /// Waits for the program's work on the device, but no longer than given.
  virtual bool wait_until_idle(cudaStream_t /*caller*/, double /*seconds*/) { return true; }
  /// Before a timing: prepares the candidate again if a turn has ended since.
  virtual void resume() = 0;
  /// Ends a turn: gives back the arrays and all else that is large.
  virtual void rest() noexcept = 0;
  /// What the last turn spent on getting those and giving them back, in seconds.
  virtual double overhead() const = 0;
  /// Has the program's calls run this from now on. If it throws, they go on as before.
  virtual void take_over(const TuneResult& choice) = 0;

  // On the relay's thread.

  /// Starts whatever take_over() would have to wait for, and says whether that is done.
  virtual bool is_compiled(const Recipe& /*choice*/) { return true; }
  virtual void keep_compiling() = 0;
  virtual void stop_compiling() = 0;
};

/// Makes a tunable fit for a sweep on a relay's thread. What needs the device is handed over, and the turn
/// ends before slow planning. It holds arrays only during turns, and compiles only a few recipes ahead.
template <class Base>
class InTurns : public Base, public Improvable {
 public:
  using Base::Base;

  Tunable& tunable() override { return *this; }

  Space space() const override {
    end_turn();
    return Base::space();
  }

  std::vector<Recipe> refine(const std::vector<Timing>& timings) const override {
    end_turn();
    return Base::refine(timings);
  }

  /// The list is empty as a sweep ends. The next will want what is under way, so nothing is cancelled.
  void prefetch(const std::vector<Recipe>& recipes) override {
    wanted_ = recipes;
    if (recipes.empty()) return;
    end_turn();
    compiling_.clear();
    keep_compiling();
  }

  void keep_compiling() override {
    std::vector<Recipe> next;
    for (auto recipe = wanted_.begin(); recipe != wanted_.end() && next.size() < window_;) {
      if (Base::is_ready(*recipe)) {
        recipe = wanted_.erase(recipe);
      } else {
        next.push_back(*recipe++);
      }
    }
    if (next.empty() || next == compiling_) return;
    compiling_ = std::move(next);
    has_compiled_ = true;
    Base::prefetch(compiling_);
  }

  void stop_compiling() override {
    // An earlier sweep's kernels may be under way although this one wants none, and would outlive exit().
    if (has_compiled_) Base::prefetch({});
  }

  void before_tuning() override {}

  void after_tuning() noexcept override {
    end_turn();
    prepared_.reset();
  }

  void prepare(const Recipe& recipe) override {
    keep_compiling();
    prepared_.reset();
    Relay::current()->hand_over(Relay::Need::candidate, [&] {
      get_arrays();
      Base::prepare(recipe);
    });
    prepared_ = recipe;
  }

  std::optional<std::string> verify(const Recipe& recipe, cudaStream_t on) override {
    std::optional<std::string> flaw;
    Relay::current()->hand_over(Relay::Need::sample, [&] {
      resume();
      flaw = Base::verify(recipe, on);
    });
    return flaw;
  }

  void resume() override {
    if (has_arrays_ || !prepared_) return;
    get_arrays();
    Base::prepare(*prepared_);
    this->apply(*prepared_, stream());  // a cold run is never a timing
    instruments().settle();
  }

  void rest() noexcept override {
    if (!std::exchange(has_arrays_, false)) return;
    const double start = instruments().now();
    Base::after_tuning();
    unload();
    overhead_ += instruments().now() - start;
  }

  double overhead() const override { return overhead_; }

 protected:
  /// Gives back what the candidates hold besides the arrays.
  virtual void unload() noexcept {}

 private:
  static void end_turn() {
    if (Relay* relay = Relay::current()) relay->end_turn();
  }

  void get_arrays() {
    if (has_arrays_) return;
    const double start = instruments().now();
    has_arrays_ = true;
    try {
      Base::before_tuning();
    } catch (const OutOfMemory& error) {
      throw NoRoom{error.what()};
    }
    overhead_ = instruments().now() - start;
  }

  /// For half of the cores, and one to follow at once. Several searches then share the pool evenly.
  std::size_t window_ = static_cast<std::size_t>(identity_of(kHostDevice).processors) / 2 + 1;
  std::vector<Recipe> wanted_;  ///< and not known to be ready
  std::vector<Recipe> compiling_;
  std::optional<Recipe> prepared_;
  bool has_compiled_ = false;
  bool has_arrays_ = false;
  double overhead_ = 0;
};

}  // namespace fftune::detail
