#include "host/workers.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/per_process.hpp"

namespace fftune::detail::host {
namespace {

class Pool {
 public:
  using Body = Workers::Body;

  explicit Pool(int count) {
    try {
      for (int worker = 1; worker < count; ++worker) {
        threads_.emplace_back([this, worker](const std::stop_token& stop) { serve(stop, worker); });
      }
    } catch (const std::system_error&) {
      // At the limit of threads, those that exist do all the work.
    }
  }

  void run(std::int64_t items, const Body& body) {
    std::unique_lock lock(mutex_);
    body_ = &body;
    items_ = items;
    next_ = 0;
    ++loop_;
    lock.unlock();
    changed_.notify_all();
    take_items(0);
    lock.lock();
    // Only threads that joined in are waited for, so one that the system has not scheduled costs nothing.
    changed_.wait(lock, [this] { return helping_ == 0; });
    body_ = nullptr;
  }

 private:
  void serve(const std::stop_token& stop, int worker) {
    std::unique_lock lock(mutex_);
    std::uint64_t served = 0;
    while (changed_.wait(lock, stop, [&] { return body_ != nullptr && loop_ != served; })) {
      served = loop_;
      ++helping_;
      lock.unlock();
      take_items(worker);
      lock.lock();
      if (--helping_ == 0) changed_.notify_all();
    }
  }

  void take_items(int worker) {
    constexpr std::int64_t kSharesPerWorker = 8;
    const std::int64_t share =
        std::max<std::int64_t>(1, items_ / ((std::ssize(threads_) + 1) * kSharesPerWorker));
    for (std::int64_t first = next_.fetch_add(share); first < items_; first = next_.fetch_add(share)) {
      (*body_)(worker, first, std::min(first + share, items_));
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  const Body* body_ = nullptr;  ///< null between loops
  std::int64_t items_ = 0;
  std::atomic<std::int64_t> next_ = 0;
  std::uint64_t loop_ = 0;
  int helping_ = 0;
  std::vector<std::jthread> threads_;  ///< last, so that they stop before the rest is destroyed
};

/// The pools that no loop is using, by their size.
struct IdlePools {
  std::mutex mutex;
  std::multimap<int, std::unique_ptr<Pool>> pools;
};

}  // namespace

void Workers::run(std::int64_t items, const Body& body) const {
  if (count_ == 1 || items == 1) return body(0, 0, items);
  auto& idle = per_process<IdlePools>();
  std::unique_lock lock(idle.mutex);
  auto taken = idle.pools.extract(count_);
  if (!taken) taken = idle.pools.extract(idle.pools.emplace(count_, std::make_unique<Pool>(count_)));
  lock.unlock();
  taken.mapped()->run(items, body);
  lock.lock();
  idle.pools.insert(std::move(taken));
}

}  // namespace fftune::detail::host
