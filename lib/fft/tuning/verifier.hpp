#pragma once

#include <functional>
#include <memory>

#include "fft/tuning/trial_arrays.hpp"
#include "tune/steps.hpp"
#include "verify/verdict.hpp"

namespace fftune::detail {

/// Device memory that a check takes for its sums.
inline constexpr std::size_t kVerifierBytes = 33 * 1024;

/// Checks the transform that `run` enqueues on the arrays' stream. For conv and corr, `run` uses the filter
/// of TrialArrays::write_filter(). Each run goes into a poisoned output, and all sums are made on the device.
/// It pauses before each wait for the device, and between long kernels.
Steps<CheckResult> verifying_transform(TrialArrays& arrays, std::function<void(ArrayPair)> run, Rigour rigour,
                                       std::shared_ptr<Allocator> allocator);
/// The same, at once.
CheckResult verify_transform(TrialArrays& arrays, const std::function<void(ArrayPair)>& run, Rigour rigour,
                             std::shared_ptr<Allocator> allocator = nullptr);

}  // namespace fftune::detail
