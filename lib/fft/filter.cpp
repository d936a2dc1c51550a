#include "fft/filter.hpp"

#include <utility>

#include "device/bytes.hpp"
#include "device/cuda.hpp"

namespace fftune::detail {
namespace {

/// Beside the spectra.
std::size_t kept_tap_bytes(const Description& problem) {
  return has_short_filter(problem) ? aligned_size(bytes_of(given_filter(problem))) : 0;
}

}  // namespace

bool has_short_filter(const Description& problem) {
  // A smaller transform is one quick pass as it is.
  constexpr std::int64_t kFewestPoints = 8192;
  if (!has_signal_filter(problem) || problem.any_size) return false;
  const std::int64_t points = transform_size(problem.fft());
  return points > kFewestPoints && 8 * product(problem.filter()->taps) <= points;
}

std::size_t filter_scratch_bytes(const Description& problem) {
  return has_signal_filter(problem) ? aligned_size(bytes_of(*problem.filter())) : 0;
}

Footprint with_filter(const Description& problem, Footprint transforms) {
  if (problem.filter() == nullptr) return transforms;
  return {transforms.tables + aligned_size(bytes_of(*problem.filter())) + kept_tap_bytes(problem),
          transforms.scratch + filter_scratch_bytes(problem)};
}

Footprint footprint_of(const Description& problem, const Transform& root, const Transform* filter_transform) {
  const Footprint forward = filter_transform != nullptr ? filter_transform->footprint() : Footprint{};
  if (!root.takes_taps()) return with_filter(problem, root.footprint().with(forward));
  const Footprint taps{aligned_size(bytes_of(given_filter(problem))), 0};
  return root.footprint().with(filter_transform != nullptr ? with_filter(problem, forward) : taps);
}

Filter::Filter(const Description& problem, std::shared_ptr<Allocator> allocator,
               std::shared_ptr<Transform> forward)
    : given_(given_filter(problem)),
      takes_any_size_(has_signal_filter(problem) && filter_problem(problem).any_size),
      spectra_bytes_(forward ? aligned_size(bytes_of(*problem.filter())) : 0),
      given_bytes_(forward ? kept_tap_bytes(problem) : aligned_size(bytes_of(given_))),
      allocator_(std::move(allocator)),
      forward_(std::move(forward)) {
  if (!forward_) return;
  // Many pipelines bring their filters with each call, and never need the room.
  if (!needs_pipeline(problem)) allocate();
  forward_->load();
  if (!takes_any_size_) {
    forward_->settle();
    return;
  }
  forward_->expect_any_batch();
  forward_->keep_code();
}

void Filter::allocate() {
  if (kept_.size() == 0) kept_ = DeviceBuffer(spectra_bytes_ + given_bytes_, allocator_);
}

const void* Filter::as_given() const noexcept {
  return kept_.size() > spectra_bytes_ ? advanced(kept_.data(), spectra_bytes_) : nullptr;
}

std::size_t Filter::held_bytes() const {
  return kept_.size() + (forward_ ? forward_->footprint().tables + forward_->unbudgeted_bytes() : 0);
}

void Filter::set(const void* filter, const Call& call) {
  allocate();
  // A signal is never larger than its spectrum.
  void* const copy = given_bytes_ == 0 ? call.scratch : advanced(kept_.data(), spectra_bytes_);
  check(cudaMemcpyAsync(copy, filter, bytes_of(given_), cudaMemcpyDefault, call.stream),
        "copying the filter");
  if (forward_) transform(copy, kept_.data(), call);
}

void Filter::use_for(Call& call, const void* filter, const Description* signals) {
  if (forward_) {
    transform(filter, call.scratch, call, signals);
    filter = std::exchange(call.scratch, advanced(call.scratch, spectra_bytes_));
  }
  call.filter = filter;
}

void Filter::transform(const void* filter, void* spectrum, Call call, const Description* signals) const {
  call.in = filter;
  call.out = spectrum;
  call.batch = signals != nullptr ? signals->batch() : given_.shape[kBatchDim];
  call.actual = takes_any_size_ ? signals : nullptr;
  call.scratch = advanced(call.scratch, spectra_bytes_);
  call.filter = nullptr;
  call.operands = nullptr;
  forward_->run(call);
}

void Filter::copy_from(const Filter& other, cudaStream_t stream) {
  allocate();
  check(cudaMemcpyAsync(kept_.data(), forward_ ? other.spectrum() : other.as_given(), kept_.size(),
                        cudaMemcpyDeviceToDevice, stream),
        "copying the filter");
}

}  // namespace fftune::detail
