#pragma once

#include <map>
#include <span>
#include <string>

#include "device/jit.hpp"
#include "fft/strategies/unfused/device/chunk.hpp"
#include "graph/description.hpp"

namespace fftune::detail {

/// The files of device/ and those of our FFT kernels, which the build embeds.
std::span<const SourceFile> elementwise_files();

/// A kernel for each element-wise step of a pipeline, which takes a Chunk and the UserArguments. The batch
/// and the size of a chunk are not compiled in.
struct ElementwiseSource {
  JitSource source;
  std::map<kernels::unfused::Step, std::string> names;
};

ElementwiseSource elementwise_source(const Description& problem, int compute_capability);

}  // namespace fftune::detail
