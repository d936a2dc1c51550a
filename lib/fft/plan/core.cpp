#include "fft/plan/core.hpp"

#include <algorithm>
#include <utility>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "device/nvtx.hpp"
#include "device/stream_ordered.hpp"
#include "fft/copy/transfer.hpp"
#include "fft/tuning/tunable.hpp"

namespace fftune::detail {
namespace {

/// Whether another plan could use it, or it must wait for its users before it frees its memory.
bool is_shared(const std::shared_ptr<Workspace::State>& workspace) {
  return workspace && (workspace.use_count() > 1 || workspace->borrowers > 1 || workspace->owned.size() > 0);
}

}  // namespace

Actual::Actual(Description its_problem) : problem(std::move(its_problem)) {
  if (has_signal_filter(problem)) filters = filter_problem(problem);
}

PlanCore::PlanCore(const Description& problem, std::shared_ptr<Transform> root, const Options& options,
                   bool owns_scratch, std::shared_ptr<Transform> filter_transform, Ready ready)
    : problem_(problem),
      options_(options),
      text_(problem.text()),
      root_(std::move(root)),
      arrays_(problem),
      ready_(is_on_device(problem) && !root_->takes_any_alignment() ? ready : Ready::for_any_call) {
  if (root_->takes_taps()) {
    filter_transform = nullptr;
  } else if (has_signal_filter(problem) && !filter_transform) {
    Planner planner = planner_for(options, Clocks::unneeded);
    filter_transform = plain_filter_transform(problem, planner);
  }
  footprint_ = footprint_of(problem, *root_, filter_transform.get());
  if (owns_scratch) scratch_ = DeviceBuffer(footprint_.scratch, options.allocator);
  if (problem.filter() != nullptr) filter_.emplace(problem, options.allocator, std::move(filter_transform));
  make_ready(*root_, ready_);
  count_memory();
}

void PlanCore::make_ready(Transform& transform, Ready ready) const {
  transform.load();
  if (ready == Ready::for_any_call) return transform.settle();
  transform.expect(std::array{problem_.batch()});
  if (ready == Ready::for_aligned_batches) transform.expect_any_batch();
  transform.keep_code();
}

// Settling plans and compiles, and so waits for every stream. A first call may do that; a later one copies.
bool PlanCore::align(Call& call, const Description& problem, std::size_t lent_bytes) {
  const std::size_t pair = 2 * scalar_bytes(problem_.precision());
  const bool is_first = !std::exchange(has_run_, true) && !call.capturing;
  const bool moves_out = !is_aligned_to(call.out, pair);
  const bool is_in_place = call.in == call.out;
  const bool moves_in = !is_in_place && !is_aligned_to(call.in, pair);
  if (!moves_in && !moves_out) return true;
  if (is_first && !is_capturing(cudaStreamLegacy)) {  // cuFFT plans on that stream
    root_->settle();
    ready_ = Ready::for_any_call;
    count_memory();
    return true;
  }
  const auto out_bytes = [&](const Description& of) {
    return std::max(of.output_bytes(), is_in_place ? of.input_bytes() : 0);
  };
  const std::size_t in_room = moves_in ? aligned_size(problem_.input_bytes()) : 0;
  const std::size_t out_room = moves_out ? aligned_size(out_bytes(problem_)) : 0;
  copy_bytes_ = std::max(copy_bytes(), in_room + out_room);
  if (lent_bytes < copy_bytes_ + footprint_.scratch) return false;
  const auto copy_of = [&](const void* array, std::size_t bytes, std::size_t room) {
    check(cudaMemcpyAsync(call.scratch, array, bytes, cudaMemcpyDefault, call.stream),
          "copying an unaligned array");
    return std::exchange(call.scratch, advanced(call.scratch, room));
  };
  if (moves_in) call.in = copy_of(call.in, problem.input_bytes(), in_room);
  // A pipeline need not write all of its output.
  if (moves_out) call.out = copy_of(call.out, out_bytes(problem), out_room);
  if (is_in_place) call.in = call.out;
  return true;
}

Footprint PlanCore::replace(std::shared_ptr<Transform> root, std::shared_ptr<Transform> filter_transform) {
  const std::unique_lock lock = order_.hold();
  if (!root) root = root_;
  std::shared_ptr<Transform> forward =
      filter_ ? filter_->forward_for(*root, filter_transform, was_captured_) : nullptr;
  const Footprint needs = footprint_of(problem_, *root, forward.get());
  if (workspace_ && !scratch_may_grow_ && needs.scratch > workspace_->bytes) {
    throw OutOfMemory("the workspace of " + text_, needs.scratch, workspace_->bytes);
  }
  const bool resizes = !workspace_ && !scratch_may_grow_ &&
                       (was_captured_ ? needs.scratch > scratch_.size() : needs.scratch != scratch_.size());
  DeviceBuffer scratch(resizes ? needs.scratch : 0, options_.allocator);
  filter_transform ? make_ready(*filter_transform, Ready::for_any_call) : make_ready(*root, ready_);

  if (!was_captured_) order_.wait(lock);
  const auto retire = [&](std::shared_ptr<Transform> old, const std::shared_ptr<Transform>& next) {
    if (was_captured_ && old && old != next) retired_.push_back(std::move(old));
  };
  retire(std::exchange(root_, root), root);
  if (filter_) retire(filter_->serve(*root, forward), forward);
  if (resizes) std::swap(scratch, scratch_);
  if (was_captured_) retired_scratch_.push_back(std::move(scratch));
  count_memory();
  return footprint_ = needs;
}

bool PlanCore::can_run(const Transform& root) {
  const std::unique_lock lock = order_.hold();
  return !filter_ || filter_->can_serve(root);
}

void PlanCore::let_scratch_grow() {
  const std::unique_lock lock = order_.hold();
  scratch_may_grow_ = true;
}

std::size_t PlanCore::allocated_bytes() const {
  std::size_t bytes = footprint_.tables + scratch_.size();
  for (const auto& transform : retired_) bytes += transform->footprint().tables;
  for (const DeviceBuffer& buffer : retired_scratch_) bytes += buffer.size();
  for (const GraphScratch& scratch : graph_scratch_) bytes += scratch.memory.size();
  return bytes;
}

PlanCore::Holdings PlanCore::holdings() {
  const std::unique_lock lock = order_.hold();
  Holdings held{
      allocated_bytes(), {}, root_, filter_ ? filter_->forward() : nullptr, ready_ == Ready::for_any_call};
  if (workspace_ && !scratch_may_grow_) held.workspace_bytes = workspace_->bytes;
  return held;
}

void PlanCore::count_memory() {
  std::size_t bytes = scratch_.size() + root_->footprint().tables + root_->unbudgeted_bytes();
  for (const auto& transform : retired_)
    bytes += transform->footprint().tables + transform->unbudgeted_bytes();
  held_bytes_ = bytes + (filter_ ? filter_->held_bytes() : 0);
}

PlanCore::GraphScratch* PlanCore::graph_scratch_for(const StreamState& state) {
  const std::size_t bytes = footprint_.scratch;
  const auto find = [&](const auto& is_free) {
    return std::ranges::find_if(
        graph_scratch_, [&](const GraphScratch& one) { return one.memory.size() >= bytes && is_free(one); });
  };
  auto own = find([&](const GraphScratch& one) { return one.capture == state.id(); });
  if (own != graph_scratch_.end()) return &*own;
  own = find([](const GraphScratch& one) { return one.graph.expired(); });
  if (own == graph_scratch_.end()) {
    if (workspace_ || allocated_bytes() + bytes > budget_of(options_)) return nullptr;
    try {
      own = graph_scratch_.insert(own, {DeviceBuffer(bytes, options_.allocator)});
    } catch (const OutOfMemory&) {
      return nullptr;
    }
  }
  const auto share = std::make_shared<int>();
  share_with_graph(state.stream, share);
  own->capture = state.id();
  own->graph = share;
  return &*own;
}

void* PlanCore::scratch_for(const StreamState& state, Order::Use& use) {
  if (state.capturing && footprint_.scratch > 0) {
    if (const GraphScratch* own = graph_scratch_for(state)) return own->memory.data();
    is_scratch_captured_ = true;
    if (!workspace_) use.order_launches();
  }
  return workspace_ ? workspace_->data : scratch_.data();
}

template <class Work>
void PlanCore::in_order(cudaStream_t stream, const Work& work, bool writes) {
  static const bool has_one_gpu = gpu_count() == 1;
  const DeviceGuard guard(has_one_gpu ? kCurrentDevice : options_.device);
  // Building a graph or waiting for pageable memory would otherwise break a capture on another thread.
  const RelaxedCapture relaxed;
  const NvtxRange range(text_.c_str());
  const StreamState state(stream);
  // CUDA itself waits before it frees memory, a kernel or a cuFFT plan. A caller's allocator may not.
  const Order::Access reading = options_.allocator ? Order::Access::reads : Order::Access::unrecorded;
  Order::Use use(order_, state, writes ? Order::Access::writes : reading);
  was_captured_ = was_captured_ || state.capturing;
  std::optional<Order::Use> shared_use;
  if (writes && footprint_.scratch > 0 && is_shared(workspace_)) shared_use.emplace(workspace_->order, state);
  void* const scratch = writes ? scratch_for(state, use) : nullptr;
  Call call{nullptr, nullptr, problem_.batch(), scratch, stream, state.capturing};
  if (filter_) call.filter = filter_->kept();
  if (progress_) call.progress = &progress_;
  work(call);
}

bool PlanCore::execute(const void* in, void* out, std::int64_t batch, cudaStream_t stream,
                       const Operands* operands, std::optional<std::span<std::byte>> lent,
                       const Actual* actual) {
  const Description& problem = actual != nullptr ? actual->problem : problem_;
  const CallChecks& checks = actual != nullptr ? actual->checks : checks_;
  const std::optional<OperandValues> admitted = checks.admit(in, out, batch, operands, has_filter_);
  if (!admitted) return true;
  const OperandValues& values = *admitted;
  if (lent && !is_aligned_to(lent->data(), kDeviceAlignment))
    throw InputError("the scratch of " + text_ + " must be aligned to 256 bytes");
  bool has_room = true;
  const auto run = [&](Call& call) {
    if (lent) {
      has_room = lent->size() >= footprint_.scratch;
      if (!has_room) return;
      call.scratch = lent->data();
    } else {
      require_scratch();
    }
    call.in = in;
    call.out = out;
    call.batch = batch;
    call.in_at = arrays_.input(in, call.capturing);
    call.out_at = in == out ? call.in_at : arrays_.output(out, call.capturing);
    if (call.capturing && (call.in_at == Location::pageable || call.out_at == Location::pageable)) {
      throw InputError(text_ + " waits on the host for pageable memory, so it cannot be captured");
    }
    has_room =
        ready_ == Ready::for_any_call || problem_.any_size || !lent || align(call, problem, lent->size());
    if (!has_room) return;
    arrays_.operands(values, call.capturing);
    if (values.filter != nullptr)
      filter_->use_for(call, values.filter,
                       actual != nullptr && actual->filters ? &*actual->filters : nullptr);
    if (actual != nullptr && problem_.any_size) call.actual = &problem;
    call.operands = &values;
    root_->run(call);
    if (call.out == out) return;
    // Without the gaps, which other streams may be writing.
    const View result = view_of(problem, Side::output, call.out, Location::device);
    transfer_in_rows(result, result.at(out, Location::device), call.stream);
  };
  in_order(stream, run, !lent);
  return has_room;
}

void PlanCore::execute(const Traffic& traffic, cudaStream_t stream) {
  in_order(stream, [&](Call& call) {
    checks_.filter(has_filter_);
    call.traffic = &traffic;
    root_->run(call);
  });
}

void PlanCore::require_scratch() const {
  const std::size_t bytes = workspace_ ? workspace_->bytes : scratch_.size();
  if (bytes < footprint_.scratch) throw OutOfMemory("the workspace of " + text_, footprint_.scratch, bytes);
}

void PlanCore::set_filter(const void* filter, cudaStream_t stream) {
  checks_.set_filter(filter);
  in_order(stream, [&](const Call& call) {
    require_scratch();
    filter_->set(filter, call);
    has_filter_ = true;
  });
}

void PlanCore::copy_filter_from(PlanCore& other) {
  if (!filter_) return;
  const Stream stream;
  other.in_order(stream.get(), [&](const Call&) {
    has_filter_ = other.has_filter_.load();
    if (!has_filter_) return;
    filter_->copy_from(*other.filter_, {.scratch = scratch_.data(), .stream = stream.get()});
  });
  stream.synchronize();
}

void PlanCore::set_workspace(std::shared_ptr<Workspace::State> workspace) {
  if (workspace->device != options_.device)
    throw InputError("the workspace is on another device than the plan");
  const std::unique_lock lock = order_.hold();
  if (workspace->bytes < footprint_.scratch) {
    throw OutOfMemory("the workspace of " + text_, footprint_.scratch, workspace->bytes);
  }
  if (std::exchange(is_scratch_captured_, false)) {
    retired_scratch_.push_back(std::move(scratch_));
    if (workspace_ && workspace_->owned.size() > 0) retired_workspaces_.push_back(workspace_);
  }
  if (scratch_.size() > 0) order_.wait(lock);
  scratch_ = {};
  workspace_ = std::move(workspace);
  ++workspace_->borrowers;
}

void PlanCore::set_progress(std::function<void(double)> report) {
  const std::unique_lock lock = order_.hold();
  progress_ = std::move(report);
}

Options on_a_gpu(Options options) {
  options.device = resolve_device(options.device);
  if (options.device == kHostDevice) throw InputError("a Plan runs on a GPU; use HostPlan for the host");
  return options;
}

void refuse_capture(const Description& problem, cudaStream_t stream) {
  if (!is_capturing(stream)) return;
  throw Error("cannot make a plan for " + problem.text() +
              " while a stream is being captured; make it before the capture begins");
}

}  // namespace fftune::detail
