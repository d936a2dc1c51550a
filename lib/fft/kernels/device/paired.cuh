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
    for_both(v, [](const Stage& stage, const auto& pairs, Value* own) {
      if constexpr (kTakesBins) {
        pairs.load(own);
      } else {
        stage.load(own);
      }
    });
  }

  FFTUNE_INLINE void compute(Value* v) const {
    if constexpr (!kTakesBins) {
      for_both(v, [](const Stage& stage, const auto& /*pairs*/, Value* own) {
        if constexpr (Base::kFirst) stage.enter(own);
        stage.transform(own);
      });
      fetch_partners(v);
    }
    for_both(v, [](const Stage& /*stage*/, const auto& pairs, Value* own) {
      pairs.template compute<kTakesBins, kGivesBins>(own);
    });
    if constexpr (!kGivesBins) {
      return_partners(v);
      for_both(v, [](const Stage& stage, const auto& /*pairs*/, Value* own) {
        stage.transform(own);
        if constexpr (Base::kLast) stage.leave(own);
      });
    }
  }

  FFTUNE_INLINE void store(Value* v) const {
    for_both(v, [](const Stage& stage, const auto& pairs, Value* own) {
      if constexpr (kGivesBins) {
        pairs.store(own);
      } else {
        stage.store(own);
      }
    });
  }

 private:
  FFTUNE_INLINE unsigned number() const { return kTakesBins ? this->low : this->high; }

  /// Calls `action` with a butterfly, the bins of its lower half, and its values.
  template <class Action>
  FFTUNE_INLINE void for_both(Value* v, Action action) const {
    for_one<true>(number(), v, action);
    if constexpr (kButterflies > 1) {
      if (kButterflies % 2 == 0 || number() != 0)
        for_one<false>(number() == 0 ? kButterflies / 2 : kButterflies - number(), v + kSecond, action);
    }
  }

  template <bool MayBeFirst, class Action>
  FFTUNE_INLINE void for_one(unsigned butterfly, Value* own, Action action) const {
    Stage stage{*this};
    BinPairs<Base, kPairing, kHalf, kButterflies, MayBeFirst> pairs{*this};
    (kTakesBins ? stage.low : stage.high) = pairs.low = butterfly;
    action(stage, pairs, own);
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
