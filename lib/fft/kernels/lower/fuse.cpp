#include "fft/kernels/lower/fuse.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/lower/value_source.hpp"
#include "fft/kernels/lower/writes.hpp"
#include "graph/members.hpp"

namespace fftune::passes {
namespace {

using detail::Description;
using detail::Side;

/// Filters and arrays up to this size stay in any GPU's L2, in whatever order they are read.
constexpr std::size_t kCachedBytes = 2 << 20;
constexpr std::int64_t kMostSiblings = 8;

/// Those that the pass works out.
std::vector<graph::NodeId> values_in(const Pass& pass, const Description& problem) {
  std::vector<graph::NodeId> values;
  if (pass.fusion.in.evaluates) values.push_back(problem.stages.front().input);
  if (applies_user_spectrum(pass)) values.push_back(problem.stages.back().input);
  if (pass.fusion.out.evaluates) values.push_back(problem.write().value);
  return values;
}

/// How often the members, in their order, go through an operand.
std::int64_t repeats_of(const detail::Tensor& operand, const Problem& fft) {
  const std::int64_t count = operand.shape[detail::kBatchDim];
  if (operand.is_filter)
    return detail::member_count(fft) % count == 0 ? detail::member_count(fft) / count : 1;
  const std::vector<std::int64_t> lengths = detail::lengths_of(fft);
  std::int64_t repeats = 1;
  for (int d = 0; !detail::is_transformed(fft, d) && operand.strides[d] == 0; ++d) repeats *= lengths[d];
  return repeats;
}

/// The same for the largest operand that the pass reads again.
std::int64_t repeats_of(const Pass& pass, const Description& problem) {
  std::size_t largest = kCachedBytes;
  std::int64_t repeats = 1;
  for (const graph::NodeId value : values_in(pass, problem)) {
    for (int t = Description::kFirstOperand; t < std::ssize(problem.tensors); ++t) {
      const detail::Tensor& operand = problem.tensors[t];
      const std::int64_t own = repeats_of(operand, problem.fft());
      if (bytes_of(operand) <= largest || own == 1 || !reads(problem, value, {detail::Read::Of::tensor, t}))
        continue;
      largest = bytes_of(operand);
      repeats = own;
    }
  }
  return repeats;
}

/// In place of strides that a kernel does not compile in. They only guide the order of members and lanes.
std::vector<std::int64_t> nominal_strides(const Description& problem, Side side) {
  std::vector<std::int64_t> strides = detail::lengths_of(problem.fft(), side);
  std::int64_t step = problem.tensor(side).is_mapped || problem.tensor(side).strides.back() == 1 ? 1 : 2;
  for (std::int64_t& stride : strides | std::views::reverse) stride = std::exchange(step, step * stride);
  return strides;
}

}  // namespace

void fuse_ends(const Description& problem, End& input, End& output) {
  require_writable(problem);
  for (const auto& [side, end] : {std::pair(Side::input, &input), std::pair(Side::output, &output)}) {
    end->strides = problem.any_size || problem.tensor(side).is_mapped ? nominal_strides(problem, side)
                                                                      : problem.tensor(side).strides;
    end->edge.converts = converts_at(problem, side);
    end->edge.evaluates = computes_at(problem, side);
    end->port.fused = end->edge.converts || end->edge.evaluates || problem.any_size;
  }
  input.array = problem.inplace ? Array::output : Array::input;
  if (problem.input().type.complex == detail::is_real_input(problem.fft()) ||
      !reads(problem, problem.stages.front().input, {detail::Read::Of::tensor, Description::kInput})) {
    input.edge.indirect = input.edge.evaluates = input.port.fused = true;
    input.port.framed = has_frames(problem);
  }
  if (problem.write().run > 1) output.port.fused = true;
  if (abuts(problem)) {
    output.strides = abutting_strides(problem);
    output.edge.bounded = output.port.fused = true;
  }
  if (emits(problem)) output.port.emits = output.edge.evaluates = output.port.fused = true;
  if (!problem.output().type.complex && !is_real_output(problem))
    output.port.element = kernels::Element::real;
  output.port.scale = static_cast<double>(detail::scale_of(problem.fft(Side::output)));
}

void fuse_windows(const Description& problem, Side side, const std::vector<std::size_t>& dims, End& end) {
  for (const std::size_t d : dims) {
    const auto dim = static_cast<int>(d);
    const detail::AxisMap map = segments_of(problem, side, dim);
    require(problem.fft().shape[d - 1] <= kLongestAxis, "an axis is too long");
    require(map.size() <= kernels::kMaxSegments, "an index map has too many segments");
    kernels::Window& window =
        end.edge.window[end.edge.windows++] = {dim, end.strides[d], static_cast<int>(map.size())};
    std::ranges::copy(map, window.segment);
    if (!problem.map(side)[d].empty()) end.port.fused = true;
  }
}

void gather_siblings(const Description& problem, Pass& pass) {
  const auto is_shared = [&](const Index& index) {
    if (index.dim <= detail::kBatchDim || detail::is_transformed(problem.fft(), index.dim) ||
        index.extent > kMostSiblings)
      return false;
    return std::ranges::any_of(problem.views, [&](const detail::MappedRead& view) {
      const auto moves = [&](const detail::Coordinate& at) { return at.steps.at(index.dim) != 0; };
      return bytes_of(problem.tensors[view.of.which]) > kCachedBytes && std::ranges::none_of(view.at, moves);
    });
  };
  // The fastest member stays, since neighbours in a tile may share cache lines.
  const auto place = pass.members.begin() + 1;
  const auto end = pass.members.begin() + pass.batch_digit;
  if (place >= end) return;
  if (const auto shared = std::find_if(place, end, is_shared); shared != end)
    std::rotate(place, shared, shared + 1);
}

void settle_fusion(Pass& pass, const std::shared_ptr<const Description>& pipeline) {
  const bool has_edge = pass.in.fused || pass.out.fused;
  const bool needs_dims =
      pipeline && (pipeline->any_size || pass.fusion.out.bounded || !values_in(pass, *pipeline).empty());
  for (Index& index : pass.members) {
    const bool pairs_lines = pass.twist && !has_twins(pass) && index.dim == pass.fusion.in.window[1].dim;
    // One filter is the same for all members.
    const bool needs_dim =
        needs_dims && (!is_bare(*pipeline) || detail::is_transformed(pipeline->fft(), index.dim));
    const bool is_piece_of_axis = std::ranges::count(pass.axes, index.dim, &Index::dim) != 0;
    if (needs_dim || (has_edge && is_piece_of_axis) || pairs_lines) continue;
    index.dim = -1;
    index.bin = index.in.index = index.out.index = 0;
  }
  if (!has_edge && !needs_dims && pass.term.extent == 1) return;
  pass.pipeline = pipeline;
  pass.fusion.maximum = pipeline->write().how == detail::Combiner::max;
  pass.totals = pass.out.element == kernels::Element::real ? 0.5 : 1;
  if (pass.out.emits)
    pass.totals = kept_reals(*pipeline) * (pass.out.element == kernels::Element::pair ? 1 : 0.5);
  if (!combines_members(pass)) pass.repeats = repeats_of(pass, *pipeline);
}

}  // namespace fftune::passes
