#include "fft/strategies/overlap_save/lengths.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace fftune::detail {
namespace {

constexpr std::size_t kMostRanked = 4;
constexpr double kHopelessShare = 1.1;

/// Of a block whose spectrum stays in L2, or that lies on the chip.
double most_bytes(const DeviceLimits& limits) {
  return static_cast<double>(std::max(limits.l2_bytes / 4, limits.max_shared_per_block));
}

double bytes_of_block(const Description& problem, const Blocks::Sizes& lengths) {
  return std::reduce(lengths.begin(), lengths.end(),
                     static_cast<double>(bytes_of(given_filter(problem).type)), std::multiplies{});
}

/// Of a convolution of this shape, for each point and in any unit. Fitted to an H200.
double time_per_point(const Description& problem, const Blocks::Sizes& lengths, const DeviceLimits& limits) {
  constexpr std::int64_t kLongestQuickColumn = 512;
  const double bytes = bytes_of_block(problem, lengths);
  const bool has_quick_columns =
      lengths.size() > 1 && *std::max_element(lengths.begin(), lengths.end() - 1) <= kLongestQuickColumn;
  const double in_passes = (has_quick_columns ? 7.4 : 8.4) + (bytes > most_bytes(limits) ? 1.2 : 0);
  const bool fits = bytes <= static_cast<double>(limits.max_shared_per_block *
                                                 (lengths.size() > 1 ? limits.max_cluster : 1));
  return fits ? std::min(3 * std::pow(std::max(bytes / 8192, 1.0), 0.21), in_passes) : in_passes;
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
  std::vector<Blocks::Sizes> shapes(1);
  for (std::size_t a = 0; a < whole.size(); ++a) {
    for (const Blocks::Sizes& start : std::exchange(shapes, {})) {
      for (const std::int64_t length : lengths_for(whole[a], problem.filter()->taps[a], whole.size() == 1)) {
        shapes.emplace_back(start).push_back(length);
        if (bytes_of_block(problem, shapes.back()) > most_bytes(limits)) shapes.pop_back();
      }
    }
  }
  const double whole_time =
      static_cast<double>(transform_size(problem.fft())) * time_per_point(problem, whole, limits);
  std::vector<RankedLengths> ranked;
  for (const Blocks::Sizes& lengths : shapes) {
    const double share =
        Blocks(problem, lengths).points() * time_per_point(problem, lengths, limits) / whole_time;
    if (lengths != whole && share < kHopelessShare) ranked.push_back({lengths, share});
  }
  std::ranges::stable_sort(ranked, {}, &RankedLengths::share);
  ranked.resize(std::min(ranked.size(), kMostRanked));
  return ranked;
}

}  // namespace fftune::detail
