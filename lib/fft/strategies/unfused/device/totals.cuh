#pragma once

// What a write's elements come to. Each total takes values with their numbers, and others of its kind.

#include "writes.cuh"

namespace fftune::kernels::unfused {

template <bool IsComplex>
struct Sum {
  Complex<double> value = {0, 0};

  template <class Real, class Int>
  FFTUNE_INLINE void add(Complex<Real> next, Int /*number*/) {
    value.re += next.re;
    if constexpr (IsComplex) value.im += next.im;
  }
  FFTUNE_INLINE void add(const Sum& other) { add(other.value, 0); }
  FFTUNE_INLINE Complex<double> result() const { return value; }
};

template <class Real>
struct Maximum {
  Real value = minus_infinity();

  template <class Int>
  FFTUNE_INLINE void add(Complex<Real> next, Int /*number*/) {
    value = maximum(value, next.re);
  }
  FFTUNE_INLINE void add(const Maximum& other) { add({other.value, 0}, 0); }
  FFTUNE_INLINE Complex<Real> result() const { return {value, 0}; }
};

template <class Real, class Int>
struct Argmax {
  Real value = minus_infinity();
  Int number = Int(~0ULL >> (65 - 8 * sizeof(Int)));  ///< the largest, which loses every tie

  FFTUNE_INLINE void add(Complex<Real> next, Int its_number) {
    keep_first_largest(value, number, next.re, its_number);
  }
  FFTUNE_INLINE void add(const Argmax& other) { add({other.value, 0}, other.number); }
  FFTUNE_INLINE Complex<long long> result() const { return {number, 0}; }
};

using Word = unsigned long long;

#ifdef __CUDACC_RTC__
template <class T>
FFTUNE_INLINE void add_at_once(T* total, T value) {
  atomicAdd(total, value);
}
FFTUNE_INLINE void raise_at_once(Word* largest, Word value) { atomicMax(largest, value); }
#else
template <class T>
void add_at_once(T* total, T value) {
  *total += value;
}
inline void raise_at_once(Word* largest, Word value) { *largest = value > *largest ? value : *largest; }
#endif

/// A real sum that any thread may add to. It starts as zeros.
struct SharedSum {
  Word* word;

  FFTUNE_INLINE void add(double value) const { add_at_once(reinterpret_cast<double*>(word), value); }
  FFTUNE_INLINE double result() const { return cast_bits<double>(*word); }
};

/// The same, but the order of its terms makes no difference. A first launch finds the largest. A second adds
/// them as whole multiples of a small power of two, in two words, which is exact.
struct OrderlessSum {
  Word* word;       ///< the largest size, followed by the high and the low word
  long long pitch;  ///< between those
  int bits;         ///< of a term in each word. The rest is room for their sum
  bool measures;

  static FFTUNE_INLINE bool is_finite(double value) { return value - value == 0; }
  static FFTUNE_INLINE Word whole(double value) { return Word(static_cast<long long>(value)); }

  FFTUNE_INLINE void add(double value) const {
    // Sizes are in the order of their bits, with NaN last.
    if (measures) return raise_at_once(word, cast_bits<Word>(value) << 1 >> 1);
    const auto largest = cast_bits<double>(*word);
    if (!is_finite(value)) SharedSum{word + pitch}.add(value);
    if (!is_finite(largest) || largest == 0) return;
    const double scaled = scalbn(value, bits - 1 - ilogb(largest));
    add_at_once(word + pitch, whole(rint(scaled)));
    add_at_once(word + 2 * pitch, whole(rint(scalbn(scaled - rint(scaled), bits))));
  }

  FFTUNE_INLINE double result() const {
    const auto largest = cast_bits<double>(*word);
    if (largest == 0) return 0;
    if (!is_finite(largest)) {
      const double sum = SharedSum{word + pitch}.result();
      return sum == sum ? sum : cast_bits<double>(~0ULL >> 1);
    }
    const auto high = double(static_cast<long long>(word[pitch]));
    const auto low = double(static_cast<long long>(word[2 * pitch]));
    return scalbn(high + scalbn(low, -bits), ilogb(largest) + 1 - bits);
  }
};

}  // namespace fftune::kernels::unfused
