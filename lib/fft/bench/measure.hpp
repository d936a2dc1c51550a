#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fftune/options.hpp"
#include "fftune/result.hpp"
#include "graph/description.hpp"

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

struct ContenderResult {
  std::string name;
  double time_ms = 0;  ///< 0 if it declined
  double error = 0;
  std::optional<std::string> fault;  ///< why it declined, or what is wrong with its result
};

/// Times are medians, and 0 where there is none.
struct Measurement {
  TuneResult result;
  double time_ms = 0;
  double baseline_ms = 0;  ///< PlainCufft, if the device has room for it
  double patient_ms = 0;   ///< the same with the patient JIT, for a bare FFT on the device
  double floor_ms = 0;     ///< a copy of as many bytes; for data on the host, over the link both ways at once
  double error = 0;        ///< relative L2, over sampled bins, or over all of a pipeline's output
  std::optional<std::string> fault;
  std::vector<ContenderResult> contenders;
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
