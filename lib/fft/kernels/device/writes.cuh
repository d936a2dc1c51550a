#pragma once

// How a pipeline's writes combine values, in fused and unfused kernels alike.

#include "storage.cuh"

namespace fftune::kernels {

/// A NaN wins, as in NumPy.
template <class Real>
FFTUNE_INLINE Real maximum(Real a, Real b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Real) == 4) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return a > b || a != a ? a : b;
}

FFTUNE_INLINE float minus_infinity() { return cast_bits<float>(0xFF800000U); }

/// The first of equals wins, and so does the first NaN.
template <class Real, class Int>
FFTUNE_INLINE void keep_largest(Real& largest, Int& number, Real value, Int term) {
  if (!(value <= largest) && largest == largest) number = term;
  largest = maximum(largest, value);
}

/// The same for terms that come in any order.
template <class Real, class Int>
FFTUNE_INLINE void keep_first_largest(Real& largest, Int& number, Real value, Int term) {
  const bool ties = value == largest || (value != value && largest != largest);
  if (ties && term < number) number = term;
  keep_largest(largest, number, value, term);
}

}  // namespace fftune::kernels
