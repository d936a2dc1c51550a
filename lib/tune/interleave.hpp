#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace fftune::detail {

/// Runs something so many times back to back, and gives the milliseconds of them all.
using Sampler = std::function<double(std::int64_t runs)>;

struct Sampling {
  double total_ms;  ///< of all samples, as far as the bounds on the rounds allow
  int fewest_rounds;
  int most_rounds;
  double sample_ms = 0;  ///< shorter runs are repeated within a sample, as in a program's loop
  std::int64_t most_runs = 1;
  int warm_runs = 1;  ///< after the first, unless that was long. Neither kind is a timing.
};

/// The median time of one run of each. It goes by the samples alone, so ranks that share those stay in step.
std::vector<double> interleaved_medians_ms(const std::vector<Sampler>& samplers, const Sampling& sampling);

}  // namespace fftune::detail
