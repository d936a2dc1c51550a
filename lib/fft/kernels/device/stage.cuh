#pragma once

// One stage of an FFT in shared memory.
//
// A line is a tensor with one digit per stage, and stage s transforms digit s in place (decimation in
// frequency). The result is digit-reversed, which the last stage undoes for free by the points it writes.
// A convolution multiplies there instead, and runs the transposed stages back up to natural order.

#include "butterfly.cuh"
#include "step.cuh"

namespace fftune::kernels {

template <class Config, int PhaseIndex, int StepIndex>
struct StageWork : Item<Config, PhaseIndex, StepIndex> {
  using Base = Item<Config, PhaseIndex, StepIndex>;
  using Base::high, Base::line, Base::low, Base::sink, Base::source, Base::tile;
  using Base::kFirst, Base::kHighs, Base::kLast, Base::kLows, Base::kPhase, Base::kReturning, Base::kStage;
  using Real = typename Config::Real;
  using Value = Complex<Real>;

  static constexpr Method kMethod = kPhase.method;
  static constexpr int kRadix = kPhase.radix[kStage];
  static constexpr unsigned kStride = kPhase.digit_stride[kStage];
  static constexpr bool kInnermost = kStage == kPhase.stages - 1;
  /// Rader's element 0 travels with the line's first item.
  static constexpr bool kCarriesOrigin = kMethod == Method::rader && (kFirst || kLast);
  static constexpr int kValues = kRadix + (kCarriesOrigin ? 1 : 0);

  FFTUNE_INLINE void load(Value* v) const {
    if constexpr (kFirst) {
      source().read(signal_points(), v);
      if constexpr (kCarriesOrigin) {
        if (low == 0) source().read(ListedPoints<1>{{0}}, v + kRadix);
      }
    } else {
      const unsigned start = work_index();
      FFTUNE_UNROLL
      for (int r = 0; r < kRadix; ++r) v[r] = load_shared<Real>(start, r * kStride);
    }
  }

  /// An end that it neither `Reads` nor `Writes` is that of a step on pairs of bins.
  template <bool Reads = true, bool Writes = true>
  FFTUNE_INLINE void compute(Value* v) const {
    if constexpr (kFirst && Reads) enter(v);
    transform(v);
    if constexpr (kInnermost && convolves(kMethod) && Reads && Writes) {
      multiply_spectrum(v);
      transform(v);
    }
    if constexpr (kLast && Writes) leave(v);
  }

  FFTUNE_INLINE void transform(Value* v) const {
    if constexpr (kReturning) twiddle(v);
    if constexpr (kMethod != Method::copy) butterfly<kRadix>(v);
    if constexpr (!kReturning && !kInnermost) twiddle(v);
  }

  FFTUNE_INLINE void store(const Value* v) const {
    if constexpr (kLast) {
      sink().write(output_points(), v);
      if constexpr (kCarriesOrigin) {
        if (low == 0) sink().write(ListedPoints<1>{{0}}, v + kRadix);
      }
    } else {
      const unsigned start = work_index();
      FFTUNE_UNROLL
      for (int r = 0; r < kRadix; ++r) store_shared(v[r], start, r * kStride);
    }
  }

  FFTUNE_INLINE void enter(Value* v) const {
    source().after_read(signal_points(), v);
    if constexpr (kMethod == Method::bluestein) multiply_chirp(v);
    if constexpr (kCarriesOrigin) {
      if (low != 0) return;
      source().after_read(ListedPoints<1>{{0}}, v + kRadix);
      store_shared(v[kRadix], origin_index());
    }
  }

  FFTUNE_INLINE void leave(Value* v) const {
    if constexpr (kMethod == Method::bluestein) {
      FFTUNE_UNROLL
      for (int r = 0; r < kRadix; ++r) v[r] = conjugate(v[r]);
      multiply_chirp(v);
    }
    sink().before_write(output_points(), v);
    if constexpr (kCarriesOrigin) {
      if (low != 0) return;
      v[kRadix] = load_shared<Real>(origin_index());
      sink().before_write(ListedPoints<1>{{0}}, v + kRadix);
    }
  }

 private:
  FFTUNE_INLINE unsigned work_index() const {
    constexpr unsigned member_stride = kPhase.member_stride;
    constexpr unsigned row_stride = kPhase.row_stride;
    return line.local_member * member_stride + line.local_row * row_stride + index_of_digits<0, 1>(high) +
           index_of_digits<kPhase.stages - 1, -1>(low);
  }

  /// The digits are those of the stages from `From` towards this one, fastest first.
  template <int From, int Direction>
  static FFTUNE_INLINE unsigned index_of_digits(unsigned digits) {
    constexpr unsigned radix = kPhase.radix[From];
    constexpr unsigned stride = kPhase.digit_stride[From];
    if constexpr (From == kStage) {
      return 0;
    } else if constexpr (From + Direction == kStage) {
      return digits * stride;
    } else {
      return digits % radix * stride + index_of_digits<From + Direction, Direction>(digits / radix);
    }
  }

  /// The points of the outermost stage.
  FFTUNE_INLINE auto signal_points() const {
    if constexpr (kMethod == Method::rader) {
      ListedPoints<kRadix> listed;
      FFTUNE_UNROLL
      for (int r = 0; r < kRadix; ++r) {
        listed.points[r] = tile.template entry<unsigned short>(kPhase.table, low, r * kLows);
      }
      return listed;
    } else {
      return EvenPoints<kRadix, kLows, kPhase.length>{low};
    }
  }

  /// The points of the innermost stage.
  FFTUNE_INLINE auto bins() const { return EvenPoints<kRadix, kHighs, kRadix * kHighs>{high}; }

  FFTUNE_INLINE auto output_points() const {
    if constexpr (kMethod == Method::radix) {
      return bins();
    } else {
      return signal_points();
    }
  }

  FFTUNE_INLINE unsigned origin_index() const {
    constexpr int start = Config::kernel.blocking.origins;
    return start + line.local_member * kPhase.rows_per_block + line.local_row;
  }

  FFTUNE_INLINE void twiddle(Value* v) const {
    constexpr int table = kPhase.twiddles[kStage];
    apply_stage_twiddles<kRadix, kPhase.twiddle_base, kLows>(tile, table, low, v);
  }

  FFTUNE_INLINE void multiply_chirp(Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < kRadix; ++r) {
      if (!signal_points().has(r)) continue;
      const Value chirp = tile.entry(kPhase.table, low, r * kLows);
      v[r] = v[r] * chirp;
    }
  }

  /// A forward FFT of the conjugate is the conjugate of the inverse. Rader skips even that: a second
  /// forward FFT reverses the output, which lets it write in the order that it read.
  FFTUNE_INLINE void multiply_spectrum(Value* v) const {
    static constexpr Weights spectrum = kPhase.spectrum;
    const Value sum = v[0];
    FFTUNE_UNROLL
    for (int r = 0; r < kRadix; ++r) {
      if constexpr (spectrum.table == kUserSpectrum) {
        v[r] = apply_user_spectrum<spectrum.mirror>(tile, line, bins(), r, v[r]);
      } else {
        v[r] = v[r] * spectrum_entry(spectrum, r);
      }
    }
    if constexpr (kMethod == Method::rader) {
      if (high != 0) return;
      const Value first = load_shared<Real>(origin_index());
      store_shared(first + sum, origin_index());
      v[0] = v[0] + first;
    } else {
      if constexpr (kPhase.origin.present) {
        if (line.exists && line.template at<unsigned>(spectrum.index, high) == 0) join_origin(sum, v[0]);
      }
      FFTUNE_UNROLL
      for (int r = 0; r < kRadix; ++r) v[r] = conjugate(v[r]);
    }
  }

  FFTUNE_INLINE Value spectrum_entry(const Weights& spectrum, int r) const {
    if constexpr (kMethod == Method::bluestein) {
      // Which half of the even spectrum a bin lies in is mostly known at compile time.
      if (2 * (r + 1) <= kRadix) return tile.entry(spectrum.table, high, r * kHighs);
      if (2 * r >= kRadix) {
        return tile.entry(spectrum.table, kHighs - high, (kRadix - 1 - r) * kHighs);
      }
    }
    return weight(tile, spectrum, line, bins(), r);
  }

  FFTUNE_INLINE void join_origin(Value sum, Value& product) const {
    static constexpr Origin spec = kPhase.origin;
    Value first =
        static_cast<const Value*>(tile.arguments.origin_in)[line.template start<long long>(spec.in)];
    if (spec.conjugate_in) first = conjugate(first);
    product = product + first;
    const Value bin = (first + sum) * Real(spec.scale);
    static_cast<Value*>(tile.arguments.origin_out)[line.template start<long long>(spec.out)] =
        spec.conjugate_out ? conjugate(bin) : bin;
  }
};

}  // namespace fftune::kernels
