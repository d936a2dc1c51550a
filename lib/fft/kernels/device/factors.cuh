#pragma once

// The factors that elements are multiplied by between butterflies. All come from tables rounded from
// higher precision, or are products of a few entries; recurrences and fast sines are not accurate enough.

#include "line.cuh"

namespace fftune::kernels {

template <class Config, class Points>
FFTUNE_INLINE auto weight(const Tile<Config>& tile, const Weights& weights, const Line<Config>& line,
                          const Points& points, int r) {
  if (weights.mirror == 0) {
    return tile.entry(weights.table, line.template at<unsigned>(weights.index, points.base(r)),
                      points.offset(r) * weights.index.point);
  }
  const auto index = index_of<unsigned>(weights.index, line, points, r);
  return tile.entry(weights.table, 2 * index > unsigned(weights.mirror) ? weights.mirror - index : index);
}

/// Defined in edge.cuh.
template <int Mirror, class Config, class Points, class Bin>
FFTUNE_INLINE Complex<typename Config::Real> apply_user_spectrum(const Tile<Config>& tile,
                                                                 const Line<Config>& line,
                                                                 const Points& points, int r, Bin bin);

/// Multiplies v[r] by the stage's root to the power r * low.
template <int Radix, int Base, int LowExtent, class Config, class Value>
FFTUNE_INLINE void apply_stage_twiddles(const Tile<Config>& tile, int table, unsigned low, Value* v) {
  Value power[Radix];
  FFTUNE_UNROLL
  for (int r = 1; r < Radix; ++r) {
    const int row = twiddle_row(r, Base);
    const int tail = r % Base != 0 ? r % Base : r % (Base * Base);
    power[r] = row >= 0 ? tile.entry(table, low, row * LowExtent) : power[r - tail] * power[tail];
    v[r] = v[r] * power[r];
  }
}

template <class Config>
FFTUNE_INLINE auto root_power(const Tile<Config>& tile, const Twiddle& twiddle, unsigned power) {
  const unsigned fine = 1U << twiddle.low_bits;
  return tile.entry(twiddle.table, power % fine) * tile.entry(twiddle.table, fine + power / fine);
}

/// The twiddles between the two halves of a split transform.
template <class Config, class Points, class Value>
FFTUNE_INLINE void apply_split_twiddles(const Tile<Config>& tile, const Twiddle& twiddle,
                                        const Line<Config>& line, const Points& points, Value* v) {
  const auto left = line.template start<unsigned>(twiddle.left);
  Value power[Points::kCount];
  FFTUNE_UNROLL
  for (int r = 0; r < Points::kCount; ++r) {
    if constexpr (Points::kStep == 0) {
      power[r] = root_power(tile, twiddle, left * index_of<unsigned>(twiddle.right, line, points, r));
    } else if (r == 0) {
      const unsigned first = points.has(0) ? points.first : 0;
      power[r] = root_power(tile, twiddle, left * line.template at<unsigned>(twiddle.right, first));
    } else if (twiddle.right.point == 0) {
      power[r] = power[0];
    } else if (r * Points::kStep < Points::kLimit) {
      // One look-up per bit of r; the compiler shares equal ones.
      const int bit = r & -r;
      const auto step = unsigned(bit * Points::kStep * twiddle.right.point);
      power[r] = power[r - bit] * root_power(tile, twiddle, left * step);
    } else {
      break;
    }
    v[r] = v[r] * power[r];
  }
}

}  // namespace fftune::kernels
