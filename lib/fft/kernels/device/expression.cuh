#pragma once

// What a user's expression can call, besides CUDA's own functions, and how it gets its values.

#include "operands.hpp"
#include "storage.cuh"

// Another compiler must have been given opaque() already.
#ifdef __CUDACC_RTC__
#include "platform.cuh"
#endif

namespace fftune::kernels {

template <class Real>
FFTUNE_INLINE Complex<Real> complex_quotient(Complex<Real> a, Complex<Real> b) {
  // Scaled first, so that the square of a large divisor does not overflow.
  const Real size = fmax(fabs(b.re), fabs(b.im));
  const Complex<Real> unit = {b.re / size, -b.im / size};
  const Complex<Real> product = Complex<Real>{a.re / size, a.im / size} * unit;
  const Real square = unit.re * unit.re + unit.im * unit.im;
  return {product.re / square, product.im / square};
}

template <class Real>
FFTUNE_INLINE Complex<Real> complex_sqrt(Complex<Real> a) {
  if (isinf(a.im)) return {fabs(a.im), a.im};
  // The larger part, which is free of cancellation. Quarters keep the sum finite.
  const Real large = sqrt(2 * (fabs(a.re) / 4 + hypot(a.re / 4, a.im / 4)));
  const Real small = large == 0 ? 0 : fabs(a.im) / (2 * large);
  return a.re < 0 ? Complex<Real>{small, copysign(large, a.im)} : Complex<Real>{large, copysign(small, a.im)};
}

}  // namespace fftune::kernels

namespace fftune::kernels::user {

/// A complex number in an expression. Its functions are friends, so that any real argument converts.
template <class Real>
struct Number {
  Real re;
  Real im;

  FFTUNE_INLINE Number(Real real_part = 0, Real imaginary_part = 0) : re(real_part), im(imaginary_part) {}
  FFTUNE_INLINE Real real() const { return re; }
  FFTUNE_INLINE Real imag() const { return im; }

  friend FFTUNE_INLINE Number operator-(Number a) { return {-a.re, -a.im}; }
  friend FFTUNE_INLINE Number operator+(Number a, Number b) { return {a.re + b.re, a.im + b.im}; }
  friend FFTUNE_INLINE Number operator-(Number a, Number b) { return {a.re - b.re, a.im - b.im}; }
  friend FFTUNE_INLINE Number operator*(Number a, Real b) { return {a.re * b, a.im * b}; }
  friend FFTUNE_INLINE Number operator*(Real a, Number b) { return b * a; }
  friend FFTUNE_INLINE Number operator*(Number a, Number b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend FFTUNE_INLINE Number operator/(Number a, Real b) { return {a.re / b, a.im / b}; }
  friend FFTUNE_INLINE Number operator/(Number a, Number b) {
    // Scaled first, so that the square of a large divisor does not overflow.
    const Real size = fmax(fabs(b.re), fabs(b.im));
    return a / size * conj(b / size) / norm(b / size);
  }

  friend FFTUNE_INLINE Real real(Number a) { return a.re; }
  friend FFTUNE_INLINE Real imag(Number a) { return a.im; }
  friend FFTUNE_INLINE Number conj(Number a) { return {a.re, -a.im}; }
  friend FFTUNE_INLINE Real norm(Number a) { return a.re * a.re + a.im * a.im; }
  friend FFTUNE_INLINE Real abs(Number a) { return hypot(a.re, a.im); }
  friend FFTUNE_INLINE Real arg(Number a) { return atan2(a.im, a.re); }
  friend FFTUNE_INLINE Number exp(Number a) { return Number(cos(a.im), sin(a.im)) * Real(::exp(a.re)); }
};

// The same of real numbers.
template <class Real>
FFTUNE_INLINE Real real(Real a) {
  return a;
}
template <class Real>
FFTUNE_INLINE Real imag(Real /*a*/) {
  return 0;
}
template <class Real>
FFTUNE_INLINE Real conj(Real a) {
  return a;
}
template <class Real>
FFTUNE_INLINE Real norm(Real a) {
  return a * a;
}

/// An element's index along the batch and each axis. If PairDim is a dimension, the element is one of two
/// neighbours along it, the index is where the first lies, and Second is 1 for the other. That index is then
/// even, and every array starts at a multiple of two elements.
template <class Int, int PairDim = -1, int Second = 0>
struct Place {
  // The index is their sum. A constant in `step` becomes part of a load, so that elements share an address.
  Int dim[kMaxDims];
  Int step[kMaxDims] = {};

  FFTUNE_INLINE Int operator[](int d) const { return dim[d] + step[d] + (d == PairDim ? Second : 0); }

  FFTUNE_INLINE void add_origin(const UserArguments& arguments, int d) { dim[d] += Int(arguments.origin[d]); }

  /// An array's value here. `Strides` are 0 where it is broadcast.
  template <class Real, class T, bool IsComplex, long long... Strides>
  FFTUNE_INLINE Complex<Real> read(const void* array) const {
    static constexpr long long strides[] = {Strides...};
    constexpr long long pair_stride = PairDim < 0 ? 0 : strides[PairDim < 0 ? 0 : PairDim];
    Int start = 0;
    long long offset = 0;
    FFTUNE_UNROLL
    for (int d = 0; d < int(sizeof...(Strides)); ++d) {
      start += dim[d] * Int(strides[d]);
      offset += step[d] * strides[d];
    }
    const T* first =
        static_cast<const T*>(array) + (opaque(static_cast<long long>(start)) + offset) * (IsComplex ? 2 : 1);
    if constexpr (!IsComplex && pair_stride == 1 && ((Strides % 2) + ...) == 1) {
      // The compiler makes one load of this and the neighbour's.
      const Complex<Real> both = load_element<Real, T, true>(first, 0);
      return {Second == 0 ? both.re : both.im, 0};
    } else {
      return load_element<Real, T, IsComplex>(first, Second * pair_stride);
    }
  }
};

template <bool IsComplex, class Real>
FFTUNE_INLINE auto shown(Complex<Real> value) {
  if constexpr (IsComplex) {
    return Number<Real>(value.re, value.im);
  } else {
    return value.re;
  }
}

}  // namespace fftune::kernels::user
