#include "fft/kernels/lower/fuse.hpp"

#include <algorithm>

#include "fft/kernels/lower/text.hpp"
#include "problem/extras.hpp"

namespace fftune::passes {
namespace {

using detail::FullProblem;
using detail::Hook;

/// Filters and arrays up to this size stay in any GPU's L2, in whatever order they are read.
constexpr std::size_t kCachedBytes = 2 << 20;

bool applies(const Pass& pass, Hook hook) {
  if (hook == Hook::spectrum) return applies_user_spectrum(pass);
  return (hook == Hook::load ? pass.fusion.in : pass.fusion.out).evaluates;
}

/// How often the members, in their order, go through the largest filters or array that the pass reads.
std::int64_t repeats_of(const Pass& pass, const FullProblem& problem) {
  const std::vector<detail::Dim> dims = dims_of(problem);
  std::size_t largest = kCachedBytes;
  std::int64_t repeats = 1;
  const auto consider = [&](std::size_t bytes, std::int64_t count) {
    if (bytes <= largest || count <= 1) return;
    largest = bytes;
    repeats = count;
  };
  if (applies(pass, Hook::spectrum) && takes_filter(problem) &&
      member_count(problem) % problem.filters == 0) {
    std::vector<std::int64_t> shape = detail::spectrum_shape(problem);
    shape.push_back(problem.filters);
    consider(bytes_of(detail::NamedArray{{}, {detail::storage_for(problem.precision), true}, shape}),
             member_count(problem) / problem.filters);
  }
  for (const Hook hook : {Hook::load, Hook::spectrum, Hook::store}) {
    for (const detail::NamedArray& array : problem.expressions.arrays) {
      if (!applies(pass, hook) || !detail::mentions(problem.expressions.at(hook), array.name)) continue;
      const std::vector<std::int64_t> strides = array_strides(problem, array);
      std::int64_t count = 1;
      for (std::size_t d = 0; d < dims.size() && !dims[d].transformed && strides[d] == 0; ++d)
        count *= dims[d].length;
      consider(bytes_of(array), count);
    }
  }
  return repeats;
}

}  // namespace

void fuse_ends(const FullProblem& problem, End& input, End& output) {
  input.edge.converts = problem.itype != detail::Storage::native;
  input.edge.evaluates = !problem.expressions.load.empty();
  input.port.fused = input.edge.converts || input.edge.evaluates;
  output.edge.converts = problem.otype != detail::Storage::native;
  output.edge.evaluates = !problem.expressions.store.empty();
  output.port.fused = output.edge.converts || output.edge.evaluates || problem.run > 1;
  if (problem.real_output) output.port.element = kernels::Element::real;
  if (detail::convolves(problem)) output.port.scale /= static_cast<double>(detail::transform_size(problem));
}

void fuse_windows(const FullProblem& problem, detail::Side side, const std::vector<std::size_t>& dims,
                  End& end) {
  for (const std::size_t d : dims) {
    const auto dim = static_cast<int>(d);
    const std::int64_t length = problem.shape[d - 1];
    require(length <= kLongestAxis, "an axis is too long");
    kernels::Window& window = end.edge.window[end.edge.windows++] = {dim, end.strides[d]};
    std::ranges::transform(window_of(problem, side, dim).pieces, window.piece, [](const auto& piece) {
      return kernels::Piece{static_cast<int>(piece.first), static_cast<int>(piece.end),
                            static_cast<int>(piece.shift)};
    });
    const bool is_halved = detail::is_halved(problem, side) && dim == detail::halved_dim(problem);
    const kernels::Piece& first = window.piece[0];
    if (first.first != 0 || first.end != (is_halved ? length / 2 + 1 : length)) end.port.fused = true;
  }
}

void settle_fusion(Pass& pass, const std::shared_ptr<const FullProblem>& pipeline) {
  const bool has_edge = pass.in.fused || pass.out.fused;
  const bool evaluates =
      applies(pass, Hook::load) || applies(pass, Hook::spectrum) || applies(pass, Hook::store);
  for (Index& index : pass.members) {
    const bool pairs_lines = pass.twist && !has_twins(pass) && index.dim == pass.fusion.in.window[1].dim;
    if (evaluates || (has_edge && index.dim == pass.axes[0].dim) || pairs_lines) continue;
    index.dim = -1;
    index.bin = index.in.index = index.out.index = 0;
  }
  if (!has_edge && !evaluates && pass.turn.extent == 1) return;
  pass.pipeline = pipeline;
  pass.fusion.maximum = pipeline->reduce == detail::Reduce::max;
  if (pass.turn.extent == 1) pass.repeats = repeats_of(pass, *pipeline);
}

}  // namespace fftune::passes
