#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "fft/tuning/trial_arrays.hpp"
#include "tune/steps.hpp"
#include "verify/verdict.hpp"

namespace fftune::detail {

/// A pipeline's expressions can be anything, so its result is compared with that of a reference.
///
/// At a threshold, a pole or a branch cut, two results may differ and both be right. So a number that differs
/// is excused if it moves as far in the reference, when that runs again with jitter on its transforms.
///
/// Its steps pause before each wait for the device, and between long kernels.
class PipelineVerifier {
 public:
  /// Enqueues one execution on the arrays' stream.
  using Run = std::function<void(ArrayPair)>;

  /// The reference is built on cuFFT, and gets arrays that kernels can reach. Throws OutOfMemory.
  PipelineVerifier(TrialArrays& arrays, Run reference, const std::shared_ptr<Allocator>& allocator);
  /// Waits for the stream.
  ~PipelineVerifier();

  static std::size_t device_bytes(const Description& problem);

  /// False if no input gave anything finite, so that a check would prove nothing. The first time, it runs the
  /// reference and keeps its result. Where the expressions make little of that finite, it tries other inputs.
  Steps<bool> can_tell();
  /// Every number of every output, gaps included, and that the input and the guard bands are preserved.
  Steps<CheckResult> check(Run run);

 private:
  struct Output {
    TrialArrays::Array expected;
    TrialArrays::Array doubts;
  };

  Steps<double> choose_input();
  /// Gives the share of finite numbers, in the output where that is least.
  Steps<double> run_reference();
  /// On borrowed arrays.
  void prepare(ArrayPair arrays) const;
  Steps<noise::Tally> compare(ArrayPair arrays, std::size_t output, bool clears_doubts = false) const;
  void run_with_jitter(ArrayPair arrays, std::uint64_t seed) const;

  TrialArrays& arrays_;
  const Description& problem_;
  Run reference_;
  std::vector<Output> outputs_;
  DeviceBuffer sums_;  ///< a tally, or the bands of a jitter
  noise::Range input_{};
  std::optional<double> finite_;
};

}  // namespace fftune::detail
