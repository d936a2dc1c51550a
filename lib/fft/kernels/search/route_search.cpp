#include "fft/kernels/search/route_search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "fft/kernels/lower/folding.hpp"
#include "fft/kernels/lower/leg.hpp"
#include "fft/kernels/lower/primes.hpp"
#include "fft/kernels/lower/reduction.hpp"
#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/search/model.hpp"
#include "fftune/error.hpp"
#include "graph/layout.hpp"

namespace fftune::passes {
namespace {

using detail::DeviceLimits;

/// A shorter axis always runs best in one pass.
constexpr std::int64_t kShortestDivided = 2048;

/// A block holds enough shorter columns to move them in long runs.
constexpr std::int64_t kShortestLongColumn = 1000;

/// More axes have too many orders to try.
constexpr std::size_t kMostOrderedAxes = 3;

/// Ranks the ways to cut an axis into pieces by their lengths alone, so that few need the full model.
class PieceRanker {
 public:
  PieceRanker(Precision precision, const DeviceLimits& limits, bool contiguous, bool halved)
      : precision_(precision),
        capacity_(shared_capacity(precision, 1, limits)),
        copy_cost_(copy_cost(precision, limits)),
        contiguous_(contiguous),
        halved_(halved) {}

  void add(Leg::Kind kind, std::int64_t work) {
    const std::vector<std::int64_t> parts = divisors(work);
    for (const std::int64_t first : parts) {
      consider(kind, {first, work / first});
      if (work < capacity_ * 16LL) continue;
      for (const std::int64_t second : parts) {
        if (work / first % second == 0) consider(kind, {first, second, work / first / second});
      }
    }
  }

  void take_best(std::size_t count, std::vector<Leg>& legs) {
    for (auto entry = ranked_.begin(); entry != ranked_.end() && count > 0; ++entry, --count) {
      legs.push_back(entry->second);
    }
    ranked_.clear();
  }

 private:
  /// In issue slots per point.
  double pass_cost(std::int64_t length, int ffts, int columns) const {
    const std::vector<Factor>& choices = factor_choices(static_cast<int>(length), precision_);
    if (choices.empty()) return HUGE_VAL;
    const double work = ffts * factor_cost(choices[0], precision_) + 25;
    const double crowding = std::min(1.0 * product_of(choices[0].radices) * columns / capacity_, 4.0);
    return std::hypot(copy_cost_, work) * (1 + 0.4 * crowding);
  }

  void consider(Leg::Kind kind, const std::vector<std::int64_t>& pieces) {
    if (std::ranges::min(pieces) < 2 || std::ranges::max(pieces) > capacity_) return;
    const int columns = 128 / value_bytes(precision_);
    Leg leg{kind, {pieces.begin(), pieces.end()}};
    double cost = 0;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (kind == Leg::Kind::split) {
        cost += pass_cost(pieces[i], 1, columns);
      } else if (i + 1 < pieces.size()) {
        cost += 1.5 * pass_cost(pieces[i], 1, columns);
      } else {
        cost += pass_cost(pieces[i], 2, contiguous_ ? 2 : columns);
      }
      // A piece's length is the width of the other passes' rows.
      cost *= (pieces[i] % columns == 0 ? 1 : 1.01) * (1 + 1.0 / static_cast<double>(pieces[i]));
    }
    if (halved_ && kind == Leg::Kind::split && pieces[0] % 2 != 0) cost *= 1.6;
    if (std::isfinite(cost)) ranked_.emplace(cost * product_of(leg.pieces), std::move(leg));
  }

  Precision precision_;
  int capacity_;
  double copy_cost_;
  bool contiguous_;
  bool halved_;
  std::multimap<double, Leg> ranked_;
};

/// For a real axis that leaves an SM no room for a second block, or needs a cluster.
void add_split_lines(std::int64_t length, Precision precision, const DeviceLimits& limits,
                     std::vector<Leg>& legs) {
  const std::int64_t capacity = shared_capacity(precision, 1, limits);
  if (limits.max_cluster == 1 || length < capacity || length > limits.max_cluster * capacity) return;
  std::multimap<double, Leg> ranked;
  for (const std::int64_t first : divisors(length)) {
    if (first % 2 != 0 || first < 32 || first > 512) continue;
    const Leg leg{Leg::Kind::line, {static_cast<int>(first), static_cast<int>(length / first)}};
    double cost = 0;
    for (const int points : {leg.pieces[0] / 2, leg.pieces[1]}) {
      const std::vector<Factor>& choices = factor_choices(points, precision);
      cost += choices.empty() ? HUGE_VAL : factor_cost(choices[0], precision);
    }
    // The first piece has one more bin than pairs.
    if (std::isfinite(cost)) ranked.emplace(cost * (1 + 1.0 / static_cast<double>(first)), leg);
  }
  for (const Leg& leg : ranked | std::views::values | std::views::take(3)) legs.push_back(leg);
}

std::vector<Leg> legs_for(const detail::Dim& dim, bool halved, Precision precision,
                          const DeviceLimits& limits) {
  std::vector<Leg> legs{{Leg::Kind::line}};
  const std::int64_t length = dim.length;
  if (length < kShortestDivided || length > kLongestAxis) return legs;
  if (halved) add_split_lines(length, precision, limits, legs);
  PieceRanker ranker(precision, limits, dim.istride == 1, halved);
  ranker.add(Leg::Kind::split, length);
  ranker.take_best(6, legs);
  if (largest_prime_factor(length) <= 31) return legs;

  const std::int64_t least = 2 * length - 2;
  for (const std::int64_t work :
       smooth_numbers(least, std::min(least + least / 5, longest_convolution(precision)), 7)) {
    if (work % 64 == 0) ranker.add(Leg::Kind::bluestein, work);
  }
  ranker.take_best(6, legs);
  if (length <= longest_convolution(precision) && is_prime(length) &&
      largest_prime_factor(length - 1) <= 31) {
    ranker.add(Leg::Kind::rader, length - 1);
    ranker.take_best(2, legs);
  }
  return legs;
}

/// Planes of whole rows, which are the last axis. Their other axis is a short one further off, or a piece of
/// a long one.
void add_planes_of_rows(const detail::Description& problem, const std::vector<int>& axes,
                        const DeviceLimits& limits, std::vector<Leg>& legs) {
  const std::vector<std::int64_t>& shape = problem.fft().shape;
  const std::int64_t row = shape[axes.back()] / (detail::has_real_signal(problem.fft()) ? 2 : 1) + 1;
  const std::int64_t most_rows = shared_capacity(problem.precision(), 1, limits) / row;
  const std::int64_t column = shape[axes.rbegin()[1]];
  if (column < kShortestLongColumn) return;
  for (const int axis : std::span(axes).first(axes.size() - 2)) {
    if (shape[axis] <= 2 * most_rows) legs.push_back({Leg::Kind::plane, {}, axes.back(), axis});
  }
  std::vector<std::int64_t> parts = divisors(column);
  std::erase_if(parts,
                [&](std::int64_t rows) { return rows == 1 || rows > std::min(most_rows, column / 64); });
  for (const std::int64_t rows : parts | std::views::reverse | std::views::take(3))
    legs.push_back({Leg::Kind::plane, {static_cast<int>(rows), static_cast<int>(column / rows)}});
}

/// Goes on with each leg of the axes that are left, which are ascending. Their order is free only where it
/// changes how much is transformed, or which lines a reduction ends on.
void collect_routes(const detail::Description& problem, const std::map<int, std::vector<Leg>>& legs_by_axis,
                    const std::vector<int>& axes, const DeviceLimits& limits, Route& route,
                    std::vector<Route>& routes) {
  if (axes.empty()) return routes.push_back(route);
  const bool prunes = is_partial(problem, detail::Side::input) || is_partial(problem, detail::Side::output);
  const bool is_free = (prunes || run_of(problem).length > 1) && legs_by_axis.size() <= kMostOrderedAxes &&
                       !(route.empty() && detail::has_real_signal(problem.fft()));
  for (const int axis : axes | std::views::reverse | std::views::take(is_free ? axes.size() : 1)) {
    std::vector<Leg> legs = legs_by_axis.at(axis);
    if (axes.size() > 1) legs.push_back({Leg::Kind::plane});
    if (axes.size() > 1 && route.empty() && axis == axes.back())
      add_planes_of_rows(problem, axes, limits, legs);
    for (Leg& leg : legs) {
      std::vector<int> rest = axes;
      std::erase(rest, axis);
      if (leg.kind == Leg::Kind::plane) std::erase(rest, leg.across >= 0 ? leg.across : int{rest.back()});
      if (axis != axes.back()) leg.axis = axis;
      route.push_back(leg);
      collect_routes(problem, legs_by_axis, rest, limits, route, routes);
      route.pop_back();
    }
  }
}

/// Fewer terms leave more blocks to fill the GPU, and more partial results to write.
std::vector<Leg> reducing_legs(const detail::Description& problem) {
  const std::int64_t span = reduced_span(problem);
  std::vector<Leg> legs;
  for (std::int64_t most = kMostTerms; most >= 1; most /= 2) {
    const std::int64_t pieces = kernels::ceil_div(span, most);
    Leg leg{Leg::Kind::reduce, {static_cast<int>(kernels::ceil_div(span, pieces))}};
    if (!legs.empty() && legs.back().pieces[0] == leg.pieces[0]) continue;
    // The later passes wait for each term's loads, so they take few terms, and equally many.
    for (std::int64_t left =
             run_of(problem).length / span * kernels::ceil_div<std::int64_t>(span, leg.pieces[0]);
         left > 1;) {
      const double passes = std::ceil(std::log2(static_cast<double>(left)) / 5);
      leg.pieces.push_back(static_cast<int>(std::ceil(std::pow(left, 1 / passes))));
      left = kernels::ceil_div<std::int64_t>(left, leg.pieces.back());
    }
    legs.push_back(std::move(leg));
  }
  legs.push_back({Leg::Kind::reduce});
  return legs;
}

std::vector<Route> routes_for(const detail::Description& problem, const DeviceLimits& limits) {
  const std::vector<detail::Dim> dims = detail::dims_of(problem);
  const std::vector<int> axes = detail::axes_of(problem.fft());
  std::map<int, std::vector<Leg>> legs_by_axis;
  for (const int axis : axes) {
    detail::Dim dim = dims[axis + 1];
    bool halved = detail::has_real_signal(problem.fft()) && axis == axes.back();
    if (detail::is_cosine(problem.fft())) {
      const Folding folding = folding_of(detail::cosine_of(problem.fft()), dim.length);
      dim.length = folding.length;
      halved = folding.kind != Kind::c2c;
    }
    legs_by_axis[axis] = legs_for(dim, halved, problem.precision(), limits);
    if (halved && dim.length % 2 != 0) legs_by_axis[axis].push_back({Leg::Kind::twins});
  }
  std::vector<Route> routes;
  Route partial;
  collect_routes(problem, legs_by_axis, axes, limits, partial, routes);
  if (run_of(problem).length == 1) return routes;
  std::vector<Route> reducing;
  for (const Leg& leg : reducing_legs(problem)) {
    for (const Route& route : routes) reducing.emplace_back(route).push_back(leg);
  }
  return reducing;
}

/// Equal for passes that the model cannot tell apart.
std::vector<std::int64_t> pass_signature(const Pass& pass) {
  std::vector<std::int64_t> signature{static_cast<int>(pass.job),
                                      member_count(pass),
                                      pass.in.limit,
                                      pass.out.limit,
                                      pass.in.order,
                                      pass.out.order,
                                      pass.term.extent,
                                      pass.out.abreast,
                                      pass.fusion.bins.mixes,
                                      pass.fusion.out.mixes,
                                      pass.in.fused,
                                      pass.out.fused,
                                      pass.twist.has_value(),
                                      can_stage_in_order(pass, false),
                                      can_stage_in_order(pass, true)};
  std::vector<Index> indices = pass.axes;
  indices.push_back(pass.members.front());
  for (const Index& index : indices) {
    signature.insert(signature.end(), {index.extent, index.in.address, index.out.address});
  }
  return signature;
}

}  // namespace

std::vector<RankedRoute> promising_routes(const detail::Description& problem, const DeviceLimits& limits,
                                          const Fixed& fixed) {
  std::map<std::vector<std::int64_t>, double> known;
  const auto clocks_of = [&](const Pass& pass) {
    const auto [entry, is_new] = known.try_emplace(pass_signature(pass), HUGE_VAL);
    if (!is_new) return entry->second;
    for (const RankedVariant& best : promising_variants(pass, limits, fixed, 1)) entry->second = best.clocks;
    return entry->second;
  };
  std::vector<RankedRoute> ranked;
  for (const Route& route : routes_for(problem, limits)) {
    try {
      const Schedule schedule = schedule_of(problem, route);
      double clocks = 0;
      for (const Pass& pass : schedule.passes) clocks += clocks_of(pass);
      if (std::isfinite(clocks)) ranked.push_back({route, schedule.passes.size(), clocks});
    } catch (const InputError&) {
      continue;  // the route does not suit this kind or layout
    }
  }
  std::ranges::stable_sort(ranked, {}, &RankedRoute::clocks);
  return ranked;
}

}  // namespace fftune::passes
