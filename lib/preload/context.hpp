#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "preload/workload.hpp"

namespace fftune::detail::preload {

/// Takes bytes off a total again.
struct Refund {
  std::size_t bytes = 0;
  void operator()(std::atomic<std::size_t>* total) const noexcept { *total -= bytes; }
};

/// A plan of ours, which serves one cuFFT handle at a time, so that two handles run side by side.
struct Lease {
  std::unique_ptr<std::atomic<std::size_t>, Refund> charge;
  std::unique_ptr<TunedPlan> plan;
  std::shared_ptr<Workload> workload;
  int edition = 0;
  std::shared_ptr<int> graphs{};  ///< each that has captured the plan holds a share

  /// A graph of the program's may then run its kernels at any time, so it is not destroyed.
  bool is_in_a_graph() const noexcept { return graphs.use_count() > 1; }
  std::size_t bytes() const noexcept { return charge ? charge.get_deleter().bytes : 0; }
};

/// What the cuFFT plans of one CUDA context share. Programs make and destroy plans for the same problem over
/// and over, so ours outlive theirs, within bounds.
class Context {
 public:
  static constexpr std::size_t kMostIdlePlans = 32;
  static constexpr std::size_t kMostIdleBytes = std::size_t{128} << 20;
  /// Beyond so many problems, those that were not used lately are forgotten.
  static constexpr std::size_t kMostWorkloads = 4096;
  /// In the mode `adaptive`, after so many misses in a row a likely miss is looked up only at its second
  /// call.
  static constexpr int kMissesToWait = 16;

  Context(Backend& backend, std::uint64_t id) : backend_(backend), id_(id) {}

  bool is_current() const noexcept { return backend_.context() == id_; }

  /// Null at a problem's first call, if it is not worth looking up for one.
  std::shared_ptr<Workload> workload(const Problem& problem);
  /// An idle plan of the workload's choice in force, or an empty lease.
  Lease take(Workload& workload);
  void give_back(Lease lease);
  /// Makes `bytes` the lease's share of the allowance, at the cost of idle plans. False if there is no room.
  bool charge(Lease& lease, std::size_t bytes);
  /// Whether a plan of so many bytes would fit in the place of the lease's.
  bool has_room_instead(const Lease& lease, std::size_t bytes);
  void save_usage() noexcept;
  /// By the text of each problem. Those that were forgotten share one entry.
  std::map<std::string, Tally> tallies();

 private:
  struct Entry {
    std::shared_ptr<Workload> workload;  ///< null while it waits
    std::uint64_t used_at = 0;           ///< by `lookups_`
  };

  /// Gives them, to be destroyed outside the lock.
  std::vector<std::shared_ptr<Workload>> forget_unused();
  std::size_t allowance();
  std::list<Lease> surplus(std::size_t most_bytes);

  Backend& backend_;
  std::uint64_t id_;
  std::atomic<std::size_t> held_bytes_ = 0;
  std::mutex mutex_;
  std::optional<std::size_t> allowance_;
  std::map<std::string, Entry> workloads_;
  std::uint64_t lookups_ = 0;
  std::optional<Tally> forgotten_;
  int misses_in_a_row_ = 0;
  std::list<Lease> idle_;  ///< most recently used first
};

}  // namespace fftune::detail::preload
