#pragma once

// A real line of odd length has no pairs of its own. So two lines of one member, the twins, are the real and
// the imaginary part of one complex line, and one more step tells their spectra apart.

#include "real.cuh"

namespace fftune::kernels {

/// A port of real data, for both twins at once.
template <class Config, int PhaseIndex, bool Output>
struct TwinAccess {
  using Value = Complex<typename Config::Real>;
  using Single = PortAccess<Config, PhaseIndex, Output>;

  const Tile<Config>& tile;
  const Line<Config>& line;

  template <class Points>
  FFTUNE_INLINE void read(const Points& points, Value* v) const {
    Value parts[2][Points::kCount];
    for_both(parts, [&](const Single& port, Value* part) { port.read(points, part); });
    join(parts, v);
  }

  template <class Points>
  FFTUNE_INLINE void after_read(const Points& points, Value* v) const {
    change_both<Points::kCount>(v, [&](const Single& port, Value* part) { port.after_read(points, part); });
  }

  template <class Points>
  FFTUNE_INLINE void before_write(const Points& points, Value* v) const {
    change_both<Points::kCount>(v, [&](const Single& port, Value* part) { port.before_write(points, part); });
  }

  template <class Points>
  FFTUNE_INLINE void write(const Points& points, const Value* v) const {
    Value parts[2][Points::kCount];
    split(v, parts);
    for_both(parts, [&](const Single& port, Value* part) { port.write(points, part); });
  }

 private:
  template <int Count, class Action>
  FFTUNE_INLINE void for_both(Value (&parts)[2][Count], Action action) const {
    action(Single{tile, line}, parts[0]);
    action(Single{tile, line.twin()}, parts[1]);
  }

  template <int Count, class Action>
  FFTUNE_INLINE void change_both(Value* v, Action action) const {
    Value parts[2][Count];
    split(v, parts);
    for_both(parts, action);
    join(parts, v);
  }

  template <int Count>
  static FFTUNE_INLINE void split(const Value* v, Value (&parts)[2][Count]) {
    FFTUNE_UNROLL
    for (int r = 0; r < Count; ++r) {
      parts[0][r] = {v[r].re, 0};
      parts[1][r] = {v[r].im, 0};
    }
  }

  template <int Count>
  static FFTUNE_INLINE void join(const Value (&parts)[2][Count], Value* v) {
    FFTUNE_UNROLL
    for (int r = 0; r < Count; ++r) v[r] = {parts[0][r].re, parts[1][r].re};
  }
};

/// An item holds some bins of the lower half. After them come their partners on the side of the complex line,
/// and the twin's bins on the side of device memory.
template <class Config, int PhaseIndex>
struct TwinWork : Item<Config, PhaseIndex, 0> {
  using Base = Item<Config, PhaseIndex, 0>;
  using Base::kLows, Base::kPhase, Base::line, Base::low, Base::tile;
  using Value = Complex<typename Config::Real>;

  static constexpr bool kSeparates = kPhase.method == Method::separate;
  static constexpr int kLength = kPhase.length;
  static constexpr int kHalf = ceil_div(kLength, 2);
  static constexpr int kPairs = kPhase.radix[0] / 2;
  static constexpr int kValues = 2 * kPairs;

  FFTUNE_INLINE void load(Value* v) const {
    for_both<false>(v, [](const auto& port, const auto& points, Value* part) { port.read(points, part); });
  }

  FFTUNE_INLINE void compute(Value* v) const {
    for_both<false>(v,
                    [](const auto& port, const auto& points, Value* part) { port.after_read(points, part); });
    if (!kSeparates && low == 0) v[0].im = v[kPairs].im = 0;
    FFTUNE_UNROLL
    for (int r = 0; r < kPairs; ++r) {
      const Value own = v[r];
      const Value other = kSeparates ? conjugate(v[kPairs + r]) : times_minus_i(v[kPairs + r]);
      v[r] = kSeparates ? own + other : own - other;
      v[kPairs + r] = kSeparates ? times_minus_i(own - other) : conjugate(own + other);
    }
    for_both<true>(
        v, [](const auto& port, const auto& points, Value* part) { port.before_write(points, part); });
  }

  FFTUNE_INLINE void store(Value* v) const {
    for_both<true>(v, [](const auto& port, const auto& points, Value* part) { port.write(points, part); });
  }

 private:
  template <bool Output, class Action>
  FFTUNE_INLINE void for_both(Value* v, Action action) const {
    using Access = PortAccess<Config, PhaseIndex, Output>;
    const EvenPoints<kPairs, kLows, kHalf> lower{low};
    action(Access{tile, line}, lower, v);
    if constexpr (Output == kSeparates) {
      action(Access{tile, line.twin()}, lower, v + kPairs);
    } else {
      action(Access{tile, line}, PartnerPoints<kPairs, kLows, kHalf, kLength, true, Output>{lower},
             v + kPairs);
    }
  }
};

}  // namespace fftune::kernels
