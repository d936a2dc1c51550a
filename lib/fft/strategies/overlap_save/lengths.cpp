#include "fft/strategies/overlap_save/lengths.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fftune::detail {
namespace {

constexpr std::size_t kMostRanked = 4;
constexpr double kHopelessShare = 1.3;
/// What a cluster can hold, in shared memories of a block.
constexpr double kMostHeld = 8;

/// Of a convolution of so many points, for each of them. A copy takes 1.
double time_per_point(const Description& problem, double points, const DeviceLimits& limits) {
  const double bytes = points * static_cast<double>(bytes_of(given_filter(problem).type));
  const double held = bytes / static_cast<double>(limits.max_shared_per_block);
  if (held > kMostHeld) return 3.6;
  if (held > 1) return 2.8 + 0.1 * held;
  return 1.5 + 1.2 * held;
}

/// Powers of two, and for several axes, whose waste multiplies, those between.
Blocks::Sizes lengths_for(std::int64_t positions, std::int64_t taps, bool is_lone) {
  Blocks::Sizes lengths{positions};
  for (std::int64_t power = is_lone ? 512 : 16; power < positions; power *= 2) {
    lengths.push_back(power);
    if (!is_lone && power >= 64) lengths.push_back(power / 2 * 3);
  }
  std::erase_if(lengths, [&](std::int64_t length) {
    return length != positions && (length > positions || 2 * length < 3 * taps);
  });
  return lengths;
}

}  // namespace

std::vector<RankedLengths> promising_lengths(const Description& problem, const DeviceLimits& limits) {
  const Blocks::Sizes whole = transformed_shape(problem.fft());
  const double most_points = (limits.max_cluster > 1 ? kMostHeld : 1) *
                             static_cast<double>(limits.max_shared_per_block) /
                             static_cast<double>(bytes_of(given_filter(problem).type));
  std::vector<std::pair<Blocks::Sizes, double>> shapes{{{}, 1}};
  for (std::size_t a = 0; a < whole.size(); ++a) {
    for (const auto& [start, points] : std::exchange(shapes, {})) {
      for (const std::int64_t length : lengths_for(whole[a], problem.filter()->taps[a], whole.size() == 1)) {
        if (points * static_cast<double>(length) > most_points) continue;
        shapes.emplace_back(start, points * static_cast<double>(length)).first.push_back(length);
      }
    }
  }
  const auto all = static_cast<double>(transform_size(problem.fft()));
  std::vector<RankedLengths> ranked;
  for (const auto& [lengths, points] : shapes) {
    const double share = Blocks(problem, lengths).points() * time_per_point(problem, points, limits) /
                         (all * time_per_point(problem, all, limits));
    if (lengths != whole && share < kHopelessShare) ranked.push_back({lengths, share});
  }
  std::ranges::stable_sort(ranked, {}, &RankedLengths::share);
  ranked.resize(std::min(ranked.size(), kMostRanked));
  return ranked;
}

}  // namespace fftune::detail
