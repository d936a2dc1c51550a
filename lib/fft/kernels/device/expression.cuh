#pragma once

// What the graph's operations call, besides CUDA's own functions.

#include "storage.cuh"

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
