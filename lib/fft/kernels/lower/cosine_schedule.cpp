// The passes of a cosine or sine transform. Each leg takes a real array to a real array.

#include <algorithm>
#include <optional>
#include <ranges>

#include "fft/kernels/lower/folding.hpp"
#include "fft/kernels/lower/fuse.hpp"
#include "fft/kernels/lower/leg.hpp"
#include "fft/kernels/lower/mixing.hpp"
#include "fft/kernels/lower/text.hpp"
#include "graph/members.hpp"

namespace fftune::passes {
namespace {

using detail::Description;
using detail::Dim;
using detail::Side;

/// Leaves room in 32 bits for twice the period.
constexpr std::int64_t kLongestCosine = kLongestAxis / 4;

/// Whether the array holds some neighbouring points in their order, which is all that `clipped` can say.
bool is_one_run(const detail::AxisMap& map) {
  return map.empty() || (map.size() == 1 && map[0].step == 1 && map[0].start == -map[0].first);
}

class CosineScheduleBuilder {
 public:
  CosineScheduleBuilder(const Description& problem, const Route& route)
      : problem_(problem), route_(route), dims_(dims_of(problem)), cosine_(detail::cosine_of(problem.fft())) {
    require(problem.write().run == 1 && !mixed_dim(problem),
            "our kernels neither reduce nor mix the members of a cosine or sine transform");
    leg_dims_ = dims_of_legs(problem, route);
    for (const Side side : {Side::input, Side::output}) {
      require(std::ranges::all_of(problem.map(side), is_one_run),
              "our kernels do not roll a cosine or sine transform, and pad it only with zeros");
    }
    for (const Dim& dim : dims_)
      require(!dim.transformed || dim.length <= kLongestCosine, "an axis is too long");
    fuse_ends(problem, input_, output_);
    require(!input_.edge.indirect && !output_.edge.bounded && !output_.port.emits,
            "our kernels give a cosine or sine transform only a plain input and output");
  }

  Schedule build() {
    const End between = route_.size() > 1 ? work_array() : End{};
    for (std::size_t leg = 0; leg < route_.size(); ++leg) {
      add_leg(route_[leg], leg_dims_[leg], leg == 0 ? input_ : between,
              leg + 1 == route_.size() ? output_ : between);
    }
    schedule_.passes.front().in.streaming = schedule_.passes.back().out.streaming =
        schedule_.passes.size() > 1;
    settle_passes(problem_, schedule_);
    return std::move(schedule_);
  }

 private:
  /// Where the data rests between legs. Each leg works on it in place.
  End work_array() {
    std::vector<std::int64_t> most;
    for (const Dim& dim : dims_) most.push_back(std::max(dim.ilength, dim.olength));
    for (const std::size_t d : leg_dims_.front()) most[d] = dims_[d].olength;
    for (const std::size_t d : leg_dims_.back()) most[d] = dims_[d].ilength;
    const bool output_has_room = !converts_at(problem_, Side::output) &&
                                 std::ranges::equal(most, dims_, std::less_equal{}, {}, &Dim::olength);
    if (output_has_room) return {output_.array, output_.strides};
    const PackedLayout layout = packed_like(output_.strides, most, problem_.precision(), false);
    schedule_.bytes_of(Array::spectrum) = layout.bytes;
    return {Array::spectrum, layout.strides};
  }

  bool can_twist() const { return cosine_.type == 2 || cosine_.type == 3; }

  /// The dimension along which neighbouring lines share a complex FFT, if that pays: where they lie side by
  /// side, or where an odd length has no pairs of its own. It is a transformed one, so a NaN stays in its
  /// member.
  std::optional<std::size_t> shared_dim(const Leg& leg, const LegTask& task) const {
    if (!can_twist() || leg.kind != Leg::Kind::line) return std::nullopt;
    const std::size_t own = task.dims[0];
    std::optional<std::size_t> nearest;
    for (std::size_t d = 0; d < dims_.size(); ++d) {
      if (d == own || !dims_[d].transformed || extents_[d] == 1) continue;
      if (!nearest || task.target.strides[d] < task.target.strides[*nearest]) nearest = d;
    }
    const bool pays =
        nearest && (task.target.strides[*nearest] < task.target.strides[own] || dims_[own].length % 2 != 0);
    return pays ? nearest : std::nullopt;
  }

  void add_leg(const Leg& leg, const std::vector<std::size_t>& dims, const End& source, const End& target) {
    LegTask task{problem_.precision(),
                 Job::fft,
                 dims,
                 extents_,
                 source,
                 target,
                 std::vector<std::int64_t>(dims_.size())};
    require(leg.pieces.empty() || (leg.kind != Leg::Kind::line && leg.kind != Leg::Kind::plane),
            "the lines and planes of a cosine transform have no pieces");
    fuse_windows(problem_, Side::input, dims, task.source);
    fuse_windows(problem_, Side::output, dims, task.target);
    task.source.port.conjugate_outer = task.target.port.conjugate_outer = cosine_.type == 3;
    const std::optional<std::size_t> shared = shared_dim(leg, task);
    const std::int64_t gap = shared ? partner_gap(*shared, task) : 0;
    if (shared) {
      fold_axis(twisted_folding(cosine_, dims_[dims[0]].length), 0, task);
      for (End* end : {&task.source, &task.target}) fold_partners(*shared, gap, *end);
      allow_staging_in_order(true, task);
    } else if (cosine_.type == 3 && dims.size() == 1 && dims_[dims[0]].length % 2 != 0) {
      fold_axis(one_sided_folding(cosine_, dims_[dims[0]].length), 0, task);
      task.source.port.element = task.target.port.element = kernels::Element::real;
      if (leg.pieces.empty()) allow_staging_in_order(false, task);
    } else {
      fold_real_axis(leg, task);
    }
    if (dims.size() == 2) {
      require(can_twist(), "only types 2 and 3 have planes");
      fold_axis(twisted_folding(cosine_, dims_[dims[1]].length), 1, task);
    }
    append_leg(leg, task, schedule_);
    Pass& last = schedule_.passes.back();
    last.negates_odd_samples = cosine_.sine;
    if (shared || dims.size() == 2)
      last.twist = cosine_.type == 2 ? kernels::Method::twist : kernels::Method::untwist;
    if (shared) {
      Index& lines = *std::ranges::find(last.members, static_cast<int>(*shared), &Index::dim);
      lines = every(lines, gap == 1 ? 2 : 1, kernels::ceil_div<std::int64_t>(lines.extent, 2));
    }
    for (const std::size_t d : dims) extents_[d] = dims_[d].olength;
  }

  static void fold_window(const kernels::Fold& fold, int window, End& end) {
    const graph::Segment& held = end.edge.window[window].segment[0];
    end.folds.fold[window] = clipped(fold, held.first, held.end);
    end.port.fused = end.edge.folded = true;
  }

  static void fold_axis(const Folding& folding, int window, LegTask& task) {
    task.extents[task.dims[window]] = folding.length;
    fold_window(folding.in, window, task.source);
    fold_window(folding.out, window, task.target);
    task.target.port.scale *= folding.scale;
  }

  /// From a line to the one that shares its FFT. Neighbours move as one where they are aligned. Elsewhere
  /// they would take turns at each cache sector, so the two halves are paired instead.
  std::int64_t partner_gap(std::size_t dim, const LegTask& task) const {
    std::int64_t all = extents_[dim];
    for (std::size_t d = 0; d < dims_.size(); ++d) {
      if (d != dim && task.extents[d] > 1) all |= task.source.strides[d] | task.target.strides[d];
    }
    return task.target.strides[dim] == 1 && all % 2 != 0 ? kernels::ceil_div<std::int64_t>(extents_[dim], 2)
                                                         : 1;
  }

  void fold_partners(std::size_t dim, std::int64_t gap, End& end) const {
    end.edge.window[end.edge.windows++] = {static_cast<int>(dim), end.strides[dim], 1, {{0, extents_[dim]}}};
    end.folds.fold[1] = unfolded(extents_[dim]);
    end.folds.pair_step[1] = static_cast<int>(gap);
  }

  /// Only where the samples of a line are neighbours, or paired.
  void allow_staging_in_order(bool has_two_parts, LegTask& task) const {
    End& samples = cosine_.type == 2 ? task.source : task.target;
    if (!is_real(task.job) && samples.strides[task.dims[0]] != 1) return;
    kernels::Fold in_order = unfolded(task.extents[task.dims[0]]);
    if (!has_two_parts) in_order.imaginary[0] = {};
    if (is_real(task.job) && cosine_.sine) in_order.imaginary[0].sign = -1;
    const graph::Segment& held = samples.edge.window[0].segment[0];
    samples.in_order = clipped(in_order, held.first, held.end);
  }

  void fold_real_axis(const Leg& leg, LegTask& task) const {
    const Folding folding = folding_of(cosine_, dims_[task.dims[0]].length);
    fold_axis(folding, 0, task);
    if (folding.kind == Kind::c2c) return;
    const bool is_forward = folding.kind == Kind::r2c;
    task.job = is_forward ? Job::real_forward : Job::real_inverse;
    const bool paired = describe_real_ends(leg, task);
    const bool has_whole_lines = can_twist() && leg.pieces.empty();
    if (has_whole_lines) allow_staging_in_order(paired, task);
    if (!paired) return;
    if (is_forward) task.target.port.scale /= 2;
    kernels::Fold& pairs = (is_forward ? task.source : task.target).folds.fold[0];
    std::ranges::copy(pairs.real, pairs.imaginary);
    if (!has_whole_lines) return;
    End& bins = is_forward ? task.target : task.source;
    fold_window(rotated_bins(cosine_, folding.length), 0, bins);
    bins.folds.pair_step[0] = static_cast<int>(folding.length / 2);
  }

  const Description& problem_;
  const Route& route_;
  std::vector<Dim> dims_;
  detail::Cosine cosine_;
  std::vector<std::vector<std::size_t>> leg_dims_;
  std::vector<std::int64_t> extents_ = problem_.input().shape;  ///< that are stored after the legs so far
  End input_;
  End output_;
  Schedule schedule_;
};

}  // namespace

Schedule cosine_schedule(const Description& problem, const Route& route) {
  return CosineScheduleBuilder(problem, route).build();
}

}  // namespace fftune::passes
