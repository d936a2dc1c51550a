#include "fft/kernels/lower/launch.hpp"

#include <algorithm>
#include <span>

#include "fft/kernels/lower/any_size.hpp"
#include "fft/kernels/lower/banks.hpp"
#include "fft/kernels/lower/chain.hpp"
#include "fft/kernels/lower/epilogue.hpp"
#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/lower/user_source.hpp"
#include "fft/kernels/search/model.hpp"

namespace fftune::passes {
namespace {

using kernels::kNoTable;
using kernels::Map;
using kernels::Phase;
using kernels::Port;

/// A larger table would crowd L1, so each root is then the product of two entries.
constexpr int kMostFoldRoots = 4097;

/// Whether the two parts of every point are neighbours along that window, at an even address.
bool holds_whole_pairs(const kernels::Edge& edge, const kernels::Folds& folds, int window) {
  const auto& [pairs, others] = folds.fold[window].real;
  long long all = pairs.first | pairs.end | pairs.start | edge.window[1 - window].stride;
  for (const long long step : folds.rest.member) all |= step;
  return folds.pair_step[window] == 1 && edge.window[window].stride == 1 && pairs.step == 1 &&
         others.first == others.end && all % 2 == 0;
}

class SpecBuilder {
 public:
  SpecBuilder(const Pass& pass, const Variant& variant, const detail::DeviceLimits& limits)
      : launch_{pass, variant}, chain_(chain_of(pass, variant)), limits_(limits) {
    const char* obstacle = obstacle_to(pass, variant, chain_, limits);
    require(obstacle == nullptr, obstacle);
  }

  LoweredKernel build() {
    describe_blocking();
    kernel_.phases = static_cast<int>(chain_.size());
    for (int p = 0; p < kernel_.phases; ++p) describe_phase(p);
    kernel_.phase[0].in = global_port(chain_.front().in, false);
    kernel_.phase[kernel_.phases - 1].out = global_port(chain_.back().out, true);
    if (chain_.back().zips) {
      // Zipping makes other pairs, so the FFT's own are conjugated before it.
      std::swap(kernel_.phase[kernel_.phases - 1].out.conjugate_outer,
                kernel_.phase[kernel_.phases - 2].out.conjugate_outer);
    }
    if (pass_.pipeline) describe_fusion();

    const int origins = rader_origins(chain_, variant_);
    const int extra = origins + (variant_.async ? 1 : 0) + epilogue_values(pass_, variant_, chain_);
    const int capacity =
        shared_capacity(pass_.precision, variant_.resident, limits_) - extra - ticket_values(pass_);
    const int size = std::max(arrange_shared_memory(chain_, pass_.precision, capacity, kernel_),
                              overlaid_values(pass_, variant_));
    kernel_.blocking.origins = origins == 0 ? 0 : size;
    kernel_.blocking.mailbox = variant_.async ? size + origins : 0;
    launch_.shared_bytes = static_cast<std::size_t>(size + extra) * value_bytes(pass_.precision);
    lay_out_epilogue(launch_, chain_, (size + origins) * value_bytes(pass_.precision));
    if (is_for_any_size(pass_)) open_spec(launch_, chain_);
    return std::move(launch_);
  }

 private:
  void describe_blocking() {
    kernels::Blocking& blocking = kernel_.blocking;
    blocking.threads = variant_.block;
    blocking.members = variant_.fpb;
    blocking.cluster = variant_.cluster;
    blocking.wide = member_count(pass_) * variant_.cluster >= (1LL << 31) - variant_.fpb;
    blocking.looping = variant_.grid != 0 || blocking.wide || loops_over_lines(pass_);
    blocking.reuse = variant_.reuse;
    blocking.digits = static_cast<int>(pass_.members.size());
    for (int d = 0; d + 1 < blocking.digits; ++d) blocking.extent[d] = pass_.members[d].extent;
    if (pass_.batch_digit + 1 < blocking.digits) blocking.batch_digit = pass_.batch_digit;
    for (int d = 0; d < blocking.digits; ++d) {
      if (pass_.members[d].twin_lines == 0) continue;
      blocking.twin_digit = d;
      blocking.twin_lines = pass_.members[d].twin_lines;
    }
    blocking.frames = pass_.existing;
    blocking.ahead = variant_.ahead;
    blocking.terms = static_cast<int>(pass_.term.extent);
    blocking.repeats = blocking.looping || blocking.terms > 1 || is_joined(pass_);
    if (pass_.span % blocking.terms == 0) return;
    blocking.piece_digit =
        static_cast<int>(std::ranges::find_if(pass_.members, &Index::is_piece) - pass_.members.begin());
    blocking.span = pass_.span;
  }

  template <class StepOf>
  Map map_of(const Walks& view, StepOf step_of) const {
    Map map;
    for (std::size_t d = 0; d < pass_.members.size(); ++d) map.member[d] = step_of(pass_.members[d]);
    if (pass_.term.extent > 1) map.member[pass_.members.size()] = step_of(pass_.term);
    map.row = step_of(pass_.axes[view.row.axis]) * view.row.step;
    map.point = step_of(pass_.axes[view.point.axis]) * view.point.step;
    return map;
  }

  Map map_of(const Walks& view, bool output, std::int64_t Increments::* field) const {
    return map_of(view, [&](const Index& index) { return (output ? index.out : index.in).*field; });
  }

  kernels::Weights spectrum_at(kernels::Weights weights, const Walks& view) const {
    weights.index = map_of(view, [](const Index& index) { return index.spectrum; });
    return weights;
  }

  Port global_port(const Walks& view, bool output) {
    Port port = output ? pass_.out : pass_.in;
    port.address = map_of(view, output, &Increments::address);
    port.address.row = address_step(pass_, view.row, output);
    port.address.point = address_step(pass_, view.point, output);
    port.position = map_of(view, output, &Increments::position);
    if (!output && variant_.streaming) port.streaming = true;
    port.wide = !output && variant_.wide;
    if (port.chirp.table != kNoTable) port.chirp.index = port.position;
    if (port.filter.table != kNoTable) port.filter = spectrum_at(port.filter, view);
    port.twiddle.left = map_of(view, output, &Increments::twiddle_left);
    port.twiddle.right = map_of(view, output, &Increments::twiddle_right);
    if (view.twiddles) port.twiddle = shared_port(view).twiddle;
    return port;
  }

  void describe_fusion() {
    kernels::Fusion& fusion = launch_.fusion = pass_.fusion;
    launch_.user = user_members(pass_, launch_.sizes);
    if (!kernel_.blocking.looping) fusion.stripes = variant_.stripes;
    if (pass_.in.fused) describe_edge(fusion.in, kernel_.phase[0].in, chain_.front(), false);
    if (pass_.out.fused)
      describe_edge(fusion.out, kernel_.phase[kernel_.phases - 1].out, chain_.back(), true);
    if (fusion.in.folded) launch_.folds[0] = folds_of(fusion.in, chain_.front(), false);
    if (fusion.out.folded) launch_.folds[1] = folds_of(fusion.out, chain_.back(), true);
    const auto pivot = std::ranges::find_if(chain_, [](const Link& link) { return link.bins != Walks{}; });
    for (int d = 0; applies_user_spectrum(pass_) && d < kernels::kMaxDims; ++d) {
      fusion.bins.index[d] = map_of(pivot == chain_.end() ? chain_.back().out : pivot->bins,
                                    [&](const Index& index) { return index.dim == d ? index.bin : 0; });
    }
  }

  void describe_edge(kernels::Edge& edge, const Port& port, const Link& link, bool output) const {
    const Walks& view = output ? link.out : link.in;
    const auto index_step = [&](const Index& index) { return (output ? index.out : index.in).index; };
    const bool paired = port.element == kernels::Element::pair;
    for (int d = 0; d < kernels::kMaxDims; ++d) {
      edge.index[d] = map_of(view, [&](const Index& index) {
        return index.dim != d ? 0 : index_step(index) * (paired && &index == pass_.axes.data() ? 2 : 1);
      });
    }
    for (kernels::Window& window : std::span(edge.window, edge.windows)) {
      const Map& map = edge.index[window.dim];
      std::int64_t spread = (link.rows - 1) * map.row;
      for (std::size_t m = 0; m < pass_.members.size(); ++m)
        spread += (pass_.members[m].extent - 1) * map.member[m];
      window.spread = static_cast<int>(spread);
      window.last = static_cast<int>(spread + (view.points - 1) * map.point);
    }
    if (!paired) return;
    edge.pair_step = static_cast<int>(index_step(pass_.axes[0]));
    long long all = port.address.row | port.address.point;
    for (const long long step : port.address.member) all |= step;
    for (const auto& [first, end, start, step] : edge.window[0].segment)
      all |= first | end | start | (step == 1 ? 0 : 1);
    for (std::size_t c = 0; edge.bounded && c < pass_.pipeline->write().place.size(); ++c) {
      if (pass_.pipeline->write().place[c].steps.at(pass_.axes[0].dim) != 0)
        all |= pass_.pipeline->output().shape[c];
    }
    edge.joint = edge.pair_step == 1 && port.axis_stride == 1 && all % 2 == 0;
  }

  /// Also decides whether the edge is joint.
  kernels::Folds folds_of(kernels::Edge& edge, const Link& link, bool output) {
    kernels::Folds folds = pass_.folds.at(output ? 1 : 0);
    if (link.zips) folds.fold[0] = pass_.in_order.at(output ? 1 : 0).value();
    if (edge.pair_step != 0) folds.pair_step[0] = edge.pair_step;
    folds.rest = map_of(output ? link.out : link.in, [&](const Index& index) {
      const bool is_folded =
          std::ranges::count(std::span(edge.window, edge.windows), index.dim, &kernels::Window::dim) != 0;
      return is_folded ? 0 : (output ? index.out : index.in).address;
    });
    edge.joint = holds_whole_pairs(edge, folds, 0) || holds_whole_pairs(edge, folds, 1);
    const kernels::Fold& fold = folds.fold[0];
    if (fold.frequency == 0) return folds;
    const auto count = static_cast<int>(fold.positions);
    folds.roots.low_bits = count > kMostFoldRoots ? split_twiddle_low_bits(count) : 0;
    folds.roots.table = add_table({Table::Kind::fold_roots,
                                   static_cast<int>(fold.length),
                                   {fold.frequency, fold.phase, folds.roots.low_bits, count}});
    return folds;
  }

  Port shared_port(const Walks& view) {
    Port port;
    port.space = kernels::Space::shared;
    if (!view.twiddles) return port;
    const auto length = static_cast<int>(is_split_line(pass_) ? pass_.axes[0].extent * pass_.axes[1].extent
                                                              : fft_length(pass_, 0));
    port.twiddle = {add_table({Table::Kind::split_twiddles, length}), split_twiddle_low_bits(length),
                    Map{{}, 1, 0}, Map{{}, 0, 1}};
    return port;
  }

  int add_table(const Table& table) { return launch_.pass.tables.add(table); }

  void describe_phase(int p) {
    const Link& link = chain_[p];
    Phase& phase = kernel_.phase[p] = phase_shape(link, variant_.cluster);
    phase.in = shared_port(link.in);
    phase.out = shared_port(link.out);
    if (variant_.cluster > 1 && p + 1 < kernel_.phases &&
        handoff_between(link, chain_[p + 1]) == Handoff::transposed) {
      phase.out.space = kernels::Space::cluster;
      phase.out.points_per_block = kernels::ceil_div(chain_[p + 1].rows, variant_.cluster);
    }
    if (link.zips) {
      (p == 0 ? phase.out : phase.in).zip = {static_cast<int>(pass_.axes[0].extent), is_real(pass_.job),
                                             pass_.negates_odd_samples};
    }
    if (link.filters) {
      phase.out.filter = spectrum_at(pass_.spectrum, link.bins);
      phase.out.conjugate_outer = true;
    } else if (pass_.fusion.bins.mixes && link.bins != Walks{}) {
      phase.in.filter = spectrum_at(pass_.spectrum, link.bins);
      phase.in.conjugate_outer = true;
    }
    phase.twiddle_base = variant_.stored_twiddles ? 64 : 4;
    for (int stage = 0; stage + 1 < phase.stages; ++stage) {
      const int radix = phase.radix[stage];
      phase.twiddles[stage] = add_table({Table::Kind::stage_twiddles,
                                         radix * kernels::low_extent(phase, stage),
                                         {radix, phase.twiddle_base}});
    }
    add_method_tables(link, phase);
  }

  void add_method_tables(const Link& link, Phase& phase) {
    const Map by_bin{{}, 0, 1};
    const int work = work_points(link);
    if (link.method == Method::rader) {
      phase.table = add_table({Table::Kind::rader_order, link.length});
      phase.spectrum = {add_table({Table::Kind::rader_spectrum, link.length}), by_bin};
    } else if (link.method == Method::bluestein) {
      phase.table = add_table({Table::Kind::chirp, link.length});
      phase.spectrum = {add_table({Table::Kind::half_chirp_spectrum, link.length, {work}}), by_bin, work};
    } else if (link.method == Method::convolve) {
      phase.spectrum = spectrum_at(pass_.spectrum, link.bins);
      phase.origin = pass_.origin;
      phase.origin.in = map_of({}, false, &Increments::origin);
      phase.origin.out = map_of({}, true, &Increments::origin);
    } else if (kernels::twists(link.method)) {
      phase.table = add_table({Table::Kind::fold_roots, link.length, {2, 0, 0, link.length / 2 + 1}});
    }
    const Method pairing = link.pairing == Method::copy ? link.method : link.pairing;
    if (pairing == Method::untangle || pairing == Method::tangle || pairing == Method::retangle) {
      phase.table = add_table({Table::Kind::real_roots, 2 * link.length});
      if (rotates_bins(pass_))
        phase.rotations =
            add_table({Table::Kind::fold_roots, 2 * link.length, {2, 0, 0, link.length / 2 + 1}});
      if (link.method == Method::retangle) phase.spectrum = spectrum_at(pass_.spectrum, link.bins);
    }
  }

  LoweredKernel launch_;
  const Pass& pass_ = launch_.pass;
  const Variant& variant_ = launch_.variant;
  kernels::Kernel& kernel_ = launch_.kernel;
  Chain chain_;
  const detail::DeviceLimits& limits_;
};

}  // namespace

LoweredKernel spec_of(const Pass& pass, const Variant& variant, const detail::DeviceLimits& limits) {
  return SpecBuilder(pass, variant, limits).build();
}

}  // namespace fftune::passes
