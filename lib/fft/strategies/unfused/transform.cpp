#include "fft/strategies/unfused/transform.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "device/bytes.hpp"
#include "device/cubin_store.hpp"
#include "device/cuda.hpp"
#include "fft/kernels/lower/user_source.hpp"

namespace fftune::detail {
namespace {

std::int64_t points_of(const Description& problem, std::int64_t Dim::* length) {
  std::int64_t points = 1;
  for (const Dim& dim : dims_of(problem)) points *= dim.transformed ? dim.*length : 1;
  return points;
}

/// Enough threads to fill a large GPU, as long as each has several members. They depend on the recipe alone,
/// so the order of a sum does too.
std::int64_t lanes_for(std::int64_t outputs, std::int64_t members_of_a_run) {
  constexpr std::int64_t kThreadsWanted = 1 << 19;
  constexpr std::int64_t kMostLanes = 512;
  constexpr std::int64_t kFewestMembers = 8;
  return std::clamp<std::int64_t>(std::min(kThreadsWanted / outputs, members_of_a_run / kFewestMembers), 1,
                                  kMostLanes);
}

}  // namespace

std::int64_t UnfusedTransform::chunk_within(const Description& problem, std::int64_t wanted) {
  const std::int64_t members = std::min(wanted, member_count(problem.fft()));
  return members < problem.write().run ? members : members / problem.write().run * problem.write().run;
}

UnfusedTransform::UnfusedTransform(const Description& problem, const WorkArray& work, Children transforms,
                                   Planner& planner)
    : Transform(std::move(transforms)),
      reads_input_(work.reads_input),
      writes_output_(work.writes_output),
      batch_(problem.batch()),
      members_per_entry_(member_count(problem.fft()) / problem.batch()),
      chunk_members_(work.transforms.front().batch()),
      run_(problem.write().run),
      loaded_(points_of(work.transforms.front(), &Dim::ilength)),
      bins_(points_of(work.transforms.front(), &Dim::olength)),
      stored_(points_of(problem, &Dim::olength)),
      input_bytes_(loaded_ * static_cast<std::int64_t>(input_element_bytes(problem))),
      output_bytes_(stored_ * static_cast<std::int64_t>(output_element_bytes(problem))),
      work_bytes_(aligned_size(work.bytes)),
      source_(elementwise_source(problem, planner.limits.compute_capability)),
      cubin_(planner.cubin_of(source_.source)),
      store_(planner.cubins) {
  const std::int64_t outputs = divide_up(chunk_members_, run_) * stored_;
  lanes_ = lanes_for(outputs, std::min(chunk_members_, run_));
  const std::size_t sum_bytes = bytes_of(ElementType{Storage::f64, problem.output().type.complex});
  sums_bytes_ = run_ == 1 ? 0 : aligned_size(static_cast<std::size_t>(outputs * lanes_) * sum_bytes);
}

Footprint UnfusedTransform::footprint() const {
  Footprint all;
  for (const auto& transform : children()) all = all.with(transform->footprint());
  return {all.tables, work_bytes_ + sums_bytes_ + all.scratch};
}

void UnfusedTransform::prefetch() {
  cubin_->start();
  Transform::prefetch();
}

bool UnfusedTransform::is_ready() { return cubin_->is_done() && Transform::is_ready(); }

void UnfusedTransform::load() {
  Transform::load();
  // Now, rather than between launches or inside a capture.
  expect(std::array{batch_});
  if (kernels_) return;
  LoadedKernel kernels(cubin_->result(), source_.names.at(Step::load).c_str());
  for (const auto& [step, name] : source_.names) {
    cudaFuncAttributes attributes{};
    functions_[step] = kernels.sibling(name.c_str());
    check(cudaFuncGetAttributes(&attributes, functions_[step]), "loading an element-wise kernel");
  }
  kernels_ = std::move(kernels);
}

void UnfusedTransform::unload() {
  Transform::unload();
  kernels_.reset();
}

void UnfusedTransform::expect(std::span<const std::int64_t> batches) {
  for (const std::int64_t batch : batches) {
    const std::int64_t members = chunk_members_ < run_ ? run_ : batch * members_per_entry_;
    const std::array counts{std::min(members, chunk_members_), (members - 1) % chunk_members_ + 1};
    for (const auto& transform : children()) transform->expect(counts);
  }
}

void UnfusedTransform::settle() {
  Transform::settle();
  keep_code();
}

void UnfusedTransform::keep_code() {
  Transform::keep_code();
  if (const auto store = std::exchange(store_, nullptr)) store->keep(cubin_->key(), cubin_->result());
}

void UnfusedTransform::run(const Call& call) {
  kernels::UserArguments arguments = passes::user_arguments(call.operands, call.filter, call.origin);
  Chunk chunk{};
  chunk.in = call.in;
  chunk.out = call.out;
  chunk.work = call.scratch;
  chunk.sums = static_cast<double*>(advanced(call.scratch, work_bytes_));
  chunk.lanes = lanes_;
  const std::int64_t members = call.batch * members_per_entry_;
  for (std::int64_t first = 0; first < members; first += chunk.count) {
    chunk.first = first;
    chunk.count = std::min(chunk_members_, chunk_members_ < run_ ? run_ - first % run_ : members - first);
    run_chunk(chunk, arguments, call);
  }
}

void UnfusedTransform::run_chunk(Chunk chunk, kernels::UserArguments& arguments, Call call) {
  const auto step = [&](Step which, std::int64_t items) {
    launch(which, items, chunk, arguments, call.stream);
  };
  call.batch = chunk.count;
  call.scratch = advanced(chunk.work, work_bytes_ + sums_bytes_);
  call.in = reads_input_ ? advanced(chunk.in, chunk.first * input_bytes_) : chunk.work;
  if (!reads_input_) step(Step::load, chunk.count * loaded_);
  if (children().size() == 2) {
    call.out = chunk.work;
    child(0).run(call);
    step(Step::spectrum, chunk.count * bins_);
    call.in = chunk.work;
  }
  call.out = writes_output_ ? advanced(chunk.out, chunk.first * output_bytes_) : chunk.work;
  children().back()->run(call);
  if (writes_output_) return;
  if (run_ == 1) return step(Step::store, chunk.count * stored_);
  const std::int64_t outputs = divide_up(chunk.count, run_) * stored_;
  step(Step::accumulate, outputs * lanes_);
  if ((chunk.first + chunk.count) % run_ == 0) step(Step::finish, outputs);
}

void UnfusedTransform::launch(Step step, std::int64_t items, Chunk chunk, kernels::UserArguments& arguments,
                              cudaStream_t stream) const {
  using kernels::unfused::kThreads;
  chunk.items = items;
  const auto blocks =
      static_cast<unsigned>(divide_up(items, std::int64_t{kThreads} * items_per_thread(step)));
  std::array<void*, 2> parameters{&chunk, &arguments};
  check(cudaLaunchKernel(functions_.at(step), dim3(blocks), dim3(kThreads), parameters.data(), 0, stream),
        "launching an element-wise kernel");
}

}  // namespace fftune::detail
