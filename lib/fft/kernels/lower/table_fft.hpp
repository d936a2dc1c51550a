#pragma once

// Roots of unity and a plain FFT, in more precision than the tables that are made from them.

#include <array>
#include <atomic>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <vector>

#include "fft/kernels/lower/primes.hpp"
#include "fftune/error.hpp"

namespace fftune::passes {

/// std::complex's own product handles infinities, at several times the cost.
template <class Real>
std::complex<Real> times(std::complex<Real> a, std::complex<Real> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// exp(-2 pi i k / n), exact at the quarter turns.
inline std::complex<long double> exact_root(std::int64_t k, std::int64_t n) {
  const std::int64_t quadrant = (8 * k + n) / (2 * n);
  const long double angle = std::numbers::pi_v<long double> / 2 *
                            static_cast<long double>(4 * k - quadrant * n) / static_cast<long double>(n);
  std::complex<long double> root(std::cos(angle), -std::sin(angle));
  for (std::int64_t turn = 0; turn < quadrant % 4; ++turn) root = {root.imag(), -root.real()};
  return root;
}

/// All n roots from two tables of about sqrt(n).
template <class Real>
class Roots {
 public:
  explicit Roots(std::int64_t n) {
    while ((std::int64_t{1} << 2 * bits_) < n) ++bits_;
    for (std::int64_t k = 0; k < 1 << bits_; ++k) fine_.emplace_back(exact_root(k % n, n));
    for (std::int64_t k = 0; k < n; k += 1 << bits_) coarse_.emplace_back(exact_root(k, n));
  }

  /// For k below n.
  std::complex<Real> operator()(std::int64_t k) const {
    return times(fine_[k & ((1 << bits_) - 1)], coarse_[k >> bits_]);
  }

 private:
  int bits_ = 0;
  std::vector<std::complex<Real>> fine_;
  std::vector<std::complex<Real>> coarse_;
};

/// One Stockham stage: splits each of `stride` interleaved transforms into `radix` shorter ones.
template <class Real>
void host_stage(const std::vector<std::complex<Real>>& in, std::vector<std::complex<Real>>& out,
                std::int64_t radix, std::int64_t stride, const Roots<Real>& roots) {
  const auto part = static_cast<std::int64_t>(in.size()) / radix;
  std::vector<std::complex<Real>> matrix(radix * radix);
  for (std::int64_t i = 0; i < radix * radix; ++i) matrix[i] = roots(i / radix * (i % radix) % radix * part);
  for (std::int64_t start = 0; start < part; start += stride) {
    for (std::int64_t k = 0; k < radix; ++k) {
      const std::complex<Real> twiddle = roots(start * k);
      for (std::int64_t q = 0; q < stride; ++q) {
        std::complex<Real> sum = in[start + q];
        for (std::int64_t j = 1; j < radix; ++j)
          sum += times(in[start + q + j * part], matrix[k * radix + j]);
        out[start * radix + k * stride + q] = times(sum, twiddle);
      }
    }
  }
}

/// The same for radix 4, whose matrix needs no multiplying.
template <class Real>
void host_stage_of_four(const std::vector<std::complex<Real>>& in, std::vector<std::complex<Real>>& out,
                        std::int64_t stride, const Roots<Real>& roots) {
  const auto part = static_cast<std::int64_t>(in.size()) / 4;
  for (std::int64_t start = 0; start < part; start += stride) {
    const std::array twiddles{roots(start), roots(2 * start), roots(3 * start)};
    for (std::int64_t q = 0; q < stride; ++q) {
      const std::complex<Real>* x = &in[start + q];
      std::complex<Real>* y = &out[4 * start + q];
      const std::complex<Real> even = x[0] + x[2 * part];
      const std::complex<Real> odd = x[part] + x[3 * part];
      const std::complex<Real> across = x[0] - x[2 * part];
      const std::complex<Real> turned(x[part].imag() - x[3 * part].imag(),
                                      x[3 * part].real() - x[part].real());
      y[0] = even + odd;
      y[stride] = times(across + turned, twiddles[0]);
      y[2 * stride] = times(even - odd, twiddles[1]);
      y[3 * stride] = times(across - turned, twiddles[2]);
    }
  }
}

/// Forward and unscaled. The cost grows with the sum of the length's prime factors.
/// Throws Error soon after `cancelled` is set.
template <class Real>
void table_fft(std::vector<std::complex<Real>>& values, const std::atomic<bool>& cancelled) {
  const auto n = static_cast<std::int64_t>(values.size());
  const Roots<Real> roots(n);
  std::vector<std::complex<Real>> next(n);
  for (std::int64_t stride = 1; stride < n; values.swap(next)) {
    if (cancelled) throw Error("a table was no longer wanted");
    const std::int64_t radix = n / stride % 4 == 0 ? 4 : largest_prime_factor(n / stride);
    if (radix == 4) {
      host_stage_of_four(values, next, stride, roots);
    } else {
      host_stage(values, next, radix, stride, roots);
    }
    stride *= radix;
  }
}

}  // namespace fftune::passes
