#include "runtime/adaptive/improver.hpp"

#include <unistd.h>

#include <utility>

#include "device/identity.hpp"
#include "runtime/adaptive/driver.hpp"
#include "runtime/config/log.hpp"

namespace fftune::detail {

Improver::Improver(Make make, Recipe in_force, std::shared_ptr<Slot> near, Account& account)
    : make_(std::move(make)), in_force_(std::move(in_force)), near_(std::move(near)), account_(account) {}

Improver::~Improver() {
  if (const void* self = this; near_) near_->heir.compare_exchange_strong(self, nullptr);
  // A forked child has the search's state at some arbitrary moment, and not its thread.
  if (process_ == getpid()) return;
  static_cast<void>(driver_.release());
  static_cast<void>(work_.release());
}

bool Improver::is_waiting() const { return !driver_ || driver_->is_waiting(); }

void Improver::cancel() noexcept {
  if (driver_) return driver_->cancel();
  is_over_ = true;
}

bool Improver::review(Usage use, cudaStream_t caller) noexcept {
  constexpr int kEagerEndings = 256;
  // A program may make a plan, and then compile or load for long before it begins to loop.
  constexpr double kLongestCountedPause = 0.25;
  is_eager_ = false;
  try {
    if (is_over_ || (process_ != 0 && process_ != getpid())) return false;
    const double now = account_.now();
    age_ += std::min(now - std::exchange(reviewed_at_, now), kLongestCountedPause);
    if (near_) share(use);
    if (!driver_) {
      if (is_paid_for(use, {})) begin(use);
    } else if (driver_->has_ended()) {
      // Its owner will now free what it holds, which waits for the device.
      is_over_ = work_->is_idle(caller, Pace::patience(use));
      is_eager_ = ++ending_reviews_ < kEagerEndings;
    } else {
      is_eager_ = driver_->offer_turn({caller, use, age_ < Account::kOpening, pace_, account_,
                                       [&](Prospect prospect) { return is_paid_for(use, prospect); }});
    }
  } catch (const std::exception& error) {
    warn_once(std::string("a search has stopped: ") + error.what());
    is_over_ = true;
  }
  return !is_over_;
}

// A program of many batches may use none of them enough. So one gets the use of those that do not search.
void Improver::share(Usage use) {
  // An heir that has left so much lying is no longer called.
  constexpr double kMostSpareSeconds = 2;
  const double fresh = use.seconds() - std::exchange(shared_seconds_, use.seconds());
  if (near_->heir == this) return pace_.inherit(near_->spare_seconds.exchange(0));
  if (!driver_) near_->spare_seconds += fresh;
  if (use.calls < Pace::kFewestCalls || (near_->heir != nullptr && near_->spare_seconds < kMostSpareSeconds))
    return;
  near_->heir = this;
  pace_.inherit(near_->spare_seconds.exchange(0));
}

void Improver::begin(Usage use) {
  process_ = getpid();
  if (!work_) work_ = make_();
  least_call_seconds_ = work_->least_call_seconds();
  pace_.end_run();
  if (is_paid_for(use, {}))
    driver_ = std::make_unique<Driver>(*work_, Timing{in_force_, 1e3 * use.call_seconds});
}

bool Improver::is_paid_for(Usage use, Prospect prospect) {
  // Some is always left, so that long use ends in a stored result.
  constexpr double kLeastHeadroom = 0.01;
  if (least_call_seconds_ > 0)
    prospect.headroom = std::max(1 - least_call_seconds_ / use.call_seconds, kLeastHeadroom);
  return pace_.allows(use, prospect);
}

// The program may allocate at any moment, and knows nothing of a search.
std::size_t spare_memory(int device, std::size_t free_bytes) {
  const bool is_short = free_bytes < identity_of(device).memory_bytes / 8;
  return free_bytes / (is_short ? 16 : 4);
}

std::size_t search_budget(const Options& options, std::size_t held) {
  Settings settings = resolve(options);
  const MemoryLimit limit = std::exchange(settings.memory, MemoryLimit::percent(100));
  const std::size_t free_bytes = budget_for(options.device, settings, options.allocator.get());
  const std::size_t allowed = limit.of(free_bytes + held);
  return std::min(allowed - std::min(allowed, held), spare_memory(options.device, free_bytes));
}

}  // namespace fftune::detail
