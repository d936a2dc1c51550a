#pragma once

// Functions that CUDA has and the C++ library lacks.

#include <cmath>
#include <numbers>

namespace fftune::graph::special {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;

// The arguments are reduced exactly, so that the zeros are exact.
inline double sinpi(double x) {
  const double turn = std::remainder(x, 2);
  return std::sin(pi * (std::abs(turn) > 0.5 ? std::copysign(1, turn) - turn : turn));
}
inline double cospi(double x) { return std::sin(pi * (0.5 - std::abs(std::remainder(x, 2)))); }

inline double erfcx(double x) {
  const long double wide = x;
  if (x < 26) return static_cast<double>(std::exp(wide * wide) * std::erfc(wide));
  double sum = 1;
  for (int k = 15; k > 0; k -= 2) sum = 1 - k * sum / (2 * x * x);
  return sum * inv_sqrtpi / x;
}

/// Newton's method. erf is concave from 0 on, and so is the logarithm of erfc, so neither can diverge.
inline double inverse_erf(double y, double one_minus_size) {
  if (one_minus_size == 0) return y * INFINITY;
  const bool is_small = one_minus_size > 0.5;
  const double target = is_small ? std::abs(y) : std::log(one_minus_size);
  double x = is_small ? 0 : std::sqrt(-target);
  for (int step = 0; step < 7; ++step) {
    const double scale = is_small ? std::exp(x * x) : erfcx(x);
    x += (is_small ? target - std::erf(x) : std::log(scale) - x * x - target) * scale / (2 * inv_sqrtpi);
  }
  return std::copysign(x, y);
}
inline double erfinv(double y) { return inverse_erf(y, 1 - std::abs(y)); }
inline double erfcinv(double y) { return inverse_erf(1 - y, y > 1 ? 2 - y : y); }

/// Of order 0 or 1. All terms of the series have one sign.
inline double bessel_i(int order, double x) {
  double term = order == 0 ? 1 : x / 2;
  double sum = std::isnan(x) ? x : term;
  for (int k = 1; std::abs(term) > 1e-18 * std::abs(sum); ++k) sum += term *= x * x / (4.0 * k * (k + order));
  return sum;
}

/// The C library's jn and yn take a step for each order, and so seconds for the largest. Long before that,
/// they leave the range of a double where x is under half the order.
inline bool is_out_of_range(int order, double x) { return order > 2000 && std::abs(x) < order / 2.0; }
inline bool is_refused(int order) { return order < 0 || order > 1 << 20; }
inline double jn(int n, double x) { return is_out_of_range(n, x) ? 0 : is_refused(n) ? NAN : ::jn(n, x); }
inline double yn(int n, double x) {
  return is_out_of_range(n, x) && x >= 0 ? -HUGE_VAL : is_refused(n) ? NAN : ::yn(n, x);
}

}  // namespace fftune::graph::special
