#include "fft/kernels/lower/lanes.hpp"

#include <algorithm>

namespace fftune::passes {

using kernels::Method;

namespace {

LaneOrder coalescing_order(const kernels::Map& address, bool scattered_points) {
  const long long point = scattered_points ? 16 * address.point : address.point;
  const std::array<long long, 4> strides{point, point, address.row, address.member[0]};
  LaneOrder order{kLow, kHigh, kRow, kMember};
  std::ranges::stable_sort(order, {}, [&](ItemCoordinate coordinate) { return strides[coordinate]; });
  return order;
}

}  // namespace

ItemCoordinates item_extents(const kernels::Phase& phase, int step, int members) {
  return {low_items(phase, step), high_items(phase, step), phase.rows_per_block, members};
}

kernels::Lanes lanes_of(const LaneOrder& order, const ItemCoordinates& extents) {
  ItemCoordinates divisors{};
  int divisor = 1;
  for (const ItemCoordinate coordinate : order) {
    divisors[coordinate] = divisor;
    divisor *= extents[coordinate];
  }
  return {divisors[kMember], divisors[kRow], divisors[kHigh], divisors[kLow]};
}

std::vector<LaneOrder> lane_orders(const kernels::Kernel& kernel, int phase, int step) {
  const kernels::Phase& own = kernel.phase[phase];
  const bool reads_global = phase == 0 && step == 0;
  const bool writes_global = phase + 1 == kernel.phases && step + 1 == kernels::step_count(own);
  if (reads_global || writes_global) {
    const kernels::Port& port = writes_global ? own.out : own.in;
    return {coalescing_order(port.address, own.method == Method::rader || port.order != kernels::kNoTable)};
  }
  const ItemCoordinates extents = item_extents(own, step, kernel.blocking.members);
  const auto signature = [&](const LaneOrder& order) {
    std::vector<ItemCoordinate> moving(order.begin(), order.end());
    std::erase_if(moving, [&](ItemCoordinate coordinate) { return extents[coordinate] == 1; });
    return moving;
  };
  // Of equal choices the first wins, so those that share a twiddle across a warp come first.
  constexpr std::array<LaneOrder, 6> kOrders{{{kMember, kRow, kHigh, kLow},
                                              {kMember, kRow, kLow, kHigh},
                                              {kRow, kHigh, kLow, kMember},
                                              {kRow, kLow, kHigh, kMember},
                                              {kHigh, kLow, kRow, kMember},
                                              {kLow, kHigh, kRow, kMember}}};
  std::vector<LaneOrder> orders;
  for (const LaneOrder& order : kOrders) {
    const auto is_same = [&](const LaneOrder& other) { return signature(other) == signature(order); };
    if (std::ranges::none_of(orders, is_same)) orders.push_back(order);
  }
  return orders;
}

std::vector<ItemCoordinates> sample_items(const LaneOrder& order, const ItemCoordinates& extents, int group) {
  constexpr int kSamples = 6;
  const int items = extents[0] * extents[1] * extents[2] * extents[3];
  const int groups = kernels::ceil_div(items, group);
  // An odd step, so that the samples do not all start alike.
  const int step = groups <= kSamples ? 1 : (groups / kSamples - 1) | 1;
  std::vector<ItemCoordinates> sampled;
  for (int sample = 0; sample < std::min(groups, kSamples); ++sample) {
    for (int item = sample * step * group; item < std::min(items, (sample * step + 1) * group); ++item) {
      ItemCoordinates& coordinates = sampled.emplace_back();
      int rest = item;
      for (const ItemCoordinate coordinate : order) {
        coordinates[coordinate] = rest % extents[coordinate];
        rest /= extents[coordinate];
      }
    }
  }
  return sampled;
}

int table_cost(const kernels::Kernel& kernel, int phase, int step, const std::vector<ItemCoordinates>& items,
               int group) {
  const kernels::Phase& own = kernel.phase[phase];
  const bool multiplies =
      (kernels::convolves(own.method) || own.method == Method::retangle) && step == own.stages - 1;
  const bool filters = own.out.filter.table != kernels::kNoTable && step + 1 == kernels::step_count(own);
  const bool mixes = own.in.filter.table != kernels::kNoTable && step == 0;
  if (!multiplies && !filters && !mixes) return 0;
  const kernels::Map& map = (multiplies ? own.spectrum : filters ? own.out.filter : own.in.filter).index;
  int cost = 0;
  std::vector<long long> lines;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const ItemCoordinates& item = items[i];
    const long long index =
        item[kMember] * map.member[0] + item[kRow] * map.row + (item[kHigh] + item[kLow]) * map.point;
    if (i % group == 0) lines.clear();
    if (std::ranges::find(lines, index / group) != lines.end()) continue;
    lines.push_back(index / group);
    ++cost;
  }
  return cost;
}

}  // namespace fftune::passes
