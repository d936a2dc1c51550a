#include "fft/tuning/pipeline_verifier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <utility>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "fft/strategies/cufft/watcher.hpp"

namespace fftune::detail {
namespace {

constexpr std::size_t kSumsBytes = noise::Jitter::kMostBands * sizeof(noise::Jitter::Band);
/// Two nearly always do. More are for the rare number whose moves happen to cancel.
constexpr std::uint64_t kMostJitteredRuns = 16;

noise::Closeness closeness_for(const Description& problem) {
  // These catch faults; the tests hold the far tighter accuracy rule.
  const double error = problem.precision() == Precision::f32 ? 2e-4 : 1e-10;
  switch (problem.output().type.storage) {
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

double output_numbers(const Description& problem) {
  double count = problem.output().type.complex ? 2 : 1;
  for (const Dim& dim : dims_of(problem)) count *= static_cast<double>(dim.olength);
  return count;
}

/// With the gaps.
std::size_t stored_numbers(const Description& problem) {
  return problem.output_bytes() / bytes_of(problem.output().type.storage);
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
      expected_(problem_.output_bytes(), 1, within_reach(problem_.output().at), allocator),
      doubts_(stored_numbers(problem_), 1, within_reach(problem_.output().at), allocator),
      sums_(kSumsBytes, allocator) {}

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
    if (finite >= output_numbers(problem_) / 4) co_return finite;
    if (finite > most) best = range;
    most = std::max(most, finite);
  }
  input_ = best;
  co_return co_await run_reference();
}

PipelineVerifier::~PipelineVerifier() { cudaStreamSynchronize(arrays_.stream()); }

std::size_t PipelineVerifier::device_bytes(const Description& problem) {
  if (problem.output().at != Location::device) return kSumsBytes;
  return kSumsBytes + aligned_size(problem.output_bytes()) + aligned_size(stored_numbers(problem));
}

Steps<double> PipelineVerifier::run_reference() {
  ArrayPair arrays = arrays_.borrow();
  arrays.out = expected_.copy(0);
  if (problem_.inplace) arrays.in = arrays.out;
  prepare(arrays);
  co_await kPause;
  reference_(arrays);
  const noise::Tally tally = co_await compare(arrays);
  arrays_.release();
  // Among NaNs, the zero imaginary parts of a real signal's first and last bins prove nothing.
  co_return tally.square_size > 0 || tally.finite == output_numbers(problem_) ? tally.finite : 0;
}

void PipelineVerifier::prepare(ArrayPair arrays) const {
  if (!problem_.inplace) arrays_.poison(arrays.out);
  noise::launch_fill(arrays_.input_numbers(arrays.in), input_, arrays_.stream());
}

Steps<noise::Tally> PipelineVerifier::compare(ArrayPair arrays, bool clears_doubts) const {
  co_await kPause;
  cudaStream_t stream = arrays_.stream();
  auto* const on_device = static_cast<noise::Tally*>(sums_.data());
  detail::check(cudaMemsetAsync(on_device, 0, sizeof *on_device, stream), "cudaMemsetAsync");
  const Storage storage = problem_.output().type.storage;
  const auto count = static_cast<std::int64_t>(stored_numbers(problem_));
  noise::launch_compare({arrays.out, storage, count}, {expected_.copy(0), storage, count},
                        closeness_for(problem_), {static_cast<std::uint8_t*>(doubts_.copy(0)), clears_doubts},
                        on_device, stream);
  if (!problem_.inplace)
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
        closeness_for(problem_).of_mean / 8,
        4 * (transform.precision == Precision::f32 ? FLT_EPSILON : DBL_EPSILON), seed,
        divide_up(count, transform.batch) * divide_up(transform.batch, noise::Jitter::kMostBands),
        static_cast<noise::Jitter::Band*>(sums_.data())};
    detail::check(cudaMemsetAsync(sums_.data(), 0, kSumsBytes, stream), "cudaMemsetAsync");
    noise::launch_jitter({out, storage_for(transform.precision), count}, jitter, stream);
  });
  prepare(arrays);
  reference_(arrays);
}

Steps<CheckResult> PipelineVerifier::check(Run run) {
  co_await can_tell();
  prepare(arrays_.borrow());
  co_await kPause;
  run(arrays_.release());
  const ArrayPair arrays = arrays_.borrow();
  noise::Tally tally = co_await compare(arrays);
  for (std::uint64_t seed = 0; tally.wrong > 0 && seed < kMostJitteredRuns; ++seed) {
    run_with_jitter(arrays, seed);
    const noise::Tally in_doubt = co_await compare(arrays, true);
    tally.wrong = in_doubt.wrong;
  }
  arrays_.release();
  CheckResult result{std::sqrt(tally.square_error / std::max(tally.square_size, DBL_MIN)), {}};
  if (tally.changed > 0) result.fault = fmt::format("it changed {} numbers of its input", tally.changed);
  if (tally.wrong > 0) {
    result.fault =
        fmt::format("{} of {} numbers differ from the unfused result, with a relative error of {:.2g}",
                    tally.wrong, output_numbers(problem_), result.error);
  }
  co_return result;
}

}  // namespace fftune::detail
