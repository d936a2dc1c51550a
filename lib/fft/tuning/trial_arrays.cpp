#include "fft/tuning/trial_arrays.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "fft/strategies/table.hpp"
#include "fft/tuning/index_range.hpp"
#include "fft/tuning/pipeline_verifier.hpp"
#include "fft/tuning/probe_kernels.hpp"
#include "fft/tuning/verifier.hpp"
#include "graph/layout.hpp"

namespace fftune::detail {
namespace {

/// A step keeps the alignment that allocators give. No plan remembers as many addresses as the slack holds.
constexpr std::size_t kSlideBytes = 512;
constexpr std::size_t kSlackBytes = kMiB;

std::span<const Tensor> operands_of(const Description& problem) {
  return Verification(problem).needs_reference ? problem.operands() : std::span<const Tensor>();
}

/// A tiny number in any type, so that adding to it shows too.
constexpr std::byte kGuardPaint{0x11};

std::size_t guard_bytes(std::size_t output_bytes) {
  return std::clamp<std::size_t>(output_bytes / 16, 256, 64 * 1024);
}

/// A second copy serves as the guard band.
std::size_t room_for(std::size_t bytes, int copies, bool is_output) {
  return std::max(copies * aligned_size(bytes), is_output ? aligned_size(bytes + guard_bytes(bytes)) : 0);
}

/// Named arrays are positive, so that an expression can divide by them or take their roots. Indices lead all
/// over their tensors, since reads outside take no time and show no fault. Kernels skip a matrix's
/// zeros, and most matrices over bins are filter banks.
noise::Range range_for(const Description& problem, std::size_t number) {
  const Tensor& operand = problem.operands()[number];
  const std::uint64_t seed = number + 1;
  const int tensor = Description::kFirstOperand + static_cast<int>(number);
  if (const auto end = index_range(problem, tensor))
    return {0, static_cast<double>(std::max<std::int64_t>(*end, 2)), seed};
  if (operand.is_filter) return {-1, 1.5, seed};
  noise::Range range = operand.type.storage == Storage::boolean ? noise::Range{0, 2, seed}
                       : operand.type.storage >= Storage::i8    ? noise::Range{1, 5, seed}
                                                                : noise::Range{0.5, 1.5, seed};
  if (std::ranges::count(problem.writes, tensor, &Write::matrix) > 0) {
    const std::size_t row = operand.shape.size() - 2;
    range.banded = {operand.shape[row], operand.shape.back(), operand.strides[row], operand.strides.back()};
  }
  return range;
}

}  // namespace

Verification::Verification(const Description& problem)
    : needs_reference(unfused_strategy().suits(located(problem, Location::device))),
      brings_filter(!needs_reference && convolves(problem)),
      device_bytes(needs_reference ? PipelineVerifier::device_bytes(problem) : kVerifierBytes) {}

Headroom headroom_of(const Description& problem) {
  constexpr std::int64_t kForEver = std::int64_t{1} << 40;
  // Without a known answer, nothing is known of what it makes of its own output.
  if (preserves_input(problem) || Verification(problem).needs_reference)
    return {1, kForEver, preserves_input(problem)};
  // In powers of two. The margin is for sums inside a transform, which can be N times the input.
  const double size = std::log2(static_cast<double>(period_of(problem.fft())));
  const double reach = (problem.precision() == Precision::f32 ? 120 : 1010) - size;
  // A transform stretches by the root of its size times its scale; a real one or a filter, by up to 4 more.
  const double stretch =
      !convolves(problem) ? size / 2 + std::log2(static_cast<double>(scale_of(problem.fft()))) : 0;
  double slack = convolves(problem) ? 2 : !has_real_signal(problem.fft()) ? 0.01 : 1;
  // The ends of each axis of a cosine transform have another weight than the rest.
  if (is_cosine(problem.fft())) slack = 0.5 * static_cast<double>(axes_of(problem.fft()).size());
  // An overwritten input, and the padding of real rows, may hold anything up to an unscaled output.
  const bool holds_leftovers = problem.overwrite || is_real_input(problem.fft()) != is_real_output(problem);
  const double most = (holds_leftovers ? size / 2 : stretch) + slack;
  const double least = std::min(problem.inplace ? stretch : 0, stretch) - slack;
  const double rise = std::max(most, 0.0);
  const double fall = std::max(-least, 0.0);
  const double runs = std::floor(2 * reach / (rise + fall));
  return {std::exp2(std::round(reach - runs * rise)),
          std::max<std::int64_t>(1, static_cast<std::int64_t>(runs))};
}

TrialArrays::Array::Array(std::size_t bytes, int copies, Location location,
                          const std::shared_ptr<Allocator>& allocator, bool is_output)
    : pitch_(aligned_size(bytes)), location_(location) {
  if (location == Location::device) {
    device_ = DeviceBuffer(room_for(bytes, copies, is_output), allocator);
    return;
  }
  host_.emplace(room_for(bytes, copies, is_output));
  if (location == Location::pinned) host_->pin();
}

void* TrialArrays::Array::copy(int index) const {
  return advanced(host_ ? host_->data() : device_.data(), index * pitch_);
}

void TrialArrays::Array::set_pinned(bool pinned) {
  if (location_ != Location::pageable) return;
  pinned ? host_->pin() : host_->unpin();
}

TrialArrays::TrialArrays(const Description& problem, cudaStream_t stream,
                         const std::shared_ptr<Allocator>& allocator, int copies, Addresses addresses)
    : problem_(problem),
      shape_(probe::shape_of(Verification(problem).needs_reference ? core_of(problem) : problem_of(problem))),
      stream_(stream),
      copies_(copies),
      slack_(addresses == Addresses::sliding && is_on_device(problem) ? kSlackBytes : 0),
      headroom_(headroom_of(problem)),
      input_(problem.input_bytes() + slack_, copies, problem.input().at, allocator, problem.inplace) {
  if (!problem.inplace)
    output_.emplace(problem.output_bytes() + slack_, copies, problem.output().at, allocator, true);
  if (Verification(problem).needs_reference) add_operands(allocator);
}

void TrialArrays::add_operands(const std::shared_ptr<Allocator>& allocator) {
  operands_.resize(copies_);
  for (OperandValues& values : operands_) {
    for (std::size_t i = 0; i < problem_.scalars.size(); ++i)
      values.scalars.at(i) = {1.25 - static_cast<double>(i) / 16, problem_.scalars[i].complex ? 0.5 : 0};
  }
  for (const Tensor& operand : operands_of(problem_))
    operand_arrays_.emplace_back(bytes_of(operand), copies_, Location::device, allocator);
  for (std::size_t i = 0; i < operand_arrays_.size(); ++i) {
    const Tensor& operand = operands_of(problem_)[i];
    const auto count = static_cast<std::int64_t>(bytes_of(operand) / bytes_of(operand.type.storage));
    const noise::Range range = range_for(problem_, i);
    for (int copy = 0; copy < copies_; ++copy) {
      void* const data = operand_arrays_[i].copy(copy);
      noise::launch_fill({data, operand.type.storage, count}, range, stream_);
      (operand.is_filter ? operands_[copy].filter : operands_[copy].arrays.at(i)) = data;
    }
  }
  for (std::size_t k = 0; k < problem_.more_outputs.size(); ++k) {
    const Array& output = operand_arrays_.emplace_back(bytes_of(problem_.more_outputs[k]), copies_,
                                                       Location::device, allocator, true);
    for (int copy = 0; copy < copies_; ++copy) operands_[copy].more_outputs.at(k) = output.copy(copy);
  }
}

TrialArrays::~TrialArrays() { cudaStreamSynchronize(stream_); }

std::size_t TrialArrays::device_bytes(const Description& problem, int copies) {
  std::size_t bytes = 0;
  if (problem.input().at == Location::device)
    bytes += room_for(problem.input_bytes(), copies, problem.inplace);
  if (problem.output().at == Location::device && !problem.inplace)
    bytes += room_for(problem.output_bytes(), copies, true);
  for (const Tensor& operand : operands_of(problem)) bytes += room_for(bytes_of(operand), copies, false);
  for (const Tensor& output : problem.more_outputs) bytes += room_for(bytes_of(output), copies, true);
  return bytes;
}

int TrialArrays::copies_for(const Description& problem, std::size_t l2_bytes) {
  constexpr std::size_t kMostCopies = 4;
  if (!is_on_device(problem)) return 1;
  return static_cast<int>(std::min(1 + 2 * l2_bytes / device_bytes(problem, 1), kMostCopies));
}

ArrayPair TrialArrays::pair(int copy) const {
  return {input_.copy(copy), (output_ ? *output_ : input_).copy(copy),
          operands_.empty() ? nullptr : &operands_[copy]};
}

ArrayPair TrialArrays::borrow() {
  runs_left_ = 0;
  input_.set_pinned(true);
  if (output_) output_->set_pinned(true);
  return pair(0);
}

ArrayPair TrialArrays::release() {
  if (is_pageable(problem_)) check(cudaStreamSynchronize(stream_), "filling test arrays");
  input_.set_pinned(false);
  if (output_) output_->set_pinned(false);
  return pair(0);
}

const void* TrialArrays::write_filter() {
  const Problem filter = filter_problem(problem_).fft();
  probe::launch_fill(probe::shape_of(filter), probe::filter_signal(shape_), borrow().in, stream_);
  return release().in;
}

void TrialArrays::fill(std::span<std::byte> bytes, Location location, int value) const {
  if (location == Location::device) {
    check(cudaMemsetAsync(bytes.data(), value, bytes.size(), stream_), "filling an output");
  } else {
    check(cudaStreamSynchronize(stream_), "filling an output");
    std::memset(bytes.data(), value, bytes.size());
  }
}

void TrialArrays::poison(void* output) const {
  fill({static_cast<std::byte*>(output), problem_.output_bytes()}, problem_.output().at, probe::kPoison);
}

std::span<std::byte> TrialArrays::guard_of(std::size_t output) const {
  void* const start = output == 0 ? pair(0).out : operands_.front().more_outputs.at(output - 1);
  const std::size_t first = problem_.inplace ? problem_.input_bytes() : problem_.output_bytes();
  const std::size_t bytes = output == 0 ? first : bytes_of(problem_.output(output));
  return {static_cast<std::byte*>(start) + bytes, guard_bytes(bytes)};
}

void TrialArrays::paint_guards() {
  runs_left_ = 0;
  for (std::size_t k = 0; k < problem_.writes.size(); ++k)
    fill(guard_of(k), problem_.output(k).at, static_cast<int>(kGuardPaint));
}

std::optional<std::string> TrialArrays::broken_guard() const {
  for (std::size_t k = 0; k < problem_.writes.size(); ++k) {
    const std::span<std::byte> guard = guard_of(k);
    std::vector<std::byte> found(guard.size());
    check(cudaMemcpyAsync(found.data(), guard.data(), guard.size(), cudaMemcpyDefault, stream_),
          "reading a guard band");
    check(cudaStreamSynchronize(stream_), "reading a guard band");
    if (std::ranges::count(found, kGuardPaint) != std::ssize(found))
      return k == 0 ? "it wrote past its output" : "it wrote past output " + std::to_string(k + 1);
  }
  return std::nullopt;
}

noise::Range TrialArrays::usual_input() const {
  const Storage storage = problem_.input().type.storage;
  if (storage == Storage::u8 || storage == Storage::u16) return {0, 256};
  return storage >= Storage::i8 ? noise::Range{-128, 128} : noise::Range{-1, 1};
}

noise::Numbers TrialArrays::input_numbers(void* input) const {
  const Storage storage = problem_.input().type.storage;
  return {input, storage, static_cast<std::int64_t>(problem_.input_bytes() / bytes_of(storage))};
}

void TrialArrays::reserve(std::int64_t runs) {
  if (runs_left_ >= std::min(runs, most_runs())) return;
  borrow();
  for (int copy = 0; copy < copies_; ++copy) {
    if (operands_.empty() && slack_ == 0) {
      probe::launch_fill(shape_, {headroom_.amplitude}, pair(copy).in, stream_);
      continue;
    }
    noise::Numbers numbers = input_numbers(pair(copy).in);
    numbers.count += static_cast<std::int64_t>(slack_ / bytes_of(numbers.storage));
    const noise::Range bare{-headroom_.amplitude, headroom_.amplitude};
    noise::launch_fill(numbers, operands_.empty() ? bare : usual_input(), stream_);
  }
  release();
  runs_left_ = most_runs();
}

ArrayPair TrialArrays::next() {
  reserve(1);
  --runs_left_;
  last_copy_ = (last_copy_ + 1) % copies_;
  if (slack_ != 0) slid_ = (slid_ + kSlideBytes) % slack_;
  const ArrayPair arrays = pair(last_copy_);
  return {advanced(arrays.in, slid_), advanced(arrays.out, slid_), arrays.operands};
}

}  // namespace fftune::detail
