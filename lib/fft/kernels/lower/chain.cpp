#include "fft/kernels/lower/chain.hpp"

#include <algorithm>

#include "fft/kernels/lower/text.hpp"

namespace fftune::passes {
namespace {

class ChainBuilder {
 public:
  ChainBuilder(const Pass& pass, const Factors& factors) : pass_(pass), factors_(factors) {
    const bool fits = is_plane() ? factors.size() == 2 && factors[0].length == fft_length(pass, 0) &&
                                       factors[1].length == fft_length(pass, 1)
                                 : length_of(factors) == fft_length(pass, 0);
    require(fits, "the factors do not match the lengths");
    require(factors.size() == 1 || !mixes_members(pass), "a pass that mixes members takes one factor");
  }

  Chain build() {
    if (pass_.twist == Method::untwist || pass_.twist == Method::merge) chain_.push_back(twist_link());
    if (pass_.job != Job::real_inverse) {
      append(fft_links(0));
      if (is_real(pass_.job)) chain_.push_back(bin_pair_link(Method::untangle));
      if (is_plane()) append(fft_links(1));
    } else {
      if (is_plane()) append(fft_links(1));
      chain_.push_back(bin_pair_link(Method::tangle));
      append(fft_links(0));
    }
    if (pass_.twist == Method::twist || pass_.twist == Method::separate) chain_.push_back(twist_link());
    if (pass_.job == Job::convolve || pass_.job == Job::real_convolve) turn_back();
    if (first_factor_only_copies()) {
      chain_.erase(chain_.begin());
      chain_.front().in.row.step = 0;
      chain_.front().in.twiddles = true;
    }
    return std::move(chain_);
  }

 private:
  static std::int64_t length_of(const Factors& factors) {
    return std::int64_t{factors[0].length} * (factors.size() == 2 ? factors[1].length : 1);
  }

  bool is_plane() const { return passes::is_plane(pass_); }
  void append(const Chain& links) { chain_.insert(chain_.end(), links.begin(), links.end()); }

  /// If all but the first point of each of its FFTs is padding, each bin equals that point. Every row of the
  /// second factor then reads the input itself. Only a convolution has a barrier after that to work in place.
  bool first_factor_only_copies() const {
    if (pass_.job != Job::convolve || !pass_.in.fused || is_plane() || factors_.size() != 2) return false;
    const kernels::Window& window = pass_.fusion.in.window[0];
    return pass_.fusion.in.windows == 1 && !is_for_any_size(pass_) &&
           pass_.pipeline->fft().shape[window.dim - 1] == fft_length(pass_, 0) &&
           factors_[1].method == Method::radix && window.segments == 1 &&
           window.segment[0].end <= factors_[1].length;
  }

  int rows_across(int axis) const {
    if (pass_.axes.size() == 1) return 1;
    const std::int64_t other = fft_length(pass_, 1 - axis);
    return static_cast<int>(other == pass_.axes[1 - axis].extent ? other : bin_count());
  }

  /// Of a real job. A cosine transform's first and last bins are real, and share a point.
  int bin_count() const { return static_cast<int>(fft_length(pass_, 0)) + (rotates_bins(pass_) ? 0 : 1); }

  Walks whole_axis(int axis, int points) const {
    return {pass_.axes.size() == 2 ? Walk{1 - axis, 1} : Walk{}, {axis, 1}, points};
  }

  static Link link_of(const Factor& factor, int rows, const Walks& in, const Walks& out) {
    return {factor.method, factor.length, factor.radices, rows, in, out};
  }

  Chain fft_links(int axis) const {
    if (is_plane() || factors_.size() == 1) {
      const Walks view = whole_axis(axis, factors_[axis].length);
      Link link = link_of(factors_[axis], rows_across(axis), view, view);
      (pass_.job == Job::real_inverse ? link.out : link.in).twiddles = axis == 1 && is_split_line(pass_);
      return {link};
    }
    const int a = factors_[0].length;
    const int b = factors_[1].length;
    const Walks columns{{0, 1}, {0, b}, a};
    Chain links{link_of(factors_[0], b, columns, columns),
                link_of(factors_[1], a, {{0, b}, {0, 1}, b}, {{0, 1}, {0, a}, b})};
    // Rader's points are scattered, so each would need a look-up of its own.
    (links[0].method == Method::rader ? links[1].in : links[0].out).twiddles = true;
    return links;
  }

  Link bin_pair_link(Method method) const {
    const int pairs = static_cast<int>(fft_length(pass_, 0));
    Link link{method, pairs, {2}, rows_across(0), whole_axis(0, pairs), whole_axis(0, pairs)};
    (method == Method::untangle ? link.out : link.in).points = bin_count();
    return link;
  }

  Link twist_link() const {
    const int axis = is_plane() ? 1 : 0;
    const int length = static_cast<int>(fft_length(pass_, axis));
    return {pass_.twist.value(),     length, {2}, rows_across(axis), whole_axis(axis, length),
            whole_axis(axis, length)};
  }

  /// Multiplies by the spectrum, and retraces the chain.
  void turn_back() {
    Chain back(chain_.rbegin(), chain_.rend());
    for (Link& link : back) {
      std::swap(link.in, link.out);
      if (link.method == Method::untangle) link.method = Method::tangle;
    }
    if (pass_.fusion.bins.mixes) {
      back.front().bins = back.front().in;
      return append(back);
    }
    Link& pivot = chain_.back();
    pivot.bins = pivot.out;
    if (pivot.method == Method::radix || pivot.method == Method::untangle) {
      pivot.method = pivot.method == Method::radix ? Method::convolve : Method::retangle;
      pivot.out = pivot.in;
      back.erase(back.begin());
    } else {
      require(!pass_.origin.present, "a long Rader transform needs a smooth last piece");
      pivot.filters = true;
    }
    append(back);
  }

  const Pass& pass_;
  const Factors& factors_;
  Chain chain_;
};

/// Moves each step over pairs of bins into the FFT beside it. The last radix is the one next to the bins.
void pair_stages(Chain& chain) {
  for (auto link = chain.begin(); link != chain.end(); ++link) {
    if (link->method == Method::tangle) {
      link[1].pairing = Method::tangle;
      link[1].in = link->in;
      link[1].bins = link->bins;
      std::ranges::reverse(link[1].radices);
      link = chain.erase(link);
    } else if (link->method == Method::untangle) {
      link[-1].pairing = Method::untangle;
      link[-1].out = link->out;
      link = chain.erase(link) - 1;
    } else if (link->method == Method::retangle) {
      link[-1].method = Method::convolve;
      link[-1].pairing = Method::retangle;
      link[-1].bins = link->bins;
      link[-1].out = link[1].out;
      link = chain.erase(link, link + 2) - 1;
    }
  }
}

/// Each item takes several pairs of bins, for the same reason as a copy's.
void group_bin_pairs(Link& link, const Variant& variant, bool touches_memory) {
  const int pairs = kernels::ceil_div(link.length, 2);
  const int lines = variant.fpb * kernels::ceil_div(link.rows, variant.cluster);
  link.copy_step = std::min(
      pairs, std::max({variant.block / lines, touches_memory ? kWarp : 1, kernels::ceil_div(pairs, 16)}));
  link.radices = {2 * kernels::ceil_div(pairs, link.copy_step)};
}

/// Each item takes several points, so that it works out few addresses, but leaves a warp a whole run.
Link copy_link(int rows, Walks view, const Variant& variant) {
  const int lines = variant.fpb * kernels::ceil_div(rows, variant.cluster);
  const bool rows_adjoin = rows > 1 && (view.point.axis > view.row.axis || view.point.step > view.row.step);
  int step = std::max(kWarp, variant.block / lines / kWarp * kWarp);
  if (view.points < 2 * step) step = view.points;
  if (rows_adjoin)
    step = std::min(view.points, std::max(variant.block / lines, kernels::ceil_div(view.points, 16)));
  step = std::max(step, kernels::ceil_div(view.points, 64));
  view.twiddles = false;
  return {Method::copy, view.points, {kernels::ceil_div(view.points, step)}, rows, view, view, {}, step};
}

Link staging_link(const Pass& pass, const Link& neighbour, bool output, const Variant& variant) {
  const Walks& view = output ? neighbour.out : neighbour.in;
  const bool shares_lines = variant.cluster > 1 && pass.axes.size() == 1;
  if (!can_stage_in_order(pass, output) || shares_lines) return copy_link(neighbour.rows, view, variant);
  const Walks line{{}, {0, 1}, static_cast<int>(fft_length(pass, 0))};
  Link link = pass.axes.size() == 2 ? copy_link(neighbour.rows, view, variant) : copy_link(1, line, variant);
  link.zips = true;
  return link;
}

}  // namespace

Handoff handoff_between(const Link& writer, const Link& reader) {
  const Walks& out = writer.out;
  const Walks& in = reader.in;
  if (out.row == in.row && out.point == in.point && writer.rows == reader.rows) return Handoff::straight;
  const bool swaps = out.row == in.point && out.point == in.row && out.points == reader.rows;
  return swaps ? Handoff::transposed : Handoff::flat;
}

int work_points(const Link& link) {
  const bool staged = link.method != Method::copy && !kernels::pairs_bins(link.method);
  return staged ? product_of(link.radices) : link.length;
}

bool can_pair(const Pass& pass, const Factors& factors) {
  constexpr int kLargestRadix = 32;
  const Factor& pairs = factors.front();
  return is_real(pass.job) && (factors.size() == 1 || is_plane(pass)) && pairs.method == Method::radix &&
         pairs.radices.back() % 2 == 0 && pairs.radices.back() <= kLargestRadix;
}

Chain chain_of(const Pass& pass, const Variant& variant) {
  Chain chain = ChainBuilder(pass, variant.factors).build();
  if (variant.paired) {
    require(can_pair(pass, variant.factors),
            "paired is for real data, and a last radix that is even and at most 32");
    pair_stages(chain);
  }
  if (variant.stage_in) chain.insert(chain.begin(), staging_link(pass, chain.front(), false, variant));
  if (variant.stage_out || pass.fusion.out.mixes)
    chain.push_back(staging_link(pass, chain.back(), true, variant));
  for (Link& link : chain) {
    if (kernels::pairs_bins(link.method))
      group_bin_pairs(link, variant,
                      &link == &chain.front() || (&link == &chain.back() && !has_epilogue(pass)));
  }
  for (std::size_t i = 0; variant.cluster > 1 && i < chain.size(); ++i) {
    const bool divides = chain[i].rows >= variant.cluster &&
                         (i == 0 || handoff_between(chain[i - 1], chain[i]) != Handoff::flat);
    require(divides, "a cluster needs rows to share out");
  }
  return chain;
}

int points_per_block(const Chain& chain, int cluster) {
  int most = 1;
  for (const Link& link : chain) {
    if (link.method == Method::copy) continue;
    most = std::max(most, kernels::ceil_div(link.rows, cluster) * work_points(link));
  }
  return most;
}

std::int64_t address_step(const Pass& pass, const Walk& walk, bool output) {
  const Index& axis = pass.axes[walk.axis];
  const bool paired = walk.axis == 0 && (output ? pass.out : pass.in).element == kernels::Element::pair;
  return (output ? axis.out : axis.in).address * walk.step * (paired ? 2 : 1);
}

kernels::Phase phase_shape(const Link& link, int cluster) {
  kernels::Phase phase;
  phase.method = link.method;
  phase.pairing = link.pairing;
  phase.length = link.length;
  phase.rows = link.rows;
  phase.rows_per_block = kernels::ceil_div(link.rows, cluster);
  phase.copy_step = link.copy_step;
  phase.stages = static_cast<int>(link.radices.size());
  std::copy(link.radices.begin(), link.radices.end(), std::begin(phase.radix));
  return phase;
}

int step_values(const kernels::Phase& phase, int step) {
  const int radix = phase.radix[kernels::stage_of(phase, step)];
  return is_paired(phase, step) && phase.stages > 1 ? 2 * radix : radix;
}

}  // namespace fftune::passes
