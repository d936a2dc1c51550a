#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "graph/description.hpp"

namespace fftune::detail {

struct Traffic;

/// One execution. A transform copies it, changes what differs, and hands it to its children.
struct Call {
  /// Aligned to one element.
  const void* in = nullptr;
  void* out = nullptr;
  /// The first so many members are transformed, from 1 to the problem's batch.
  std::int64_t batch = 1;
  /// Aligned to 256 bytes. It holds nothing between executions.
  void* scratch = nullptr;
  cudaStream_t stream = nullptr;
  bool capturing = false;
  /// Where the description's filter tensor lies, or given_filter() for a transform that takes_taps().
  const void* filter = nullptr;
  /// It is one of many short ones, so each launch should overlap the kernel before it where that is safe.
  bool overlaps = false;

  // These are read only where the problem has data on the host.

  /// Where the pointers really lead, whatever the problem says.
  Location in_at = Location::device;
  Location out_at = Location::device;
  /// If set, it stands for the pointers.
  const Traffic* traffic = nullptr;
  /// If set, an execution that blocks tells it the share that is done.
  const std::function<void(double)>* progress = nullptr;

  // And these only by pipelines.

  /// May be null if there are no arrays or scalars.
  const OperandValues* operands = nullptr;
  /// For each of dims_of(), where this tile starts in the whole problem.
  std::array<std::int64_t, kMaxRank + 1> origin = {};
  /// If the transform's problem has `any_size`: the one of its family that this call is for, or null for the
  /// transform's own.
  const Description* actual = nullptr;
};

/// Bytes of device memory.
struct Footprint {
  std::size_t tables = 0;   ///< allocated by load(), and then only read
  std::size_t scratch = 0;  ///< comes with each call

  std::size_t total() const noexcept { return tables + scratch; }
  /// Of two transforms that run one after another.
  Footprint with(Footprint other) const noexcept {
    return {tables + other.tables, std::max(scratch, other.scratch)};
  }
};

/// A recipe built for a problem. Making one is quick and takes no memory on the GPU, so the tuner makes many
/// to ask what they would need. It runs after load(). One host thread uses it at a time.
///
/// The base passes each step on to the children.
class Transform {
 public:
  using Children = std::vector<std::shared_ptr<Transform>>;

  explicit Transform(Children children = {}) : children_(std::move(children)) {}
  virtual ~Transform() = default;
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;

  const Children& children() const noexcept { return children_; }

  /// With that of its children. May throw DeviceError, if it has to ask cuFFT.
  virtual Footprint footprint() const = 0;
  /// What it holds now that no footprint or budget counts: pinned memory, and cuFFT's by an estimate.
  virtual std::size_t unbudgeted_bytes() const {
    std::size_t bytes = 0;
    for (const auto& part : children_) bytes += part->unbudgeted_bytes();
    return bytes;
  }
  /// True if tiles cannot help, since data crosses device memory once, or in blocks already.
  virtual bool is_single_pass() const { return false; }
  /// True if it transforms filters that are signals itself, at a size of its own. Only a root may.
  virtual bool takes_taps() const { return false; }
  /// True if it copies the arrays, so that unaligned ones need neither settle() nor another copy.
  virtual bool takes_any_alignment() const { return false; }

  /// Whether load(), or else settle(), needs an FFT kernel that neither the process nor the cache has.
  virtual bool needs_compiler(bool settles) const {
    return std::ranges::any_of(children_, [&](const auto& part) { return part->needs_compiler(settles); });
  }
  /// Starts slow host work, such as compiling, in the background.
  virtual void prefetch() { each(&Transform::prefetch); }
  /// After that, the same for what only settle() needs.
  virtual void prefetch_spares() { each(&Transform::prefetch_spares); }
  /// Whether load() would not have to wait for that work.
  virtual bool is_ready();
  /// Cancels that work, unless it is done.
  virtual void abandon() { each(&Transform::abandon); }

  /// Takes what it needs on the current device. A second call changes nothing.
  virtual void load() { each(&Transform::load); }
  /// Does the part of that which loads one compiled kernel, in a millisecond or two. False if none is left.
  virtual bool load_a_kernel() {
    return std::ranges::any_of(children_, [](const auto& part) { return part->load_a_kernel(); });
  }
  /// Gives back tables and plans. No call may be in flight.
  virtual void unload() { each(&Transform::unload); }
  /// cuFFT needs a plan for each batch, and run() may make one. This makes them ahead.
  virtual void expect(std::span<const std::int64_t> /*batches*/) {}
  /// Then run() puts other batches together from a few plans, each made when it is first needed.
  virtual void expect_any_batch() { each(&Transform::expect_any_batch); }
  /// It is now a plan's choice: it readies every batch, and stores what a later process would compile.
  virtual void settle() { each(&Transform::settle); }
  /// Only stores the code that load() needed. Unlike settle(), it neither compiles nor plans.
  virtual void keep_code() { each(&Transform::keep_code); }

  /// Ordered on the call's stream. Once settled, it can be captured and waits only for pageable memory.
  virtual void run(const Call& call) = 0;

 protected:
  Transform& child(std::size_t index = 0) const { return *children_[index]; }

 private:
  void each(void (Transform::*step)()) {
    for (const auto& part : children_) (*part.*step)();
  }

  Children children_;
};

inline bool Transform::is_ready() {
  for (const auto& part : children_) {
    if (!part->is_ready()) return false;
  }
  return true;
}

}  // namespace fftune::detail
