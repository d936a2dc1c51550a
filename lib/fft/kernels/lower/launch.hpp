#pragma once

#include <cstddef>
#include <string>

#include "device/limits.hpp"
#include "fft/kernels/lower/call_sizes.hpp"
#include "fft/kernels/lower/pass.hpp"
#include "fft/kernels/lower/variant.hpp"

namespace fftune::passes {

/// A pass with everything settled: the kernel to compile, and what it needs to run.
struct LoweredKernel {
  Pass pass;  ///< with the kernel's own tables added
  Variant variant;
  kernels::Kernel kernel{};
  std::size_t shared_bytes = 0;
  kernels::Fusion fusion{};      ///< if the pass has a pipeline
  kernels::Folds folds[2] = {};  ///< of the input and the output
  std::string user{};            ///< what user_members() gives for its pipeline
  CallSizes sizes{};
};

/// Throws InputError, with the reason, when the variant does not suit the pass or the device.
LoweredKernel spec_of(const Pass& pass, const Variant& variant, const detail::DeviceLimits& limits);

}  // namespace fftune::passes
