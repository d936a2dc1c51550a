#include "runtime/adaptive/worker.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <set>
#include <utility>

#include "device/jit_work.hpp"
#include "device/signals.hpp"
#include "runtime/per_process.hpp"

namespace fftune::detail {
namespace {

struct AllWorkers {
  std::mutex mutex;
  std::set<Worker*> started;
  bool has_had_any = false;
  bool is_closed = false;
};

/// NVRTC makes statics as it goes, so exit() may destroy some before it reaches any handler of ours. It
/// destroys the exiting thread's own variables first.
void stop_workers_when_main_ends() {
  struct Guard {
    ~Guard() { stop_all_workers(); }
  };
  if (syscall(SYS_gettid) != getpid()) return;
  static thread_local const Guard guard;
}

const bool kMainThreadIsGuarded = (stop_workers_when_main_ends(), true);

}  // namespace

Worker::Worker(Work work, std::function<void()> finish) {
  stop_workers_when_main_ends();
  auto& workers = per_process<AllWorkers>();
  const std::scoped_lock lock(workers.mutex);
  has_ended_ = workers.is_closed;
  if (has_ended_) return;
  // For an exit() on another thread. The later a handler is added, the sooner it runs.
  std::atexit(stop_all_workers);
  thread_ =
      std::jthread([this, work = std::move(work), finish = std::move(finish)](const std::stop_token& stop) {
        block_signals();
        BackgroundWork::use_spare_cores();
        run(stop, work);
        const std::scoped_lock last(mutex_);
        finish();
        has_ended_ = true;
      });
  workers.has_had_any = true;
  workers.started.insert(this);
}

Worker::~Worker() {
  stop();
  join();
  auto& workers = per_process<AllWorkers>();
  const std::scoped_lock lock(workers.mutex);
  workers.started.erase(this);
}

void Worker::run(const std::stop_token& stop, const Work& work) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const std::optional<double> seconds = work();
    if (!seconds) return;
    is_due_ = *seconds <= 0;
    woken_.wait_for(lock, stop, std::chrono::duration<double>(*seconds), [this] { return is_due_; });
  }
}

void Worker::join() noexcept {
  const std::scoped_lock lock(joining_);
  // A signal's handler may call exit() in the middle of a turn, and the thread would wait for that turn.
  if (thread_.joinable() && user_ != std::this_thread::get_id()) thread_.join();
}

void Worker::try_beside(const std::function<bool()>& use) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || thread_.get_stop_token().stop_requested()) return;
  user_ = std::this_thread::get_id();
  const std::shared_ptr<void> leave(nullptr, [this](void*) { user_ = std::thread::id(); });
  if (!use()) return;
  is_due_ = true;
  woken_.notify_one();
}

bool Worker::is_asleep() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && !is_due_;
}

void stop_all_workers() noexcept {
  auto& workers = per_process<AllWorkers>();
  const std::scoped_lock lock(workers.mutex);
  if (std::exchange(workers.is_closed, true) || !workers.has_had_any) return;
  for (Worker* worker : workers.started) worker->stop();
  for (Worker* worker : workers.started) worker->join();
  BackgroundWork::wait_until_quiet();
}

}  // namespace fftune::detail
