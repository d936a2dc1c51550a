#include "fft/kernels/lower/schedule.hpp"

#include <algorithm>
#include <optional>

#include "fft/kernels/lower/any_size.hpp"
#include "fft/kernels/lower/epilogue.hpp"
#include "fft/kernels/lower/fuse.hpp"
#include "fft/kernels/lower/leg.hpp"
#include "fft/kernels/lower/mixing.hpp"
#include "fft/kernels/lower/reduction.hpp"
#include "fft/kernels/lower/text.hpp"
#include "graph/members.hpp"

namespace fftune::passes {
namespace {

using detail::Description;
using detail::Dim;
using detail::Side;

/// One run of a leg.
struct Visit {
  std::size_t leg;
  Job job;
  bool is_first;  ///< until now, its axes were as long as the input's
  bool is_last;   ///< from now on, they are as long as the output's
};

class ScheduleBuilder {
 public:
  ScheduleBuilder(const Description& problem, Route route)
      : problem_(problem), route_(std::move(route)), dims_(dims_of(problem)), is_bare_(is_bare(problem)) {
    if (has_real_data()) spectrum_extents_[halved_] = dims_[halved_].length / 2 + 1;
    input_.port.conjugate_outer = detail::is_inverse(problem.fft());
    output_.port.conjugate_outer = detail::is_inverse(problem.fft(Side::output));
    fuse_ends(problem, input_, output_);
    take_reduction();
    leg_dims_ = dims_of_legs(problem, route_);
    require(!has_real_data() || leg_dims_[0][0] == halved_, "a real route starts with the halved axis");
  }

  Schedule build() {
    const std::vector<Visit> visits = plan_visits();
    const End between = visits.size() > 1 ? work_array(visits) : End{};
    for (std::size_t i = 0; i < visits.size(); ++i) {
      const bool ends = i + 1 == visits.size();
      const End& last = reduction_ ? reduction_->target() : output_;
      add_leg(visits[i], i == 0 ? input_ : between, ends ? last : between, ends);
    }
    add_epilogue(problem_, route_[visits.back().leg], leg_dims_[visits.back().leg], schedule_.passes.back());
    add_mixing(problem_, schedule_);
    // What enters and leaves gives way in L2 to what lies between the passes.
    const bool has_intermediates = schedule_.passes.size() > 1;
    // Tiles of columns share cache lines, which must stay until the neighbours have read them.
    Pass& first = schedule_.passes.front();
    first.in.streaming = has_intermediates && (first.axes[0].in.address == 1 || !takes_half_spectrum());
    if (reduction_) reduction_->finish(schedule_);
    schedule_.passes.back().out.streaming = has_intermediates;
    settle_passes(problem_, schedule_);
    return std::move(schedule_);
  }

 private:
  bool has_real_data() const { return detail::has_real_signal(problem_.fft()); }
  bool convolves() const { return detail::convolves(problem_); }
  bool takes_half_spectrum() const { return is_halved(problem_, Side::input); }

  void take_reduction() {
    const bool reduces = route_.back().kind == Leg::Kind::reduce;
    require(reduces == (run_of(problem_).length > 1),
            "a route ends in reduce if, and only if, the problem combines members");
    if (!reduces) return;
    std::vector<int> terms = route_.back().pieces;
    if (is_abreast(route_)) {
      require(run_of(problem_).length <= kMostAbreast, "a tile cannot hold so long a run");
      terms = {static_cast<int>(run_of(problem_).length)};
      output_.port.abreast = output_.port.emits = output_.edge.evaluates = output_.port.fused = true;
    }
    reduction_.emplace(problem_, std::move(terms), output_);
    route_.pop_back();
  }

  /// The legs in the order that they run. A convolution goes out to the last leg and back.
  std::vector<Visit> plan_visits() const {
    std::vector<Visit> visits;
    const std::size_t last = route_.size() - 1;
    const auto job_of = [&](std::size_t leg, Job real, Job complex) {
      return leg == 0 && has_real_data() ? real : complex;
    };
    if (!takes_half_spectrum()) {
      for (std::size_t leg = 0; leg <= last; ++leg) {
        const bool pivots = convolves() && leg == last;
        visits.push_back({leg,
                          pivots ? job_of(leg, Job::real_convolve, Job::convolve)
                                 : job_of(leg, Job::real_forward, Job::fft),
                          true, pivots || !convolves()});
      }
    }
    if (takes_half_spectrum() || convolves()) {
      for (std::size_t leg = convolves() ? last : last + 1; leg-- > 0;) {
        visits.push_back({leg, job_of(leg, Job::real_inverse, Job::fft), !convolves(), true});
      }
    }
    return visits;
  }

  /// Only so much of each dimension is stored after the visit, so later passes skip the rest.
  void advance(std::vector<std::int64_t>& extents, const Visit& visit) const {
    for (const std::size_t d : leg_dims_[visit.leg])
      extents[d] = visit.is_last ? outputs_[d] : spectrum_extents_[d];
  }

  /// Where the complex data rests between legs. Each leg works on it in place.
  End work_array(const std::vector<Visit>& visits) {
    std::vector<std::int64_t> extents = extents_;
    std::vector<std::int64_t> most(dims_.size(), 1);
    for (std::size_t i = 0; i + 1 < visits.size(); ++i) {
      advance(extents, visits[i]);
      std::ranges::transform(most, extents, most.begin(), std::ranges::max);
    }
    if (problem_.any_size) most = spectrum_extents_;
    const bool output_has_room =
        !problem_.any_size && !output_.port.emits && !problem_.output().is_mapped &&
        problem_.output().type == detail::ElementType{detail::storage_for(problem_.precision()), true} &&
        !reduction_ && std::ranges::equal(most, dims_, std::less_equal{}, {}, &Dim::olength);
    if (output_has_room) return {output_.array, output_.strides};
    if (is_bare_ && !convolves() && !detail::preserves_input(problem_)) return {input_.array, input_.strides};
    const PackedLayout layout = packed_like(output_.strides, most, problem_.precision());
    schedule_.bytes_of(Array::spectrum) = layout.bytes;
    return {Array::spectrum, layout.strides};
  }

  /// They only guide the choice of lanes.
  std::vector<std::int64_t> filter_strides() const {
    std::vector<std::int64_t> strides(dims_.size(), 0);
    std::int64_t step = 1;
    for (std::size_t d = dims_.size(); convolves() && d-- > 0;) {
      if (!dims_[d].transformed) continue;
      strides[d] = step;
      step *= spectrum_extents_[d];
    }
    const bool has_filters = problem_.filter() != nullptr && problem_.filter()->shape[detail::kBatchDim] > 1;
    for (std::size_t d = 0; has_filters && d < dims_.size(); ++d) {
      if (!dims_[d].transformed) strides[d] = step;
    }
    return strides;
  }

  /// It is a transformed one, so that a NaN stays in its member.
  std::size_t twin_dim(const LegTask& task) const {
    std::size_t dim = halved_ - 1;
    while (dim > 0 && (!dims_[dim].transformed || task.extents[dim] == 1)) --dim;
    require(dim > 0, "twins need another transformed axis");
    return dim;
  }

  void add_leg(const Visit& visit, const End& source, const End& target, bool ends) {
    LegTask task{problem_.precision(), visit.job, leg_dims_[visit.leg], extents_, source, target,
                 filter_strides()};
    for (const std::size_t d : task.dims) task.extents[d] = spectrum_extents_[d];
    if (visit.job == Job::convolve || visit.job == Job::real_convolve)
      task.filter.table = kernels::kUserSpectrum;
    if (!is_bare_ && visit.is_first) fuse_windows(problem_, Side::input, task.dims, task.source);
    if (!is_bare_ && visit.is_last) fuse_windows(problem_, Side::output, task.dims, task.target);
    if (is_real(visit.job)) {
      task.extents[halved_] = dims_[halved_].length;
      if (route_[visit.leg].kind == Leg::Kind::twins) task.twin_dim = twin_dim(task);
      if (describe_real_ends(route_[visit.leg], task) && visit.job != Job::real_inverse) pending_scale_ /= 2;
    }
    // The user's expression must see the true bins.
    const bool shows_bins = task.filter.table == kernels::kUserSpectrum && computes_between(problem_);
    const double bin_scale = shows_bins ? std::exchange(pending_scale_, 1) : 1;
    if (ends) task.target.port.scale *= pending_scale_;
    const std::size_t first = schedule_.passes.size();
    append_leg(route_[visit.leg], task, schedule_);
    for (std::size_t p = first; p < schedule_.passes.size(); ++p) {
      schedule_.passes[p].fusion.bins = {static_cast<int>(halved_), bin_scale};
      if (problem_.any_size) note_sizes(schedule_.passes[p], task.dims);
    }
    advance(extents_, visit);
    for (const std::size_t d : task.dims)
      sides_[d] = visit.is_last ? std::optional(Side::output) : std::nullopt;
  }

  void note_sizes(Pass& pass, const std::vector<std::size_t>& own) const {
    for (Index& index : pass.members) {
      const auto d = static_cast<std::size_t>(index.dim);
      const std::optional<Side> side = std::ranges::count(own, d) == 0 ? sides_[d] : std::nullopt;
      if (side && (!dims_[d].transformed || !problem_.map(*side)[d].empty())) index.sized_by = side;
    }
  }

  const Description& problem_;
  Route route_;  ///< without its reduction
  std::vector<Dim> dims_;
  bool is_bare_;
  std::size_t halved_ = detail::halved_dim(problem_.fft());
  std::vector<std::vector<std::size_t>> leg_dims_;
  std::vector<std::int64_t> spectrum_extents_ = detail::lengths_of(problem_.fft());
  std::vector<std::int64_t> outputs_ = elements_of(problem_, Side::output);
  /// Those that are stored after the legs so far.
  std::vector<std::int64_t> extents_ = elements_of(problem_, Side::input);
  /// The side whose extent each of those is, unless it is the spectrum's.
  std::vector<std::optional<Side>> sides_{dims_.size(), Side::input};
  End input_;
  End output_;
  std::optional<RunReduction> reduction_;
  double pending_scale_ = 1;
  Schedule schedule_;
};

}  // namespace

Schedule schedule_of(const Description& problem, const Route& route) {
  if (problem.any_size) require_openable(problem, route);
  return detail::is_cosine(problem.fft()) ? cosine_schedule(problem, route)
                                          : ScheduleBuilder(problem, route).build();
}

std::vector<std::vector<std::size_t>> dims_of_legs(const Description& problem, const Route& route) {
  std::vector<std::vector<std::size_t>> dims;
  std::vector<int> axes = detail::axes_of(problem.fft());
  for (const Leg& leg : route) {
    require(leg.kind != Leg::Kind::reduce, "reduce is the last leg of a route");
    require(leg.kind != Leg::Kind::twins ||
                (dims.empty() && detail::has_real_signal(problem.fft()) && !detail::is_cosine(problem.fft())),
            "twins are for the halved axis of a real transform");
    std::vector<std::size_t>& own = dims.emplace_back();
    for (int i = 0; i < (leg.kind == Leg::Kind::plane ? 2 : 1); ++i) {
      require(!axes.empty(), "the route has too many axes");
      const int named = i == 0 ? leg.axis : leg.across;
      const int axis = named >= 0 ? named : axes.back();
      require(std::erase(axes, axis) == 1, "the route names an axis that is not left to transform");
      own.push_back(axis + 1);
    }
  }
  require(axes.empty(), "the route leaves out an axis");
  return dims;
}

void settle_passes(const Description& problem, Schedule& schedule) {
  const bool only_transforms = is_bare(problem) && !detail::is_cosine(problem.fft()) && !convolves(problem);
  const auto pipeline = only_transforms ? nullptr : std::make_shared<const Description>(problem);
  for (Pass& pass : schedule.passes) {
    pass.batch = problem.batch();
    pass.in.intermediate = &pass != schedule.passes.data();
    if (problem.any_size || pass.out.overlaps) {
      sort_members_by_dim(pass);
    } else {
      sort_members(pass);
      gather_siblings(problem, pass);
      note_outer_members(pass);
    }
    if (pass.out.abreast) {
      pass.members.insert(pass.members.begin(), std::exchange(pass.term, {}));
      ++pass.batch_digit;
    }
    settle_fusion(pass, pipeline);
    merge_members(pass);
    align_columns(pass);
  }
}

}  // namespace fftune::passes
