#include "fft/kernels/lower/epilogue.hpp"

#include <algorithm>
#include <climits>
#include <utility>

#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/lower/writes.hpp"
#include "graph/layout.hpp"
#include "graph/writes.hpp"

namespace fftune::passes {
namespace {

using kernels::ceil_div;

/// Far more would not fit in shared memory.
constexpr std::int64_t kMostAlongLine = 1 << 16;
/// The widest band of a mel filter bank is about so many times the elements per column.
constexpr int kHeldShare = 6;
/// Together they write one sector of device memory.
constexpr int kColumnLanes = 8;
constexpr int kMostLinesEach = 8;
// Instructions that a thread spends on a column, and on each line's part of it.
constexpr int kColumnCost = 35;
constexpr int kProductCost = 45;

std::int64_t real_bytes(const Pass& pass) {
  return static_cast<std::int64_t>(detail::scalar_bytes(pass.precision));
}
std::int64_t kept_bytes(const Pass& pass) { return real_bytes(pass) * (pass.fusion.kept.complex ? 2 : 1); }

int values_for(const Pass& pass, std::int64_t bytes) {
  return static_cast<int>(std::min<std::int64_t>(ceil_div(bytes, 2 * real_bytes(pass)), INT_MAX / 4));
}

/// Of one member in the last step.
int last_items(const Chain& chain) {
  const kernels::Phase phase = phase_shape(chain.back(), 1);
  const int step = kernels::step_count(phase) - 1;
  return phase.rows * high_items(phase, step) * low_items(phase, step);
}

/// Gives the end, in bytes.
std::int64_t place_areas(kernels::Fusion& fusion, const Pass& pass, const Variant& variant,
                         const Chain& chain, int start) {
  std::int64_t end = start;
  const auto take = [&](std::int64_t bytes) {
    return static_cast<int>(std::exchange(end, end + ceil_div<std::int64_t>(bytes, 16) * 16));
  };
  if (kernels::Matrix& matrix = fusion.matrix; has_matrix(pass)) {
    matrix.bands = take(matrix.columns * 2LL * static_cast<int>(sizeof(int)));
    matrix.weights = take(real_bytes(pass) * matrix.columns * matrix.held);
    fusion.kept.start = take(kept_bytes(pass) * variant.fpb * fusion.kept.pitch);
  } else if (pass.out.overlaps) {
    fusion.overlap.carries = take(2 * kept_bytes(pass) * (fusion.kept.elements - fusion.overlap.hop));
  } else if (pass.out.collapses) {
    const int items = last_items(chain);
    fusion.collapse = {items,
                       take(2 * real_bytes(pass) * variant.fpb * items * total_values(*pass.pipeline))};
  }
  return end;
}

void keep_lines(const detail::Description& problem, std::size_t number, Pass& pass) {
  const detail::Write& write = problem.writes[number];
  const int dim = detail::halved_dim(problem.fft());
  const std::int64_t line = elements_of(problem, write)[dim];
  const std::int64_t columns = write.matrix >= 0 ? problem.output(number).shape[dim] : 0;
  require(std::max(line, columns) <= kMostAlongLine, "the lines are too long for a block");
  const auto elements = static_cast<int>(line);
  const bool complex =
      pass.out.abreast ? !is_real_output(problem) : is_complex(problem.graph[write.value].type);
  // The four lines that a warp reads for a matrix then start in different banks.
  const int pitch = (elements + kColumnLanes - 1) / (2 * kColumnLanes) * 2 * kColumnLanes + kColumnLanes;
  pass.fusion.kept = {elements, dim, complex, pitch};
  if (pass.out.abreast) {
    const MemberRun run = run_of(problem);
    pass.fusion.run = {static_cast<int>(run.length), run.dim};
  } else if (write.matrix >= 0) {
    const auto count = static_cast<int>(columns);
    pass.fusion.matrix = {count, std::min(elements, ceil_div(kHeldShare * elements, count))};
  } else {
    pass.fusion.overlap = {static_cast<int>(hop_of(problem))};
    pass.out.overlaps = true;
  }
}

void deal_out_products(kernels::Matrix& matrix, const Variant& variant) {
  const int fewest = ceil_div(variant.fpb, variant.block);
  int least = INT_MAX;
  for (int each = fewest; each <= std::max(fewest, kMostLinesEach); ++each) {
    const int line_lanes = ceil_div(variant.fpb, each);
    const int lanes = std::min({kColumnLanes, variant.block / line_lanes, matrix.columns});
    const int rounds = ceil_div(matrix.columns, variant.block / (lanes * line_lanes) * lanes);
    if (const int cost = rounds * (kColumnCost + each * kProductCost); cost < least) {
      least = cost;
      matrix.lines_each = each;
      matrix.column_lanes = lanes;
    }
  }
}

/// A signal gets whole tiles, and enough of them to finish the sums of its last frame and any tail.
void pad_frames(LoweredKernel& spec) {
  kernels::Blocking& blocking = spec.kernel.blocking;
  Index& frames = spec.pass.members.front();
  const std::int64_t padded = hops_to_give(*spec.pass.pipeline);
  blocking.frames = static_cast<int>(frames.extent);
  blocking.extent[0] = frames.extent = ceil_div<std::int64_t>(padded, blocking.members) * blocking.members;
  require(member_count(spec.pass) < INT_MAX, "there are too many frames");
}

}  // namespace

void add_epilogue(const detail::Description& problem, const Leg& leg, const std::vector<std::size_t>& dims,
                  Pass& pass) {
  if (!pass.out.emits) return;
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    const detail::WriteForm form = form_of(problem, k);
    if (form != detail::WriteForm::matrix && form != detail::WriteForm::overlaps && !pass.out.abreast)
      continue;
    keep_lines(problem, k, pass);
    require(
        leg.kind == Leg::Kind::line && leg.pieces.empty() && std::cmp_equal(dims[0], pass.fusion.kept.dim),
        "a matrix, overlap-add or a run abreast needs whole lines of the last axis in the last pass");
  }
  const std::vector<int> collapsed = collapsed_dims(problem);
  if (collapsed.empty()) return;
  const std::vector<std::int64_t> elements = elements_of(problem, detail::Side::output);
  std::vector<int> own;
  for (const std::size_t d : dims) {
    if (elements[d] > 1) own.push_back(static_cast<int>(d));
  }
  require(leg.pieces.empty() && leg.kind != Leg::Kind::twins && std::ranges::is_permutation(own, collapsed),
          "a reduction over transformed axes needs just those in the last pass");
  pass.out.collapses = true;
}

int epilogue_values(const Pass& pass, const Variant& variant, const Chain& chain) {
  if (!has_epilogue(pass)) return 0;
  kernels::Fusion fusion = pass.fusion;
  return values_for(pass, place_areas(fusion, pass, variant, chain, 0));
}

int overlaid_values(const Pass& pass, const Variant& variant) {
  if (!pass.out.overlaps && !pass.out.abreast) return 0;
  return values_for(pass, kept_bytes(pass) * variant.fpb * pass.fusion.kept.pitch);
}

void lay_out_epilogue(LoweredKernel& spec, const Chain& chain, int start) {
  if (!has_epilogue(spec.pass)) return;
  place_areas(spec.fusion, spec.pass, spec.variant, chain, start);
  if (has_matrix(spec.pass)) deal_out_products(spec.fusion.matrix, spec.variant);
  if (spec.pass.out.overlaps) pad_frames(spec);
}

}  // namespace fftune::passes
