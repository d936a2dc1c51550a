#include "fft/strategies/kernels/transform.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "device/bytes.hpp"
#include "device/cubin_store.hpp"
#include "device/cuda.hpp"
#include "device/jit.hpp"
#include "device/stream.hpp"
#include "device/stream_ordered.hpp"
#include "fft/kernels/lower/kernel_files.hpp"
#include "fft/kernels/lower/source.hpp"
#include "fft/strategies/cufft/layout.hpp"
#include "fft/strategies/table.hpp"
#include "fftune/error.hpp"
#include "runtime/config/log.hpp"

namespace fftune::detail {
namespace {

using passes::LoweredKernel;
using Specs = std::span<const LoweredKernel>;
using passes::TableSet;

/// A smaller table takes less time to compute than to wait for behind the kernels.
constexpr std::size_t kBackgroundTableBytes = 1 << 16;

class LaunchConfig {
 public:
  LaunchConfig(Specs specs, unsigned grid, cudaStream_t stream, bool overlaps)
      : config_{dim3(grid),          dim3(specs.front().variant.block),
                shared_bytes(specs), stream,
                attributes_.data(),  0} {
    if (const auto cluster = static_cast<unsigned>(specs.front().variant.cluster); cluster > 1)
      add(cudaLaunchAttributeClusterDimension).clusterDim = {cluster, 1, 1};
    if (overlaps)
      add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed = 1;
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  const cudaLaunchConfig_t* get() const { return &config_; }

 private:
  cudaLaunchAttributeValue& add(cudaLaunchAttributeID id) {
    cudaLaunchAttribute& attribute = attributes_.at(config_.numAttrs++);
    attribute.id = id;
    return attribute.val;
  }

  std::array<cudaLaunchAttribute, 2> attributes_{};
  cudaLaunchConfig_t config_;
};

/// It is loaded now, and not at its first launch.
LoadedKernel loaded_kernel(const std::string& cubin, Specs specs) {
  LoadedKernel kernel(cubin, kernel_name(specs).c_str());
  check(cudaFuncSetAttribute(kernel.function(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(shared_bytes(specs))),
        "reserving shared memory");
  if (specs.front().variant.cluster > 1) {
    check(cudaFuncSetAttribute(kernel.function(), cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
          "allowing large clusters");
  }
  kernel.bind();
  return kernel;
}

/// Whether planning it with cuFFT would. Some cosine kinds transform a length that is not their own.
bool breaks_captures(const Description& problem) {
  return is_capturing(cudaStreamLegacy) || is_cosine(problem.fft()) ||
         std::ranges::any_of(transformed_shape(problem.fft()), has_large_prime_factor);
}

}  // namespace

KernelTransform::KernelTransform(std::shared_ptr<const passes::Program> program, Description problem,
                                 const Planner& planner)
    : program_(std::move(program)),
      problem_(std::move(problem)),
      limits_(planner.limits),
      store_(planner.cubins),
      allocator_(planner.allocator) {}

Footprint KernelTransform::footprint() const {
  return {aligned_size(program_->table_bytes), aligned_size(program_->scratch_bytes)};
}

KernelTransform::Work KernelTransform::cubin_of(Specs specs) const {
  return cubin_work({kernel_source(specs), passes::kernel_files(), limits_.compute_capability}, store_);
}

bool KernelTransform::needs_compiler(bool settles) const {
  const auto lacks_code = [&](Specs specs) {
    const Work cubin = cubin_of(specs);
    return !cubin->is_done() && !(store_ && store_->find(cubin->key()));
  };
  for (std::size_t i = 0; i < program_->launches.size(); ++i) {
    const Specs specs = specs_of(i);
    if (lacks_code(specs) || (settles && needs_aligned_pairs(specs) && lacks_code(for_any_alignment(specs))))
      return true;
  }
  return false;
}

void KernelTransform::name_work() {
  if (!slow_.empty()) return;
  cubins_.clear();
  for (const LoweredKernel& spec : program_->specs) {
    const Precision precision = spec.pass.precision;
    for (const TableSet::Entry& entry : spec.pass.tables.entries()) {
      contents_.push_back(BackgroundWork::named(table_name(entry.table, precision),
                                                [table = entry.table, precision](const auto& cancelled) {
                                                  return table_contents(table, precision, cancelled);
                                                }));
      if (table_bytes(entry.table, precision) >= kBackgroundTableBytes) slow_.push_back(contents_.back());
    }
  }
  for (std::size_t i = 0; i < program_->launches.size(); ++i)
    slow_.push_back(cubins_.emplace_back(cubin_of(specs_of(i))));
}

void KernelTransform::prefetch() {
  name_work();
  for (const Work& work : slow_) work->start();
}

void KernelTransform::prefetch_spares() {
  if (cubins_.size() > program_->launches.size()) return;
  for (std::size_t i = 0; i < program_->launches.size(); ++i) {
    if (needs_aligned_pairs(specs_of(i)))
      slow_.emplace_back(cubins_.emplace_back(cubin_of(for_any_alignment(specs_of(i)))))->start();
  }
}

bool KernelTransform::is_ready() {
  name_work();
  return std::ranges::all_of(slow_, [](const Work& work) { return work->is_done(); });
}

void KernelTransform::abandon() {
  if (!slow_.empty() && !is_ready()) cubins_ = contents_ = slow_ = {};
}

DeviceBuffer KernelTransform::uploaded_tables() const {
  DeviceBuffer tables(footprint().tables, allocator_);
  // A stream of our own: the legacy stream would wait for the caller's work, and break a capture.
  const Stream stream;
  void* destination = tables.data();
  auto work = contents_.begin();
  for (const LoweredKernel& spec : program_->specs) {
    for (const TableSet::Entry& entry : spec.pass.tables.entries()) {
      const std::string& bytes = (*work++)->result();
      check(cudaMemcpyAsync(advanced(destination, entry.offset), bytes.data(), bytes.size(),
                            cudaMemcpyHostToDevice, stream.get()),
            "copying a table");
    }
    destination = advanced(destination, spec.pass.tables.bytes());
  }
  check(cudaStreamSynchronize(stream.get()), "copying the tables");
  return tables;
}

bool KernelTransform::load_a_kernel() {
  const std::size_t launch = loading_.size();
  if (!kernels_.empty() || launch == program_->launches.size()) return false;
  name_work();
  loading_.push_back(loaded_kernel(cubins_[launch]->result(), specs_of(launch)));
  return true;
}

void KernelTransform::load() {
  if (!kernels_.empty()) return;
  is_single_pass() ? name_work() : prefetch();
  while (load_a_kernel()) continue;
  tables_ = uploaded_tables();
  kernels_ = std::exchange(loading_, {});
}

const LoadedKernel& KernelTransform::spare_kernel(std::size_t launch) {
  if (const auto known = spare_kernels_.find(launch); known != spare_kernels_.end()) return known->second;
  const std::vector<LoweredKernel> specs = for_any_alignment(specs_of(launch));
  return spare_kernels_.emplace(launch, loaded_kernel(cubin_of(specs)->result(), specs)).first->second;
}

void KernelTransform::unload() {
  stand_in_.reset();
  spare_kernels_.clear();
  loading_.clear();
  kernels_.clear();
  tables_ = {};
}

void KernelTransform::settle() {
  prefetch_spares();
  contents_ = slow_ = {};
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    if (needs_aligned_pairs(specs_of(i))) spare_kernel(i);
  }
  keep_code();
}

void KernelTransform::keep_code() {
  is_chosen_ = true;
  for (; store_ && kept_ < cubins_.size(); ++kept_)
    store_->keep(cubins_[kept_]->key(), cubins_[kept_]->result());
}

bool KernelTransform::has_room_on(cudaStream_t stream) {
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    const int cluster = specs_of(i).front().variant.cluster;
    if (cluster == 1) continue;
    if (fits_the_gpu_ && !is_in_green_context(stream)) return true;
    int clusters = 0;
    check(cudaOccupancyMaxActiveClusters(&clusters, kernels_[i].function(),
                                         LaunchConfig(specs_of(i), cluster, stream, false).get()),
          "sizing a cluster");
    if (clusters == 0) return false;
  }
  return fits_the_gpu_ = true;
}

void KernelTransform::run_stand_in(Call call) {
  if (!is_chosen_) throw DeviceError("the GPU has no room for this cluster");
  if (!stand_in_) {
    if (call.capturing && breaks_captures(problem_)) {
      throw InputError(problem_.text() +
                       " needs another recipe in this green context, which cannot be made during a capture; "
                       "run it there once beforehand");
    }
    Planner planner(all_strategies(), limits_, store_, allocator_);
    const Recipe recipe = planner.plain({problem_});
    log(LogLevel::info, problem_.text() + ": where its clusters do not fit, it runs as " + recipe.text());
    const std::shared_ptr<Transform> plain = planner.make(problem_, recipe);
    stand_in_scratch_ = plain->footprint().scratch;
    plain->load();
    plain->settle();
    stand_in_ = plain;
  }
  const StreamBuffer scratch(stand_in_scratch_ > footprint().scratch ? stand_in_scratch_ : 0, call.stream);
  if (scratch.data() != nullptr) call.scratch = scratch.data();
  stand_in_->run(call);
}

void KernelTransform::run(const Call& call) {
  if (!has_room_on(call.stream)) return run_stand_in(call);
  const passes::Buffers buffers{call.in,     call.out,      call.scratch, tables_.data(),
                                call.filter, call.operands, call.origin,  call.actual};
  for (const std::span<std::byte> output : outputs_to_clear(*program_, buffers, call.batch))
    check(cudaMemsetAsync(output.data(), 0, output.size(), call.stream), "clearing an output");
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    passes::LaunchArguments arguments(*program_, i, buffers, call.batch);
    if (const std::span<std::byte> counters = arguments.counters(); !counters.empty())
      check(cudaMemsetAsync(counters.data(), 0, counters.size(), call.stream),
            "clearing a kernel's counters");
    void* parameter = arguments.parameter();
    const bool overlaps =
        program_->launches[i].may_overlap && (call.overlaps || specs_of(i).front().variant.overlap);
    const LoadedKernel& kernel = arguments.needs_spare() ? spare_kernel(i) : kernels_[i];
    check(kernel.launch(*LaunchConfig(specs_of(i), arguments.grid(), call.stream, overlaps).get(), &parameter,
                        call.capturing),
          "launching an FFT kernel");
  }
}

}  // namespace fftune::detail
