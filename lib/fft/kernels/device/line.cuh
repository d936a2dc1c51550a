#pragma once

// Which line of which member a work item belongs to, and which of its points the item holds.

#include "spec.hpp"

// Another compiler must have been given the names of platform.cuh already.
#ifdef __CUDACC_RTC__
#include "platform.cuh"
#endif

namespace fftune::kernels {

/// As std::conditional.
template <bool Choice, class First, class Second>
struct Either {
  using Type = First;
};
template <class First, class Second>
struct Either<false, First, Second> {
  using Type = Second;
};

/// One coordinate of a work item below Items.
template <int Divisor, int Extent, int Items>
FFTUNE_INLINE unsigned coordinate(unsigned item) {
  if constexpr (Extent == 1) return 0;
  return Divisor * Extent >= Items ? item / Divisor : item / Divisor % Extent;
}

/// What a stride is on this call. A function would give NVRTC many more calls to inline in every kernel.
#define FFTUNE_SIZE(line, number) \
  (Config::kernel.blocking.any_size ? resolved(number, (line).sizes) : (number))

/// By a number that may stand for an argument, which is then followed by a multiplier and a shift.
FFTUNE_INLINE unsigned divide(unsigned dividend, long long number, const int* sizes) {
  if (number < kFromCall) return dividend / unsigned(number);
  const int* divisor = sizes + (number - kFromCall);
  return unsigned(1ULL * dividend * unsigned(divisor[1]) >> divisor[2]);
}

template <class Config>
struct Tile {
  using Value = Complex<typename Config::Real>;
  using Number = typename Either<Config::kernel.blocking.wide, unsigned long long, unsigned>::Type;

  const Arguments& arguments;
  Number first_member;
  unsigned rank;         ///< of this block in its cluster
  unsigned& exchanges;   ///< that its mailbox has seen
  bool reloads = false;  ///< table entries that were loaded before a barrier are loaded again

  bool prefetches = false;  ///< reads only ask L2 for their data

  // For pipelines.
  unsigned term = 0;
  bool inside = false;            ///< see Port::framed
  void* totals = nullptr;         ///< this thread's, in registers
  const Value* values = nullptr;  ///< of the last step, which lie in the order of the totals

  /// Entries that differ only in `offset` share the rest of their address.
  template <class Entry = Value>
  FFTUNE_INLINE Entry entry(int table, unsigned index, long long offset = 0) const {
    const void* start = arguments.tables + table;
    const Entry* address = static_cast<const Entry*>(start) + opaque(static_cast<long long>(index)) + offset;
    return reloads ? load_global(address) : load_constant(address);
  }
};

/// Defined in edge.cuh.
template <class Config>
FFTUNE_INLINE const int* sizes_of(const Tile<Config>& tile);

/// A line past the end of the data takes the place of a real one, so it reads unguarded. It never writes.
template <class Config>
struct Line {
  using Number = typename Tile<Config>::Number;
  static constexpr int kDigits = Config::kernel.blocking.digits;
  static constexpr bool kAnySize = Config::kernel.blocking.any_size;

  unsigned local_member;
  unsigned local_row;
  unsigned row;
  Number digit[kDigits];
  bool exists;
  bool has_row = true;
  unsigned term;
  bool counts = true;  ///< false for a term past the end of its run
  const int* sizes = nullptr;

  FFTUNE_INLINE Line(const Tile<Config>& tile, unsigned member, unsigned row_in_block, unsigned rows,
                     unsigned rows_per_block)
      : local_member(member),
        local_row(row_in_block),
        row(tile.rank * rows_per_block + row_in_block),
        term(tile.term) {
    static constexpr Blocking blocking = Config::kernel.blocking;
    Number number = tile.first_member + member;
    exists = blocking.members == 1 || number < Number(tile.arguments.members);
    if (!exists) number = tile.first_member;
    if constexpr (kAnySize) sizes = sizes_of(tile);
    FFTUNE_UNROLL
    for (int d = 0; d < kDigits - 1; ++d) {
      if constexpr (kAnySize) {
        const Number rest = divide(number, blocking.extent[d], sizes);
        digit[d] = number - rest * Number(resolved(blocking.extent[d], sizes));
        number = rest;
      } else {
        digit[d] = number % Number(blocking.extent[d]);
        number /= Number(blocking.extent[d]);
      }
    }
    digit[kDigits - 1] = number;
    if constexpr (blocking.twin_digit >= 0) digit[blocking.twin_digit] *= 2;
    if constexpr (blocking.batch_digit >= 0)
      keep_below(digit[blocking.batch_digit], Number(tile.arguments.batch));
    if constexpr (blocking.frames != 0) keep_below(digit[0], Number(blocking.frames));
    if (rows_per_block * blocking.cluster != rows) {
      has_row = row < rows;
      keep_below(row, rows);
    }
    if constexpr (blocking.piece_digit >= 0) {
      counts = digit[blocking.piece_digit] * blocking.terms + term < Number(blocking.span);
      if (!counts) term = 0;
    }
  }

  /// The last of an odd number of lines stands in for its own twin.
  FFTUNE_INLINE Line twin() const {
    static constexpr Blocking blocking = Config::kernel.blocking;
    Line other = *this;
    const bool has_twin =
        blocking.twin_lines % 2 == 0 || digit[blocking.twin_digit] + 1 < Number(blocking.twin_lines);
    other.digit[blocking.twin_digit] += has_twin ? 1 : 0;
    other.exists = exists && has_twin;
    return other;
  }

  /// The map's value at point 0.
  template <class Index>
  FFTUNE_INLINE Index start(const Map& map) const {
    Index index = add_digits(Index(row) * Index(FFTUNE_SIZE(*this, map.row)), map);
    if constexpr (Config::kernel.blocking.terms > 1) index += Index(term) * Index(map.member[kDigits]);
    return index;
  }

  template <class Index>
  FFTUNE_INLINE Index at(const Map& map, unsigned point) const {
    return start<Index>(map) + Index(point) * Index(FFTUNE_SIZE(*this, map.point));
  }

 private:
  template <int D = 0, class Index>
  FFTUNE_INLINE Index add_digits(Index index, const Map& map) const {
    index += Index(digit[D]) * Index(FFTUNE_SIZE(*this, map.member[D]));
    if constexpr (D + 1 < kDigits) index = add_digits<D + 1>(index, map);
    return index;
  }

  template <class T>
  FFTUNE_INLINE void keep_below(T& value, T end) {
    exists = exists && value < end;
    if (value >= end) value = 0;
  }
};

constexpr int kNoPoint = -1;
constexpr int kAnyPoint = -2;

/// Points first, first + Step, ... below Limit, where first < Step.
template <int Count, int Step, int Limit>
struct EvenPoints {
  static constexpr int kCount = Count;
  static constexpr int kStep = Step;
  static constexpr int kLimit = Limit;

  unsigned first;

  FFTUNE_INLINE unsigned base(int /*r*/) const { return first; }
  FFTUNE_INLINE unsigned offset(int r) const { return r * Step; }
  FFTUNE_INLINE bool has(int r) const {
    return (r + 1) * Step <= Limit || (r * Step < Limit && first + r * Step < Limit);
  }
  // Bounds on the r-th point, which are constants once a loop over r is unrolled.
  static constexpr int least(int r) { return r * Step; }
  static constexpr int most(int r) { return r * Step < Limit ? (r + 1) * Step - 1 : kNoPoint; }
};

template <int Count>
struct ListedPoints {
  static constexpr int kCount = Count;
  static constexpr int kStep = 0;

  unsigned points[Count];

  FFTUNE_INLINE unsigned base(int /*r*/) const { return 0; }
  FFTUNE_INLINE unsigned offset(int r) const { return points[r]; }
  FFTUNE_INLINE bool has(int /*r*/) const { return true; }
  static constexpr int least(int /*r*/) { return 0; }
  static constexpr int most(int /*r*/) { return kAnyPoint; }
};

/// The map's value at the r-th point.
template <class Index, class Config, class Points>
FFTUNE_INLINE Index index_of(const Map& map, const Line<Config>& line, const Points& points, int r) {
  return line.template at<Index>(map, points.base(r)) + Index(points.offset(r)) * Index(map.point);
}

}  // namespace fftune::kernels
