#pragma once

// What a pipeline's values read with: index maps, and the indices of the element that is being worked out.

#include "expression.cuh"
#include "graph/segment.hpp"
#include "operands.hpp"
#include "spec.hpp"

// Another compiler must have been given opaque() already.
#ifdef __CUDACC_RTC__
#include "platform.cuh"
#endif

namespace fftune::kernels {

FFTUNE_INLINE const int* sizes_in(const UserArguments& /*with*/) { return nullptr; }
FFTUNE_INLINE const int* sizes_in(const SizedArguments& with) { return with.sizes; }

/// What an index map makes of a position.
template <class Int>
struct Followed {
  bool possible = false;  ///< known at compile time
  bool held = false;
  Int element = 0;      ///< 0 unless it is held
  Int usual_shift = 0;  ///< a constant, which is often the element less the position
};

/// Adds what one segment of the map says. The position is from `least` to `most`. Those are constants, so
/// they remove most comparisons.
template <graph::Segment Segment, class Int>
FFTUNE_INLINE void follow(Followed<Int>& found, Int position, Int least, Int most) {
  constexpr auto first = Int(Segment.first);
  constexpr auto end = Int(Segment.end);
  constexpr auto start = Int(Segment.start);
  constexpr int step = Segment.step;
  if (most < first || least >= end) return;
  const bool here = (least >= first || position >= first) && (most < end || position < end);
  if (here) found.element = step * position + start;
  if (step == 1) found.usual_shift = start;
  found.possible = true;
  found.held = found.held || here;
}

/// A whole map, where nothing is known of the position, and the bounds may stand for arguments.
template <int Count, class Int>
FFTUNE_INLINE Followed<Int> follow_any(const graph::Segment* map, Int position, const int* sizes) {
  Followed<Int> found{true};
  FFTUNE_UNROLL
  for (int s = 0; s < Count; ++s) {
    const Int first = Int(resolved(map[s].first, sizes));
    const Int end = Int(resolved(map[s].end, sizes));
    const bool here = position >= first && position < end;
    if (here) found.element = map[s].step * position + Int(resolved(map[s].start, sizes));
    found.held = found.held || here;
  }
  return found;
}

/// An element of an array, which is there even if the position that led to it is not held.
template <class Int>
struct Spot {
  Int address;
  bool held = true;

  /// Goes on along one more of the array's dimensions, to a position from Least to Most.
  template <long long Stride, long long Least, long long Most, graph::Segment... Segments>
  FFTUNE_INLINE Spot along(Int position) const {
    Followed<Int> found;
    (follow<Segments, Int>(found, position, Least, Most), ...);
    return {address + found.element * Int(Stride), held && found.held};
  }

  /// The same for any position, such as one from the user's data.
  template <long long Stride, graph::Segment... Segments, class Position>
  FFTUNE_INLINE Spot along_any(Position position, const int* sizes) const {
    static constexpr graph::Segment map[] = {Segments...};
    const Followed<Position> found = follow_any<sizeof...(Segments)>(map, position, sizes);
    return {address + Int(found.element) * Int(resolved(Stride, sizes)), held && found.held};
  }

  /// It loads in any case, since a branch would make each load wait.
  template <class Real, class T, bool IsComplex>
  FFTUNE_INLINE Complex<Real> read(const void* array) const {
    const Complex<Real> value = load_element<Real, T, IsComplex>(array, address);
    return held ? value : Complex<Real>{0, 0};
  }

  /// Where this is the same for a whole line, and even: what Place::read() gives from here on.
  template <class Real, class T, bool IsComplex, long long... Numbers, class Where>
  FFTUNE_INLINE Complex<Real> read_from(const Where& at, const void* array, const int* sizes) const {
    const T* start = static_cast<const T*>(array) + static_cast<long long>(address) * (IsComplex ? 2 : 1);
    const Complex<Real> value = at.template read<Real, T, IsComplex, Numbers...>(start, sizes);
    return held ? value : Complex<Real>{0, 0};
  }
};

/// An element's index along the batch and each axis. If PairDim is a dimension, the element is one of two
/// neighbours along it, the index is where the first lies, and Second is 1 for the other. That index is then
/// even, and every array starts at a multiple of two elements.
template <class Int, int PairDim = -1, int Second = 0>
struct Place {
  // The index is their sum. A constant in `step` becomes part of a load, so that elements share an address.
  // After the problem's dimensions, a tile has one more for its own batch.
  Int dim[kMaxDims + 1];
  Int step[kMaxDims + 1] = {};

  FFTUNE_INLINE Int operator[](int d) const { return dim[d] + step[d] + (d == PairDim ? Second : 0); }

  FFTUNE_INLINE void set(int d, Int index) {
    dim[d] = index;
    step[d] = 0;
  }

  FFTUNE_INLINE void add_origin(const UserArguments& arguments, int d) { dim[d] += Int(arguments.origin[d]); }

  /// `Offset`, plus each index times its stride.
  template <long long Offset, long long... Strides>
  FFTUNE_INLINE Int sum(const int* sizes) const {
    Int total = Int(resolved(Offset, sizes));
    int d = 0;
    ((total += Strides == 0 ? 0 : (*this)[d] * Int(resolved(Strides, sizes)), ++d), ...);
    return total;
  }

  /// An array's value at that sum.
  template <class Real, class T, bool IsComplex, long long Offset, long long... Strides>
  FFTUNE_INLINE Complex<Real> read(const void* array, const int* sizes) const {
    static constexpr long long strides[] = {Strides...};
    constexpr long long pair_stride = PairDim < 0 ? 0 : strides[PairDim < 0 ? 0 : PairDim];
    Int start = 0;
    long long offset = resolved(Offset, sizes);
    FFTUNE_UNROLL
    for (int d = 0; d < int(sizeof...(Strides)); ++d) {
      const long long stride = resolved(strides[d], sizes);
      start += dim[d] * Int(stride);
      offset += step[d] * stride;
    }
    const T* first =
        static_cast<const T*>(array) + (opaque(static_cast<long long>(start)) + offset) * (IsComplex ? 2 : 1);
    if constexpr (!IsComplex && pair_stride == 1 && Offset % 2 == 0 && ((Strides & 1) + ...) == 1) {
      // The compiler makes one load of this and the neighbour's.
      const Complex<Real> both = load_element<Real, T, true>(first, 0);
      return {Second == 0 ? both.re : both.im, 0};
    } else {
      return load_element<Real, T, IsComplex>(first, Second * pair_stride);
    }
  }
};

/// The place of a value that mixes members. `sibling` gives the transform's result for any of them.
template <class Where, class Sibling>
struct MixingPlace : Where {
  Sibling sibling;

  /// The spot's address counts along the axis that is mixed.
  template <class Int>
  FFTUNE_INLINE auto result(Spot<Int> spot) const {
    const auto value = sibling(unsigned(spot.address));
    return spot.held ? value : decltype(value){0, 0};
  }
};

}  // namespace fftune::kernels
