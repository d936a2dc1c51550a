#include "fft/filter.hpp"

#include <functional>
#include <numeric>
#include <utility>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "fft/copy/kernels.hpp"
#include "fft/copy/transfer.hpp"
#include "fft/strategies/cufft/steps.hpp"

namespace fftune::detail {

Problem inplace_filter_problem(const Problem& problem) {
  Problem filter;
  filter.shape = transformed_shape(problem);
  filter.kind = problem.kind;
  filter.precision = problem.precision;
  filter.inplace = true;
  return filter;
}

std::size_t filter_bytes(const FullProblem& problem) {
  return takes_filter(problem) ? bytes_of(NamedArray{"", filter_type(problem), filter_shape(problem)}) : 0;
}

std::size_t spectra_bytes(const FullProblem& problem) {
  if (!takes_filter(problem)) return 0;
  const std::vector<std::int64_t> bins = spectrum_shape(problem);
  const ElementType type{storage_for(problem.precision), problem.filter != FilterForm::real_spectrum};
  return bytes_of(type) *
         static_cast<std::size_t>(std::reduce(bins.begin(), bins.end(), problem.filters, std::multiplies{}));
}

std::size_t filter_scratch_bytes(const FullProblem& problem) {
  return has_signal_filter(problem) ? aligned_size(spectra_bytes(problem)) : 0;
}

Footprint with_filter(const FullProblem& problem, Footprint transforms) {
  if (!takes_filter(problem)) return transforms;
  const std::size_t spectra = aligned_size(spectra_bytes(problem));
  if (is_bare(problem))
    transforms =
        transforms.with({0, CufftRunner::scratch_bytes(staged_steps(inplace_filter_problem(problem)).first)});
  return {transforms.tables + spectra, transforms.scratch + filter_scratch_bytes(problem)};
}

Footprint footprint_of(const FullProblem& problem, const Transform& root, const Transform* filter_transform) {
  return with_filter(problem, root.footprint().with(
                                  filter_transform != nullptr ? filter_transform->footprint() : Footprint{}));
}

bool needs_filter_transform(const FullProblem& problem) {
  return has_signal_filter(problem) && !is_bare(problem);
}

Filter::Filter(const FullProblem& problem, std::shared_ptr<Allocator> allocator,
               std::shared_ptr<Transform> forward)
    : problem_(problem),
      allocator_(std::move(allocator)),
      forward_(std::move(forward)),
      scratch_bytes_(filter_scratch_bytes(problem)) {
  if (is_bare(problem)) {
    allocate();
    runner_.emplace(staged_steps(inplace_filter_problem(problem)).first).settle();
  } else if (has_signal_filter(problem)) {
    forward_->load();
    forward_->settle();
  }
}

void Filter::allocate() {
  if (kept_.size() == 0) kept_ = DeviceBuffer(aligned_size(spectra_bytes(problem_)), allocator_);
}

std::size_t Filter::held_bytes() const {
  if (runner_) return kept_.size() + runner_->table_bytes();
  return kept_.size() + (forward_ ? forward_->footprint().tables + forward_->cufft_bytes() : 0);
}

void Filter::set(const void* filter, const Call& call) {
  allocate();
  if (runner_) return transform_bare(filter, kept_.data(), call);
  // A signal is never larger than its spectrum.
  void* const copy = forward_ ? call.scratch : kept_.data();
  check(cudaMemcpyAsync(copy, filter, filter_bytes(problem_), cudaMemcpyDefault, call.stream),
        "copying the filter");
  if (forward_) transform(copy, kept_.data(), call);
}

void Filter::use_for(Call& call, const void* filter) {
  if (scratch_bytes_ > 0) {
    forward_ ? transform(filter, call.scratch, call) : transform_bare(filter, call.scratch, call);
    filter = std::exchange(call.scratch, advanced(call.scratch, scratch_bytes_));
  }
  call.filter = filter;
}

void Filter::transform(const void* filter, void* spectrum, Call call) const {
  call.in = filter;
  call.out = spectrum;
  call.batch = problem_.filters;
  call.scratch = advanced(call.scratch, scratch_bytes_);
  call.filter = nullptr;
  call.operands = nullptr;
  forward_->run(call);
}

void Filter::transform_bare(const void* filter, void* spectrum, const Call& call) {
  const Problem padded = inplace_filter_problem(problem_);
  Problem packed = padded;
  packed.inplace = false;
  // Calling it pageable keeps kernels off it, wherever it is.
  transfer(view_of(packed, Side::input, filter, Location::pageable),
           view_of(padded, Side::input, spectrum, Location::device), call.stream);
  runner_->execute(spectrum, spectrum, 1, advanced(call.scratch, scratch_bytes_), call.stream);
  const auto element = static_cast<int>(2 * scalar_bytes(padded.precision));
  Box all{element / 2, element};
  all.add(static_cast<std::int64_t>(spectra_bytes(problem_)) / element, element, element);
  launch_copy(all, spectrum, spectrum, 1 / static_cast<double>(transform_size(padded)), {}, call.stream,
              problem_.operation == Operation::corr);
}

void Filter::copy_from(const Filter& other, cudaStream_t stream) {
  allocate();
  check(cudaMemcpyAsync(kept_.data(), other.spectrum(), kept_.size(), cudaMemcpyDeviceToDevice, stream),
        "copying the filter");
}

}  // namespace fftune::detail
