#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>

#include "device/lanes.hpp"

namespace fftune::detail {

/// Knows the work that uses some device memory, and makes its writers follow one another, whatever their
/// threads and streams. Work in a capture is ordered only within that capture, unless it asks for more.
class Order {
 public:
  /// Only a writer follows others. Nothing can wait for an unrecorded use, which makes no call of CUDA's.
  enum class Access : std::uint8_t { unrecorded, reads, writes };

  /// Covers what is enqueued while it lives.
  class Use {
   public:
    Use(Order& order, const StreamState& state, Access access = Access::writes);
    ~Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

    /// For a writer in a capture, before its work. At each launch of the graph, that work follows the writers
    /// so far, and later ones follow it. This puts nodes in the graph that slow its launches.
    void order_launches();

   private:
    Order& order_;
    std::lock_guard<std::mutex> lock_;
    cudaStream_t stream_;
    cudaEvent_t end_ = nullptr;
    bool ends_shared_write_ = false;
    bool capturing_;
  };

  /// Keeps other threads from using the memory.
  std::unique_lock<std::mutex> hold() { return std::unique_lock(mutex_); }
  /// Both wait on the host for every use so far.
  void wait(const std::unique_lock<std::mutex>& /*held*/) const noexcept { lanes_.wait(); }
  void drain() noexcept { wait(hold()); }

 private:
  struct Capture {
    unsigned long long id = 0;
    Event last_write{};
    bool orders_launches = false;
  };

  std::mutex mutex_;
  Lanes lanes_;
  std::optional<std::size_t> last_writer_;  ///< its lane
  std::list<Capture> captures_;             ///< the latest first
  /// Once a graph's launches are ordered: the end of the last writer, in a graph or not.
  std::optional<Event> shared_write_;
};

}  // namespace fftune::detail
