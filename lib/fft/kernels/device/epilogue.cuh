#pragma once

// What a block does with whole lines after the last phase, and a barrier.

#include "edge.cuh"
#include "step.cuh"

namespace fftune::kernels {

template <class T>
FFTUNE_INLINE T& shared_entry(int start, int index) {
  return shared_object<T>(start + index * int(sizeof(T)));
}

/// The place of a line's first element.
template <class Config>
FFTUNE_INLINE auto place_of_line(const Line<Config>& line) {
  Place<typename Config::User::Int> at;
  set_indices<EdgeAccess<Config, Config::kernel.phases - 1, true>>(at, line, ListedPoints<1>{{0}}, 0);
  return at;
}

/// Reduces each member of a tile. Each item of the last step leaves the totals of its own elements, which are
/// then merged in a fixed order.
template <class Config>
struct LineTotals {
  using User = typename Config::User;
  using Totals = typename User::Totals;
  static constexpr Collapse kCollapse = Config::fusion.collapse;
  static constexpr int kFanIn = 16;

  static FFTUNE_INLINE Totals& of(unsigned member, unsigned item) {
    return shared_entry<Totals>(kCollapse.start, int(member * kCollapse.items + item));
  }

  template <int Count = kCollapse.items>
  static FFTUNE_INLINE void merge(const Tile<Config>& tile) {
    constexpr unsigned left = ceil_div(Count, kFanIn);
    FFTUNE_ROLLED
    for (unsigned item = first_item<Config, true>(); item < left * Config::kernel.blocking.members;
         item += Config::kernel.blocking.threads) {
      const unsigned member = item / left;
      Totals totals = of(member, item % left);
      FFTUNE_UNROLL
      for (unsigned step = left; step < Count; step += left) {
        if (item % left + step < Count) User::merge(totals, of(member, item % left + step));
      }
      if constexpr (left > 1) {
        of(member, item % left) = totals;
      } else if (const Line<Config> line(tile, member, 0, 1, 1); line.exists) {
        User::give(totals, place_of_line(line), arguments_of(tile).user);
      }
    }
    if constexpr (left > 1) {
      block_barrier();
      merge<left>(tile);
    }
  }
};

template <class Config>
struct KeptLines {
  using Real = typename Config::Real;
  using Value = Complex<Real>;
  static constexpr Kept kKept = Config::fusion.kept;
  static constexpr int kElements = kKept.elements;
  static constexpr int kDim = kKept.dim;
  using Stored = typename Either<kKept.complex, Value, Real>::Type;

  static FFTUNE_INLINE Stored& element_of(int line, int element) {
    return shared_entry<Stored>(kKept.start, line * kKept.pitch + element);
  }

  static FFTUNE_INLINE void keep(int line, int element, Value value) {
    if constexpr (kKept.complex) {
      element_of(line, element) = value;
    } else {
      element_of(line, element) = value.re;
    }
  }

  /// Two reals, from an even element on.
  static FFTUNE_INLINE void keep_pair(int line, int element, Value both) {
    shared_object<Value>(kKept.start + (line * kKept.pitch + element) * int(sizeof(Real))) = both;
  }

  static FFTUNE_INLINE Value as_value(Value stored) { return stored; }
  static FFTUNE_INLINE Value as_value(Real stored) { return {stored, 0}; }
};

/// Reduces each run of a tile's lines. A thread takes one element at a time, so it holds the totals of no
/// other, and neighbouring lanes write neighbouring elements.
template <class Config>
struct RunTotals {
  using User = typename Config::User;
  using Lines = KeptLines<Config>;
  static constexpr Run kRun = Config::fusion.run;
  static constexpr unsigned kThreads = Config::kernel.blocking.threads;
  static constexpr unsigned kRuns = Config::kernel.blocking.members / kRun.length;
  static constexpr unsigned kItems = kRuns * Lines::kElements;
  /// Rounds without a branch between them, so that what they read from device memory is in flight together.
  static constexpr unsigned kTogether =
      kItems < kThreads ? 1 : rounds_together(kItems / kThreads, kRun.length, 1);
  static constexpr unsigned kInGroups = kItems / (kTogether * kThreads) * (kTogether * kThreads);

  static FFTUNE_INLINE void combine(const Tile<Config>& tile) {
    unsigned item = first_item<Config, true>();
    if constexpr (kInGroups != 0) {
      FFTUNE_ROLLED
      for (; item < kInGroups; item += kTogether * kThreads) {
        FFTUNE_UNROLL
        for (unsigned round = 0; round < kTogether; ++round) combine(tile, item + round * kThreads);
      }
    }
    FFTUNE_ROLLED
    for (; item < kItems; item += kThreads) combine(tile, item);
  }

 private:
  static FFTUNE_INLINE void combine(const Tile<Config>& tile, unsigned item) {
    const int first = kRuns == 1 ? 0 : int(item / Lines::kElements) * kRun.length;
    const int element = int(kRuns == 1 ? item : item % Lines::kElements);
    const Line<Config> line(tile, first, 0, 1, 1);
    if (kRuns > 1 && !line.exists) return;
    const auto& with = arguments_of(tile).user;
    auto at = place_of_line(line);
    at.set(Lines::kDim, element);
    auto totals = User::start();
    FFTUNE_UNROLL
    for (int term = 0; term < kRun.length; ++term) {
      auto own = at;
      own.step[kRun.dim] += term;
      User::take(totals, term, nullptr, Lines::as_value(Lines::element_of(first + term, element)), own, with);
    }
    User::give(totals, at, with);
  }
};

/// The product of a tile's lines with the matrix. A block first finds where each column's weights are not
/// zero, which leaves few terms of a filter bank, and then loops over its tiles.
template <class Config>
struct MatrixProduct {
  using User = typename Config::User;
  using Real = typename Config::Real;
  using Lines = KeptLines<Config>;
  using Stored = typename Lines::Stored;
  static constexpr Matrix kMatrix = Config::fusion.matrix;
  static constexpr int kThreads = Config::kernel.blocking.threads;
  static constexpr int kLines = Config::kernel.blocking.members;
  static constexpr int kLinesEach = kMatrix.lines_each;
  static constexpr int kLineLanes = ceil_div(kLines, kLinesEach);
  static constexpr int kTeam = kMatrix.column_lanes * kLineLanes;

  struct alignas(8) Band {
    int first;
    int count;
  };

  /// The barrier before the first product covers this too.
  static FFTUNE_INLINE void find_bands(const typename User::With& with) {
    FFTUNE_ROLLED
    for (int column = int(thread_index()); column < kMatrix.columns; column += kThreads) {
      int first = Lines::kElements;
      int end = 0;
      FFTUNE_UNROLL_SOME
      for (int k = 0; k < Lines::kElements; ++k) {
        if (User::weight(k, column, with) == 0) continue;
        first = first < k ? first : k;
        end = k + 1;
      }
      band_of(column) = {first, end - first};
      for (int j = 0; j < end - first && j < kMatrix.held; ++j)
        held_weight(j, column) = User::weight(first + j, column, with);
    }
  }

  /// Neighbouring lanes take neighbouring columns, whose bands are about as wide. A thread takes several
  /// lines, which share its weights.
  static FFTUNE_INLINE void multiply(const Tile<Config>& tile) {
    const unsigned thread = first_item<Config, true>();
    if (thread >= kThreads / kTeam * kTeam) return;
    const unsigned first_line = thread / kMatrix.column_lanes % kLineLanes;
    unsigned lines[kLinesEach];
    bool exists[kLinesEach];
    Place<typename User::Int> at[kLinesEach];
    FFTUNE_UNROLL
    for (int i = 0; i < kLinesEach; ++i) {
      const bool is_spare = (i + 1) * kLineLanes > kLines && first_line + i * kLineLanes >= kLines;
      lines[i] = is_spare ? first_line : first_line + i * kLineLanes;
      const Line<Config> line(tile, lines[i], 0, 1, 1);
      exists[i] = line.exists && !is_spare;
      at[i] = place_of_line(line);
    }
    const auto& with = arguments_of(tile).user;
    FFTUNE_ROLLED
    for (int column = int(thread % kMatrix.column_lanes + thread / kTeam * kMatrix.column_lanes);
         column < kMatrix.columns; column += kThreads / kTeam * kMatrix.column_lanes) {
      const Band band = band_of(column);
      Stored sums[kLinesEach] = {};
      const auto add_term = [&](int j, Real weight) {
        FFTUNE_UNROLL
        for (int i = 0; i < kLinesEach; ++i)
          sums[i] = sums[i] + Lines::element_of(lines[i], band.first + j) * weight;
      };
      const int held = band.count < kMatrix.held ? band.count : kMatrix.held;
      FFTUNE_ROLLED
      for (int j = 0; j < held; ++j) add_term(j, held_weight(j, column));
      FFTUNE_ROLLED
      for (int j = kMatrix.held; j < band.count; ++j) add_term(j, User::weight(band.first + j, column, with));
      FFTUNE_UNROLL
      for (int i = 0; i < kLinesEach; ++i) {
        at[i].set(Lines::kDim, column);
        if (exists[i]) User::give_sum(Lines::as_value(sums[i]), at[i], with);
      }
    }
  }

 private:
  static FFTUNE_INLINE Band& band_of(int column) { return shared_entry<Band>(kMatrix.bands, column); }
  static FFTUNE_INLINE Real& held_weight(int j, int column) {
    return shared_entry<Real>(kMatrix.weights, j * kMatrix.columns + column);
  }
};

/// Overlap-add. A block takes a stretch of tiles in turn, and carries the sums that are not yet whole from
/// one to the next. It first goes over the tiles that reach into its stretch, so each sum is taken in the
/// order of the frames, by one block.
template <class Config>
struct OverlapAdd {
  using Lines = KeptLines<Config>;
  using Stored = typename Lines::Stored;
  static constexpr Overlap kOverlap = Config::fusion.overlap;
  static constexpr int kThreads = Config::kernel.blocking.threads;
  static constexpr int kLines = Config::kernel.blocking.members;
  static constexpr int kHop = kOverlap.hop;
  static constexpr int kDepth = ceil_div(Lines::kElements, kHop);
  static constexpr int kWhole = kLines * kHop;  ///< sums that a tile finishes
  static constexpr int kCarried = Lines::kElements - kHop;
  static constexpr unsigned kTilesOfSignal = Config::kernel.blocking.extent[0] / kLines;
  static constexpr unsigned kEarlierTiles = ceil_div(kDepth - 1, kLines);

  /// `transform` leaves a tile's lines in shared memory.
  template <class Transform>
  static FFTUNE_INLINE void run(Tile<Config> tile, Transform transform) {
    const auto tiles = static_cast<unsigned long long>(tile.arguments.members / kLines);
    const auto own = unsigned(tiles * block_index() / block_count());
    const auto end = unsigned(tiles * (block_index() + 1) / block_count());
    const unsigned first =
        own - (own % kTilesOfSignal < kEarlierTiles ? own % kTilesOfSignal : kEarlierTiles);
    FFTUNE_ROLLED
    for (unsigned number = first; number < end; ++number) {
      tile.first_member = number * kLines;
      transform(tile);
      block_barrier();
      const int frame = int(number % kTilesOfSignal) * kLines;
      const int left = Config::kernel.blocking.frames - frame;
      const OverlapAdd sums{left < kLines ? left : kLines, number != first && frame != 0, int(number % 2)};
      if (number >= own) sums.give(tile, frame);
      sums.carry();
      block_barrier();
    }
  }

  int lines;
  bool has_carry;
  int parity;

 private:
  /// Of the position that lies so far from the start of the tile's first frame.
  FFTUNE_INLINE Stored sum_at(int position) const {
    Stored sum{};
    if (has_carry && position < kCarried)
      sum = shared_entry<Stored>(kOverlap.carries, parity * kCarried + position);
    const int last = int(unsigned(position) / kHop);
    const int first = last < kDepth ? 0 : last - (kDepth - 1);
    FFTUNE_UNROLL
    for (int term = 0; term < (kDepth < kLines ? kDepth : kLines); ++term) {
      const int line = first + term;
      const int element = position - line * kHop;
      if (line < lines && unsigned(element) < unsigned(Lines::kElements))
        sum = sum + Lines::element_of(line, element);
    }
    return sum;
  }

  FFTUNE_INLINE void give(const Tile<Config>& tile, int frame) const {
    auto at = place_of_line(Line<Config>(tile, 0, 0, 1, 1));
    const auto thread = int(first_item<Config, true>());
    FFTUNE_UNROLL_SOME
    for (int start = 0; start < kWhole; start += kThreads) {
      if (kWhole % kThreads != 0 && start + thread >= kWhole) break;
      at.set(Lines::kDim, typename Config::User::Int(frame) * kHop + start + thread);
      Config::User::give_sum(Lines::as_value(sum_at(start + thread)), at, arguments_of(tile).user);
    }
  }

  FFTUNE_INLINE void carry() const {
    FFTUNE_ROLLED
    for (int position = int(first_item<Config, true>()); position < kCarried; position += kThreads)
      shared_entry<Stored>(kOverlap.carries, (1 - parity) * kCarried + position) = sum_at(kWhole + position);
  }
};

}  // namespace fftune::kernels
