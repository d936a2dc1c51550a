#include "fft/kernels/lower/leg.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "device/bytes.hpp"
#include "fft/kernels/lower/primes.hpp"
#include "fft/kernels/lower/split_plane.hpp"
#include "fft/kernels/lower/text.hpp"
#include "graph/layout.hpp"

namespace fftune::passes {
namespace {

using kernels::Element;

/// A pass between two ends whose members are the dimensions that the leg leaves alone.
Pass open_pass(const LegTask& task, Job job, const End& source, const End& target) {
  Pass pass{task.precision, job, {}, {}};
  pass.source = source.array;
  pass.target = target.array;
  pass.in = source.port;
  pass.out = target.port;
  pass.fusion.in = source.edge;
  pass.fusion.out = target.edge;
  pass.folds = {source.folds, target.folds};
  pass.in_order = {source.in_order, target.in_order};
  pass.in.axis_stride = source.strides[task.dims[0]];
  pass.out.axis_stride = target.strides[task.dims[0]];
  if (job == Job::convolve || job == Job::real_convolve) pass.spectrum = task.filter;
  for (std::size_t d = 0; d < task.extents.size(); ++d) {
    if (std::find(task.dims.begin(), task.dims.end(), d) != task.dims.end()) continue;
    pass.members.push_back({task.extents[d],
                            {.address = source.strides[d], .index = 1},
                            {.address = target.strides[d], .index = 1},
                            applies_user_spectrum(pass) ? task.filter_strides[d] : 0,
                            static_cast<int>(d),
                            1});
  }
  return pass;
}

/// Of an index that moves `step` positions along the leg's axis.
Increments along_axis(std::int64_t step, std::int64_t stride) {
  return {.address = step * stride, .position = step, .index = step};
}

void append_on_chip(const LegTask& task, Schedule& schedule) {
  Pass pass = open_pass(task, task.job, task.source, task.target);
  for (const std::size_t d : task.dims) {
    pass.axes.push_back({task.extents[d], along_axis(1, task.source.strides[d]),
                         along_axis(1, task.target.strides[d]), task.filter_strides[d], static_cast<int>(d),
                         1});
  }
  schedule.passes.push_back(std::move(pass));
}

void append_twins(const LegTask& task, Schedule& schedule) {
  append_on_chip(task, schedule);
  Pass& pass = schedule.passes.back();
  pass.job = Job::fft;
  pass.twist = task.job == Job::real_forward ? kernels::Method::separate : kernels::Method::merge;
  Index& lines = *std::ranges::find(pass.members, static_cast<int>(task.twin_dim), &Index::dim);
  lines.twin_lines = std::exchange(lines.extent, kernels::ceil_div<std::int64_t>(lines.extent, 2));
}

/// An axis as digits, one for each piece. A point's first digit is its slowest, and a bin's its fastest.
class LongLeg {
 public:
  LongLeg(const Leg& leg, const LegTask& task, Schedule& schedule)
      : pieces_(leg.pieces), task_(task), schedule_(schedule), dim_(task.dims[0]) {
    std::int64_t before = 1;
    for (const int piece : pieces_) {
      bin_steps_.push_back(before);
      before *= piece;
      point_steps_.push_back(product_of(pieces_) / before);
    }
  }

  /// The first pass moves each digit to the place that it will have as a bin, so the rest work in place.
  void append_transform() {
    const End work = task_.source.array == task_.target.array ? temporary() : work_array();
    for (std::size_t piece = 0; piece < pieces_.size(); ++piece) {
      const bool last = piece + 1 == pieces_.size();
      Pass pass = open_pass(task_, Job::fft, piece == 0 ? task_.source : work, last ? task_.target : work);
      add_digits(pass, piece, piece == 0 ? point_steps_ : bin_steps_, bin_steps_);
      schedule_.passes.push_back(std::move(pass));
    }
  }

  /// The same for two pieces, the other way round.
  void append_transform_backwards() {
    const End work = temporary();
    add_digits(schedule_.passes.emplace_back(open_pass(task_, Job::fft, task_.source, work)), 1, bin_steps_,
               point_steps_);
    add_digits(schedule_.passes.emplace_back(open_pass(task_, Job::fft, work, task_.target)), 0, point_steps_,
               point_steps_, true);
  }

  /// Down the pieces and back up, with no digit moved. `Leg::Kind::split` convolves with the user's filter.
  void append_convolution(Leg::Kind kind) {
    const End work = kind == Leg::Kind::split ? work_array() : temporary();
    const std::size_t pivot = pieces_.size() - 1;
    for (std::size_t visit = 0; visit <= 2 * pivot; ++visit) {
      Pass pass = open_pass(task_, visit == pivot ? Job::convolve : Job::fft,
                            visit == 0 ? task_.source : work, visit == 2 * pivot ? task_.target : work);
      if (kind == Leg::Kind::bluestein) add_chirps(pass, visit == 0, visit == pivot, visit == 2 * pivot);
      if (kind == Leg::Kind::rader) add_orders(pass, visit == 0, visit == pivot, visit == 2 * pivot);
      add_digits(pass, std::min(visit, 2 * pivot - visit), point_steps_, point_steps_, visit > pivot);
      schedule_.passes.push_back(std::move(pass));
    }
  }

  /// The first piece is a real FFT, which halves the later passes. They write, or read, the bins above the
  /// middle at their mirror images. The passes are the convolution's: its way down, its way up, or both.
  void append_real() {
    const std::size_t pivot = pieces_.size() - 1;
    const std::size_t first = task_.job == Job::real_inverse ? pivot : 0;
    const std::size_t last = task_.job == Job::real_forward ? pivot : 2 * pivot;
    const End work = temporary();
    for (std::size_t visit = first; visit <= last; ++visit) {
      Job job = visit == pivot && task_.job == Job::real_convolve ? Job::convolve : Job::fft;
      if (visit % (2 * pivot) == 0) job = visit == 0 ? Job::real_forward : Job::real_inverse;
      Pass pass =
          open_pass(task_, job, visit == first ? task_.source : work, visit == last ? task_.target : work);
      add_digits(pass, std::min(visit, 2 * pivot - visit), pass.in.mirror != 0 ? bin_steps_ : point_steps_,
                 pass.out.mirror != 0 ? bin_steps_ : point_steps_, visit > pivot);
      if (job == Job::real_forward) pass.in.axis_stride *= point_steps_[0];
      if (job == Job::real_inverse) pass.out.axis_stride *= point_steps_[0];
      if (pass.out.mirror != 0) pass.out.mirror_gap = pieces_[0] / 2;
      schedule_.passes.push_back(std::move(pass));
    }
  }

 private:
  /// Of a digit once it is transformed.
  int bin_extent(std::size_t piece) const {
    return piece == 0 && is_real(task_.job) ? pieces_[0] / 2 + 1 : pieces_[piece];
  }

  int length() const { return static_cast<int>(task_.extents[dim_]); }

  End temporary() const {
    std::vector<std::int64_t> extents = task_.extents;
    extents[dim_] = bin_extent(0) * point_steps_[0];
    const PackedLayout layout = packed_like(task_.source.strides, extents, task_.precision);
    std::size_t& bytes = schedule_.bytes_of(Array::temporary);
    bytes = std::max(bytes, layout.bytes);
    return {Array::temporary, layout.strides};
  }

  /// The target itself, if it has room for the whole complex axis.
  End work_array() const {
    const End& target = task_.target;
    // A window moves the points of a line, which other blocks may not have read yet.
    const bool has_room = target.port.element == Element::complex && target.port.limit == 0 &&
                          !target.port.fused &&
                          !(task_.source.port.fused && task_.source.array == target.array);
    return has_room ? End{target.array, target.strides} : temporary();
  }

  /// Makes `piece` the pass's axis, with the twiddles that join it to the later pieces.
  void add_digits(Pass& pass, std::size_t piece, const std::vector<std::int64_t>& in_steps,
                  const std::vector<std::int64_t>& out_steps, bool returning = false) const {
    const bool twiddles = piece + 1 < pieces_.size();
    for (std::size_t p = 0; p < pieces_.size(); ++p) {
      Index index{p < piece ? bin_extent(p) : pieces_[p],
                  along_axis(in_steps[p], pass.in.axis_stride),
                  along_axis(out_steps[p], pass.out.axis_stride),
                  0,
                  static_cast<int>(dim_),
                  bin_steps_[p]};
      if (applies_user_spectrum(pass)) {
        index.bin = (pass.job == Job::convolve ? bin_steps_ : out_steps)[p];
        index.spectrum = index.bin * task_.filter_strides[dim_];
      } else if (pass.job == Job::convolve) {
        index.spectrum = point_steps_[p];
      }
      Increments& twiddled = returning ? index.in : index.out;
      if (twiddles && p == piece) twiddled.twiddle_right = 1;
      if (twiddles && p > piece) twiddled.twiddle_left = point_steps_[p];
      (p == piece ? pass.axes : pass.members).push_back(index);
    }
    if (!twiddles) return;
    const auto span = static_cast<int>(pieces_[piece] * point_steps_[piece]);
    kernels::Twiddle& twiddle = (returning ? pass.in : pass.out).twiddle;
    twiddle.table = pass.tables.add({Table::Kind::split_twiddles, span});
    twiddle.low_bits = split_twiddle_low_bits(span);
  }

  void add_chirps(Pass& pass, bool first, bool pivot, bool last) const {
    if (pivot) pass.spectrum = {pass.tables.add({Table::Kind::long_chirp_spectrum, length(), pieces_}), {}};
    if (!first && !last) return;
    kernels::Port& port = first ? pass.in : pass.out;
    port.chirp.table = pass.tables.add({Table::Kind::chirp, length()});
    if (port.limit == 0) port.limit = length();
    port.conjugate_inner = last;
  }

  void add_orders(Pass& pass, bool first, bool pivot, bool last) const {
    if (first) pass.in.order = pass.tables.add({Table::Kind::long_rader_gather, length()});
    if (last) pass.out.order = pass.tables.add({Table::Kind::long_rader_scatter, length()});
    pass.out.conjugate_inner = last;
    if (!pivot) return;
    pass.spectrum = {pass.tables.add({Table::Kind::long_rader_spectrum, length(), pieces_}), {}};
    pass.origin_source = task_.source.array;
    pass.origin_target = task_.target.array;
    pass.origin.present = true;
    pass.origin.conjugate_in = task_.source.port.conjugate_outer;
    pass.origin.conjugate_out = task_.target.port.conjugate_outer;
    pass.origin.scale = task_.target.port.scale;
    const Pass direct = open_pass(task_, Job::fft, task_.source, task_.target);
    for (std::size_t m = 0; m < pass.members.size(); ++m) {
      pass.members[m].in.origin = direct.members[m].in.address;
      pass.members[m].out.origin = direct.members[m].out.address;
    }
  }

  const std::vector<int>& pieces_;
  const LegTask& task_;
  Schedule& schedule_;
  std::size_t dim_;
  std::vector<std::int64_t> point_steps_;
  std::vector<std::int64_t> bin_steps_;
};

bool has_plain_ends(const LegTask& task) {
  const auto is_plain = [](const kernels::Port& port) {
    return port.element == Element::complex && !port.fused;
  };
  return is_plain(task.source.port) && is_plain(task.target.port);
}

/// A convolution along an axis whose FFT is itself a convolution: two FFTs, with the filter between.
void append_twice(const Leg& leg, const LegTask& task, Schedule& schedule) {
  require(leg.kind == Leg::Kind::bluestein && has_plain_ends(task), "this route cannot convolve");
  LegTask half = task;
  half.job = Job::fft;
  half.filter = {};
  half.target.port = {};
  half.target.port.filter = task.filter;
  half.target.port.conjugate_outer = true;
  append_leg(leg, half, schedule);
  half.source = {task.target.array, task.target.strides};
  half.target = task.target;
  append_leg(leg, half, schedule);
}

}  // namespace

PackedLayout packed_like(const std::vector<std::int64_t>& model, const std::vector<std::int64_t>& extents,
                         Precision precision, bool complex) {
  std::vector<std::size_t> order(extents.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) {
    // A broadcast dimension, whose stride is 0, goes last.
    return static_cast<std::uint64_t>(model[a] - 1) < static_cast<std::uint64_t>(model[b] - 1);
  });
  const auto value_bytes = static_cast<std::int64_t>((complex ? 2 : 1) * detail::scalar_bytes(precision));
  const std::int64_t per_line = 128 / value_bytes;
  PackedLayout layout{std::vector<std::int64_t>(extents.size())};
  std::int64_t step = 1;
  for (const std::size_t d : order) {
    layout.strides[d] = step;
    const bool pads = step == 1 && extents[d] > 8 * per_line;
    step *= pads ? kernels::ceil_div(extents[d], per_line) * per_line : extents[d];
  }
  layout.bytes = detail::aligned_size(static_cast<std::size_t>(step * value_bytes));
  return layout;
}

bool describe_real_ends(const Leg& leg, LegTask& task) {
  const std::int64_t length = task.extents[task.dims[0]];
  require(length <= kLongestAxis, "an axis is too long");
  const bool is_whole = leg.pieces.empty() || leg.kind == Leg::Kind::plane;
  const bool is_split = leg.kind == Leg::Kind::split || leg.kind == Leg::Kind::line;
  const bool paired = is_whole ? length % 2 == 0 : is_split && leg.pieces[0] % 2 == 0;
  require(paired || leg.kind != Leg::Kind::plane, "a real plane needs rows of even length");
  const auto element = paired ? Element::pair : Element::real;
  if (task.job != Job::real_inverse) task.source.port.element = element;
  if (task.job != Job::real_forward) task.target.port.element = element;
  if (leg.kind == Leg::Kind::twins) require(!paired, "twins are for odd lengths");
  if (leg.kind == Leg::Kind::twins || (paired && is_whole)) return true;

  const auto full = static_cast<int>(length);
  if (task.job == Job::real_forward && paired) task.target.port.mirror = full;
  if (task.job == Job::real_forward && !paired) task.target.port.limit = full / 2 + 1;
  if (task.job == Job::real_inverse) task.source.port.mirror = full;
  task.filter.mirror = full;
  if (!paired) task.job = task.job == Job::real_convolve ? Job::convolve : Job::fft;
  return paired;
}

void append_leg(const Leg& leg, const LegTask& task, Schedule& schedule) {
  if (leg.kind == Leg::Kind::twins) return append_twins(task, schedule);
  if (leg.pieces.empty()) return append_on_chip(task, schedule);
  if (leg.kind == Leg::Kind::plane) return append_split_plane(leg, task, schedule);
  if (leg.kind == Leg::Kind::line) return append_split_line(leg, task, schedule);
  const std::int64_t length = task.extents[task.dims[0]];
  const std::int64_t work = product_of(leg.pieces);
  require(length <= kLongestAxis, "an axis is too long");
  if (leg.kind == Leg::Kind::split) {
    require(work == length, "the pieces do not multiply to the length");
    if (is_real(task.job)) return LongLeg(leg, task, schedule).append_real();
    if (task.ends_on_first_piece) return LongLeg(leg, task, schedule).append_transform_backwards();
    if (task.job == Job::fft) return LongLeg(leg, task, schedule).append_transform();
  } else {
    require(work <= longest_convolution(task.precision), "the convolution is too long");
    require(leg.kind == Leg::Kind::rader ? work == length - 1 && is_prime(length) && has_plain_ends(task)
                                         : work >= std::max(length, 2 * length - 2),
            "the pieces do not suit the length");
    if (task.job == Job::convolve) return append_twice(leg, task, schedule);
  }
  LongLeg(leg, task, schedule).append_convolution(leg.kind);
}

}  // namespace fftune::passes
