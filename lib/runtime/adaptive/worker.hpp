#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace fftune::detail {

/// The thread on which a search plans, and starts its compiles. It and the program never work on the search
/// at once, and the program never waits for it.
class Worker {
 public:
  /// Gives the seconds after which it runs again, unless woken sooner; or nothing, to end. It must not throw.
  using Work = std::function<std::optional<double>()>;

  /// `finish` is the last that the thread does. Once the process is exiting, neither runs.
  Worker(Work work, std::function<void()> finish);
  /// Waits for a run of the work that is under way.
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Has the thread end soon, and does not wait for that.
  void stop() noexcept { thread_.request_stop(); }
  /// Runs `use` unless the thread is working. If that gives true, it wakes the thread.
  void try_beside(const std::function<bool()>& use);
  /// Whether it has nothing to do for now.
  bool is_asleep();
  bool has_ended() const noexcept { return has_ended_; }

 private:
  friend void stop_all_workers() noexcept;
  void run(const std::stop_token& stop, const Work& work);
  void join() noexcept;

  std::mutex mutex_;
  std::condition_variable_any woken_;
  bool is_due_ = true;
  std::atomic<std::thread::id> user_;  ///< the thread of the program that has the mutex
  std::atomic<bool> has_ended_ = false;
  std::mutex joining_;
  std::jthread thread_;
};

/// Stops every worker and its compiling, for good. It happens at exit, before statics are destroyed.
void stop_all_workers() noexcept;

}  // namespace fftune::detail
