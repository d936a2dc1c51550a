#include "fft/kernels/lower/join.hpp"

#include <algorithm>
#include <map>

#include "device/bytes.hpp"
#include "fft/kernels/lower/text.hpp"
#include "graph/layout.hpp"

namespace fftune::passes {
namespace {

using kernels::ceil_div;

/// Members, rounds and tickets are counted in 32 bits, with room to run over.
constexpr std::int64_t kMostCounted = 1 << 30;

/// Of one step along an outer index, at that end of the pass.
std::int64_t step_bytes(const Pass& pass, std::size_t index, bool output) {
  const bool is_complex = (output ? pass.out : pass.in).element == kernels::Element::complex &&
                          !(output ? pass.fusion.out : pass.fusion.in).folded;
  const Index& outer = pass.outer[index];
  return (output ? outer.out : outer.in).address * stored_bytes(pass, output) * (is_complex ? 2 : 1);
}

/// Whether it is the same index in all passes, with the same step wherever they use the same array. Two legs
/// may lay one array out differently, and a slice would then write over another.
bool is_shared(std::span<const Pass> passes, std::size_t index) {
  std::map<Array, std::int64_t> steps;
  const auto agrees = [&](Array array, std::int64_t bytes) {
    return steps.try_emplace(array, bytes).first->second == bytes;
  };
  return std::ranges::all_of(passes, [&](const Pass& pass) {
    return index < pass.outer.size() && pass.outer[index].dim == passes[0].outer[index].dim &&
           pass.outer[index].extent == passes[0].outer[index].extent &&
           agrees(pass.source, step_bytes(pass, index, false)) &&
           agrees(pass.target, step_bytes(pass, index, true));
  });
}

/// How many outer indices count the slices.
std::size_t shared_depth(std::span<const Pass> passes) {
  std::size_t depth = 0;
  while (is_shared(passes, depth)) ++depth;
  return depth;
}

/// Bytes from one slice to the next at that end, or 0 unless that is the same for all.
std::int64_t slice_step(const Pass& pass, std::size_t depth, bool output) {
  for (std::size_t i = 1; i < depth; ++i) {
    if (step_bytes(pass, i - 1, output) != step_bytes(pass, i, output) * pass.outer[i].extent) return 0;
  }
  return step_bytes(pass, depth - 1, output);
}

/// The bytes of a slice in a scratch array that is nothing but the range's slices in a row, and else 0.
std::int64_t ring_step(Array array, PassRange range, const Schedule& schedule) {
  const auto passes = range.of(schedule.passes);
  std::int64_t step = 0;
  for (std::size_t p = 0; p < schedule.passes.size(); ++p) {
    const Pass& pass = schedule.passes[p];
    if (pass.origin.present && (pass.origin_source == array || pass.origin_target == array)) return 0;
    for (const bool output : {false, true}) {
      if ((output ? pass.target : pass.source) != array) continue;
      // What enters or leaves the range must be there whole.
      const bool is_inside =
          p + (output ? 1 : 0) > range.first && p + (output ? 1 : 0) < range.first + range.count;
      if (!is_inside) return 0;
      step = slice_step(pass, shared_depth(passes), output);
      const auto bytes = static_cast<std::size_t>(step * slice_count(passes));
      if (detail::aligned_size(bytes) != schedule.scratch_bytes.at(static_cast<std::size_t>(array))) return 0;
    }
  }
  return step;
}

/// Many, so that the passes mix well, but with few blank tickets.
unsigned rounds_for(const std::vector<kernels::Share>& shares) {
  constexpr unsigned kMostRounds = 64;
  const auto wastes_few = [&](unsigned rounds) {
    unsigned tiles = 0;
    unsigned tickets = 0;
    for (const kernels::Share& share : shares) {
      tiles += share.tiles;
      tickets += ceil_div(share.tiles, rounds) * rounds;
    }
    return tickets - tiles <= tiles / 32;
  };
  unsigned rounds = kMostRounds;
  while (!wastes_few(rounds)) --rounds;
  return rounds;
}

}  // namespace

std::vector<PassRange> ranges_of(const std::vector<Variant>& variants) {
  std::vector<PassRange> ranges;
  for (std::size_t pass = 0; pass < variants.size(); ++pass) {
    const Variant& variant = variants[pass];
    if (variant.lag == 0) {
      ranges.push_back({pass});
      continue;
    }
    require(pass > 0 && variant.group == 1,
            "lag is for the later passes of a kernel, and group for its first");
    const Variant& first = variants[ranges.back().first];
    require(variant.block == first.block && variant.resident == first.resident &&
                (first.lag == variants[pass - 1].lag || variant.lag == variants[pass - 1].lag),
            "joined passes need the same block, resident and lag");
    ++ranges.back().count;
  }
  return ranges;
}

std::int64_t slice_count(std::span<const Pass> passes) {
  const auto can_join = [](const Pass& pass) {
    return pass.batch_digit + 1 == std::ssize(pass.members) && member_count(pass) < kMostCounted;
  };
  if (passes.size() > kernels::kMaxJoined || !std::ranges::all_of(passes, can_join)) return 1;
  std::int64_t count = 1;
  for (const Index& index : std::span(passes.front().outer).first(shared_depth(passes)))
    count *= index.extent;
  return count;
}

std::size_t slice_bytes(std::span<const Pass> passes) {
  std::int64_t most = 0;
  for (const Pass& pass : passes.subspan(1)) {
    std::int64_t points = member_count(pass) / slice_count(passes);
    for (std::size_t axis = 0; axis < pass.axes.size(); ++axis) points *= fft_length(pass, axis);
    most = std::max(most, points);
  }
  return static_cast<std::size_t>(most) * 2 * detail::scalar_bytes(passes.front().precision);
}

void join_passes(std::span<Pass> passes) {
  require(slice_count(passes) > 1, "these passes cannot be joined");
  for (std::size_t p = 1; p < passes.size(); ++p) passes[p - 1].in_l2[1] = passes[p].in_l2[0] = true;
  passes.front().in.streaming = passes.back().out.streaming = true;
}

Join join_of(std::span<const LoweredKernel> specs, PassRange range, Schedule& schedule) {
  const std::int64_t slices = slice_count(range.of(schedule.passes));
  const std::int64_t group = std::min<std::int64_t>(specs.front().variant.group, slices);
  Join join;
  kernels::Timetable& timetable = join.timetable;
  for (const LoweredKernel& spec : specs) {
    const std::int64_t members = member_count(spec.pass) / slices * group;
    const auto tiles = static_cast<unsigned>(ceil_div<std::int64_t>(members, spec.variant.fpb));
    join.shares.push_back({static_cast<unsigned>(members), tiles, 0, 0, 0});
  }
  timetable.group_rounds = rounds_for(join.shares);
  std::int64_t group_tickets = 0;
  for (kernels::Share& share : join.shares) {
    share.tickets = ceil_div(share.tiles, timetable.group_rounds);
    group_tickets += std::int64_t{share.tickets} * timetable.group_rounds;
    timetable.round_tickets += share.tickets;
    timetable.group_tiles += share.tiles;
  }
  const std::int64_t groups = ceil_div(slices, group);
  require((groups + 2 * kernels::kMaxJoined) * group_tickets < kMostCounted,
          "the passes have too many tiles to join");
  const unsigned lag = ceil_div(static_cast<unsigned>(specs.back().variant.lag), timetable.round_tickets);
  timetable.delay = timetable.group_rounds + lag;

  // The first pass follows the last as that would follow any other.
  const unsigned ring =
      ceil_div(static_cast<unsigned>(specs.size()) * timetable.delay, timetable.group_rounds);
  for (const Array array : {Array::spectrum, Array::temporary}) {
    const std::int64_t bytes = ring_step(array, range, schedule) * group;
    if (bytes == 0 || ring >= groups) continue;
    timetable.ring = ring;
    schedule.bytes_of(array) = detail::aligned_size(static_cast<std::size_t>(bytes * ring));
    for (std::size_t p = 0; p < specs.size(); ++p) {
      if (specs[p].pass.source == array) join.shares[p].in_bytes = bytes;
      if (specs[p].pass.target == array) join.shares[p].out_bytes = bytes;
    }
  }
  return join;
}

kernels::Timetable timetable_for(const Join& join, std::int64_t members) {
  kernels::Timetable timetable = join.timetable;
  timetable.groups = ceil_div(static_cast<unsigned>(members), join.shares.front().members);
  const auto last_start = static_cast<unsigned>(join.shares.size() - 1) * timetable.delay;
  timetable.tickets = (last_start + timetable.groups * timetable.group_rounds) * timetable.round_tickets;
  return timetable;
}

std::size_t counter_bytes(const kernels::Timetable& timetable) {
  return (kernels::kFirstGroupCounter + timetable.groups) * sizeof(unsigned);
}

}  // namespace fftune::passes
