#include "device/jit_work.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

namespace fftune::detail {

struct BackgroundWork::State {
  enum class Status { idle, queued, running, done };

  Function function;
  Status status = Status::idle;
  std::atomic<bool> cancelled = false;
  std::string result;
  std::exception_ptr failure;
};

namespace {

using WorkState = BackgroundWork::State;
using Status = WorkState::Status;

/// A tenth of a busy core. At the lowest priority, an exit could wait for seconds until a compile had
/// stopped.
constexpr int kSpareNiceness = 10;
/// Compiles on spare cores share one NVRTC, which keeps five busy. More would only queue at its lock, where
/// urgent work cannot go ahead.
constexpr int kMostSpareWorkers = 6;

/// Set once the thread's ExitGuard is gone. Static destructors run after that, and may make plans.
thread_local bool is_exiting = false;
thread_local bool is_on_spare_cores = false;
thread_local double thread_urgency = 0;

struct WorkPool {
  std::mutex mutex;
  std::condition_variable finished;
  std::multimap<double, std::shared_ptr<WorkState>, std::greater<>> queue;  ///< by urgency
  std::map<std::string, std::weak_ptr<BackgroundWork>> named;
  int workers = 0;
  int abandoned = 0;  ///< cancelled, but still running

  void run(WorkState& state, std::unique_lock<std::mutex>& lock) {
    state.status = Status::running;
    lock.unlock();
    try {
      state.result = state.function(state.cancelled);
    } catch (...) {
      state.failure = std::current_exception();
    }
    state.function = nullptr;
    lock.lock();
    state.status = Status::done;
    if (state.cancelled) --abandoned;
    finished.notify_all();
  }

  /// Whether the next work would have a worker too many, with so many beside this thread's.
  bool is_crowded(int others) const {
    return is_on_spare_cores && others >= kMostSpareWorkers && queue.begin()->first <= 0;
  }

  void drain() {
    std::unique_lock lock(mutex);
    while (!queue.empty() && !is_crowded(workers - 1)) {
      const std::shared_ptr<WorkState> state = queue.extract(queue.begin()).mapped();
      if (state->status == Status::queued) run(*state, lock);
    }
    --workers;
    finished.notify_all();
  }
};

/// Never destroyed: a worker may still be leaving it when the process exits.
WorkPool& work_pool() {
  static auto* pool = new WorkPool;
  return *pool;
}

/// A compiler that still runs while exit() destroys its statics would crash. The exiting thread's own
/// variables are destroyed before any static.
struct ExitGuard {
  pid_t process = getpid();

  ~ExitGuard() {
    if (process != getpid()) return;  // a forked child has no workers
    is_exiting = true;
    std::unique_lock lock(work_pool().mutex);
    work_pool().finished.wait(lock, [] { return work_pool().abandoned == 0; });
  }
};

bool guard_this_thread() {
  static thread_local const ExitGuard guard;
  return true;
}

/// The main thread may exit while a long-lived thread that made a plan is still there.
const bool kLoadingThreadIsGuarded = guard_this_thread();

}  // namespace

std::shared_ptr<BackgroundWork> BackgroundWork::named(const std::string& key, Function function) {
  const std::lock_guard lock(work_pool().mutex);
  std::weak_ptr<BackgroundWork>& handle = work_pool().named[key];
  std::shared_ptr<BackgroundWork> work = handle.lock();
  if (!work) handle = work = std::make_shared<BackgroundWork>(key, std::move(function));
  return work;
}

std::unique_ptr<BackgroundWork> BackgroundWork::started(std::function<void()> work) {
  auto own = std::make_unique<BackgroundWork>("", [work = std::move(work)](const auto& /*cancelled*/) {
    work();
    return std::string();
  });
  const Urgency urgency(HUGE_VAL);
  own->start();
  return own;
}

// Leaves a core to the thread that times kernels. Each compile takes tens of megabytes.
int BackgroundWork::most_workers() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::clamp(cores - 1, 1, 24);
}

BackgroundWork::Urgency::Urgency(double value) noexcept : previous_(std::exchange(thread_urgency, value)) {}

BackgroundWork::Urgency::~Urgency() { thread_urgency = previous_; }

void BackgroundWork::use_spare_cores() noexcept { is_on_spare_cores = true; }

bool BackgroundWork::uses_spare_cores() noexcept { return is_on_spare_cores; }

void BackgroundWork::wait_until_quiet() noexcept {
  std::unique_lock lock(work_pool().mutex);
  work_pool().finished.wait_for(lock, std::chrono::seconds(5), [] { return work_pool().workers == 0; });
}

bool BackgroundWork::is_done() const {
  const std::lock_guard lock(work_pool().mutex);
  return state_->status == Status::done;
}

BackgroundWork::BackgroundWork(const std::string& key, Function function)
    : key_(key), state_(std::make_shared<State>()) {
  state_->function = std::move(function);
}

BackgroundWork::~BackgroundWork() {
  WorkPool& pool = work_pool();
  std::unique_lock lock(pool.mutex);
  const auto found = pool.named.find(key_);
  if (found != pool.named.end() && found->second.expired()) pool.named.erase(found);
  state_->cancelled = true;
  if (state_->status == Status::queued) state_->status = Status::idle;
  if (state_->status == Status::running) ++pool.abandoned;
  if (is_exiting) pool.finished.wait(lock, [&] { return state_->status != Status::running; });
}

void BackgroundWork::start() {
  if (!is_on_spare_cores) guard_this_thread();
  WorkPool& pool = work_pool();
  const std::lock_guard lock(pool.mutex);
  if (state_->status != Status::idle) return;
  state_->status = Status::queued;
  pool.queue.emplace(thread_urgency, state_);
  if (pool.workers >= most_workers() || pool.is_crowded(pool.workers)) return;
  try {
    std::thread([&pool, yields = is_on_spare_cores] {
      is_on_spare_cores = yields;
      if (yields) std::ignore = nice(kSpareNiceness);  // on Linux, of this thread alone
      pool.drain();
    }).detach();
    ++pool.workers;
  } catch (const std::system_error&) {
    // At the limit of threads, the work waits for another worker or for result().
  }
}

const std::string& BackgroundWork::result() {
  WorkPool& pool = work_pool();
  std::unique_lock lock(pool.mutex);
  if (state_->status == Status::idle || state_->status == Status::queued) pool.run(*state_, lock);
  pool.finished.wait(lock, [&] { return state_->status == Status::done; });
  if (state_->failure) std::rethrow_exception(state_->failure);
  return state_->result;
}

}  // namespace fftune::detail
