#pragma once

// What the graph's operations call, besides CUDA's own functions.

#include "storage.cuh"

namespace fftune::kernels {

template <class Real>
FFTUNE_INLINE Complex<Real> complex_quotient(Complex<Real> a, Complex<Real> b) {
  // Smith's ratio: no square overflows, an infinite divisor gives 0, and a zero one infinities.
  const bool is_wide = fabs(b.re) >= fabs(b.im), is_zero = b.re == 0 && b.im == 0;
  const Real large = is_wide ? b.re : b.im, small = is_wide ? b.im : b.re;
  const Real ratio = is_zero ? 0 : small / large, size = is_zero ? 0 : large + small * ratio;
  const Complex<Real> product = a * (is_wide ? Complex<Real>{1, -ratio} : Complex<Real>{ratio, -1});
  return {product.re / size, product.im / size};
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
