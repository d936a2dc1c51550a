#include "runtime/adaptive/improver.hpp"

#include <unistd.h>

#include <mutex>
#include <utility>

#include "runtime/adaptive/search.hpp"
#include "runtime/config/log.hpp"

namespace fftune::detail {
namespace {

/// A program may be a whole launch queue ahead of its device. Beyond that, its work waits for something else.
double patience_seconds(Usage use) {
  constexpr double kQueuedCalls = 1024;
  return 1 + kQueuedCalls * use.call_seconds;
}

/// Held for a turn, so that the searches of a process do not time each other.
Flight the_turn;

}  // namespace

Improver::Improver(Make make, Recipe in_force) : make_(std::move(make)), in_force_(std::move(in_force)) {}

Improver::~Improver() {
  // A forked child has the search's state at some arbitrary moment, and not its thread.
  if (process_ == getpid()) return;
  static_cast<void>(search_.release());
  static_cast<void>(work_.release());
}

bool Improver::is_waiting() const noexcept {
  return search_ && search_->relay().need() != Relay::Need::nothing;
}

bool Improver::review(Usage use, cudaStream_t caller) noexcept {
  try {
    if (is_over_ || (process_ != 0 && process_ != getpid())) return false;
    if (search_ && search_->relay().has_ended()) {
      // Its owner will now free what it holds, which waits for the device.
      is_over_ = reaches_idle_device(use, caller);
    } else if (search_) {
      if (is_waiting()) serve(search_->relay().need(), use, caller);
    } else if (pace_.turn_seconds(use, prospect(use)) > 0) {
      begin(use);
    }
  } catch (const std::exception& error) {
    warn_once(std::string("a search has stopped: ") + error.what());
    is_over_ = true;
  }
  return !is_over_;
}

void Improver::begin(Usage use) {
  process_ = getpid();
  if (!work_) work_ = make_();
  least_call_seconds_ = work_->least_call_seconds();
  if (pace_.turn_seconds(use, prospect(use)) > 0)
    search_ = std::make_unique<AdaptiveSearch>(std::move(work_), Timing{in_force_, 1e3 * use.call_seconds});
}

Prospect Improver::prospect(Usage use) const {
  // Some is always left, so that long use ends in a stored result.
  constexpr double kLeastHeadroom = 0.01;
  Prospect prospect = search_ ? search_->prospect() : Prospect{};
  if (least_call_seconds_ > 0)
    prospect.headroom = std::max(1 - least_call_seconds_ / use.call_seconds, kLeastHeadroom);
  return prospect;
}

// A wait that succeeds is not charged, since the device was doing the program's work.
bool Improver::reaches_idle_device(Usage use, cudaStream_t caller) {
  Improvable& work = search_->work();
  if (use.calls < retries_at_call_ || !work.may_work(caller)) return false;
  const double start = work.instruments().now();
  if (work.wait_until_idle(caller, patience_seconds(use))) return work.may_work(caller);
  retries_at_call_ = 2 * use.calls;
  pace_.spend(work.instruments().now() - start);
  return false;
}

void Improver::serve(Relay::Need need, Usage use, cudaStream_t caller) {
  Improvable& work = search_->work();
  Instruments& clock = work.instruments();
  const double seconds = pace_.turn_seconds(use, prospect(use));
  const bool is_trial = need == Relay::Need::candidate || need == Relay::Need::sample;
  if (is_trial && seconds == 0) return;
  const std::unique_lock turn(the_turn, std::try_to_lock);
  // Even an errand may wait for the device inside the driver, where nothing bounds the wait.
  if (!turn || !reaches_idle_device(use, caller)) return;

  const double start = clock.now();
  if (need == Relay::Need::errand) {
    search_->relay().run_errands();
    return pace_.spend(clock.now() - start);
  }
  bool is_first = true;
  const bool is_on_loan = search_->prospect().is_promising;
  const auto goes_on = [&](Relay::Need next) {
    const bool is_late =
        next == Relay::Need::candidate &&
        (clock.now() - start >= seconds || (is_on_loan && !search_->prospect().is_promising));
    return (std::exchange(is_first, false) || !is_late) && work.may_work(caller);
  };
  search_->relay().take_turn(goes_on, [&] {
    work.rest();
    pace_.note_overhead(work.overhead());
  });
  pace_.spend(clock.now() - start);
}

std::size_t search_budget(const Options& options, std::size_t held) {
  Settings settings = resolve(options);
  const MemoryLimit limit = std::exchange(settings.memory, MemoryLimit::percent(100));
  const std::size_t free_bytes = budget_for(options.device, settings, options.allocator.get());
  const std::size_t allowed = limit.of(free_bytes + held);
  // Other threads of the program may allocate during a turn, and know nothing of it.
  return std::min(allowed - std::min(allowed, held), free_bytes / 2);
}

}  // namespace fftune::detail
