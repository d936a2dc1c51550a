#pragma once

// Kernels for an open problem, which serve its whole family. Nothing in their source may depend on the sizes
// of the problem that happened to open the family, or another process would compile them again.

#include "fft/kernels/lower/chain.hpp"
#include "fft/kernels/lower/launch.hpp"
#include "fft/kernels/lower/route.hpp"

namespace fftune::passes {

/// Throws InputError unless our kernels take this open problem by this route.
void require_openable(const detail::Description& problem, const Route& route);

/// The last step for a spec: what a call may change now stands for an argument.
void open_spec(LoweredKernel& spec, const Chain& chain);

}  // namespace fftune::passes
