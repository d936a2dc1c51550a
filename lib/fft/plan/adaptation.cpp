#include "fft/plan/adaptation.hpp"

#include <limits>
#include <ranges>

#include "device/cuda.hpp"

namespace fftune::detail {
namespace {

constexpr int kTimedCalls = 4;

thread_local int scopes_without_turns = 0;

}  // namespace

WithoutTurns::WithoutTurns() noexcept { ++scopes_without_turns; }

WithoutTurns::~WithoutTurns() { --scopes_without_turns; }

void Adaptation::stand_by(cudaStream_t stream) {
  ++stood_by_;
  if (is_due(batch_)) review(batch_, stream, nullptr);
}

void Adaptation::review(std::int64_t batch, cudaStream_t stream, const std::function<void()>& run) {
  const auto execute = [&] {
    if (run) run();
  };
  // While one thread takes a turn, the others go on. Our own calls might clear an error of the program's.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || searches_.empty() || batch <= 0 || cudaPeekAtLastError() != cudaSuccess) return execute();
  const DeviceGuard guard(device_);
  if (StreamState(stream).capturing) return execute();
  const RelaxedCapture relaxed;
  read_timer();
  const bool reviews_first = reviews_first_;
  if (reviews_first) review_search(batch, stream);
  (run != nullptr && timed_batch_ == 0 && samples_ < kTimedCalls) ? time(batch, stream, run) : execute();
  if (!reviews_first) review_search(batch, stream);
}

void Adaptation::review_search(std::int64_t batch, cudaStream_t stream) {
  if (scopes_without_turns > 0) return;
  const Usage use{members_ / static_cast<std::uint64_t>(batch_), call_seconds_, stood_by_};
  bool is_eager = false;
  for (std::size_t left = searches_.size(); left > 0 && !is_eager; --left) {
    Improver& improver = searches_.front().improver;
    const bool goes_on =
        improver.review({use.calls, searches_.front().share * call_seconds_, use.stood_by}, stream);
    for (const auto& [key, speculation] : speculations_) {
      if (speculation && improver.has_begun()) speculation->pay_off();
    }
    is_eager = !goes_on || improver.is_eager();
    goes_on ? searches_.splice(searches_.end(), searches_, searches_.begin()) : searches_.pop_front();
  }
  if (searches_.empty()) speculations_.clear();
  const std::uint64_t calls = is_eager ? 1 : Pace::calls_per_review(use);
  // Partial batches are reviewed as often as whole ones.
  next_review_ = searches_.empty() ? std::numeric_limits<std::uint64_t>::max()
                                   : members_ + calls * static_cast<std::uint64_t>(batch);
}

void Adaptation::cancel_other_searches() noexcept {
  for (Search& other : searches_ | std::views::drop(1)) other.improver.cancel();
}

void Adaptation::time(std::int64_t batch, cudaStream_t stream, const std::function<void()>& execute) {
  if (!timer_) timer_.emplace();
  timer_->start.record(stream);
  execute();
  timer_->stop.record(stream);
  timed_batch_ = batch;
}

void Adaptation::read_timer() {
  const std::optional<double> ms = timed_batch_ > 0 ? timer_->elapsed_ms() : std::nullopt;
  if (!ms) return;
  const double seconds = 1e-3 * *ms * static_cast<double>(batch_) / static_cast<double>(timed_batch_);
  call_seconds_ = samples_++ == 0 ? seconds : std::min(call_seconds_, seconds);
  timed_batch_ = 0;
}

}  // namespace fftune::detail
