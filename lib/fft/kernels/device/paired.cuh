#pragma once

// The stage next to the bins of a real FFT, together with the step that mixes bins k and length - k.
//
// With H butterflies in that stage, number j holds the bins j, j + H, ..., and number H - j all their
// partners. An item takes both, which saves a trip through shared memory. Numbers 0 and H / 2 hold their own
// partners, and share item 0. The radix is even.

#include "real.cuh"
#include "stage.cuh"

namespace fftune::kernels {

template <class Config, int PhaseIndex, int StepIndex>
struct PairedStageWork : Item<Config, PhaseIndex, StepIndex> {
  using Base = Item<Config, PhaseIndex, StepIndex>;
  using Stage = StageWork<Config, PhaseIndex, StepIndex>;
  using Value = typename Stage::Value;

  static constexpr Method kPairing = Base::kPhase.pairing;
  static constexpr bool kTakesBins = kPairing == Method::tangle;
  static constexpr bool kGivesBins = kPairing == Method::untangle;
  static constexpr int kRadix = Stage::kRadix;
  static constexpr int kHalf = kRadix / 2;
  static constexpr int kButterflies = Base::kPhase.length / kRadix;
  /// The first butterfly is followed by room for the middle bin.
  static constexpr int kSecond = kRadix + 1;
  static constexpr int kValues = kSecond + (kButterflies > 1 ? kRadix : 0);

  FFTUNE_INLINE void load(Value* v) const {
    FFTUNE_UNROLL
    for (int r = kRadix; r < (kButterflies % 2 == 0 ? kSecond : kValues); ++r) v[r] = {0, 0};
    first<In<true>>().load(v);
    if (has_second()) second<In<false>>().load(v + kSecond);
  }

  FFTUNE_INLINE void compute(Value* v) const {
    if constexpr (!kTakesBins) {
      first<Stage>().template compute<true, false>(v);
      if (has_second()) second<Stage>().template compute<true, false>(v + kSecond);
      fetch_partners(v);
    }
    first<Pairs<true>>().template compute<kTakesBins, kGivesBins>(v);
    if (has_second()) second<Pairs<false>>().template compute<kTakesBins, kGivesBins>(v + kSecond);
    if constexpr (!kGivesBins) {
      return_partners(v);
      first<Stage>().template compute<false, true>(v);
      if (has_second()) second<Stage>().template compute<false, true>(v + kSecond);
    }
  }

  FFTUNE_INLINE void store(Value* v) const {
    first<Out<true>>().store(v);
    if (has_second()) second<Out<false>>().store(v + kSecond);
  }

 private:
  /// The bins of a butterfly's lower half, with their partners.
  template <bool MayBeFirst>
  using Pairs = BinPairs<Base, kPairing, kHalf, kButterflies, MayBeFirst>;
  template <bool MayBeFirst>
  using In = typename Either<kTakesBins, Pairs<MayBeFirst>, Stage>::Type;
  template <bool MayBeFirst>
  using Out = typename Either<kGivesBins, Pairs<MayBeFirst>, Stage>::Type;

  FFTUNE_INLINE unsigned number() const { return kTakesBins ? this->low : this->high; }
  FFTUNE_INLINE bool has_second() const {
    return kButterflies % 2 == 0 || (kButterflies > 1 && number() != 0);
  }

  // The work on one of the two butterflies, which is a Stage or Pairs.
  template <class Work>
  FFTUNE_INLINE Work first() const {
    return numbered(Work{*this}, number());
  }
  template <class Work>
  FFTUNE_INLINE Work second() const {
    return numbered(Work{*this}, number() == 0 ? kButterflies / 2 : kButterflies - number());
  }

  static FFTUNE_INLINE Stage numbered(Stage stage, unsigned butterfly) {
    (kTakesBins ? stage.low : stage.high) = butterfly;
    return stage;
  }
  template <bool MayBeFirst>
  static FFTUNE_INLINE Pairs<MayBeFirst> numbered(Pairs<MayBeFirst> pairs, unsigned butterfly) {
    pairs.low = butterfly;
    return pairs;
  }

  /// Replaces the upper half of each butterfly with the partners of its lower half.
  FFTUNE_INLINE void fetch_partners(Value* v) const {
    Value old[kValues];
    FFTUNE_UNROLL
    for (int r = 0; r < kValues; ++r) old[r] = v[r];
    v[kRadix] = old[kHalf];
    FFTUNE_UNROLL
    for (int r = 0; r < kHalf; ++r) {
      v[kHalf + r] = old[(kRadix - r) % kRadix];
      if constexpr (kButterflies > 1) {
        const Value second = old[kSecond + kRadix - 1 - r];
        v[kHalf + r] = unless_first(second, v[kHalf + r]);
        v[kSecond + kHalf + r] = unless_first(old[kRadix - 1 - r], second);
      }
    }
  }

  FFTUNE_INLINE void return_partners(Value* v) const {
    Value old[kValues];
    FFTUNE_UNROLL
    for (int r = 0; r < kValues; ++r) old[r] = v[r];
    FFTUNE_UNROLL
    for (int r = 0; r < kHalf; ++r) {
      v[kRadix - 1 - r] = old[kHalf + r + 1];
      if constexpr (kButterflies > 1) {
        const Value second = old[kSecond + kHalf + r];
        v[kRadix - 1 - r] = unless_first(second, v[kRadix - 1 - r]);
        v[kSecond + kRadix - 1 - r] = unless_first(old[kHalf + r], second);
      }
    }
  }

  FFTUNE_INLINE Value unless_first(Value usual, Value first) const {
    return {number() == 0 ? first.re : usual.re, number() == 0 ? first.im : usual.im};
  }
};

}  // namespace fftune::kernels
