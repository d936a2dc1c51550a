#include "fft/kernels/search/join_search.hpp"

#include <algorithm>
#include <cmath>

namespace fftune::passes {
namespace {

using kernels::ceil_div;

bool gains_from_joining(std::span<const Pass> passes, const detail::DeviceLimits& limits) {
  const auto slices = static_cast<std::size_t>(slice_count(passes));
  // An H100 keeps about a third of its L2 between two passes, since each half copies what it reads from the
  // other.
  return slices >= 3 && 3 * slice_bytes(passes) <= limits.l2_bytes &&
         2 * slices * slice_bytes(passes) > limits.l2_bytes;
}

}  // namespace

std::vector<PassRange> promising_ranges(const std::vector<Pass>& passes, const detail::DeviceLimits& limits) {
  std::vector<PassRange> ranges;
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    if (pass > 0 &&
        gains_from_joining(PassRange{ranges.back().first, ranges.back().count + 1}.of(passes), limits)) {
      ++ranges.back().count;
    } else {
      ranges.push_back({pass});
    }
  }
  return ranges;
}

double crowding(std::span<const Pass> passes, const detail::DeviceLimits& limits) {
  return 5 * slice_bytes(passes) > limits.l2_bytes ? 1.15 : 1;
}

Fixed joined_in(Fixed fixed, int block, int resident) {
  fixed.block = {block};
  fixed.resident = resident;
  return fixed;
}

std::vector<RankedBlock> promising_blocks(std::span<const Pass> passes, const detail::DeviceLimits& limits,
                                          const Fixed& fixed) {
  // Smaller blocks spend too much on their tickets, and fewer threads cannot hide the wait for one.
  std::vector<RankedBlock> ranked{{256, 2}, {256, 3}, {128, 4}, {512, 1}, {384, 2}};
  for (RankedBlock& one : ranked) {
    const bool is_allowed = fixed.block.empty() || std::ranges::count(fixed.block, one.block) != 0;
    for (const Pass& pass : passes) {
      const auto found = promising_variants(pass, limits, joined_in(fixed, one.block, one.resident), 1);
      one.clocks += found.empty() || !is_allowed ? HUGE_VAL : found.front().clocks;
    }
  }
  std::erase_if(ranked, [](const RankedBlock& one) { return std::isinf(one.clocks); });
  std::ranges::stable_sort(ranked, {}, &RankedBlock::clocks);
  return ranked;
}

void time_joined(std::span<const Pass> passes, std::span<Variant> variants,
                 const detail::DeviceLimits& limits) {
  // A group's last tile is seldom full, so a group should have many.
  constexpr std::int64_t kFewestTiles = 24;
  std::int64_t group = 1;
  for (std::size_t p = 0; p < passes.size(); ++p)
    group = std::max(group,
                     ceil_div(kFewestTiles * variants[p].fpb, member_count(passes[p]) / slice_count(passes)));
  const auto fitting = static_cast<std::int64_t>(limits.l2_bytes / 16 / slice_bytes(passes));
  variants.front().group = static_cast<int>(std::clamp<std::int64_t>(fitting, 1, group));
  // By then, the tiles that were running have ended.
  for (Variant& variant : variants.subspan(1)) variant.lag = limits.sm_count * variant.resident * 5 / 4;
}

std::vector<Design> retimed(const Design& design, PassRange range) {
  std::vector<Design> designs;
  const auto change = [&](int Variant::* field, PassRange part, int value) {
    if (value < 1 || value == design.variants[part.first].*field) return;
    for (Variant& variant : part.of(designs.emplace_back(design).variants)) variant.*field = value;
  };
  const PassRange later{range.first + 1, range.count - 1};
  const Variant& first = design.variants[range.first];
  const int lag = design.variants[later.first].lag;
  for (const int value : {lag * 2 / 3, lag * 3 / 2}) change(&Variant::lag, later, value);
  for (const int value : {first.group / 2, first.group * 2}) change(&Variant::group, {range.first}, value);
  return designs;
}

}  // namespace fftune::passes
