#include "host/pass_specs.hpp"

#include <cmath>
#include <span>

namespace fftune::detail::host {
namespace {

struct Operand {
  ArrayRole side = ArrayRole::in;
  std::vector<std::int64_t> lengths = {};
  std::vector<std::int64_t> strides = {};
};

Operand view_of(const Problem& problem, ArrayRole side) {
  Operand view{side};
  for (const Dim& dim : dims_of(problem)) {
    view.lengths.push_back(side == ArrayRole::in ? dim.ilength : dim.olength);
    view.strides.push_back(side == ArrayRole::in ? dim.istride : dim.ostride);
  }
  return view;
}

Operand packed_spectrum(const Problem& problem) {
  Problem forward;
  forward.shape = problem.shape;
  forward.axes = problem.axes;
  forward.batch = problem.batch;
  forward.kind = !has_real_signal(problem) ? Kind::c2c : Kind::r2c;
  Operand view = view_of(forward, ArrayRole::out);
  view.side = ArrayRole::scratch;
  return view;
}

/// The filter's spectrum, repeated along the axes that are not transformed.
Operand broadcast_filter(const Problem& problem) {
  Operand view = packed_spectrum(problem);
  view.side = ArrayRole::filter;
  view.strides = Description(problem).filter()->strides;
  return view;
}

bool needs_scratch(const Problem& problem) {
  if (convolves(problem)) return problem.kind == Kind::r2c;
  return is_halved(problem, detail::Side::input) && axes_of(problem).size() > 1 && preserves_input(problem);
}

PassSpec pass_between(const Operand& from, const Operand& to, PassSpec::Action action, Kind kind) {
  PassSpec spec{.action = action, .kind = kind, .dims = {}, .from = from.side, .to = to.side};
  for (std::size_t i = 0; i < from.lengths.size(); ++i) {
    const std::int64_t length = kind == Kind::c2r ? to.lengths[i] : from.lengths[i];
    spec.dims.push_back({length, from.strides[i], to.strides[i], false, from.lengths[i], to.lengths[i]});
  }
  return spec;
}

Kind kind_of(Cosine cosine) {
  return static_cast<Kind>(static_cast<int>(cosine.sine ? Kind::dst1 : Kind::dct1) + cosine.type - 1);
}

class PassList {
 public:
  PassList(const Problem& problem, Grouping split) : axes_(axes_of(problem)), split_(split) {}

  void add_forward(Kind kind, const Operand& from, const Operand& to) {
    add_fft(kind, false, axes_, from, to);
  }

  /// The halved axis goes last and alone, which is NumPy's order, so that input that is not Hermitian gives
  /// NumPy's result. `work` takes the spectrum in between, and may be `from`.
  void add_inverse(Kind kind, const Operand& from, const Operand& work, const Operand& to) {
    if (kind == Kind::c2c || axes_.size() == 1) return add_fft(kind, true, axes_, from, to);
    add_fft(Kind::c2c, true, std::span(axes_).first(axes_.size() - 1), from, work);
    add_fft(Kind::c2r, true, std::span(axes_).last(1), work, to);
  }

  /// FFTW's sums are not orthogonal, so the ends of each axis get their factors before or after.
  void add_cosine(Cosine cosine, const Operand& from, const Operand& to, long double scale) {
    const Kind kind = kind_of(cosine);
    const auto has_ends = [&](int type) {
      return cosine.orthogonal && (cosine.type == type || kind == Kind::dct1);
    };
    if (has_ends(3)) {
      // This is also the copy that keeps the input as it is.
      specs_.emplace_back(pass_between(from, to, PassSpec::Action::scale, kind)).scale = scale;
      add_ends(kind, to, std::sqrt(2.0L));
      add_fft(kind, false, axes_, to, to);
    } else {
      add_fft(kind, false, axes_, from, to);
      add_scale(to, true, scale);
    }
    if (has_ends(2)) add_ends(kind, to, std::sqrt(0.5L));
  }

  void add_multiply(const Operand& factors, const Operand& data, bool conjugates, long double scale) {
    PassSpec& spec = specs_.emplace_back(pass_between(factors, data, PassSpec::Action::multiply, Kind::c2c));
    spec.inverse = conjugates;
    spec.scale = scale;
  }

  void add_scale(const Operand& data, bool is_real, long double scale) {
    if (scale == 1) return;
    if (split_ == Grouping::none) {
      specs_.push_back(pass_between(data, data, PassSpec::Action::scale, is_real ? Kind::c2r : Kind::c2c));
    }
    specs_.back().scale = scale;
  }

  const std::vector<PassSpec>& specs() const { return specs_; }

 private:
  void add_fft(Kind kind, bool inverse, std::span<const int> axes, const Operand& from, const Operand& to) {
    const std::size_t taken = split_ == Grouping::by_axis ? 1 : axes.size();
    PassSpec& spec = specs_.emplace_back(pass_between(from, to, PassSpec::Action::fft, kind));
    spec.inverse = inverse;
    for (const int axis : axes.last(taken)) spec.dims[axis + 1].transformed = true;
    if (taken < axes.size())
      add_fft(spec.is_cosine() ? kind : Kind::c2c, inverse, axes.first(axes.size() - taken), to, to);
  }

  /// A cosine's first element along each axis, a sine's last, or both for dct1.
  void add_ends(Kind kind, const Operand& data, long double factor) {
    for (const int axis : axes_) {
      Operand ends = data;
      const std::int64_t last = (data.lengths[axis + 1] - 1) * data.strides[axis + 1];
      ends.lengths[axis + 1] = kind == Kind::dct1 ? 2 : 1;
      ends.strides[axis + 1] = last;
      PassSpec& spec = specs_.emplace_back(pass_between(ends, ends, PassSpec::Action::scale, kind));
      spec.scale = factor;
      spec.start = kind >= Kind::dst1 ? last : 0;
    }
  }

  std::vector<int> axes_;
  Grouping split_;
  std::vector<PassSpec> specs_;
};

}  // namespace

std::vector<PassSpec> passes_of(const Problem& problem, Grouping split) {
  const Operand in = view_of(problem, ArrayRole::in);
  const Operand out = view_of(problem, ArrayRole::out);
  PassList list(problem, split);
  if (is_cosine(problem)) {
    list.add_cosine(cosine_of(problem), in, out, scale_of(problem));
    return list.specs();
  }
  if (convolves(problem)) {
    const Operand spectrum = needs_scratch(problem) ? packed_spectrum(problem) : out;
    list.add_forward(problem.kind, in, spectrum);
    list.add_multiply(broadcast_filter(problem), spectrum, problem.operation == Operation::corr,
                      1 / period_of(problem));
    list.add_inverse(problem.kind == Kind::r2c ? Kind::c2r : Kind::c2c, spectrum, spectrum, out);
  } else if (is_inverse(problem)) {
    list.add_inverse(problem.kind, in, needs_scratch(problem) ? packed_spectrum(problem) : in, out);
  } else {
    list.add_forward(problem.kind, in, out);
  }
  list.add_scale(out, is_real_output(problem), scale_of(problem));
  return list.specs();
}

std::size_t scratch_bytes_per_member(const Problem& problem) {
  if (!needs_scratch(problem)) return 0;
  return static_cast<std::size_t>(packed_spectrum(problem).strides.front()) * 2 *
         scalar_bytes(problem.precision);
}

}  // namespace fftune::detail::host
