#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/lookup/request.hpp"

namespace fftune::detail {

/// What the store said of a key. Of the trials, only those skipped for memory are kept.
struct Knowledge {
  cache::Lookup own;
  std::vector<cache::Found> neighbours;  ///< batches near enough to borrow from, nearest first
  std::optional<TuneResult> adopted;     ///< another MPI rank's choice
  std::optional<std::string> postponed;  ///< names a search that lately met a busy device
};

/// A lock that is free in a forked child, where the thread that held it does not exist.
class Flight {
 public:
  bool try_lock() noexcept;
  void unlock() noexcept { holder_ = 0; }

 private:
  std::atomic<pid_t> holder_{0};
};

/// The in-process table's entry for one cache, key, narrowing and set of versions.
class Slot {
 public:
  /// Null until set.
  std::shared_ptr<const Knowledge> knowledge() const;
  void set_knowledge(Knowledge knowledge);

  /// Held by the one thread that tunes the key.
  Flight flight;
  std::atomic<bool> swept{false};
  std::atomic<bool> miss_recorded{false};
  std::atomic<bool> is_kept{false};  ///< it knows what the store cannot say, so the table never drops it

  // For near batches in the mode `adaptive`: the use that has started no search, and the search that gets it.
  std::atomic<double> spare_seconds{0};
  std::atomic<const void*> heir{nullptr};

 private:
  std::shared_ptr<const Knowledge> knowledge_;
};

std::shared_ptr<Slot> slot_for(const TuneRequest& request);

/// As slot_for(), but one for all batches of the family that round up to the same power of two.
std::shared_ptr<Slot> slot_for_near_batches(const TuneRequest& request);

/// Rises whenever choices that were handed out may no longer hold, so that copies of them can be dropped.
extern std::atomic<std::uint32_t> table_generation;

/// Empties the table, as if the process had just started.
void clear_table();

}  // namespace fftune::detail
