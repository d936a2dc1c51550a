#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string>
#include <vector>

#include "fftune/options.hpp"
#include "graph/description.hpp"
#include "verify/measurement.hpp"

namespace fftune::detail {

class TrialArrays;

/// Another way to compute a problem, to be timed beside the plan.
struct Contender {
  using Run = std::function<void(const void* in, void* out, cudaStream_t stream)>;

  std::string name;
  /// Untimed. `filter` is as for Plan::set_filter, or null, and lasts for this call and the work that it puts
  /// on `stream`. Declines by giving nothing or by throwing.
  std::function<Run(const Problem& problem, const void* filter, cudaStream_t stream)> make;
};

/// Makes the plan, checks it on arrays of the whole size, and times it beside the baseline, the floor
/// and the contenders, at addresses that it has not seen. The memory limit binds the plan alone. Throws
/// OutOfMemory if the arrays do not fit. A pipeline is checked against the baseline, and no contender runs
/// it.
Measurement measure(const Description& problem, const Options& options,
                    const std::vector<Contender>& contenders = {});

/// The median time of each, measured in the same way. They run on the arrays' stream.
std::vector<double> race_times_ms(TrialArrays& arrays, const std::vector<Contender::Run>& runs);

}  // namespace fftune::detail
