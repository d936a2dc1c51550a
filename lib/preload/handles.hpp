#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "preload/handle.hpp"

namespace fftune::detail::preload {

/// The Handle of each cuFFT plan. PyTorch makes three calls for each transform, so a Handle is mostly found
/// without a lock. That is safe because Handles are reused and never freed.
class Handles {
 public:
  static constexpr std::size_t kRecent = 1024;

  explicit Handles(Backend& backend) : backend_(backend) {}

  void create(cufftHandle id);
  void destroy(cufftHandle id);
  /// Null for a plan that we have not seen.
  Handle* find(cufftHandle id);

 private:
  Backend& backend_;
  std::array<std::atomic<Handle*>, kRecent> recent_{};  ///< by id; an entry may be another plan's by now
  std::mutex mutex_;                                    ///< guards the rest
  std::deque<Handle> all_;
  std::vector<Handle*> spare_;
  std::unordered_map<cufftHandle, Handle*> by_id_;
};

}  // namespace fftune::detail::preload
