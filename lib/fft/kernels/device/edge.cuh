#pragma once

// A pipeline's reads and writes of device memory: windows, storage types, and the user's expressions.
// Config also has a `static constexpr Fusion fusion`, and the type `User` that user_members() describes.

#include "end.cuh"
#include "fusion.hpp"
#include "port.cuh"

namespace fftune::kernels {

template <class Config>
FFTUNE_INLINE const auto& arguments_of(const Tile<Config>& tile) {
  return static_cast<const ArgumentsWith<typename Config::User::With>&>(tile.arguments);
}

template <class Config>
FFTUNE_INLINE const int* sizes_of(const Tile<Config>& tile) {
  return arguments_of(tile).user.sizes;
}

/// Sets the r-th point's index along each dimension from D on. `Maps::of(d)` gives their maps.
template <class Maps, int D = 0, class Place, class Config, class Points>
FFTUNE_INLINE void set_indices(Place& at, const Line<Config>& line, const Points& points, int r) {
  if constexpr (D < Config::User::kDims) {
    static constexpr Map map = Maps::of(D);
    using Int = typename Config::User::Int;
    at.dim[D] = line.template at<Int>(map, points.base(r));
    at.step[D] = Int(points.offset(r)) * Int(map.point);
    set_indices<Maps, D + 1>(at, line, points, r);
  }
}

template <class Config>
struct BinMaps {
  static constexpr Map of(int dim) { return Config::fusion.bins.index[dim]; }
};

/// The r-th bin after the filter and the spectrum expression. These see only half of a real signal's bins.
/// If they mix members, `bin` is a function of the row.
template <int Mirror, class Config, class Points, class Bin>
FFTUNE_INLINE Complex<typename Config::Real> apply_user_spectrum(const Tile<Config>& tile,
                                                                 const Line<Config>& line,
                                                                 const Points& points, int r, Bin bin) {
  using Value = Complex<typename Config::Real>;
  using User = typename Config::User;
  constexpr int halved = Config::fusion.bins.halved;
  constexpr double scale = Config::fusion.bins.scale;
  Place<typename User::Int> at;
  set_indices<BinMaps<Config>>(at, line, points, r);
  const bool mirrored = Mirror != 0 && 2 * at[halved] > Mirror;
  if (mirrored) at.dim[halved] += Mirror - 2 * at[halved];
  Value x;
  if constexpr (Config::fusion.bins.mixes) {
    const auto sibling = [&](unsigned row) {
      return (mirrored ? conjugate(bin(row)) : bin(row)) * typename Config::Real(scale);
    };
    const MixingPlace<decltype(at), decltype(sibling)> among{at, sibling};
    x = User::spectrum(sibling(line.local_row), among, arguments_of(tile).user);
  } else {
    if constexpr (scale != 1) bin = bin * typename Config::Real(scale);
    x = User::spectrum(mirrored ? conjugate(bin) : bin, at, arguments_of(tile).user);
  }
  return mirrored ? conjugate(x) : x;
}

/// Defined in epilogue.cuh.
template <class Config>
struct KeptLines;

template <class Config, int PhaseIndex, bool Output>
struct EdgeAccess {
  using User = typename Config::User;
  using Real = typename Config::Real;
  using Value = Complex<Real>;
  static constexpr Port kPort = PortAccess<Config, PhaseIndex, Output>::kPort;
  static constexpr Edge kEdge = Output ? Config::fusion.out : Config::fusion.in;
  using UserType = typename Either<Output, typename User::Out, typename User::In>::Type;
  using Stored = typename Either<kEdge.converts, UserType, Real>::Type;

  static constexpr bool kPairs = kPort.element == Element::pair;
  static constexpr bool kComplex = kPort.element == Element::complex && !kEdge.folded;
  static constexpr bool kJoint = kEdge.joint;
  static constexpr int kPairStep = kEdge.pair_step;
  static constexpr int kPairDim = kJoint ? kEdge.window[0].dim : -1;

  static constexpr Map of(int dim) { return kEdge.index[dim]; }

  const Tile<Config>& tile;
  const Line<Config>& line;

  FFTUNE_INLINE bool lies_inside() const {
    Place<typename User::Int> at;
    set_indices<EdgeAccess>(at, line, ListedPoints<1>{{0}}, 0);
    return User::lies_inside(at, arguments_of(tile).user);
  }

  template <class Points>
  FFTUNE_INLINE void read(const Points& points, Value* v) const {
    if constexpr (kEdge.indirect) {
      FFTUNE_UNROLL
      for (int r = 0; r < Points::kCount; ++r) v[r] = {0, 0};
      if constexpr (kPort.framed) {
        if (tile.inside) return apply<true>(points, v);
      }
      apply<false>(points, v);
    } else {
      read_directly(points, v);
    }
  }

  /// Between memory and the transform.
  template <class Points>
  FFTUNE_INLINE void evaluate(const Points& points, Value* v) const {
    if constexpr (!kEdge.indirect && !kPort.emits) apply<false>(points, v);
  }

  template <class Points>
  FFTUNE_INLINE void write(const Points& points, const Value* v) const {
    if constexpr (kPort.abreast) {
      keep_results(points, v);
    } else if constexpr (kPort.emits) {
      emit(points, v);
    } else {
      write_directly(points, v);
    }
  }

  /// What the first stage takes for an element of the input, or what the output takes for the last's result.
  template <bool Inside, class Where>
  FFTUNE_INLINE Value value_at(Value x, const Where& at) const {
    if constexpr (Output) {
      return User::store(x, at, arguments_of(tile).user);
    } else if constexpr (Inside) {
      return User::load_inside(x, at, arguments_of(tile).user);
    } else {
      return User::load(x, at, arguments_of(tile).user);
    }
  }

  /// `Both` moves a complex number or a pair. An address counts elements, and each real of a pair is one.
  template <bool Both>
  FFTUNE_INLINE Value load(long long address) const {
    const Stored* first = static_cast<const Stored*>(tile.arguments.in) + address * (kComplex ? 2 : 1);
    if (tile.prefetches) {
      prefetch(first);
      return {};
    }
    if constexpr (Both && (kPort.streaming || kPort.wide) && sizeof(Stored) == sizeof(Real)) {
      return widen_both<Real>(
          cast_bits<Complex<Stored>>(PortAccess<Config, PhaseIndex, Output>::load_value(first)));
    } else if constexpr (kPort.intermediate) {
      return Both ? load_global(reinterpret_cast<const Value*>(first)) : Value{load_global(first), 0};
    } else {
      return load_element<Real, Stored, Both>(first, 0);
    }
  }

  template <bool Both>
  FFTUNE_INLINE void store(long long address, Value value) const {
    Stored* first = static_cast<Stored*>(tile.arguments.out) + address * (kComplex ? 2 : 1);
    if constexpr (Both && kPort.streaming && sizeof(Stored) == sizeof(Real)) {
      store_streaming(reinterpret_cast<Value*>(first), value);
    } else {
      store_element<Stored, Both>(first, 0, value);
    }
  }

 private:
  /// Where a point lies in the array. One that is not stored gets the place of one that is.
  struct Site {
    bool possible;  ///< known at compile time
    bool stored;
    bool mirrored;
    long long address;
    int element[2];      ///< along each window
    int usual_shift[2];  ///< as in Followed
  };

  template <class Points>
  FFTUNE_INLINE Site locate(const Points& points, int r, int step) const {
    static constexpr Map map = kPort.address;
    const long long start = opaque(line.template at<long long>(map, points.base(r)));
    const long long address = start + points.offset(r) * FFTUNE_SIZE(line, map.point);
    Site site{Points::most(r) != kNoPoint, points.has(r), false, address, {}, {}};
    constexpr int windows = kEdge.windows;
    if constexpr (windows > 0) pass_window<0>(site, points, r, step);
    if constexpr (windows > 1) pass_window<1>(site, points, r, 0);
    return site;
  }

  template <int W, class Points>
  FFTUNE_INLINE void pass_window(Site& site, const Points& points, int r, int step) const {
    static constexpr Window window = kEdge.window[W];
    static constexpr Map map = of(window.dim);
    constexpr int mirror = W == 0 ? kPort.mirror : 0;
    constexpr int gap = kPort.mirror_gap;
    const int position = index_of<int>(map, line, points, r);
    int at = position + step;
    int least = Points::least(r) * int(map.point) + step;
    int most = step + (Points::most(r) == kAnyPoint ? window.last
                                                    : Points::most(r) * int(map.point) + window.spread);
    if constexpr (mirror != 0) {
      site.mirrored = 2 * at > mirror;
      site.stored = site.stored && (most < mirror || at < mirror);  // Bluestein's padding lies beyond
      if constexpr (gap != 0) site.stored = site.stored && !(site.mirrored && at % gap == 0);
      if (site.mirrored) at = mirror - at;
      if (2 * most > mirror) {
        least = least < mirror - most ? least : mirror - most;
        most = mirror / 2;
      }
    }
    Followed<int> found;
    if constexpr (window.segment[0].end >= kFromCall) {
      found = follow_any<window.segments>(window.segment, at, line.sizes);
    } else {
      follow_window<W>(found, at, least, most);
    }
    site.possible = site.possible && found.possible;
    site.stored = site.stored && found.held;
    site.element[W] = found.element;
    site.usual_shift[W] = found.usual_shift + step;
    site.address += (found.element - position) * FFTUNE_SIZE(line, window.stride);
  }

  template <int W, int S = 0>
  static FFTUNE_INLINE void follow_window(Followed<int>& found, int position, int least, int most) {
    if constexpr (S < kEdge.window[W].segments) {
      follow<kEdge.window[W].segment[S]>(found, position, least, most);
      follow_window<W, S + 1>(found, position, least, most);
    }
  }

  template <int W, class Where>
  static FFTUNE_INLINE void set_element(Where& at, const Site& site) {
    constexpr int dim = kEdge.window[W].dim;
    at.step[dim] += site.usual_shift[W];
    at.dim[dim] = site.element[W] - at.step[dim];
  }

  /// `Part` is 1 for the later real of a pair.
  template <int PairDim, int Part, class Points>
  FFTUNE_INLINE auto place_of(const Site& site, const Points& points, int r) const {
    Place<typename User::Int, PairDim, kJoint ? Part : 0> at;
    set_indices<EdgeAccess>(at, line, points, r);
    if constexpr (kEdge.windows > 0) set_element<0>(at, site);
    if constexpr (kEdge.windows > 1) set_element<1>(at, site);
    if constexpr (kEdge.mixes) {
      const auto sibling = [=, *this, mirrored = site.mirrored](unsigned row) {
        if (!points.has(r)) return Value{0, 0};
        const Value held = PortAccess<Config, PhaseIndex, false>{tile, line}.in_row(row, points, r);
        const Value x = (kPort.conjugate_outer != mirrored ? conjugate(held) : held) * Real(kPort.scale);
        return kPairs ? Value{Part == 0 ? x.re : x.im, 0} : x;
      };
      return MixingPlace<decltype(at), decltype(sibling)>{at, sibling};
    } else {
      return at;
    }
  }

  /// An element that is not stored reads a neighbour and drops it, since a branch would make each load wait.
  template <class Points>
  FFTUNE_INLINE void read_directly(const Points& points, Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      v[r] = {0, 0};
      const Site site = locate(points, r, 0);
      if constexpr (!kPairs) {
        if (site.possible) v[r] = load<kComplex>(site.address);
      } else if constexpr (kJoint) {
        if (site.possible) v[r] = load<true>(site.address);
      } else {
        const Site next = locate(points, r, kPairStep);
        if (site.possible) v[r].re = load<false>(site.address).re;
        if (next.possible) v[r].im = load<false>(next.address).re;
      }
    }
  }

  /// Applies the expression, and gives zero for what is not stored.
  template <bool Inside, class Points>
  FFTUNE_INLINE void apply(const Points& points, Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      const Site site = locate(points, r, 0);
      if constexpr (!kPairs) {
        v[r] = apply_at<Inside, -1, 0>(site, points, r, Output && site.mirrored ? conjugate(v[r]) : v[r]);
      } else {
        v[r] = {apply_at<Inside, kPairDim, 0>(site, points, r, {v[r].re, 0}).re,
                apply_at<Inside, kPairDim, 1>(kJoint ? site : locate(points, r, kPairStep), points, r,
                                              {v[r].im, 0})
                    .re};
      }
    }
  }

  template <bool Inside, int PairDim, int Part, class Points>
  FFTUNE_INLINE Value apply_at(const Site& site, const Points& points, int r, Value x) const {
    if (!site.possible) return {0, 0};
    if constexpr (kEdge.evaluates) x = value_at<Inside>(x, place_of<PairDim, Part>(site, points, r));
    return Output || site.stored ? x : Value{0, 0};
  }

  template <class Points>
  FFTUNE_INLINE void write_directly(const Points& points, const Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      const Site site = locate(points, r, 0);
      if constexpr (!kPairs) {
        if (is_written(site, points, r)) store<kComplex>(site.address, v[r]);
      } else if constexpr (kJoint) {
        if (is_written(site, points, r)) store<true>(site.address, v[r]);
      } else {
        const Site next = locate(points, r, kPairStep);
        if (is_written(site, points, r)) store<false>(site.address, {v[r].re, 0});
        if (is_written(next, points, r)) store<false>(next.address, {v[r].im, 0});
      }
    }
  }

  template <class Points>
  FFTUNE_INLINE bool is_written(const Site& site, const Points& points, int r) const {
    if constexpr (kEdge.bounded) {
      return site.stored && User::holds(place_of<-1, 0>(site, points, r), arguments_of(tile).user);
    } else {
      return site.stored;
    }
  }

  /// Calls `action(totals, x, at)` for each element that is stored.
  template <class Points, class Action>
  FFTUNE_INLINE void for_each_stored(const Points& points, const Value* v, Action action) const {
    using Totals = typename User::Totals;
    constexpr int parts = kPairs ? 2 : 1;
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      Totals none[parts];
      Totals* totals = none;
      if constexpr (kPort.collapses) totals = static_cast<Totals*>(tile.totals);
      if constexpr (Config::kernel.blocking.terms > 1)
        totals = static_cast<Totals*>(tile.totals) + (v + r - tile.values) * parts;
      const Site site = locate(points, r, 0);
      if constexpr (kPairs) {
        const Site next = kJoint ? site : locate(points, r, kPairStep);
        if (site.possible && site.stored)
          action(totals[0], {v[r].re, 0}, place_of<kPairDim, 0>(site, points, r));
        if (next.possible && next.stored)
          action(totals[kPort.collapses ? 0 : 1], {v[r].im, 0}, place_of<kPairDim, 1>(next, points, r));
      } else if (site.possible && site.stored) {
        action(totals[0], site.mirrored ? conjugate(v[r]) : v[r], place_of<-1, 0>(site, points, r));
      }
    }
  }

  template <class Points>
  FFTUNE_INLINE void keep_results(const Points& points, const Value* v) const {
    using Lines = KeptLines<Config>;
    if constexpr (kJoint) {
      FFTUNE_UNROLL
      for (int r = 0; r < Points::kCount; ++r) {
        const Site site = locate(points, r, 0);
        if (site.possible && site.stored) Lines::keep_pair(line.local_member, site.element[0], v[r]);
      }
    } else {
      for_each_stored(points, v, [&](auto& /*totals*/, Value x, const auto& at) {
        Lines::keep(line.local_member, int(at[Lines::kDim]), x);
      });
    }
  }

  template <class Points>
  FFTUNE_INLINE void emit(const Points& points, const Value* v) const {
    constexpr int terms = Config::kernel.blocking.terms;
    const auto& with = arguments_of(tile).user;
    const auto keep = [&](auto element, Value x) { KeptLines<Config>::keep(line.local_member, element, x); };
    for_each_stored(points, v, [&](auto& totals, Value x, const auto& at) {
      User::take(totals, tile.term, keep, x, at, with);
    });
    if constexpr (terms > 1) {
      if (tile.term + 1 != terms) return;
      for_each_stored(points, v,
                      [&](auto& totals, Value /*x*/, const auto& at) { User::give(totals, at, with); });
    }
  }
};

}  // namespace fftune::kernels
