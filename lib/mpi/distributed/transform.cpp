#include "mpi/distributed/transform.hpp"

#include <fmt/core.h>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "device/memory_gate.hpp"
#include "device/nvtx.hpp"
#include "fftune/mpi.hpp"
#include "graph/layout.hpp"
#include "runtime/config/settings.hpp"
#include "tune/combinations.hpp"

namespace fftune::mpi::detail {
namespace {

void refuse_capture(const Device& device, cudaStream_t stream) {
  if (device.is_gpu() && core::is_capturing(stream))
    throw InputError("a distributed plan cannot be made or executed on a stream that is being captured");
}

}  // namespace

Communicator::Communicator(MPI_Comm ranks) {
  size_of(ranks);
  int joins_two_groups = 0;
  check_mpi(MPI_Comm_test_inter(ranks, &joins_two_groups), "MPI_Comm_test_inter");
  if (joins_two_groups != 0) throw InputError("a distributed plan cannot use an intercommunicator");
  check_mpi(MPI_Comm_dup(ranks, &ranks_), "MPI_Comm_dup");
  // A rank whose messages fail cannot tell the others. Were it to throw, they would wait for ever.
  check_mpi(MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL), "MPI_Comm_set_errhandler");
}

Communicator::~Communicator() {
  // A plan in main() often outlives MPI_Finalize.
  int ended = 0;
  MPI_Finalized(&ended);
  if (ended == 0) MPI_Comm_free(&ranks_);
}

SlabTransform::SlabTransform(MPI_Comm ranks, const Problem& problem, Transposed transposed,
                             const Options& options, cudaStream_t stream, MakeLocalPlan make_local)
    : ranks_(ranks) {
  agree_on(problem, transposed, options, stream);
  arrangement_ = arrangement_of(ranks_.get(), ordinal_);
  allocate_work(options);
  make_local_plan(Split::rows, options, stream, make_local);
  if (!geometry_->is_local()) make_local_plan(Split::columns, options, stream, make_local);
}

void SlabTransform::agree_on(Problem problem, Transposed transposed, const Options& options,
                             cudaStream_t stream) {
  const bool is_on_host = options.device == kHostDevice;
  if (is_on_host) problem.in = problem.out = Location::device;  // HostPlan ignores them too
  const std::vector<Message> wanted = exchange(ranks(), [&] {
    geometry_.emplace(problem, transposed, rank_in(ranks()), size_of(ranks()));
    return Message{geometry_->text() + (is_on_host ? " on the host" : " on a GPU")};
  });
  for (std::size_t rank = 1; rank < wanted.size(); ++rank) {
    if (wanted[rank] == wanted[0]) continue;
    throw InputError(fmt::format("the ranks disagree on the problem: rank 0 has {}, but rank {} has {}",
                                 wanted[0][0], rank, wanted[rank][0]));
  }
  on_all(ranks(), [&] {
    ordinal_ = core::resolve_device(options.device);
    const core::DeviceGuard guard(ordinal_);
    device_ = make_device(ordinal_, options.allocator);
    refuse_capture(*device_, stream);
  });
}

void SlabTransform::allocate_work(const Options& options) {
  on_all(ranks(), [&] {
    const std::size_t idle = device_->is_gpu() && options.allocator ? options.allocator->idle_bytes() : 0;
    budget_ = core::memory_budget(core::resolve(options).memory, arrangement_.free_bytes + idle);
    held_bytes_ = geometry_->is_local() ? 0 : geometry_->own_bytes(Split::columns);
    if (held_bytes_ > budget_)
      throw OutOfMemory("the work array of " + geometry_->text(), held_bytes_, budget_);
    const core::DeviceGuard guard(ordinal_);
    work_ = device_->allocate(held_bytes_);
  });
}

void SlabTransform::make_local_plan(Split split, Options options, cudaStream_t stream,
                                    MakeLocalPlan make_local) {
  options.device = ordinal_;
  // The rest is for what comes later: the other plan, and the tiles.
  options.memory = MemoryLimit::bytes(geometry_->is_local() ? spare_bytes() : spare_bytes() / 4 * 3);
  options.only.erase(kChunksWord);
  options.only.erase(kTileWord);
  // A plan is timed while the other ranks sleep, and would take their CPUs too.
  if (!device_->is_gpu() && arrangement_.sharers > 1)
    options.only.try_emplace("threads", core::doublings_and(arrangement_.threads));
  together(ranks(), [&] {
    if (geometry_->own(split).count == 0) return;
    const auto [problem, members] = geometry_->local_work(split);
    const core::Dim batch = core::dims_of(problem)[core::kBatchDim];
    const Local& made = locals_.at(static_cast<std::size_t>(split))
                            .emplace(make_local(problem, options, stream), members,
                                     members * batch.istride * core::input_element_bytes(problem),
                                     members * batch.ostride * core::output_element_bytes(problem));
    held_bytes_ += made.plan.result.workspace_bytes;
  });
}

std::vector<TuneResult> SlabTransform::local_results() const {
  std::vector<TuneResult> results;
  for (const std::optional<Local>& one : locals_) {
    if (one) results.push_back(one->plan.result);
  }
  return results;
}

std::size_t SlabTransform::memory(Method method) const {
  return device_->is_open_to_mpi(method.is_collective) ? Transposer::tile_memory(*geometry_, method) : 0;
}

void SlabTransform::prepare(Method method) {
  transposer_.reset();
  on_all(ranks(), [&] {
    const core::DeviceGuard guard(ordinal_);
    transposer_.emplace(ranks(), *geometry_, *device_, method);
  });
}

void SlabTransform::check_call(const void* in, const void* out, cudaStream_t stream) const {
  const Problem& problem = geometry_->problem();
  const auto check_array = [&](const void* array, const Slab& slab, const char* name, std::size_t alignment) {
    if (slab.bytes == 0) return;
    if (array == nullptr) throw InputError(fmt::format("the {} of {} is null", name, geometry_->text()));
    if (!core::is_aligned_to(array, alignment)) {
      throw InputError(
          fmt::format("the {} of {} must be aligned to {} bytes", name, geometry_->text(), alignment));
    }
    device_->check_array(array, name);
  };
  const Slabs slabs = geometry_->slabs();
  const std::size_t scalar = core::scalar_bytes(problem.precision);
  // On a GPU, complex numbers are loaded whole. Even a real output holds them on the way.
  const std::size_t alignment = device_->is_gpu() ? 2 * scalar : scalar;
  check_array(in, slabs.input, "input", alignment);
  check_array(out, slabs.output, "output", alignment);
  if (slabs.input.bytes > 0 && slabs.output.bytes > 0 && problem.inplace != (in == out))
    throw InputError(problem.inplace ? "an inplace plan needs equal pointers"
                                     : "equal pointers need an inplace plan");
  refuse_capture(*device_, stream);
}

void SlabTransform::execute(const void* in, void* out, cudaStream_t stream) {
  const core::NvtxRange range("distributed");
  FirstFailure failure;
  std::optional<core::DeviceGuard> guard;
  failure.attempt([&] {
    guard.emplace(ordinal_);
    check_call(in, out, stream);
  });
  // A rank with a bad array could not even go through the motions.
  failure.share(ranks());
  const auto* from = static_cast<const std::byte*>(in);
  auto* to = static_cast<std::byte*>(out);
  if (geometry_->has_exchange()) {
    run(from, to, stream, failure);
  } else {
    failure.attempt([&] { run_alone(from, to, stream); });
  }
  // Even after a failure, since the caller may then free the arrays.
  failure.always([&] {
    device_->join(stream);
    device_->wait(stream);
  });
  failure.share(ranks());
}

void SlabTransform::run_alone(const std::byte* in, std::byte* out, cudaStream_t stream) const {
  if (geometry_->is_local()) return local(Split::rows, in, out, stream)({0, 1});
  const Split first = geometry_->has_rows_first() ? Split::rows : Split::columns;
  local(first, in, work_.get(), stream)(geometry_->own(first));
  local(other_than(first), work_.get(), out, stream)(geometry_->own(other_than(first)));
}

void SlabTransform::run(const std::byte* in, std::byte* out, cudaStream_t stream, FirstFailure& failure) {
  using enum Split;
  std::byte* const work = work_.get();
  const auto transform_columns = [&](const std::byte* from, std::byte* to) {
    failure.attempt([&] { local(columns, from, to, stream)({0, geometry_->own(columns).count}); });
  };
  const auto exchange_with = [&](Split split, const std::byte* from, std::byte* to, auto transform) {
    transposer_->run({split, from, to, std::move(transform), stream}, failure);
  };
  const bool is_transposed = geometry_->transposed() != Transposed::none;
  if (geometry_->has_rows_first()) {
    exchange_with(rows, out, work, local(rows, in, out, stream));
    is_transposed ? transform_columns(work, out)
                  : exchange_with(columns, work, out, local(columns, work, work, stream));
  } else {
    is_transposed ? transform_columns(in, work)
                  : exchange_with(columns, in, work, local(columns, work, work, stream));
    exchange_with(rows, work, out, local(rows, out, out, stream));
  }
}

std::function<void(Interval)> SlabTransform::local(Split split, const std::byte* in, std::byte* out,
                                                   cudaStream_t stream) const {
  return [&part = locals_.at(static_cast<std::size_t>(split)), in, out, stream](Interval range) {
    if (range.count == 0) return;
    part->plan.execute(in + range.first * part->input_step, out + range.first * part->output_step, stream,
                       range.count * part->members_each);
  };
}

}  // namespace fftune::mpi::detail
