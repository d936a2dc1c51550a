#pragma once

// Forward DFTs of 2 to 64 points in one thread's registers. Every loop unrolls, so every root of unity
// ends up as an immediate operand.

#include "complex.cuh"

namespace fftune::kernels {

/// exp(-2 pi i k / n). Reduced to the first octant in integers, where the series is good to the last bit.
constexpr Complex<double> unit_root(int k, int n) {
  const int quadrant = (8 * k + n) / (2 * n);
  const double x = 1.5707963267948966192 * (4 * k - quadrant * n) / n;
  double sine = 1;
  double cosine = 1;
  for (int term = 20; term >= 2; term -= 2) {
    sine = 1 - sine * x * x / (term * (term + 1));
    cosine = 1 - cosine * x * x / (term * (term - 1));
  }
  sine *= x;
  switch (quadrant % 4) {
    case 0:
      return {cosine, -sine};
    case 1:
      return {-sine, -cosine};
    case 2:
      return {-cosine, sine};
    default:
      return {sine, cosine};
  }
}

template <int N>
struct UnitRoots {
  double re[N] = {};
  double im[N] = {};
};

/// Not a constructor: NVRTC leaves a static that has one all zeros.
template <int N>
constexpr UnitRoots<N> unit_roots() {
  UnitRoots<N> roots;
  for (int k = 0; k < N; ++k) {
    const Complex<double> root = unit_root(k, N);
    roots.re[k] = root.re;
    roots.im[k] = root.im;
  }
  return roots;
}

constexpr int smallest_prime_factor(int n) {
  int prime = 2;
  while (n % prime != 0) ++prime;
  return prime;
}

/// The part of n that is a power of its smallest prime.
constexpr int first_prime_power(int n) {
  const int prime = smallest_prime_factor(n);
  int power = 1;
  while (n % (power * prime) == 0) power *= prime;
  return power;
}

/// Multiplies by a constant root. Its larger part is factored out, so that it fuses with the next addition.
template <class Real>
FFTUNE_INLINE Complex<Real> rotate(Complex<Real> a, double re, double im) {
  if (im == 0) return a * Real(re);
  if (re == 0) return times_minus_i(a) * Real(-im);
  if (re * re >= im * im) {
    const Real ratio = Real(im / re);
    return Complex<Real>{a.re - a.im * ratio, a.im + a.re * ratio} * Real(re);
  }
  const Real ratio = Real(re / im);
  return Complex<Real>{a.re * ratio - a.im, a.im * ratio + a.re} * Real(im);
}

template <int N, class Real>
FFTUNE_INLINE void butterfly(Complex<Real>* v);

/// Bins k and N - k share their sums over the even and odd parts of the input.
template <int N, class Real>
FFTUNE_INLINE void odd_prime_butterfly(Complex<Real>* v) {
  static constexpr UnitRoots<N> roots = unit_roots<N>();
  constexpr int half = N / 2;
  const Complex<Real> first = v[0];
  Complex<Real> even[half];
  Complex<Real> odd[half];
  FFTUNE_UNROLL
  for (int j = 1; j <= half; ++j) {
    even[j - 1] = v[j] + v[N - j];
    odd[j - 1] = v[N - j] - v[j];
    v[0] = v[0] + even[j - 1];
  }
  FFTUNE_UNROLL
  for (int k = 1; k <= half; ++k) {
    Complex<Real> cosines = first + even[0] * Real(roots.re[k]);
    Complex<Real> sines = odd[0] * Real(roots.im[k]);
    FFTUNE_UNROLL
    for (int j = 2; j <= half; ++j) {
      cosines = cosines + even[j - 1] * Real(roots.re[j * k % N]);
      sines = sines + odd[j - 1] * Real(roots.im[j * k % N]);
    }
    v[k] = cosines + times_minus_i(sines);
    v[N - k] = cosines - times_minus_i(sines);
  }
}

/// Coprime A and B need no twiddles between them (Good-Thomas); others do (Cooley-Tukey).
template <int A, int B, bool Coprime, class Real>
FFTUNE_INLINE void composite_butterfly(Complex<Real>* v) {
  constexpr int size = A * B;
  static constexpr UnitRoots<size> roots = unit_roots<size>();
  Complex<Real> grid[A][B];
  FFTUNE_UNROLL
  for (int b = 0; b < B; ++b) {
    Complex<Real> column[A];
    FFTUNE_UNROLL
    for (int a = 0; a < A; ++a) column[a] = v[Coprime ? (a * B + b * A) % size : a * B + b];
    butterfly<A>(column);
    FFTUNE_UNROLL
    for (int a = 0; a < A; ++a) {
      grid[a][b] = Coprime ? column[a] : rotate(column[a], roots.re[a * b], roots.im[a * b]);
    }
  }
  FFTUNE_UNROLL
  for (int a = 0; a < A; ++a) butterfly<B>(grid[a]);
  FFTUNE_UNROLL
  for (int k = 0; k < size; ++k) v[k] = grid[k % A][Coprime ? k % B : k / A];
}

template <int N, class Real>
FFTUNE_INLINE void butterfly(Complex<Real>* v) {
  if constexpr (N == 2) {
    const Complex<Real> difference = v[0] - v[1];
    v[0] = v[0] + v[1];
    v[1] = difference;
  } else if constexpr (N == 4) {
    // Most radices are made of this one, which compiles far quicker without the loops.
    const Complex<Real> even_sum = v[0] + v[2];
    const Complex<Real> even_difference = v[0] - v[2];
    const Complex<Real> odd_sum = v[1] + v[3];
    const Complex<Real> odd_difference = times_minus_i(v[1] - v[3]);
    v[0] = even_sum + odd_sum;
    v[1] = even_difference + odd_difference;
    v[2] = even_sum - odd_sum;
    v[3] = even_difference - odd_difference;
  } else if constexpr (N > 2) {
    constexpr int prime = smallest_prime_factor(N);
    constexpr int power = first_prime_power(N);
    constexpr int last = N % 8 == 0 ? 4 : prime;
    if constexpr (prime == N) {
      odd_prime_butterfly<N>(v);
    } else if constexpr (power < N) {
      composite_butterfly<power, N / power, true>(v);
    } else {
      composite_butterfly<N / last, last, false>(v);
    }
  }
}

}  // namespace fftune::kernels
