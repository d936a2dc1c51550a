#include "tune/interleave.hpp"

#include <algorithm>
#include <numeric>

#include "tune/rules.hpp"

namespace fftune::detail {
namespace {

/// Gives the runs of one sample.
std::int64_t warm_up(const Sampler& sampler, const Sampling& sampling) {
  double time_ms = sampler(1);
  for (int run = 0; run < sampling.warm_runs && time_ms < sampling.total_ms; ++run) time_ms = sampler(1);
  if (time_ms * static_cast<double>(sampling.most_runs) <= sampling.sample_ms) return sampling.most_runs;
  return std::max<std::int64_t>(static_cast<std::int64_t>(sampling.sample_ms / time_ms), 1);
}

}  // namespace

std::vector<double> interleaved_medians_ms(const std::vector<Sampler>& samplers, const Sampling& sampling) {
  std::vector<std::int64_t> runs;
  runs.reserve(samplers.size());
  for (const Sampler& sampler : samplers) runs.push_back(warm_up(sampler, sampling));

  std::vector<std::size_t> order(samplers.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::vector<double>> samples(samplers.size());
  double spent_ms = 0;
  for (int rounds = 0;
       rounds < sampling.fewest_rounds || (rounds < sampling.most_rounds && spent_ms < sampling.total_ms);
       ++rounds) {
    for (const std::size_t i : order) {
      const double time_ms = samplers[i](runs[i]);
      samples[i].push_back(time_ms / static_cast<double>(runs[i]));
      spent_ms += time_ms;
    }
    std::ranges::reverse(order);  // so that a steady trend favours no one
  }

  std::vector<double> medians(samplers.size());
  std::ranges::transform(samples, medians.begin(), median_of);
  return medians;
}

}  // namespace fftune::detail
