#include "fft/kernels/search/variant_search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "fft/kernels/lower/primes.hpp"
#include "fft/kernels/search/model.hpp"

namespace fftune::passes {
namespace {

using detail::DeviceLimits;
using kernels::ceil_div;

/// That a recipe can name.
constexpr int kLargestCluster = 16;
constexpr int kMostPointsPerThread = 128;

/// In clocks. Overlapping its launch tends to help a pass that is this short, and is worth a try on one that
/// is five times as long.
constexpr double kBriefPass = 30000;

bool allows(const std::vector<std::int64_t>& values, int value) {
  return values.empty() || std::ranges::find(values, value) != values.end();
}

std::vector<int> fixed_or(const std::vector<std::int64_t>& values, std::vector<int> free) {
  if (values.empty()) return free;
  std::vector<int> usable;
  for (const std::int64_t value : values) {
    usable.push_back(static_cast<int>(std::clamp<std::int64_t>(value, 0, 1 << 30)));
  }
  return usable;
}

/// The best of each, and each of the next best with the other's best.
void add_pairs(int first, int second, std::size_t depth, Precision precision, std::vector<Factors>& sets) {
  const std::vector<Factor>& a = factor_choices(first, precision);
  const std::vector<Factor>& b = factor_choices(second, precision);
  for (std::size_t i = 0; !a.empty() && !b.empty() && i < depth; ++i) {
    if (i < a.size() && i < b.size()) sets.push_back({a[i], b[i]});
    if (i > 0 && i < a.size() && first != second) sets.push_back({a[i], b[0]});
    if (i > 0 && i < b.size() && first != second) sets.push_back({a[0], b[i]});
  }
}

/// A length as two factors: to keep a large prime apart from the rest, or to give a cluster rows.
void add_divided(int length, bool wide, Precision precision, std::vector<Factors>& sets) {
  if (length < 1024 && largest_prime_factor(length) <= 19) return;
  std::multimap<double, int> ranked;
  for (const std::int64_t divisor : divisors(length)) {
    const auto a = static_cast<int>(divisor);
    std::vector<Factors> best;
    if (a > 1 && a < length) add_pairs(a, length / a, 1, precision, best);
    const double few_rows = 100.0 / std::min(a, length / a);
    if (!best.empty()) ranked.emplace(factors_cost(best[0], precision) + few_rows, a);
  }
  std::size_t taken = 0;
  for (const auto& [cost, a] : ranked) {
    if (taken++ < (wide ? 6U : 2U)) add_pairs(a, length / a, wide ? 3 : 1, precision, sets);
  }
}

std::vector<Factors> factor_sets(const Pass& pass, const DeviceLimits& limits, bool wide) {
  std::vector<Factors> sets;
  const std::int64_t most = std::int64_t{limits.max_cluster} * shared_capacity(pass.precision, 1, limits);
  const std::int64_t second = is_plane(pass) ? fft_length(pass, 1) : 1;
  if (fft_length(pass, 0) > most / second) return sets;
  const auto length = static_cast<int>(fft_length(pass, 0));
  if (is_plane(pass)) {
    add_pairs(length, static_cast<int>(second), wide ? 4 : 2, pass.precision, sets);
  } else {
    for (const Factor& factor : factor_choices(length, pass.precision)) {
      if (wide || sets.size() < 3) sets.push_back({factor});
    }
    if (!mixes_members(pass)) add_divided(length, wide, pass.precision, sets);
  }
  // A small first radix leaves longer runs for the first loads.
  for (std::size_t i = sets.size(); wide && i-- > 0;) {
    Factors ascending = sets[i];
    std::vector<int>& radices = ascending[0].radices;
    if (ascending[0].method != Method::radix || ascending[0].length / radices[0] >= 16) continue;
    std::ranges::reverse(radices);
    sets.push_back(std::move(ascending));
  }
  // A long Rader transform joins its element 0 inside a fused convolution.
  if (pass.origin.present)
    std::erase_if(sets, [](const Factors& f) { return f.back().method != Method::radix; });
  return sets;
}

/// Few enough that neighbouring tiles, which share cache lines, still run together.
int natural_stripes(const Pass& pass) {
  if (is_joined(pass)) return 1;
  for (int stripes = 16; stripes > 1; --stripes) {
    if (pass.repeats % stripes == 0) return stripes;
  }
  return pass.repeats <= 32 ? static_cast<int>(pass.repeats) : 1;
}

bool reads_short_runs(const Pass& pass, const Variant& variant, const DeviceLimits& limits) {
  return limits.compute_capability >= 80 && !pass.in_l2[0] && pass.in.element != kernels::Element::real &&
         contiguous_bytes(pass, variant, chain_of(pass, variant), false, true) <= 128;
}

bool can_overlap(const Pass& pass, const DeviceLimits& limits) {
  return limits.can_overlap_launches() && !is_joined(pass);
}

/// The blocks of a cluster wait together, which leaves device memory idle. So do the few blocks that an SM
/// holds of a reduction. Columns gain nothing from it, and get 0.
int natural_ahead(const Pass& pass, const Variant& variant, const DeviceLimits& limits) {
  if ((variant.cluster == 1 && !combines_members(pass)) || pass.axes[0].in.address != 1 ||
      pass.fusion.in.indirect || variant.grid != 0)
    return 0;
  return pass.term.extent > 1 ? 1 : ceil_div(limits.sm_count * variant.resident / variant.cluster, 4);
}

/// Those that the model cannot see. `clocks` are of the pass's best variant.
void set_switches(Variant& variant, const Pass& pass, double clocks, const DeviceLimits& limits) {
  variant.wide = reads_short_runs(pass, variant, limits) && !is_joined(pass);
  variant.overlap = can_overlap(pass, limits) && clocks < kBriefPass;
  if (combines_members(pass)) variant.ahead = natural_ahead(pass, variant, limits);
}

class VariantMaker {
 public:
  VariantMaker(const Pass& pass, const DeviceLimits& limits, const Fixed& fixed)
      : pass_(pass), limits_(limits), fixed_(fixed) {}

  std::vector<int> clusters(const Factors& factors) const {
    std::vector<int> sizes{1};
    const Chain chain = chain_of(pass_, {factors});
    int rows = kLargestCluster;
    for (std::size_t i = 0; i < chain.size(); ++i) {
      const bool flat = i > 0 && handoff_between(chain[i - 1], chain[i]) == Handoff::flat;
      rows = std::min(rows, flat ? 1 : chain[i].rows);
    }
    if (points_per_block(chain, 1) < 1024 || is_joined(pass_) || mixes_members(pass_)) return sizes;
    for (int size = 2; size <= std::min(rows, limits_.max_cluster); ++size) {
      const bool shares_bins = is_split_line(pass_) && (fft_length(pass_, 0) + 1) % size == 0;
      if ((size & (size - 1)) == 0 || (size == rows && size < 8) || shares_bins) sizes.push_back(size);
    }
    return sizes;
  }

  std::vector<int> fpbs() const {
    std::vector<int> counts;
    for (int count = 1; count <= 1024 && count / 2 < member_count(pass_); count *= 2) {
      counts.push_back(count);
      if (count >= 2 && count <= 8) counts.push_back(count + count / 2);
    }
    for (int& count : counts) count *= std::max(pass_.fusion.run.length, 1);
    // A block that the pass cannot choose may be filled by any number of short rows.
    if (is_joined(pass_)) counts.insert(counts.end(), {5, 7, 10, 14, 20, 24, 48});
    return fixed_or(fixed_.fpb, counts);
  }

  /// Those that give a thread whole butterflies in some stage.
  std::vector<int> epts(const Variant& variant) const {
    std::set<int> counts;
    const int points = variant.fpb * points_per_block(chain_of(pass_, variant), variant.cluster);
    for (const Factor& factor : variant.factors) {
      for (const int radix : factor.radices) {
        for (int count = radix; count <= 64; count *= 2) counts.insert(count);
      }
    }
    const int largest = *counts.rbegin();
    std::erase_if(counts, [&](int count) { return count < 4 || (count < largest && count > points / 16); });
    if (!fixed_.block.empty()) counts.clear();
    for (const int block : fixed_or(fixed_.block, {})) counts.insert(ceil_div(points, std::max(1, block)));
    return fixed_or(fixed_.ept, {counts.begin(), counts.end()});
  }

  /// Derives the block, the staging and the residency from the factors, ept, fpb and cluster.
  std::optional<RankedVariant> complete(Variant variant) const {
    if (variant.ept < 1 || variant.ept > kMostPointsPerThread || variant.fpb < 1 || variant.fpb > 1 << 14)
      return {};
    variant.paired = variant.paired && can_pair(pass_, variant.factors);
    variant.stage_in = variant.stage_out = false;
    variant.resident = 1;
    variant.grid = 0;
    if (!combines_members(pass_)) variant.ahead = 0;
    variant.async = variant.cluster > 1;
    Chain direct = chain_of(pass_, variant);
    variant.block =
        block_for(std::int64_t{variant.fpb} * points_per_block(direct, variant.cluster), variant.ept);
    if (obstacle_to(pass_, variant, direct, limits_) != nullptr) return {};
    if (is_real(pass_.job) || pass_.twist)
      direct = chain_of(pass_, variant);  // the block sets how bins are grouped
    variant.grid = fixed_.grid.empty() ? 0 : fixed_or(fixed_.grid, {0}).front();
    std::optional<RankedVariant> best = with_natural_residency(variant);
    for (const bool output : {false, true}) {
      if (!best || !gains_from_staging(variant, direct, output)) continue;
      Variant staged = best->variant;
      (output ? staged.stage_out : staged.stage_in) = true;
      const std::optional<RankedVariant> rival = with_natural_residency(staged);
      if (rival && rival->clocks < best->clocks) best = rival;
    }
    return best;
  }

  std::optional<RankedVariant> rank(const Variant& variant) const {
    const Chain chain = chain_of(pass_, variant);
    const bool allowed = allows(fixed_.ept, variant.ept) && allows(fixed_.fpb, variant.fpb) &&
                         allows(fixed_.block, variant.block) && allows(fixed_.grid, variant.grid) &&
                         (fixed_.resident == 0 || variant.resident == fixed_.resident);
    if (!allowed || variant.resident < 1 || obstacle_to(pass_, variant, chain, limits_) != nullptr) return {};
    return RankedVariant{variant, estimated_clocks(pass_, variant, chain, limits_)};
  }

  void add_shapes(const Factors& factors, std::vector<RankedVariant>& found) const {
    add_shapes(Variant{factors}, found);
    if (const std::optional<Variant> other = paired({factors})) add_shapes(*other, found);
  }

  /// With its smallest even radix next to the bins.
  std::optional<Variant> paired(Variant variant) const {
    std::vector<int>& radices = variant.factors.front().radices;
    const auto even =
        std::ranges::min_element(radices, {}, [](int radix) { return std::pair(radix % 2, radix); });
    std::rotate(even, even + 1, radices.end());
    variant.paired = true;
    return can_pair(pass_, variant.factors) ? std::optional(variant) : std::nullopt;
  }

 private:
  void add_shapes(Variant variant, std::vector<RankedVariant>& found) const {
    variant.stripes = natural_stripes(pass_);
    for (const int cluster : clusters(variant.factors)) {
      variant.cluster = cluster;
      const std::int64_t points = points_per_block(chain_of(pass_, variant), cluster);
      for (const int fpb : fpbs()) {
        if (fpb < 1 || fpb * points > shared_capacity(pass_.precision, 1, limits_)) continue;
        variant.fpb = fpb;
        for (const int ept : epts(variant)) {
          variant.ept = ept;
          if (auto ranked = complete(variant)) found.push_back(std::move(*ranked));
        }
      }
    }
  }

  int block_for(std::int64_t points, int ept) const {
    const auto needed = std::min<std::int64_t>(ceil_div<std::int64_t>(points, 32LL * ept) * 32, 1 << 20);
    for (const int block : fixed_or(fixed_.block, {})) {
      if (block >= needed) return block;
    }
    return static_cast<int>(needed);
  }

  std::optional<RankedVariant> with_natural_residency(Variant variant) const {
    variant.resident = natural_residency(pass_, variant, chain_of(pass_, variant), limits_);
    if (fixed_.resident != 0) variant.resident = std::min(variant.resident, fixed_.resident);
    return rank(variant);
  }

  bool gains_from_staging(const Variant& variant, const Chain& chain, bool output) const {
    if (can_stage_in_order(pass_, output)) return true;
    const double direct = contiguous_bytes(pass_, variant, chain, output, false);
    return direct <= 64 && contiguous_bytes(pass_, variant, chain, output, true) >= 2 * direct;
  }

  const Pass& pass_;
  const DeviceLimits& limits_;
  const Fixed& fixed_;
};

/// The model is least sure about factors and tile sizes, so repeating those counts against a variant.
double likeness(const Variant& a, const Variant& b) {
  const bool same_tile = a.fpb == b.fpb && a.cluster == b.cluster;
  const bool same_factors = a.factors == b.factors && a.paired == b.paired;
  if (same_tile && same_factors && a.block == b.block) return 1e6;
  const bool same_spread = a.cluster == b.cluster && a.factors.size() == b.factors.size();
  return (same_factors ? 0.04 : 0) + (same_tile ? 0.01 : 0) + (same_tile && same_factors ? 0.02 : 0) +
         (same_spread ? 0.015 : 0) + (a.ept == b.ept ? 0.01 : 0);
}

/// Where a cluster is needed, the largest often wins against the model. So those come early.
double underrating(const Variant& variant, const std::vector<RankedVariant>& picked) {
  const int first = picked.front().variant.cluster;
  return picked.size() == 1 && first > 1 && first < variant.cluster && variant.cluster == kLargestCluster
             ? 0.15
             : 0;
}

std::vector<Factors> reordered(const Factors& factors) {
  std::vector<Factors> sets;
  for (std::size_t f = 0; f < factors.size(); ++f) {
    Factors turned = factors;
    std::vector<int>& radices = turned[f].radices;
    for (std::size_t term = 1; term < radices.size(); ++term) {
      std::rotate(radices.begin(), radices.begin() + 1, radices.end());
      sets.push_back(turned);
    }
  }
  return sets;
}

class Neighbourhood {
 public:
  Neighbourhood(const VariantMaker& maker, const Variant& centre) : maker_(maker), centre_(centre) {}

  /// `doubt` is added to the model's ratio; a change that the model cannot see has only that.
  template <class Change>
  void vary(double doubt, Change change) {
    Variant variant = centre_;
    change(variant);
    add(maker_.rank(variant), doubt);
  }

  template <class Change>
  void reshape(double doubt, Change change) {
    Variant variant = centre_;
    change(variant);
    const std::vector<int> clusters = maker_.clusters(variant.factors);
    if (std::ranges::find(clusters, variant.cluster) != clusters.end()) add(maker_.complete(variant), doubt);
  }

  std::vector<Variant> ranked() const {
    std::vector<Variant> variants;
    for (const auto& [score, variant] : found_) {
      if (variant != centre_ && std::ranges::find(variants, variant) == variants.end())
        variants.push_back(variant);
    }
    return variants;
  }

 private:
  void add(const std::optional<RankedVariant>& ranked, double doubt) {
    if (!ranked || !own_) return;
    const double ratio = ranked->clocks / own_->clocks;
    // The model has had its say in the first offer, so it counts for little here.
    if (ratio < 1.5) found_.emplace(std::max(ratio - 1, ratio / 4 - 0.25) / 2 + doubt, ranked->variant);
  }

  const VariantMaker& maker_;
  const Variant& centre_;
  std::optional<RankedVariant> own_ = maker_.rank(centre_);
  std::multimap<double, Variant> found_;
};

}  // namespace

std::vector<RankedVariant> promising_variants(const Pass& pass, const DeviceLimits& limits,
                                              const Fixed& fixed, std::size_t count) {
  const VariantMaker maker(pass, limits, fixed);
  std::vector<RankedVariant> found;
  for (const Factors& factors : factor_sets(pass, limits, count > 1)) maker.add_shapes(factors, found);

  std::vector<RankedVariant> picked;
  std::vector<double> handicaps(found.size(), 1);
  while (picked.size() < count && !found.empty()) {
    std::size_t best = 0;
    for (std::size_t i = 1; i < found.size(); ++i) {
      if (found[i].clocks * handicaps[i] < found[best].clocks * handicaps[best]) best = i;
    }
    if (!picked.empty() && found[best].clocks * handicaps[best] > 2.5 * picked[0].clocks) break;
    picked.push_back(found[best]);
    for (std::size_t i = 0; i < found.size(); ++i)
      handicaps[i] += likeness(found[i].variant, found[best].variant) - underrating(found[i].variant, picked);
  }
  for (RankedVariant& one : picked) set_switches(one.variant, pass, picked.front().clocks, limits);
  return picked;
}

Variant quick_variant(const Pass& pass, const DeviceLimits& limits, const Fixed& fixed) {
  // In instructions. The first compile in about 0.4 s, and so many more are worth half the speed.
  constexpr double kFreeCode = 900;
  constexpr double kCostlyCode = 2200;
  const VariantMaker maker(pass, limits, fixed);
  std::vector<RankedVariant> found;
  for (const Factors& factors : factor_sets(pass, limits, true)) maker.add_shapes(factors, found);
  std::ranges::stable_sort(found, {}, &RankedVariant::clocks);
  RankedVariant best{found.at(0).variant, HUGE_VAL};
  for (const auto& [variant, clocks] : found) {
    if (clocks >= best.clocks) break;
    const double excess = std::max(code_size(pass, variant, chain_of(pass, variant)) - kFreeCode, 0.0);
    if (const double score = clocks * (1 + excess / kCostlyCode); score < best.clocks)
      best = {variant, score};
  }
  set_switches(best.variant, pass, found.front().clocks, limits);
  return best.variant;
}

std::vector<Variant> neighbours_of(const Pass& pass, const Variant& variant, const DeviceLimits& limits,
                                   const Fixed& fixed) {
  const VariantMaker maker(pass, limits, fixed);
  Neighbourhood around(maker, variant);
  const int wave = limits.sm_count * variant.resident / variant.cluster * variant.cluster;
  around.vary(0, [](Variant& v) { v.stored_twiddles = !v.stored_twiddles; });
  const Chain chain = chain_of(pass, variant);
  const bool repeats_stages = std::ranges::any_of(chain, kernels::convolves, &Link::method) ||
                              variant.grid != 0 || pass.term.extent > 1;
  if (repeats_stages) around.vary(-0.02, [](Variant& v) { v.reuse = !v.reuse; });
  if (!pass.in.streaming)
    around.vary(repeats_stages ? 0 : 0.04, [](Variant& v) { v.streaming = !v.streaming; });
  around.vary(0.02, [&](Variant& v) { v.stripes = v.stripes == 1 ? natural_stripes(pass) : 1; });
  around.vary(variant.async ? 0.01 : -0.1, [](Variant& v) { v.async = !v.async; });
  if (can_overlap(pass, limits) && estimated_clocks(pass, variant, chain, limits) < 5 * kBriefPass)
    around.vary(-0.1, [](Variant& v) { v.overlap = !v.overlap; });
  if (variant.wide || reads_short_runs(pass, variant, limits))
    around.vary(0.02, [](Variant& v) { v.wide = !v.wide; });
  around.vary(-0.05, [&](Variant& v) { v.ahead = v.ahead == 0 ? natural_ahead(pass, v, limits) : 0; });
  around.vary(0.00, [](Variant& v) { v.stage_in = !v.stage_in; });
  around.vary(-0.01, [](Variant& v) { v.stage_out = !v.stage_out; });
  around.vary(-0.04, [](Variant& v) { v.resident += ceil_div(v.resident, 5); });
  around.vary(-0.04, [](Variant& v) { v.resident -= ceil_div(v.resident, 5); });
  for (const int grid : fixed_or(fixed.grid, {0, wave}))
    around.vary(0.05, [&](Variant& v) {
      v.grid = grid;
      if (grid != 0 && combines_members(pass)) v.ahead = 0;
    });
  for (const int fpb :
       fixed_or(fixed.fpb, {variant.fpb * 2, variant.fpb / 2, variant.fpb + 1, variant.fpb - 1})) {
    const bool doubles = fpb == variant.fpb * 2 || fpb == variant.fpb / 2;
    around.reshape(doubles ? -0.03 : 0.03, [&](Variant& v) { v.fpb = fpb; });
  }
  for (const int ept : maker.epts(variant)) around.reshape(0, [&](Variant& v) { v.ept = ept; });
  for (const int cluster : maker.clusters(variant.factors)) {
    around.reshape(cluster > variant.cluster && variant.cluster > 1 ? -0.05 : 0,
                   [&](Variant& v) { v.cluster = cluster; });
  }
  around.reshape(-0.02, [&](Variant& v) {
    if (!std::exchange(v.paired, false)) v = maker.paired(v).value_or(v);
  });
  for (const Factors& factors : reordered(variant.factors)) {
    around.reshape(-0.01, [&](Variant& v) { v.factors = factors; });
  }
  return around.ranked();
}

}  // namespace fftune::passes
