#include "fftune/reduction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>

#include "device/buffer.hpp"
#include "device/cuda.hpp"
#include "device/stream.hpp"
#include "device/stream_ordered.hpp"
#include "launch/reduction_space.hpp"
#include "launch/validity.hpp"
#include "runtime/lookup/policy.hpp"
#include "runtime/profile.hpp"

namespace fftune {
namespace {

/// Device memory that starts as zeros, and that waits for the device before going back to a caller's pool.
class ZeroedBuffer {
 public:
  ZeroedBuffer(std::size_t bytes, const std::shared_ptr<Allocator>& allocator)
      : buffer_(bytes, allocator), is_pooled_(allocator != nullptr) {
    if (bytes == 0) return;
    // On a stream of its own, so that a capture does not put the zeroing off until its graph runs.
    const detail::RelaxedCapture relaxed;
    const detail::Stream stream;
    detail::check(cudaMemsetAsync(buffer_.data(), 0, bytes, stream.get()), "cudaMemsetAsync");
    stream.synchronize();
  }
  ~ZeroedBuffer() {
    if (is_pooled_ && buffer_.size() != 0) cudaDeviceSynchronize();
  }
  ZeroedBuffer(const ZeroedBuffer&) = delete;
  ZeroedBuffer& operator=(const ZeroedBuffer&) = delete;

  unsigned* words() const noexcept { return static_cast<unsigned*>(buffer_.data()); }
  std::size_t size() const noexcept { return buffer_.size(); }

 private:
  detail::DeviceBuffer buffer_;
  bool is_pooled_;
};

struct GraphWorkspace : ZeroedBuffer {
  using ZeroedBuffer::ZeroedBuffer;

  std::pair<unsigned long long, cudaStream_t> user;  ///< a capture, and one of its streams
  std::weak_ptr<int> graph;
};

/// By the id of their stream, the grid and the batch per block.
using Workspaces = std::map<std::tuple<unsigned long long, std::int64_t, std::int64_t>, ZeroedBuffer>;
constexpr std::size_t kMostWorkspaces = 1024;

bool is_captured(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  detail::check(cudaStreamIsCapturing(stream, &capture), "cudaStreamIsCapturing");
  return capture != cudaStreamCaptureStatusNone;
}

void check_reduction_sizes(const ReductionSpec& spec, std::int64_t batch, int max_batch_per_block,
                           bool takes_y) {
  constexpr std::int64_t kMostItems = std::int64_t{1} << 62;
  constexpr std::int64_t kLargestBatch = (std::int64_t{1} << 31) - 1;
  const auto require = [&](bool holds, const std::string& complaint) {
    if (!holds) throw InputError(fmt::format("the reduction {}: {}", spec.name, complaint));
  };
  require(spec.x >= 0 && spec.x <= kMostItems, fmt::format("x is {}, but must be from 0 to 2^62", spec.x));
  require(spec.y >= 1, fmt::format("y is {}, but must be positive", spec.y));
  require(spec.y == 1 || takes_y, "y is not 1, but the functor takes only x");
  require(batch >= 1 && batch <= kLargestBatch,
          fmt::format("the batch is {}, but must be from 1 to 2^31 - 1", batch));
  require(max_batch_per_block >= 1, "the batch per block must be positive");
}

}  // namespace

class Reduction::State {
 public:
  struct Chosen {
    TuneResult result;
    detail::ReductionShape shape;
    detail::CallCounter counter;
    std::optional<detail::Validity> validity;  ///< nothing before the first use
  };

  State(Reduction& owner, ReductionSpec its_spec, Form form, Options its_options)
      : spec(std::move(its_spec)),
        options(std::move(its_options)),
        owner_(owner),
        kernels_(std::move(form.kernels)) {
    check_reduction_sizes(spec, form.batch, form.max_batch_per_block, form.takes_y);
    task = {spec.x, spec.y, form.batch, form.max_batch_per_block, form.value_bytes, {}, {}};
  }

  /// Its buffers tie it to the first device that it meets.
  void bind(int device) {
    if (device_ == device) return;
    if (device_) throw InputError(fmt::format("the reduction {} belongs to another device", spec.name));
    if (device != kHostDevice && kernels_.empty()) {
      throw InputError(
          fmt::format("the reduction {} was not compiled by nvcc, so it runs only on the host", spec.name));
    }
    task.limits = detail::launch_limits_of(device);
    for (const Kernel& kernel : kernels_) {
      if (device != kHostDevice)
        task.kernels[kernel.items_per_thread] = detail::traits_of(kernel.function, device);
    }
    options.device = device;
    device_ = device;
  }

  bool on_host() const { return device_ == kHostDevice; }
  Chosen& choice() { return choices_[static_cast<std::size_t>(destination)]; }

  void choose(cudaStream_t stream) {
    if (choice().validity && detail::still_holds(*choice().validity, options, stream)) return;
    const std::uint32_t generation = detail::table_generation;
    const TuneResult result = tune(owner_, options, stream);
    choice() = {result,
                prepared,
                {result, owner_.flops(), owner_.bytes()},
                detail::validity_of(result, generation, options, stream)};
  }

  /// Host memory that the device can write.
  void* host_results() {
    if (on_host()) {
      plain_results_.resize(result_bytes());
      return plain_results_.data();
    }
    if (pinned_results_.data() == nullptr) pinned_results_ = detail::PinnedBuffer(result_bytes());
    return pinned_results_.data();
  }

  void reduce(const detail::ReductionShape& shape, void* results, cudaStream_t stream) {
    if (on_host()) return reduce_on_threads(shape.threads, static_cast<std::byte*>(results));
    launch(shape, results, workspace_for(shape, stream), stream);
  }

  /// Never into the caller's results, and in one workspace for all candidates.
  void rehearse(cudaStream_t stream) {
    if (on_host()) return reduce(prepared, host_results(), stream);
    const std::size_t bytes = task.workspace_bytes(prepared);
    if (!trial_workspace_ || trial_workspace_->size() < bytes) {
      trial_workspace_.reset();
      trial_workspace_.emplace(bytes, options.allocator);
    } else if (task.ticket_bytes(prepared) > zeroed_ticket_bytes_) {
      detail::check(cudaMemsetAsync(trial_workspace_->words(), 0, task.ticket_bytes(prepared), stream),
                    "cudaMemsetAsync");
    }
    zeroed_ticket_bytes_ = task.ticket_bytes(prepared);
    if (destination == Destination::device && !trial_results_)
      trial_results_.emplace(result_bytes(), options.allocator);
    void* results = destination == Destination::device ? trial_results_->words() : host_results();
    launch(prepared, results, trial_workspace_->words(), stream);
  }

  void end_rehearsals() noexcept {
    trial_workspace_.reset();
    trial_results_.reset();
  }

  ReductionSpec spec;
  Options options;
  detail::ReductionSpace task;
  std::vector<Parameter> narrowing;
  std::vector<Region> updated;
  Destination destination = Destination::host;
  detail::ReductionShape prepared;

 private:
  std::size_t result_bytes() const { return static_cast<std::size_t>(task.batch) * task.value_bytes; }

  /// One for each stream, so that calls on different streams need no ordering.
  unsigned* workspace_for(const detail::ReductionShape& shape, cudaStream_t stream) {
    if (shape.grid == 1) return nullptr;
    // A handle may be used again, and cudaStreamPerThread is one handle for many streams.
    const detail::StreamState state(stream);
    if (state.capturing) return graph_workspace_for(shape, state);
    const std::tuple key{state.id(), shape.grid, shape.block_z};
    // Nothing tells us that a stream is gone. Freeing waits for the device, so it is kept rare.
    if (workspaces_.size() >= kMostWorkspaces && !workspaces_.contains(key)) workspaces_.clear();
    return workspaces_.try_emplace(key, task.workspace_bytes(shape), options.allocator).first->second.words();
  }

  /// One for each stream of each capture, so that graphs may run side by side. Those of dead graphs pass on.
  unsigned* graph_workspace_for(const detail::ReductionShape& shape, const detail::StreamState& state) {
    const std::pair user{state.id(), state.stream};
    auto [found, end] = graph_workspaces_.equal_range({shape.grid, shape.block_z});
    while (found != end && found->second.user != user && !found->second.graph.expired()) ++found;
    if (found == end) {
      found = graph_workspaces_.emplace(std::piecewise_construct, std::tuple(shape.grid, shape.block_z),
                                        std::tuple(task.workspace_bytes(shape), options.allocator));
    }
    GraphWorkspace& workspace = found->second;
    if (workspace.graph.expired()) {
      const auto share = std::make_shared<int>();
      detail::share_with_graph(state.stream, share);
      workspace.graph = share;
      workspace.user = user;
    }
    return workspace.words();
  }

  void launch(const detail::ReductionShape& shape, void* results, unsigned* workspace,
              cudaStream_t stream) const {
    unsigned* partials = workspace + task.ticket_bytes(shape) / sizeof(unsigned);
    detail::ReduceArguments arguments{task.items, task.batch, spec.y, results, partials, workspace};
    std::array<void*, 2> addresses{const_cast<void*>(owner_.functor_address()), &arguments};
    const auto count = [](std::int64_t value) { return static_cast<unsigned>(value); };
    const void* function =
        std::ranges::find(kernels_, shape.items_per_thread, &Kernel::items_per_thread)->function;
    detail::check(cudaLaunchKernel(function, {count(task.groups(shape)), count(shape.grid)},
                                   {count(shape.block), count(shape.block_y), count(shape.block_z)},
                                   addresses.data(), task.shared_bytes(shape), stream),
                  "launching a reduction");
  }

  /// Members are cut into parts only when there are too few to go round.
  void reduce_on_threads(std::int64_t threads, std::byte* results) const {
    const std::int64_t parts = detail::blocks_to_cover(threads, task.batch);
    const std::int64_t part_items = detail::blocks_to_cover(task.items, parts);
    const auto value_bytes = static_cast<std::int64_t>(task.value_bytes);
    std::vector<std::byte> later_parts(static_cast<std::size_t>(parts - 1) * result_bytes());
    const auto place_of = [&](std::int64_t z, std::int64_t part) {
      return part == 0 ? results + z * value_bytes
                       : later_parts.data() + ((part - 1) * task.batch + z) * value_bytes;
    };
    const auto work = [&](std::int64_t thread) {
      const std::int64_t jobs = task.batch * parts;
      for (std::int64_t job = jobs * thread / threads; job < jobs * (thread + 1) / threads; ++job) {
        const std::int64_t first = std::min(job % parts * part_items, task.items);
        owner_.reduce_range(first, std::min(first + part_items, task.items), spec.y, job / parts,
                            place_of(job / parts, job % parts));
      }
    };
    std::vector<std::future<void>> others;
    for (std::int64_t thread = 1; thread < threads; ++thread)
      others.push_back(std::async(std::launch::async, work, thread));
    work(0);
    for (std::future<void>& other : others) other.get();
    for (std::int64_t part = 1; part < parts; ++part) {
      for (std::int64_t z = 0; z < task.batch; ++z) owner_.combine_into(place_of(z, 0), place_of(z, part));
    }
  }

  Reduction& owner_;
  std::vector<Kernel> kernels_;
  std::optional<int> device_;
  std::array<Chosen, 2> choices_;

  std::vector<std::byte> plain_results_;
  detail::PinnedBuffer pinned_results_;
  Workspaces workspaces_;
  std::multimap<std::pair<std::int64_t, std::int64_t>, GraphWorkspace> graph_workspaces_;  ///< by their shape
  std::optional<ZeroedBuffer> trial_workspace_, trial_results_;
  std::size_t zeroed_ticket_bytes_ = 0;
};

Reduction::Reduction(ReductionSpec spec, Form form, Options options)
    : state_(std::make_unique<State>(*this, std::move(spec), std::move(form), std::move(options))) {}

Reduction::~Reduction() = default;

void Reduction::set_updated_buffers(std::vector<Region> regions) { state_->updated = std::move(regions); }
std::vector<Region> Reduction::updated_buffers() const { return state_->updated; }
void Reduction::set_destination(Destination destination) noexcept { state_->destination = destination; }
const TuneResult& Reduction::result() const noexcept { return state_->choice().result; }

void Reduction::set_conditions(const Conditions& conditions) {
  state_->bind(conditions.device);
  state_->narrowing = conditions.narrowing;
}

Key Reduction::key() const {
  const State& state = *state_;
  const Space legal = state.task.legal();
  const auto text_with = [&](const std::string& x) {
    const std::string size =
        fmt::format("{}x{} batch={} value_bytes={} to={}", x, state.spec.y, state.task.batch,
                    state.task.value_bytes, state.destination == Destination::host ? "host" : "device");
    return detail::kernel_problem("reduction", state.spec.name, size, state.spec.tag, state.spec.version,
                                  legal);
  };
  return {.problem = text_with(std::to_string(state.spec.x)),
          .version = "reduction=1",
          .family = std::string(detail::kFamilyOfSizes) + text_with("N"),
          .batch = std::max<std::int64_t>(state.spec.x, 1)};
}

Space Reduction::space() const { return state_->task.promising(state_->narrowing); }
Recipe Reduction::default_recipe(std::size_t budget) const {
  return state_->task.conventional(state_->narrowing, budget);
}
bool Reduction::accepts(const Recipe& recipe) const { return state_->task.is_legal(recipe); }

std::size_t Reduction::memory(const Recipe& recipe) const {
  return state_->task.workspace_bytes(detail::ReductionShape(recipe));
}

void Reduction::prepare(const Recipe& recipe) { state_->prepared = detail::ReductionShape(recipe); }
void Reduction::apply(const Recipe& /*recipe*/, cudaStream_t stream) { state_->rehearse(stream); }
void Reduction::after_tuning() noexcept { state_->end_rehearsals(); }

void Reduction::reduce_into(void* results, cudaStream_t stream) {
  if (results == nullptr)
    throw InputError("the reduction " + state_->spec.name + " was given a null pointer");
  set_destination(Destination::device);
  state_->choose(stream);
  const detail::DeviceGuard guard(state_->options.device);
  state_->reduce(state_->choice().shape, results, stream);
  state_->choice().counter.count();
}

const void* Reduction::reduce_and_wait(cudaStream_t stream) {
  set_destination(Destination::host);
  state_->choose(stream);
  const detail::DeviceGuard guard(state_->options.device);
  if (!state_->on_host() && is_captured(stream))
    throw InputError("reduce() waits, so it cannot be captured; use reduce_to()");
  void* results = state_->host_results();
  state_->reduce(state_->choice().shape, results, stream);
  if (!state_->on_host()) {
    const detail::RelaxedCapture relaxed;
    detail::check(cudaStreamSynchronize(stream), "waiting for a reduction");
  }
  state_->choice().counter.count();
  return results;
}

}  // namespace fftune
