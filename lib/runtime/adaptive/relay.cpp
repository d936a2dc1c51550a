#include "runtime/adaptive/relay.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <set>
#include <utility>

#include "device/jit_work.hpp"
#include "runtime/per_process.hpp"

namespace fftune::detail {
namespace {

thread_local Relay* own_relay = nullptr;

struct Relays {
  std::mutex mutex;
  std::set<Relay*> started;
  bool has_had_any = false;
  bool is_closed = false;
};

/// NVRTC makes statics as it goes, so exit() may destroy some before it reaches any handler of ours. It
/// destroys the exiting thread's own variables first.
void stop_relays_when_main_ends() {
  struct Guard {
    ~Guard() { stop_all_relays(); }
  };
  if (syscall(SYS_gettid) != getpid()) return;
  static thread_local const Guard guard;
}

const bool kMainThreadIsGuarded = (stop_relays_when_main_ends(), true);

}  // namespace

Relay::~Relay() {
  if (!is_listed_) return;
  stop();
  auto& relays = per_process<Relays>();
  const std::scoped_lock lock(relays.mutex);
  relays.started.erase(this);
}

void Relay::start(int device, std::function<void()> body) {
  stop_relays_when_main_ends();
  auto& relays = per_process<Relays>();
  const std::scoped_lock lock(relays.mutex);
  has_ended_ = relays.is_closed;
  if (has_ended_) return;
  // For an exit() on another thread. The later a handler is added, the sooner it runs.
  std::atexit(stop_all_relays);
  relays.has_had_any = is_listed_ = true;
  relays.started.insert(this);
  device_ = device;
  thread_ = std::thread([this, body = std::move(body)] {
    // The program's signals are for its own threads.
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    // Made first, so it outlasts the wait for cancelled compiles, which no one who joins should share.
    struct End {
      ~End() { own_relay->has_ended_ = true; }
    };
    own_relay = this;
    static thread_local const End end;
    BackgroundWork::use_spare_cores();
    try {
      body();
    } catch (const Stopped&) {
      // It has unwound, which is all that was asked.
    }
    end_turn();
  });
}

void Relay::ask_to_stop() noexcept {
  const std::scoped_lock lock(mutex_);
  is_stopped_ = true;
  changed_.notify_all();
}

void Relay::stop() noexcept {
  ask_to_stop();
  const std::scoped_lock joining(joining_);
  // A step may call exit(), and the thread would wait for that step.
  if (thread_.joinable() && stepper_ != std::this_thread::get_id()) thread_.join();
}

Relay* Relay::current() noexcept { return own_relay; }

void Relay::throw_if_stopped() const {
  if (is_stopped_) throw Stopped{};
}

void Relay::hand_over(Need need, const std::function<void()>& step) {
  std::unique_lock lock(mutex_);
  throw_if_stopped();
  step_ = &step;
  handed_over_at_ = clock_();
  need_ = need;
  changed_.notify_all();
  changed_.wait(lock, [&] { return step_ == nullptr || (is_stopped_ && !is_in_turn_ && need_ == need); });
  if (std::exchange(step_, nullptr) != nullptr) {
    need_ = Need::nothing;
    throw Stopped{};
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Relay::end_turn() noexcept {
  std::unique_lock lock(mutex_);
  if (!is_in_turn_) return;
  wants_end_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return !wants_end_; });
}

bool Relay::is_in_turn() {
  const std::scoped_lock lock(mutex_);
  return is_in_turn_;
}

void Relay::run_errands() {
  constexpr std::chrono::milliseconds kLinger{2};
  constexpr int kMostErrands = 8;
  std::unique_lock lock(mutex_);
  for (int count = 0; count < kMostErrands && need_ == Need::errand; ++count) {
    run_step(lock);
    changed_.wait_for(lock, kLinger, [&] { return need_ != Need::nothing; });
  }
}

void Relay::run_step(std::unique_lock<std::mutex>& lock) {
  need_ = Need::nothing;
  seconds_waited_ += clock_() - handed_over_at_;
  stepper_ = std::this_thread::get_id();
  lock.unlock();
  try {
    (*step_)();
  } catch (...) {
    failure_ = std::current_exception();
  }
  lock.lock();
  stepper_ = std::thread::id();
  step_ = nullptr;
  changed_.notify_all();
}

void Relay::take_turn(const std::function<bool(Need)>& goes_on, const std::function<void()>& finish) {
  std::unique_lock lock(mutex_);
  if (need_ == Need::nothing) return;
  is_in_turn_ = true;
  while (!wants_end_ && !is_stopped_ && goes_on(need_)) {
    run_step(lock);
    changed_.wait(lock, [&] { return wants_end_ || need_ != Need::nothing; });
  }
  finish();
  is_in_turn_ = wants_end_ = false;
  changed_.notify_all();
}

void run_errand(const std::function<void()>& errand) {
  own_relay != nullptr ? own_relay->hand_over(Relay::Need::errand, errand) : errand();
}

void stop_all_relays() noexcept {
  auto& relays = per_process<Relays>();
  const std::scoped_lock lock(relays.mutex);
  if (std::exchange(relays.is_closed, true) || !relays.has_had_any) return;
  // Each waits for all cancelled compiles, so they should cancel together.
  for (Relay* relay : relays.started) relay->ask_to_stop();
  for (Relay* relay : relays.started) relay->stop();
  BackgroundWork::wait_until_quiet();
}

}  // namespace fftune::detail
