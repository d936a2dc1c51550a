#pragma once

// A real FFT of even length is a complex FFT of its pairs, plus one step that mixes bins k and length - k.
// A cosine transform of complex data ends or starts with such a step too.
// Lines of two members are never packed into one complex line: a NaN in one would reach the other.

#include "step.cuh"

namespace fftune::kernels {

/// The partners, Length - k, of the points k of EvenPoints<Count, Step, Limit>. The FFT of the pairs is
/// `Periodic`: it has no bin Length, but that is bin 0, which is read twice and written once.
template <int Count, int Step, int Limit, int Length, bool Periodic, bool Written>
struct PartnerPoints {
  static constexpr int kCount = Count;
  static constexpr int kStep = 0;

  EvenPoints<Count, Step, Limit> lower;

  FFTUNE_INLINE unsigned base(int r) const {
    if (!Periodic || r != 0) return Step - lower.first;
    return lower.first == 0 ? 0 : Length - lower.first;
  }
  FFTUNE_INLINE unsigned offset(int r) const { return Periodic && r == 0 ? 0 : Length - (r + 1) * Step; }
  FFTUNE_INLINE bool has(int r) const {
    return lower.has(r) && !(Periodic && Written && r == 0 && lower.first == 0);
  }
  static constexpr int least(int r) { return Periodic && r == 0 ? 0 : Length - (r + 1) * Step + 1; }
  static constexpr int most(int r) { return Periodic && r == 0 ? Length - 1 : Length - r * Step; }
};

/// An item holds some bins of the lower half, then their partners. Bin length / 2 is its own partner, and
/// travels last with the line's first item. The bins are `low`, `low` + Step, and so on.
template <class Base, Method Of, int Pairs, int Step, bool MayBeFirst = true>
struct BinPairs : Base {
  using Base::kPhase, Base::line, Base::low, Base::sink, Base::source, Base::tile;
  using Real = typename Base::Real;
  using Value = Complex<Real>;

  static constexpr bool kTakesBins = Of == Method::tangle;
  static constexpr bool kGivesBins = Of == Method::untangle;
  static constexpr bool kRotates = kPhase.rotations != kNoTable;
  static constexpr bool kPeriodicIn = MayBeFirst && (!kTakesBins || kRotates);
  static constexpr bool kPeriodicOut = MayBeFirst && (!kGivesBins || kRotates);
  static constexpr int kLength = kPhase.length;
  static constexpr int kHalf = ceil_div(kLength, 2);
  static constexpr bool kHasMiddle = MayBeFirst && kLength % 2 == 0;
  static constexpr int kValues = 2 * Pairs + (kHasMiddle ? 1 : 0);

  FFTUNE_INLINE void load(Value* v) const {
    if constexpr (kHasMiddle) v[2 * Pairs] = {0, 0};
    source().read(lower(), v);
    source().read(partners<kPeriodicIn, false>(), v + Pairs);
    if constexpr (kHasMiddle) {
      if (low == 0) source().read(middle(), v + 2 * Pairs);
    }
  }

  /// An end that it neither `Reads` nor `Writes` is a butterfly's.
  template <bool Reads = true, bool Writes = true>
  FFTUNE_INLINE void compute(Value* v) const {
    if constexpr (Reads) {
      source().after_read(lower(), v);
      source().after_read(partners<kPeriodicIn, false>(), v + Pairs);
    }
    if constexpr (Reads && kHasMiddle) {
      if (low == 0) source().after_read(middle(), v + 2 * Pairs);
    }
    FFTUNE_UNROLL
    for (int r = 0; r < Pairs; ++r) {
      if (lower().has(r)) finish_pair(r, v[r], v[Pairs + r]);
    }
    if constexpr (kHasMiddle) {
      if (low == 0) finish_middle(v[2 * Pairs]);
    }
    if constexpr (Writes) {
      sink().before_write(lower(), v);
      sink().before_write(partners<kPeriodicOut, true>(), v + Pairs);
    }
    if constexpr (Writes && kHasMiddle) {
      if (low == 0) sink().before_write(middle(), v + 2 * Pairs);
    }
  }

  FFTUNE_INLINE void store(Value* v) const {
    sink().write(lower(), v);
    sink().write(partners<kPeriodicOut, true>(), v + Pairs);
    if constexpr (kHasMiddle) {
      if (low == 0) sink().write(middle(), v + 2 * Pairs);
    }
  }

 private:
  static constexpr double kRootOfTwo = 1.41421356237309504880;

  FFTUNE_INLINE bool is_bin_0(int r) const { return MayBeFirst && r == 0 && low == 0; }
  FFTUNE_INLINE auto lower() const { return EvenPoints<Pairs, Step, kHalf>{low}; }
  template <bool Periodic, bool Written>
  FFTUNE_INLINE auto partners() const {
    return PartnerPoints<Pairs, Step, kHalf, kLength, Periodic, Written>{lower()};
  }
  static FFTUNE_INLINE auto middle() { return ListedPoints<1>{{kHalf}}; }

  static FFTUNE_INLINE void mix(Value& bin, Value& partner, Value root) {
    const Value sum = bin + conjugate(partner);
    const Value turned = times_minus_i(bin - conjugate(partner)) * root;
    bin = sum + turned;
    partner = conjugate(sum - turned);
  }

  static FFTUNE_INLINE void twist_pair(bool is_first, Value& bin, Value& partner, Value root) {
    if constexpr (Of == Method::twist) {
      const Value up = bin * root;
      const Value down = partner * conjugate(root);
      bin = up + down;
      partner = times_minus_i(down - up);
    } else {
      const Value turned = is_first ? Value{0, 0} : times_minus_i(partner);
      partner = (bin + turned) * conjugate(root);
      bin = (bin - turned) * root;
    }
  }

  /// Bin k, rotated, is the elements k and 2 * length - k. The partner's rotation is an eighth of a turn
  /// from the conjugate of the bin's.
  FFTUNE_INLINE void rotate_pair(int r, Value& bin, Value& partner) const {
    const auto swap_imaginary_parts = [&] {
      const Real own = bin.im;
      bin.im = partner.im;
      partner.im = own;
    };
    const Value root = tile.entry(kPhase.rotations, low, r * Step);
    if constexpr (kTakesBins) swap_imaginary_parts();
    if (kTakesBins && is_bin_0(r)) partner.re = partner.im;
    bin = bin * root;
    partner = partner * conjugate(root);
    partner = (partner + times_minus_i(partner)) * Real(kRootOfTwo / 2);
    if constexpr (kGivesBins) swap_imaginary_parts();
  }

  FFTUNE_INLINE void finish_pair(int r, Value& bin, Value& partner) const {
    const Value root = tile.entry(kPhase.table, low, r * Step);
    if constexpr (twists(Of)) return twist_pair(is_bin_0(r), bin, partner, root);
    if constexpr (!kTakesBins) mix(bin, partner, root);
    if constexpr (kRotates) rotate_pair(r, bin, partner);
    if constexpr (Of == Method::retangle) {
      bin = filtered(lower(), r, bin);
      partner = filtered(partners<false, false>(), r, partner);
    }
    if constexpr (!kGivesBins) {
      if (is_bin_0(r)) bin.im = partner.im = 0;
      mix(bin, partner, root);
    }
  }

  FFTUNE_INLINE void finish_middle(Value& bin) const {
    if constexpr (kRotates && kTakesBins) bin = bin * tile.entry(kPhase.rotations, kHalf);
    bin = twists(Of) ? bin * Real(kRootOfTwo) : conjugate(bin) * Real(2);
    if constexpr (kRotates && kGivesBins) bin = bin * tile.entry(kPhase.rotations, kHalf);
    if constexpr (Of == Method::retangle) {
      bin = conjugate(filtered(middle(), 0, bin)) * Real(2);
    }
  }

  template <class Points>
  FFTUNE_INLINE Value filtered(const Points& points, int r, Value bin) const {
    return conjugate(apply_user_spectrum<0>(tile, line, points, r, bin));
  }
};

template <class Config, int PhaseIndex>
using BinPairWork =
    BinPairs<Item<Config, PhaseIndex, 0>, Config::kernel.phase[PhaseIndex].method,
             Config::kernel.phase[PhaseIndex].radix[0] / 2, Config::kernel.phase[PhaseIndex].copy_step>;

}  // namespace fftune::kernels
