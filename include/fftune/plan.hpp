#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "fftune/error.hpp"
#include "fftune/export.hpp"
#include "fftune/options.hpp"
#include "fftune/pipeline.hpp"
#include "fftune/problem.hpp"
#include "fftune/result.hpp"

namespace fftune {

namespace detail {
struct PlanAccess;
}  // namespace detail

/// Where an array lives, for Problem::in and Problem::out. Managed memory counts as `device`.
FFTUNE_API Location locate(const void* pointer);

/// Scratch memory on the current device that several plans share. Their executions are ordered one after
/// another. Copies refer to the same memory; two Workspaces made from one pointer order nothing between them.
class FFTUNE_API Workspace {
 public:
  /// Allocates; throws OutOfMemory.
  explicit Workspace(std::size_t bytes, std::shared_ptr<Allocator> allocator = nullptr);
  /// Borrows memory aligned to 256 bytes. It holds nothing between executions.
  Workspace(void* data, std::size_t bytes);

  void* data() const noexcept;
  std::size_t size() const noexcept;

  struct State;

 private:
  friend class Plan;
  std::shared_ptr<State> state_;
};

/// A tuned FFT on a GPU. Making one tunes, compiles and allocates its device memory. execute() does none of
/// that, but it may build a CUDA graph, and for pageable arrays start threads or register memory.
/// It runs one execution at a time: calls from other threads or on other streams are ordered.
///
/// In Mode::adaptive it is made without a sweep. Now and then execute() waits for its stream and times a few
/// candidates, and a faster recipe takes over. Graphs captured earlier stay valid.
class FFTUNE_API Plan {
 public:
  /// Tunes on `stream`, on arrays of its own, unless the cache has the answer. Throws if the stream is being
  /// captured, and leaves the capture whole. A Problem converts to a Pipeline.
  explicit Plan(const Pipeline& pipeline, const Options& options = {}, cudaStream_t stream = nullptr);
  /// The text of a problem, or of a pipeline.
  explicit Plan(std::string_view problem, const Options& options = {}, cudaStream_t stream = nullptr);
  /// Chooses among the recipes whose scratch fits `workspace`, and allocates only read-only tables.
  Plan(const Pipeline& pipeline, const Workspace& workspace, const Options& options = {},
       cudaStream_t stream = nullptr);
  /// Waits for executions in flight.
  ~Plan();
  Plan(Plan&& other) noexcept;
  Plan& operator=(Plan&& other) noexcept;

  /// The recipe and memory of a plan made now without tuning. Allocates no workspace and times nothing.
  static TuneResult dry_run(const Pipeline& pipeline, const Options& options = {});

  /// Ordered on `stream`; returns at once and can be captured, unless an array is pageable.
  /// Pointers need the alignment of one element. In place, `in` equals `out`.
  /// `batch` asks for only the first members, from 0 to the problem's batch.
  void execute(const void* in, void* out, cudaStream_t stream = nullptr,
               std::optional<std::int64_t> batch = {});
  /// With a pipeline's arrays and scalars, or with a filter for this execution alone. They lie on the device
  /// and do not overlap the output. With `reduce`, the batch holds whole runs.
  void execute(const void* in, void* out, const Operands& operands, cudaStream_t stream = nullptr,
               std::optional<std::int64_t> batch = {});

  /// For executions of conv and corr that bring no filter of their own. `filter` is packed, on the device or
  /// the host, with the filter_shape() and filter_type() of pipeline(): for a problem, one signal of the
  /// input's type over the transformed axes. It is copied in the order of `stream`.
  void set_filter(const void* filter, cudaStream_t stream = nullptr);

  /// Moves the scratch to `workspace` and frees the plan's own. Throws OutOfMemory if it is too small.
  /// Graphs captured before go on using the old scratch, which the plan then keeps.
  void set_workspace(const Workspace& workspace);
  /// An adaptive plan takes only recipes that fit its workspace. A caller who instead reads scratch_bytes()
  /// before each execution, and sets a workspace that large, can lift that limit.
  void let_scratch_grow();

  /// While a pageable execution blocks, `report` gets the share that is done, from one thread at a time.
  /// If it throws, execute() stops and passes the exception on.
  void set_progress(std::function<void(double)> report);

  /// A plan with the same recipe and filter and with memory of its own, which can run beside this one.
  Plan clone() const;

  /// In its canonical form. Of a pipeline, the bare problem at its core, whose sizes are not its arrays'.
  const Problem& problem() const noexcept;
  Pipeline pipeline() const;
  /// Of the recipe in force. The reference lasts as long as the plan, and a takeover does not change it.
  const TuneResult& result() const noexcept;
  /// The part of result().workspace_bytes that a Workspace can hold.
  std::size_t scratch_bytes() const noexcept;

 private:
  friend struct detail::PlanAccess;
  struct State;
  explicit Plan(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace fftune
