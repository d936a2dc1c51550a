#pragma once

// The reads and writes of a cosine or sine transform. The array is real, so the two parts of each point have
// places of their own. Like EdgeAccess, this also does a pipeline's storage types and expressions.
// Config also has a `static constexpr Folds folds[2]`, for the input and the output.

#include "edge.cuh"

namespace fftune::kernels {

template <class Config, int PhaseIndex, bool Output>
struct FoldAccess {
  using Plain = EdgeAccess<Config, PhaseIndex, Output>;
  using User = typename Config::User;
  using Real = typename Config::Real;
  using Value = Complex<Real>;
  static constexpr Port kPort = Plain::kPort;
  static constexpr Edge kEdge = Plain::kEdge;
  static constexpr Folds kFolds = Output ? Config::folds[1] : Config::folds[0];

  const Tile<Config>& tile;
  const Line<Config>& line;

  template <class Points>
  FFTUNE_INLINE void read(const Points& points, Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      v[r] = {0, 0};
      const Site real = locate<0>(points, r);
      if constexpr (Plain::kJoint) {
        if (real.possible) v[r] = plain().template load<true>(real.address);
      } else {
        const Site imaginary = locate<1>(points, r);
        if (real.possible) v[r].re = plain().template load<false>(real.address).re;
        if (imaginary.possible) v[r].im = plain().template load<false>(imaginary.address).re;
      }
    }
  }

  /// Between memory and the FFT.
  template <class Points>
  FFTUNE_INLINE void evaluate(const Points& points, Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      const Position at = position<0>(points, r, 0);
      if constexpr (Output) v[r] = rotated(at.mirrored ? conjugate(v[r]) : v[r], at);
      v[r] = {evaluate_part<0>(points, r, v[r].re), evaluate_part<1>(points, r, v[r].im)};
      if constexpr (!Output) v[r] = rotated(v[r], at);
    }
  }

  template <class Points>
  FFTUNE_INLINE void write(const Points& points, const Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      const Site real = locate<0>(points, r);
      if constexpr (Plain::kJoint) {
        if (real.stored) plain().template store<true>(real.address, v[r]);
      } else {
        const Site imaginary = locate<1>(points, r);
        if (real.stored) plain().template store<false>(real.address, {v[r].re, 0});
        if (imaginary.stored) plain().template store<false>(imaginary.address, {v[r].im, 0});
      }
    }
  }

 private:
  /// Along a window, in the lower half of a mirrored spectrum. Once a loop over the points is unrolled, all
  /// but `base` are mostly constants.
  struct Position {
    int base;
    int offset;
    int least;
    int most;
    bool mirrored;
    bool is_written;  ///< false for a bin that is also computed as its mirror image
  };

  /// Where one part of a point lies in the array. One that is not stored gets the place of one that is.
  struct Site {
    bool possible;  ///< known at compile time
    bool stored;
    long long address;
    long long offset;  ///< the constant share of the address, while it is worked out
    int element[2];    ///< along each window
    Real factor;
  };

  /// What a fold's segments make of a position.
  struct Found {
    bool possible = false;  ///< known at compile time
    bool certain = false;   ///< likewise
    bool inside = false;
    bool negated = false;
    int element = 0;
  };

  FFTUNE_INLINE Plain plain() const { return {tile, line}; }

  template <int W, class Points>
  FFTUNE_INLINE Position position(const Points& points, int r, int step) const {
    static constexpr Window window = kEdge.window[W];
    static constexpr Map map = kEdge.index[window.dim];
    constexpr int mirror = W == 0 ? kPort.mirror : 0;
    constexpr int gap = kPort.mirror_gap;
    const int most =
        Points::most(r) == kAnyPoint ? window.last : Points::most(r) * int(map.point) + window.spread;
    const Position at{line.template at<int>(map, points.base(r)),
                      int(points.offset(r)) * int(map.point) + step,
                      Points::least(r) * int(map.point) + step,
                      most + step,
                      false,
                      true};
    if (mirror == 0 || 2 * at.most <= mirror) return at;
    const int sum = at.base + at.offset;
    const bool mirrored = 2 * at.least > mirror || 2 * sum > mirror;
    // Bluestein's padding lies beyond the mirror.
    const bool is_written =
        (at.most < mirror || sum < mirror) && !(gap != 0 && mirrored && sum % (gap + !gap) == 0);
    if (2 * at.least > mirror)
      return {-at.base, mirror - at.offset, mirror - at.most, mirror - at.least, true, is_written};
    const int least = at.least < mirror - at.most ? at.least : mirror - at.most;
    return {mirrored ? mirror - sum : sum, 0, least, mirror / 2, mirrored, is_written};
  }

  template <int Part, class Points>
  FFTUNE_INLINE Site locate(const Points& points, int r) const {
    static constexpr Map rest = kFolds.rest;
    Site site{Points::most(r) != kNoPoint, points.has(r), line.template start<long long>(rest), 0, {}, 1};
    constexpr int windows = kEdge.windows;
    pass_window<0, Part>(site, points, r);
    if constexpr (windows > 1) pass_window<1, Part>(site, points, r);
    site.address = opaque(site.address) + site.offset;
    site.stored = site.stored && site.possible;
    return site;
  }

  template <int W, int Part, class Points>
  FFTUNE_INLINE void pass_window(Site& site, const Points& points, int r) const {
    static constexpr Fold fold = kFolds.fold[W];
    constexpr long long stride = kEdge.window[W].stride;
    constexpr int step = Part * kFolds.pair_step[W];
    const Position at = position<W>(points, r, step);
    Found found;
    pass_segment<Part == 0 ? fold.real[0] : fold.imaginary[0], stride>(site, found, at);
    pass_segment<Part == 0 ? fold.real[1] : fold.imaginary[1], stride>(site, found, at);
    if (!found.certain) site.address += found.element * stride;
    site.possible = site.possible && found.possible;
    site.stored = site.stored && found.inside && at.is_written;
    site.element[W] = found.element;
    if (found.negated) site.factor = -site.factor;
    if constexpr (fold.weight != 1) {
      const int sum = at.base + at.offset;
      const auto is_at = [&](int place) { return at.least <= place && place <= at.most && sum == place; };
      if (is_at(0) || is_at(int(fold.weighted))) site.factor *= Real(fold.weight);
    }
  }

  template <SignedSegment Segment, long long Stride>
  static FFTUNE_INLINE void pass_segment(Site& site, Found& found, const Position& at) {
    constexpr int first = int(Segment.first);
    constexpr int end = int(Segment.end);
    constexpr long long start = Segment.start;
    constexpr int step = Segment.step;
    constexpr bool negates = Segment.sign < 0;
    if (first == end || at.most < first || at.least >= end) return;
    const int sum = at.base + at.offset;
    const bool here = (at.least >= first || sum >= first) && (at.most < end || sum < end);
    if (here) found.element = int(start) + step * sum;
    if (here && negates) found.negated = true;
    found.possible = true;
    found.inside = found.inside || here;
    if (at.least < first || at.most >= end) return;
    found.certain = true;
    site.address += at.base * (step * Stride);
    site.offset += (start + step * at.offset) * Stride;
  }

  template <int Part, class Points>
  FFTUNE_INLINE Real evaluate_part(const Points& points, int r, Real x) const {
    const Site site = locate<Part>(points, r);
    if (!site.possible) return 0;
    if constexpr (Output) x *= site.factor;
    if constexpr (kEdge.evaluates) {
      static constexpr int dims[] = {kEdge.window[0].dim, kEdge.window[1].dim};
      Place<typename User::Int> at;
      set_indices<Plain>(at, line, points, r);
      at.set(dims[0], site.element[0]);
      if constexpr (kEdge.windows > 1) at.set(dims[1], site.element[1]);
      x = plain().template value_at<false>({x, 0}, at).re;
    }
    if constexpr (Output) return x;
    return site.stored ? x * site.factor : 0;
  }

  FFTUNE_INLINE Value rotated(Value value, Position at) const {
    static constexpr Twiddle roots = kFolds.roots;
    constexpr int count = int(kFolds.fold[0].positions);
    if (roots.table == kNoTable || at.least >= count) return value;
    const bool is_within = at.least >= 0 && at.most < count;
    if (roots.low_bits == 0 && is_within && kPort.mirror == 0)
      return value * tile.entry(roots.table, at.base, at.offset);
    const auto sum = unsigned(at.base + at.offset);
    const unsigned index = is_within || sum < count ? sum : 0;
    return value * (roots.low_bits == 0 ? tile.entry(roots.table, index) : root_power(tile, roots, index));
  }
};

}  // namespace fftune::kernels
