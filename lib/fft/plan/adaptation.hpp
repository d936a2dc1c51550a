#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "device/timer.hpp"
#include "fft/tuning/head_start.hpp"
#include "runtime/adaptive/improver.hpp"

namespace fftune::detail {

/// By their problems' keys. Any may be null.
using Speculations = std::map<std::string, std::shared_ptr<Speculation>>;

/// While this lives, the thread's calls give no search a turn, so that whoever times them sees only the plan.
/// They still count as use.
class WithoutTurns {
 public:
  WithoutTurns() noexcept;
  ~WithoutTurns();
  WithoutTurns(const WithoutTurns&) = delete;
  WithoutTurns& operator=(const WithoutTurns&) = delete;
};

/// What an adaptive plan does around its executions: it times a few, to know how much it is used, and gives
/// its searches their turns, at most one in a call.
class Adaptation {
 public:
  /// `batch` is that of a whole call.
  Adaptation(int device, std::int64_t batch) : device_(device), batch_(batch) {}

  /// Before the first execution. The search is paid as if it could speed up such a `share` of each call.
  void add(Improver::Make make, Recipe in_force, std::shared_ptr<Slot> near, double share) {
    searches_.emplace_back(std::move(make), std::move(in_force), std::move(near), share);
  }
  /// Until the searches are over.
  void keep(Speculations speculations) { speculations_ = std::move(speculations); }

  /// Counts an execution, and says whether it should go through review().
  bool is_due(std::int64_t batch) noexcept {
    return (members_ += static_cast<std::uint64_t>(std::clamp<std::int64_t>(batch, 0, batch_))) >=
           next_review_;
  }
  /// Around `run`, which may be empty.
  void review(std::int64_t batch, cudaStream_t stream, const std::function<void()>& run);
  /// For a whole call that something else runs. It counts as use, but no recipe saves anything on it.
  void stand_by(cudaStream_t stream);
  /// For a search that is taking over, in its turn.
  void cancel_other_searches() noexcept;
  /// For a caller who has lent scratch by the recipe in force, and must hear of another before it runs.
  void review_after_calls() noexcept { reviews_first_ = false; }

 private:
  struct Search {
    Search(Improver::Make make, Recipe in_force, std::shared_ptr<Slot> near, double its_share)
        : improver(std::move(make), std::move(in_force), std::move(near)), share(its_share) {}

    Improver improver;
    double share;
  };

  void review_search(std::int64_t batch, cudaStream_t stream);
  void read_timer();
  void time(std::int64_t batch, cudaStream_t stream, const std::function<void()>& execute);

  int device_;
  std::int64_t batch_;
  std::atomic<std::uint64_t> members_ = 0;   ///< of all executions so far
  std::atomic<std::uint64_t> stood_by_ = 0;  ///< calls
  /// The first call loads cuFFT's kernels, so its time says little.
  std::atomic<std::uint64_t> next_review_ = static_cast<std::uint64_t>(batch_) + 1;
  /// Before its own work is queued, a call may find the device idle.
  std::atomic<bool> reviews_first_ = true;

  std::mutex mutex_;  ///< guards the rest
  Speculations speculations_;
  std::list<Search> searches_;  ///< the one that has waited longest first
  std::optional<TimingEvents> timer_;
  std::int64_t timed_batch_ = 0;  ///< 0 unless the timer is running
  int samples_ = 0;
  double call_seconds_ = 0;  ///< the least seen: waiting for the host only ever adds
};

}  // namespace fftune::detail
