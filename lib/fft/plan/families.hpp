#pragma once

// Plans for callers who ask for one with each new size, and lend scratch as PlanAccess says. In the mode
// `adaptive`, the first problem of a family (graph/sizes.hpp) gets a plan of its own. Later ones run on one
// plan, which their calls together pay to improve, until their own use has earned them another.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "fft/plan/access.hpp"
#include "fft/plan/core.hpp"

namespace fftune::detail {

struct Family;

/// One problem's way to run. Any thread may use it.
class SizedPlan {
 public:
  /// `family` may be null.
  SizedPlan(Plan own, std::shared_ptr<Family> family);
  /// Runs `on_shared`, which gives the same result as `problem`, on a plan of the family's.
  SizedPlan(const Description& problem, const Description& on_shared, std::shared_ptr<Family> family,
            Plan& shared);

  /// As PlanAccess::execute().
  bool execute(const void* in, void* out, const Operands* operands, std::span<std::byte> scratch,
               cudaStream_t stream);
  /// As PlanAccess::stand_by().
  void stand_by(cudaStream_t stream);
  /// The one that the next call runs. It lives as long as this.
  Plan& plan() const noexcept { return *in_force_; }
  /// As PlanAccess::held_bytes(), with its share of what the family holds.
  std::size_t held_bytes() const;

 private:
  const Description& problem() const { return unrounded_ ? *unrounded_ : actual_->problem; }
  void count_call(cudaStream_t stream);
  void review(std::uint64_t calls, cudaStream_t stream);
  void try_to_plan(bool is_earned, cudaStream_t stream);

  std::shared_ptr<Family> family_;
  std::optional<Plan> own_;
  std::atomic<Plan*> in_force_;
  std::atomic<bool> has_own_;

  // The rest is for one that began on the family's plan.
  Plan* shared_ = nullptr;
  std::optional<Actual> actual_;
  std::optional<Description> unrounded_;
  std::atomic<std::uint64_t> calls_ = 0;
  std::atomic<std::uint64_t> next_review_ = 2;
  std::uint64_t family_calls_before_ = 0;
  bool was_looked_up_ = false;
  bool has_winner_ = false;  ///< in the cache
  bool has_failed_ = false;
};

/// Those of one device and one set of options. A family lasts as long as any of its plans.
///
/// `rounded` is the problem itself, or one with the same result from the same arrays whose transforms have
/// been lengthened so that it has a larger family.
class Families {
 public:
  /// Null unless a plan of the family is running, and the cache has no pins. It waits for nothing and calls
  /// no CUDA.
  std::unique_ptr<SizedPlan> join(const Description& problem, const Description& rounded);
  /// Makes the problem's plan or the family's, as PlanAccess::without_scratch() does.
  std::unique_ptr<SizedPlan> make(const Description& problem, const Description& rounded,
                                  const Options& options, cudaStream_t stream);

 private:
  /// Counts the problem, and says whether others have had its form at other lengths.
  bool lengths_vary(const Description& problem, const Description& rounded);
  std::shared_ptr<Family> find(const std::string& key);
  std::shared_ptr<Family> found(const std::string& key, std::string layout, const Options& options);

  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<Family>> families_;
  std::size_t next_cleaning_ = 0;
  std::unordered_map<std::string, int> lengths_;
};

}  // namespace fftune::detail
