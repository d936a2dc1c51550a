#include "fft/strategies/overlap_save/blocks.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "device/bytes.hpp"
#include "fftune/error.hpp"
#include "problem/draft.hpp"

namespace fftune::detail {
namespace {

std::int64_t power_from(std::int64_t least) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(least)));
}

/// One packed convolution of the problem's kind on the device.
Draft convolution_like(const Description& problem, Blocks::Sizes shape) {
  Draft draft;
  draft.problem.shape = std::move(shape);
  draft.problem.kind = problem.fft().kind;
  draft.problem.operation = problem_of(problem).operation;
  draft.problem.precision = problem.precision();
  return draft;
}

}  // namespace

std::string_view obstacle_to_blocks(const Description& problem) {
  const std::vector<int> axes = axes_of(problem.fft());
  if (axes.size() > kMostCufftAxes) return "blocks have at most three axes";
  if (problem.inplace) return "in place, a block would overwrite what the next one reads";
  if (has_expressions(problem) || problem.write().run > 1 ||
      problem.output().type.complex == is_real_output(problem))
    return "blocks take no expressions and no reduction";
  for (const int axis : axes) {
    if (problem.write().map[axis + 1].size() > 1) return "blocks take no shift or roll of the output";
    if (std::ranges::any_of(problem.map(Side::input)[axis + 1], [](Segment one) { return one.step != 1; }))
      return "blocks take neither pad=reflect nor pad=edge";
  }
  return "";
}

std::int64_t Blocks::Axis::waste() const {
  constexpr std::int64_t kSector = 8;
  return is_last && length - taps >= 8 * kSector ? divide_up(taps - 1, kSector) * kSector : taps - 1;
}

std::int64_t Blocks::Axis::hop() const {
  return length == positions ? outputs : std::min(outputs, length - waste());
}

std::int64_t Blocks::Axis::blocks() const { return divide_up(outputs, hop()); }

std::int64_t Blocks::Axis::slabs() const { return divide_up(blocks(), count); }

void Blocks::Axis::set_count(std::int64_t most) {
  count = divide_up(blocks(), divide_up(blocks(), std::max<std::int64_t>(most, 1)));
}

Blocks::Blocks(Description problem) : problem_(std::move(problem)) {
  if (const std::string_view why = obstacle_to_blocks(problem_); !why.empty())
    throw InputError(std::string(why));
  for (const int axis : axes_of(problem_.fft())) {
    const Segment kept = segments_of(problem_, Side::output, axis + 1).front();
    axes_.push_back({axis + 1, problem_.fft().shape[axis], problem_.filter()->taps[axes_.size()], kept.first,
                     kept.end - kept.first, axis + 1 == std::ssize(problem_.fft().shape)});
  }
}

Blocks::Blocks(const Description& problem, const Sizes& lengths, const Sizes& counts) : Blocks(problem) {
  if (lengths.size() != axes_.size() || counts.size() != axes_.size())
    throw InputError("length and blocks have a value for each transformed axis");
  for (std::size_t a = 0; a < axes_.size(); ++a) {
    Axis& axis = axes_[a];
    axis.length = lengths[a];
    axis.count = counts[a];
    if (axis.length < axis.taps || axis.length > axis.positions)
      throw InputError("the length of a block is from the filter's up to the transform's");
    if (axis.count < 1 || axis.count > axis.blocks())
      throw InputError("blocks is from 1 up to the number that cover the output");
  }
}

Blocks Blocks::usual(const Description& problem, std::size_t slab_bytes, std::int64_t reaches) {
  Blocks blocks(problem);
  // Below these, a transform takes no less time for each point.
  const std::int64_t least = (blocks.axes_.size() == 1 ? 1024 : 16) * reaches;
  for (Axis& axis : blocks.axes_) {
    const std::int64_t reach = axis.taps - 1;
    const std::int64_t wanted = std::min(std::max(reaches * reach, least), axis.outputs + reach);
    axis.length = std::min(power_from(wanted), axis.positions);
  }
  return blocks.filling(slab_bytes);
}

Blocks Blocks::filling(std::size_t slab_bytes) const {
  Blocks blocks = *this;
  auto fitting = static_cast<std::int64_t>(slab_bytes / bytes_of(given_filter(problem_).type));
  for (const Axis& axis : axes_) fitting /= axis.length;
  // Along the last axis first, since copies want long rows.
  for (Axis& axis : std::views::reverse(blocks.axes_)) {
    axis.set_count(fitting);
    fitting /= axis.count;
  }
  return blocks;
}

std::optional<Blocks> Blocks::smaller() const {
  Blocks less = *this;
  for (Axis& axis : less.axes_) {
    if (axis.count == 1) continue;
    axis.set_count(divide_up(axis.count, 2));
    return less;
  }
  const auto slack = [](const Axis& axis) {
    return static_cast<double>(power_from(axis.length)) / 2 / static_cast<double>(axis.taps);
  };
  Axis& longest = *std::ranges::max_element(less.axes_, {}, slack);
  if (slack(longest) < 1.25) return std::nullopt;
  longest.length = power_from(longest.length) / 2;
  return less;
}

Blocks::Sizes Blocks::lengths() const {
  Sizes all;
  for (const Axis& axis : axes_) all.push_back(axis.length);
  return all;
}

Blocks::Sizes Blocks::counts() const {
  Sizes all;
  for (const Axis& axis : axes_) all.push_back(axis.count);
  return all;
}

std::int64_t Blocks::slab_count() const {
  std::int64_t slabs = 1;
  for (const Axis& axis : axes_) slabs *= axis.slabs();
  return slabs;
}

std::int64_t Blocks::lead(const Axis& axis) const {
  if (axis.length == axis.positions) return axis.first;
  return problem_.said.corr ? 0 : axis.waste();
}

Blocks::Sizes Blocks::slab_shape(Side side) const {
  Sizes shape;
  for (const Axis& axis : axes_)
    shape.push_back((axis.count - 1) * axis.hop() + (side == Side::input ? axis.length : axis.hop()));
  return shape;
}

// Its dimensions are the blocks along each axis, of which the first is the batch, and then those of a block.
Description Blocks::slab_problem() const {
  const Sizes in_slab = counts();
  Draft draft = convolution_like(problem_, {in_slab.begin() + 1, in_slab.end()});
  draft.problem.batch = in_slab.front();
  draft.filter = FilterForm::spectrum;
  draft.in.storage = problem_.input().type.storage;
  draft.out.storage = problem_.output().type.storage;
  for (const Axis& axis : axes_) {
    draft.problem.axes.push_back(static_cast<int>(draft.problem.shape.size()));
    draft.problem.shape.push_back(axis.length);
    draft.out.sizes.push_back(axis.hop());
    draft.out.offsets.push_back(lead(axis));
  }
  for (const Side side : {Side::input, Side::output}) {
    Sizes& strides = side == Side::input ? draft.problem.istrides : draft.problem.ostrides;
    const Sizes packed = packed_strides(slab_shape(side));
    for (std::size_t a = 0; a < axes_.size(); ++a) strides.push_back(axes_[a].hop() * packed[a]);
    strides.insert(strides.end(), packed.begin(), packed.end());
  }
  return describe(draft);
}

double Blocks::points() const {
  double all = 1;
  for (const Axis& axis : axes_) all *= static_cast<double>(axis.blocks() * axis.length);
  return all;
}

AxisMap Blocks::input_segments(const Axis& axis) const {
  // What lies further on reaches only results that are dropped.
  const std::int64_t end = axis.first + axis.outputs + axis.length - axis.hop() - lead(axis);
  AxisMap all;
  for (const Segment& held : segments_of(problem_, Side::input, axis.dim)) {
    for (const std::int64_t turn : {-axis.positions, std::int64_t{0}, axis.positions})
      all.push_back({held.first + turn, std::min<std::int64_t>(held.end + turn, end), held.start - turn});
  }
  return all;
}

// Its axes are the untransformed ones, then those that count blocks, and then those of a block.
Description Blocks::whole_problem() const {
  const Problem& fft = problem_.fft();
  Draft draft = convolution_like(problem_, {});
  Sizes& shape = draft.problem.shape;
  const auto add_axis = [&](std::int64_t length) {
    if (shape.size() == kMaxRank) throw InputError("with its blocks, the problem has more than 8 axes");
    shape.push_back(length);
    return static_cast<int>(shape.size());
  };
  std::vector<Subscript> in(fft.shape.size());
  for (int axis = 0; axis < std::ssize(in); ++axis) {
    if (!is_transformed(fft, axis + 1)) in[axis] = {Coordinate::of(add_axis(fft.shape[axis]))};
  }
  std::int64_t blocks = 1;
  for (const Axis& axis : axes_) {
    if (axis.blocks() > 1) in[axis.dim - 1].coordinate.steps.at(add_axis(axis.blocks())) = axis.hop();
    blocks *= axis.blocks();
  }
  std::vector<Subscript> bins;
  for (const Axis& axis : axes_) {
    const int dim = add_axis(axis.length);
    draft.problem.axes.push_back(dim - 1);
    draft.out.sizes.push_back(axis.hop());
    draft.out.offsets.push_back(lead(axis));
    in[axis.dim - 1].coordinate.steps.at(dim) = 1;
    bins.push_back({Coordinate::of(dim)});
  }
  draft.out.at = [out = in](auto&&...) { return out; };
  for (const Axis& axis : axes_) {
    in[axis.dim - 1].coordinate.offset = axis.first - lead(axis);
    in[axis.dim - 1].coordinate.segments = input_segments(axis);
  }
  draft.load = [&](graph::Graph&, graph::Type, const Names& names) { return names("x", in, false).value(); };

  const Tensor spectra = spectra_problem().output();
  const std::int64_t filters = spectra.shape[kBatchDim];
  draft.arrays = {{"spectra", spectra.type, spectra.shape}};
  draft.spectrum = [&](graph::Graph& graph, graph::Type, const Names& names) {
    const auto whole = [&](std::int64_t number) { return graph.integer(number, graph::Type::i64); };
    std::vector<Subscript> at = bins;
    if (filters > 1) {
      const NodeId member = graph.apply("/", {names("b", {}, false).value(), whole(blocks)});
      at.emplace(at.begin())->position = graph.apply("%", {member, whole(filters)});
    }
    const NodeId factor = names("spectra", at, false).value();
    return graph.apply(
        "*", {names("x", {}, false).value(), problem_.said.corr ? graph.apply("conj", {factor}) : factor});
  };

  draft.problem.batch = problem_.batch();
  draft.problem.operation = Operation::conv;
  for (const Side side : {Side::input, Side::output}) {
    const Tensor& array = problem_.tensor(side);
    EndDraft& end = side == Side::input ? draft.in : draft.out;
    end.storage = array.type.storage;
    end.shape = {array.shape.begin() + 1, array.shape.end()};
    (side == Side::input ? draft.problem.istrides : draft.problem.ostrides) = array.strides;
  }
  return describe(draft);
}

Description Blocks::spectra_problem() const {
  Draft draft = convolution_like(problem_, lengths());
  draft.filter = FilterForm::signal;
  draft.taps = problem_.filter()->taps;
  draft.filters = problem_.filter()->shape[kBatchDim];
  return filter_problem(describe(draft));
}

View Blocks::member_view(Side side, std::int64_t member, const void* array, Location location) const {
  View view = view_of(problem_, side, array, location);
  for (auto dim = static_cast<int>(problem_.fft().shape.size()); dim >= 0; --dim) {
    if (is_transformed(problem_.fft(), dim)) continue;
    const View::Extent members = view.extents[dim];
    view.data += member % members.end * members.stride;
    view.extents.erase(view.extents.begin() + dim);
    member /= members.end;
  }
  return view;
}

View Blocks::slab_view(Side side, std::int64_t slab, void* data) const {
  const ElementType type = problem_.tensor(side).type;
  View view{.scalar_bytes = static_cast<int>(bytes_of(type.storage)), .extents{{0, type.complex ? 2 : 1, 0}}};
  const Sizes shape = slab_shape(side);
  for (std::size_t a = axes_.size(); a-- > 0;) {
    const Axis& axis = axes_[a];
    const std::int64_t output = slab % axis.slabs() * axis.count * axis.hop();
    const std::int64_t first = side == Side::input ? axis.first + output - lead(axis) : output;
    view.extents.insert(view.extents.begin(), {first, first + shape[a], 0});
    slab /= axis.slabs();
  }
  return view.packed_at(data, Location::device);
}

Views Blocks::pieces(const View& input, const View& slab) const {
  Views found{input};
  for (int a = 0; a < std::ssize(axes_); ++a) {
    const std::int64_t period = axes_[a].positions;
    for (const View& piece : std::exchange(found, {})) {
      for (const Segment& held : segments_of(problem_, Side::input, axes_[a].dim)) {
        for (const std::int64_t turn : {-period, std::int64_t{0}, period}) {
          const auto first = std::max<std::int64_t>(held.first + turn, slab.extents[a].first);
          const auto end = std::min<std::int64_t>(held.end + turn, slab.extents[a].end);
          if (first >= end) continue;
          View& part = found.emplace_back(piece.slice(a, first - turn + held.start, end - turn + held.start));
          part.extents[a] = {first, end, part.extents[a].stride};
        }
      }
    }
  }
  return found;
}

}  // namespace fftune::detail
