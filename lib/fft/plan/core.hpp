#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fft/filter.hpp"
#include "fft/plan/arrays.hpp"
#include "fft/plan/order.hpp"
#include "fft/transform.hpp"
#include "fftune/plan.hpp"
#include "problem/call_checks.hpp"
#include "problem/pipeline_access.hpp"

namespace fftune {

struct Workspace::State {
  detail::DeviceBuffer owned;
  void* data = nullptr;
  std::size_t bytes = 0;
  int device = 0;
  std::atomic<int> borrowers = 0;  ///< plans that it was ever given to
  detail::Order order;

  ~State() {
    if (owned.size() > 0) order.drain();
  }
};

namespace detail {

/// The problem of a call on its family's plan, with what each such call would otherwise work out.
struct Actual {
  explicit Actual(Description its_problem);
  Actual(const Actual&) = delete;
  Actual& operator=(const Actual&) = delete;

  Description problem;
  CallChecks checks{problem};
  std::optional<Description> filters;  ///< filter_problem(), if they are signals
};

/// What Plan and TilePlan hold: the root transform, its memory, and the ordering of its calls.
class PlanCore {
 public:
  /// The calls for which it plans and compiles at once. For others it may have to when they come. Kernels
  /// for any size take any alignment.
  enum class Ready : std::uint8_t { for_aligned_whole_batches, for_aligned_batches, for_any_call };

  /// Loads the transform. Options::device is an ordinal, and that device is current. Without
  /// `owns_scratch`, set_workspace() must follow. `filter_transform` is as for Filter, or null for the plain
  /// one.
  /// Unless it is ready for any call, they must lend the scratch.
  PlanCore(const Description& problem, std::shared_ptr<Transform> root, const Options& options,
           bool owns_scratch = true, std::shared_ptr<Transform> filter_transform = nullptr,
           Ready ready = Ready::for_any_call);
  ~PlanCore() { order_.drain(); }

  /// Checks the arrays first. `operands` may be null. The rest is as for PlanAccess::execute().
  bool execute(const void* in, void* out, std::int64_t batch, cudaStream_t stream,
               const Operands* operands = nullptr, std::optional<std::span<std::byte>> lent = {},
               const Actual* actual = nullptr);
  /// For a problem on the host, whose tiles come from elsewhere than two arrays.
  void execute(const Traffic& traffic, cudaStream_t stream);

  void set_filter(const void* filter, cudaStream_t stream);
  void copy_filter_from(PlanCore& other);
  void set_workspace(std::shared_ptr<Workspace::State> workspace);
  void set_progress(std::function<void(double)> report);

  /// Later calls run `root`, or `filter_transform`; the other is null. Graphs captured so far stay valid.
  /// Gives the new footprint. Throws OutOfMemory, and then changes nothing.
  Footprint replace(std::shared_ptr<Transform> root, std::shared_ptr<Transform> filter_transform);
  /// Whether replace() may be given it.
  bool can_run(const Transform& root);
  /// replace() may then outgrow the scratch, and leave it to set_workspace() to catch up.
  void let_scratch_grow();

  /// What bounds a transform that replace() is given.
  struct Holdings {
    std::size_t bytes = 0;                       ///< allocated by the plan
    std::optional<std::size_t> workspace_bytes;  ///< that the scratch must fit
    std::shared_ptr<Transform> root;
    std::shared_ptr<Transform> filter_transform;  ///< null unless the root takes its spectra
    bool is_settled = false;
  };
  Holdings holdings();
  /// Keeps executions from using the transforms.
  std::unique_lock<std::mutex> hold() { return order_.hold(); }
  /// As PlanAccess::held_bytes().
  std::size_t held_bytes() const noexcept { return held_bytes_; }

  /// Of lent scratch, beyond the footprint: for copies of arrays, once some were not aligned.
  std::size_t copy_bytes() const noexcept { return copy_bytes_; }
  /// Not while another thread may call replace().
  Footprint footprint() const noexcept { return footprint_; }

 private:
  /// With one of its own, a graph's launches need follow nothing else. It passes to a later graph.
  struct GraphScratch {
    DeviceBuffer memory;
    unsigned long long capture = 0;
    std::weak_ptr<void> graph{};
  };

  /// Runs `work` as one execution, with a call that has all but the arrays. Unless it `writes` the plan's own
  /// memory, it follows no other.
  template <class Work>
  void in_order(cudaStream_t stream, const Work& work, bool writes = true);
  void* scratch_for(const StreamState& state, Order::Use& use);
  /// Null if there is no room for it.
  GraphScratch* graph_scratch_for(const StreamState& state);
  void require_scratch() const;
  void make_ready(Transform& transform, Ready ready) const;
  /// For a plan that is not settled. It may move the call to copies of its arrays. False if that takes more
  /// scratch.
  bool align(Call& call, const Description& problem, std::size_t lent_bytes);
  std::size_t allocated_bytes() const;
  void count_memory();

  Description problem_;
  Options options_;
  std::string text_;
  std::shared_ptr<Transform> root_;
  Footprint footprint_;
  DeviceBuffer scratch_;  ///< empty when the workspace supplies it
  std::shared_ptr<Workspace::State> workspace_;
  std::vector<GraphScratch> graph_scratch_;
  std::optional<Filter> filter_;
  std::atomic<bool> has_filter_ = false;
  std::function<void(double)> progress_;
  CallChecks checks_{problem_};
  ArrayChecks arrays_;
  Ready ready_;
  bool has_run_ = false;
  std::atomic<std::size_t> copy_bytes_ = 0;
  bool scratch_may_grow_ = false;
  bool was_captured_ = false;
  bool is_scratch_captured_ = false;
  // Replaced, but a graph may still use them.
  Transform::Children retired_;
  std::vector<DeviceBuffer> retired_scratch_;
  std::vector<std::shared_ptr<Workspace::State>> retired_workspaces_;
  std::atomic<std::size_t> held_bytes_ = 0;
  Order order_;
};

/// The options with the device as an ordinal. Throws InputError for the host.
Options on_a_gpu(Options options);

/// Throws during a capture, which building a plan could break.
void refuse_capture(const Description& problem, cudaStream_t stream);

}  // namespace detail
}  // namespace fftune
