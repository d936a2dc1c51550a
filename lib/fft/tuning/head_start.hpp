#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "fft/tuning/tunable.hpp"
#include "runtime/adaptive/worker.hpp"

namespace fftune::detail {

/// Ranks a problem's kernels and compiles the likeliest, before its sweep begins. Rankings and compiles are
/// shared within a process, so a sweep that begins while this lives finds that work done.
class HeadStart final : private FftTunable {
 public:
  /// Options::device is an ordinal, and current. `others` is as for first_guess(). Without it, nothing is
  /// compiled. If a plan `settles` the winner, the guess's spare kernels are compiled too. It makes no CUDA
  /// call once the device's limits are known.
  HeadStart(const Description& problem, const Options& options, std::optional<std::size_t> others,
            bool settles);

  /// The next part of the ranking; false if none was left. It makes no CUDA call, so any thread may do it.
  bool advance();
  /// Whether the compiles that it has started have ended.
  bool is_compiled() const;

 private:
  std::optional<std::size_t> others_;
  bool settles_;
  int parts_done_ = 0;
};

/// All parts of a HeadStart, which lasts as long as any copy of the function.
std::function<void()> head_start(const Description& problem, const Options& options,
                                 std::optional<std::size_t> others, bool settles = false);

/// A head start for an adaptive plan, on spare cores, before anyone knows whether the plan will be used.
class Speculation {
 public:
  /// Null for a small bare FFT, and while a few recent ones have not paid off. Dropping it waits for nothing.
  static std::shared_ptr<Speculation> of(const Description& problem, const Options& options,
                                         bool settles = false);
  /// Its plan has been used enough for a search.
  void pay_off() noexcept;
  bool has_ended() const noexcept { return worker_.has_ended(); }

 private:
  Speculation(const Description& problem, const Options& options, bool settles, std::atomic<double>& place);
  std::optional<double> work() noexcept;
  static void drop(Speculation* own);

  std::optional<HeadStart> start_;
  bool is_done_ = false;
  std::atomic<double>& place_;
  double place_until_ = place_;
  Worker worker_;
};

}  // namespace fftune::detail
