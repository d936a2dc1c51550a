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
    : tensor_(given_filter(problem)),
      is_signal_(has_signal_filter(problem)),
      takes_any_size_(is_signal_ && filter_problem(problem).any_size),
      gives_spectra_(forward != nullptr),
      spectra_bytes_(forward ? aligned_size(bytes_of(*problem.filter())) : 0),
      given_bytes_(forward ? kept_tap_bytes(problem) : aligned_size(bytes_of(tensor_))),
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
  if (spectra_.size() == 0) spectra_ = DeviceBuffer(spectra_bytes_, allocator_);
  if (given_.size() == 0) given_ = DeviceBuffer(given_bytes_, allocator_);
}

std::size_t Filter::held_bytes() const {
  return spectra_.size() + given_.size() +
         (forward_ ? forward_->footprint().tables + forward_->unbudgeted_bytes() : 0);
}

std::shared_ptr<Transform> Filter::forward_for(const Transform& root,
                                               const std::shared_ptr<Transform>& offered,
                                               bool was_captured) const {
  if (root.takes_taps()) return was_captured && spectra_.size() > 0 ? forward_ : nullptr;
  return offered ? offered : forward_;
}

std::shared_ptr<Transform> Filter::serve(const Transform& root, std::shared_ptr<Transform> forward) {
  gives_spectra_ = forward && !root.takes_taps();
  if (!forward) {
    spectra_ = {};
    spectra_bytes_ = 0;
  }
  return std::exchange(forward_, std::move(forward));
}

void Filter::set(const void* filter, const Call& call) {
  allocate();
  // A signal is never larger than its spectrum.
  void* const copy = given_bytes_ == 0 ? call.scratch : given_.data();
  check(cudaMemcpyAsync(copy, filter, bytes_of(tensor_), cudaMemcpyDefault, call.stream),
        "copying the filter");
  if (forward_) transform(copy, spectra_.data(), call);
}

void Filter::use_for(Call& call, const void* filter, const Description* signals) const {
  if (gives_spectra_) {
    transform(filter, call.scratch, call, signals);
    filter = std::exchange(call.scratch, advanced(call.scratch, spectra_bytes_));
  }
  call.filter = filter;
}

void Filter::transform(const void* filter, void* spectrum, Call call, const Description* signals) const {
  call.in = filter;
  call.out = spectrum;
  call.batch = signals != nullptr ? signals->batch() : tensor_.shape[kBatchDim];
  call.actual = takes_any_size_ ? signals : nullptr;
  call.scratch = advanced(call.scratch, spectra_bytes_);
  call.filter = nullptr;
  call.operands = nullptr;
  forward_->run(call);
}

void Filter::copy_from(const Filter& other, const Call& call) {
  if (other.given_bytes_ > 0) return set(other.given_.data(), call);
  allocate();
  check(cudaMemcpyAsync(spectra_.data(), other.spectra_.data(), spectra_bytes_, cudaMemcpyDeviceToDevice,
                        call.stream),
        "copying the filter");
}

}  // namespace fftune::detail
