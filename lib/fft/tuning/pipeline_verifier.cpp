#include "fft/tuning/pipeline_verifier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <numeric>
#include <string>
#include <utility>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "fft/strategies/cufft/watcher.hpp"

namespace fftune::detail {
namespace {

constexpr std::size_t kSumsBytes = noise::Jitter::kMostBands * sizeof(noise::Jitter::Band);
/// Two nearly always do. More are for the rare number whose moves happen to cancel.
constexpr std::uint64_t kMostJitteredRuns = 16;

/// This catches faults; the tests hold the far tighter accuracy rule.
double allowed_error_for(const Description& problem) {
  return problem.precision() == Precision::f32 ? 2e-4 : 1e-10;
}

noise::Closeness closeness_for(const Description& problem, std::size_t output) {
  const double error = allowed_error_for(problem);
  switch (problem.output(output).type.storage) {
    case Storage::i64:
      return {0, 0, 0.5, DBL_MAX};
    case Storage::f16:
      return {error + 0x1p-10, error, 0x1p-24, 65504};
    case Storage::bf16:
      return {error + 0x1p-7, error, FLT_MIN, FLT_MAX};
    case Storage::f32:
      return {error + FLT_EPSILON, error, FLT_MIN, FLT_MAX};
    default:
      return {error, error, DBL_MIN, problem.precision() == Precision::f32 ? FLT_MAX : DBL_MAX};
  }
}

double output_numbers(const Description& problem, std::size_t output) {
  const Tensor& tensor = problem.output(output);
  return std::reduce(tensor.shape.begin(), tensor.shape.end(), tensor.type.complex ? 2.0 : 1.0,
                     std::multiplies{});
}

// With the gaps.
std::size_t stored_bytes(const Description& problem, std::size_t output) {
  return output == 0 ? problem.output_bytes() : bytes_of(problem.output(output));
}
std::size_t stored_numbers(const Description& problem, std::size_t output) {
  return stored_bytes(problem, output) / bytes_of(problem.output(output).type.storage);
}

void* output_in(ArrayPair arrays, std::size_t output) {
  return output == 0 ? arrays.out : arrays.operands->more_outputs.at(output - 1);
}

Location within_reach(Location location) {
  return location == Location::device ? location : Location::pinned;
}

}  // namespace

PipelineVerifier::PipelineVerifier(TrialArrays& arrays, Run reference,
                                   const std::shared_ptr<Allocator>& allocator)
    : arrays_(arrays),
      problem_(arrays.problem()),
      reference_(std::move(reference)),
      sums_(kSumsBytes, allocator) {
  for (std::size_t k = 0; k < problem_.writes.size(); ++k) {
    const Location location = within_reach(problem_.output(k).at);
    outputs_.push_back({{stored_bytes(problem_, k), 1, location, allocator},
                        {stored_numbers(problem_, k), 1, location, allocator}});
  }
}

Steps<bool> PipelineVerifier::can_tell() {
  if (!finite_) finite_ = co_await choose_input();
  co_return *finite_ > 0;
}

Steps<double> PipelineVerifier::choose_input() {
  // For such as log(x), and then for such as exp(x).
  const noise::Range usual = arrays_.usual_input();
  const std::array ranges{usual, noise::Range{usual.high / 2, usual.high},
                          noise::Range{usual.high / 2048, usual.high / 1024}};
  noise::Range best = usual;
  double most = 0;
  for (const noise::Range& range : ranges) {
    input_ = range;
    const double finite = co_await run_reference();
    if (finite >= 0.25) co_return finite;
    if (finite > most) best = range;
    most = std::max(most, finite);
  }
  input_ = best;
  co_return co_await run_reference();
}

PipelineVerifier::~PipelineVerifier() { cudaStreamSynchronize(arrays_.stream()); }

std::size_t PipelineVerifier::device_bytes(const Description& problem) {
  std::size_t bytes = kSumsBytes;
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    if (problem.output(k).at == Location::device)
      bytes += aligned_size(stored_bytes(problem, k)) + aligned_size(stored_numbers(problem, k));
  }
  return bytes;
}

Steps<double> PipelineVerifier::run_reference() {
  ArrayPair arrays = arrays_.borrow();
  arrays.out = outputs_.front().expected.copy(0);
  if (problem_.inplace) arrays.in = arrays.out;
  prepare(arrays);
  co_await kPause;
  reference_(arrays);
  double least = 1;
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    if (k > 0) {
      detail::check(cudaMemcpyAsync(outputs_[k].expected.copy(0), output_in(arrays, k),
                                    stored_bytes(problem_, k), cudaMemcpyDeviceToDevice, arrays_.stream()),
                    "keeping a result");
    }
    const noise::Tally tally = co_await compare(arrays, k);
    const double share = tally.finite / output_numbers(problem_, k);
    // Among NaNs, the zero imaginary parts of a real signal's first and last bins prove nothing. Nor does
    // argmax, if it always finds the first. Another output may show that there was no NaN.
    const bool is_argmax = problem_.writes[k].how == Combiner::argmax;
    const bool are_zeros_right = share >= 1 && (!is_argmax || outputs_.size() > 1);
    least = std::min(least, tally.square_size > 0 || are_zeros_right ? share : 0);
  }
  arrays_.release();
  co_return least;
}

void PipelineVerifier::prepare(ArrayPair arrays) const {
  if (!problem_.inplace) arrays_.poison(arrays.out);
  for (std::size_t k = 1; k < outputs_.size(); ++k) {
    detail::check(
        cudaMemsetAsync(output_in(arrays, k), probe::kPoison, stored_bytes(problem_, k), arrays_.stream()),
        "poisoning an output");
  }
  noise::launch_fill(arrays_.input_numbers(arrays.in), input_, arrays_.stream());
}

Steps<noise::Tally> PipelineVerifier::compare(ArrayPair arrays, std::size_t output,
                                              bool clears_doubts) const {
  co_await kPause;
  cudaStream_t stream = arrays_.stream();
  auto* const on_device = static_cast<noise::Tally*>(sums_.data());
  detail::check(cudaMemsetAsync(on_device, 0, sizeof *on_device, stream), "cudaMemsetAsync");
  const Storage storage = problem_.output(output).type.storage;
  const auto count = static_cast<std::int64_t>(stored_numbers(problem_, output));
  const auto& [expected, doubts] = outputs_[output];
  noise::launch_compare({output_in(arrays, output), storage, count}, {expected.copy(0), storage, count},
                        closeness_for(problem_, output),
                        {static_cast<std::uint8_t*>(doubts.copy(0)), clears_doubts}, on_device, stream);
  if (!problem_.inplace && output == 0)
    noise::launch_count_changed(arrays_.input_numbers(arrays.in), input_, on_device, stream);
  co_await kPause;
  stream = arrays_.stream();
  noise::Tally tally{};
  detail::check(cudaMemcpyAsync(&tally, on_device, sizeof tally, cudaMemcpyDeviceToHost, stream),
                "reading a check");
  detail::check(cudaStreamSynchronize(stream), "checking a result");
  co_return tally;
}

void PipelineVerifier::run_with_jitter(ArrayPair arrays, std::uint64_t seed) const {
  const CufftWatcher watcher([&](const Problem& transform, void* out, cudaStream_t stream) {
    const auto count = static_cast<std::int64_t>(bytes_of(Description(transform).output()) /
                                                 scalar_bytes(transform.precision));
    // It is far above rounding errors, yet leaves a well-conditioned number close. A huge bin, such as that
    // of a mean, has errors of its own that fall on a few others. Bands hold whole members.
    const noise::Jitter jitter{
        allowed_error_for(problem_) / 8,
        4 * (transform.precision == Precision::f32 ? FLT_EPSILON : DBL_EPSILON), seed,
        divide_up(count, transform.batch) * divide_up(transform.batch, noise::Jitter::kMostBands),
        static_cast<noise::Jitter::Band*>(sums_.data())};
    detail::check(cudaMemsetAsync(sums_.data(), 0, kSumsBytes, stream), "cudaMemsetAsync");
    noise::launch_jitter({out, storage_for(transform.precision), count}, jitter, stream);
  });
  reference_(arrays);
}

Steps<CheckResult> PipelineVerifier::check(Run run) {
  co_await can_tell();
  prepare(arrays_.borrow());
  arrays_.paint_guards();
  co_await kPause;
  run(arrays_.release());
  const ArrayPair arrays = arrays_.borrow();
  std::vector<noise::Tally> tallies;
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    const noise::Tally tally = co_await compare(arrays, k);
    tallies.push_back(tally);
  }
  const auto is_wrong = [](const noise::Tally& tally) { return tally.wrong > 0; };
  for (std::uint64_t seed = 0; std::ranges::any_of(tallies, is_wrong) && seed < kMostJitteredRuns; ++seed) {
    prepare(arrays);
    co_await kPause;
    run_with_jitter(arrays, seed);
    for (std::size_t k = 0; k < outputs_.size(); ++k) {
      if (!is_wrong(tallies[k])) continue;
      const noise::Tally in_doubt = co_await compare(arrays, k, true);
      tallies[k].wrong = in_doubt.wrong;
    }
  }
  arrays_.release();
  CheckResult result{0, arrays_.broken_guard()};
  if (const double changed = tallies.front().changed; changed > 0)
    result.fault = fmt::format("it changed {} numbers of its input", changed);
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    const double error = std::sqrt(tallies[k].square_error / std::max(tallies[k].square_size, DBL_MIN));
    if (problem_.writes[k].how != Combiner::argmax) result.error = std::max(result.error, error);
    if (!is_wrong(tallies[k])) continue;
    result.fault =
        fmt::format("{} of {} numbers{} differ from the unfused result, with a relative error of {:.2g}",
                    tallies[k].wrong, output_numbers(problem_, k),
                    k == 0 ? "" : " of output " + std::to_string(k + 1), error);
  }
  co_return result;
}

}  // namespace fftune::detail
