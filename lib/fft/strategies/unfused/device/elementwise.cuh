#pragma once

// The steps of an unfused pipeline. Threads share nothing, so the tests can run them one after another.

#include "chunk.hpp"
#include "end.cuh"

namespace fftune::kernels::unfused {

/// One element, in the user's array and in the work array.
template <class Int>
struct Cursor {
  Place<Int> at = {};
  long long array = 0;
  long long work = 0;
  bool is_held = true;  ///< by the array, or else it is padding
};

/// `Count` is 0 for the batch, whose length is not compiled in. `Map` leads from the side that a step counts
/// in to the other.
template <int Dim, long long Count, long long ArrayStride, long long WorkStride, bool CountsInWork,
          graph::Segment... Map>
struct Axis {
  static constexpr long long kCount = Count;

  template <class Int, class Unsigned>
  static FFTUNE_INLINE void take(Cursor<Int>& cursor, Unsigned& number) {
    Int index = Int(number);
    if constexpr (Count != 0) {
      index = Int(number % Unsigned(Count));
      number /= Unsigned(Count);
    }
    Int other = index;
    if constexpr (sizeof...(Map) > 0) {
      static constexpr graph::Segment map[] = {Map...};
      const Followed<Int> found = follow<sizeof...(Map), Int>(map, index, 0, Count - 1);
      other = found.element;
      cursor.is_held = cursor.is_held && found.held;
    }
    const Int element = CountsInWork ? other : index;
    cursor.at.dim[Dim] = element;
    cursor.array += element * ArrayStride;
    cursor.work += (CountsInWork ? index : other) * WorkStride;
  }
};

/// Axes, fastest first.
template <class... Axes>
struct Walk {
  static constexpr long long kCount = (Axes::kCount * ...);

  /// Moves the cursor to the element with this row-major number.
  template <class Int, class Unsigned>
  static FFTUNE_INLINE void seek(Cursor<Int>& cursor, Unsigned number) {
    (Axes::take(cursor, number), ...);
  }
};

/// `Config` is written by elementwise_source().
template <class Config>
struct Elementwise {
  using User = typename Config::User;
  using Real = typename User::Real;
  using Int = typename User::Int;
  using Unsigned = typename User::Unsigned;
  using Value = Complex<Real>;
  using Input = End<User, false, typename User::In, User::kComplexIn>;
  using Output = End<User, true, typename User::Out, User::kComplexOut>;
  static constexpr int kItems = items_per_thread(Step::load);
  static constexpr Unsigned kOutputs = Config::Store::kCount;
  static constexpr int kParts = User::kComplexOut ? 2 : 1;

  const Chunk& chunk;
  const UserArguments& with;

  template <Step Which>
  FFTUNE_INLINE void run(unsigned block, unsigned thread) const {
    const Unsigned item = Unsigned(block) * kThreads * items_per_thread(Which) + thread;
    if (item >= Unsigned(chunk.items)) return;
    if constexpr (Which == Step::load) load(item);
    if constexpr (Which == Step::spectrum) spectrum(item);
    if constexpr (Which == Step::store) store(item);
    if constexpr (Which == Step::accumulate) accumulate(item);
    if constexpr (Which == Step::finish) finish(item);
  }

  /// An element of one of the chunk's members.
  template <class Points, class Members>
  FFTUNE_INLINE Cursor<Int> locate(Unsigned member, Unsigned point, long long work_stride) const {
    Cursor<Int> cursor;
    Points::seek(cursor, point);
    Members::seek(cursor, Unsigned(chunk.first) + member);
    cursor.work += member * work_stride;
    return cursor;
  }

  /// Reads all of a thread's items before it writes any, so that the loads overlap.
  template <class Points, class Members, class Read, class Write>
  FFTUNE_INLINE void move(Unsigned first, long long work_stride, Read read, Write write) const {
    Cursor<Int> cursors[kItems];
    Value values[kItems];
    FFTUNE_UNROLL
    for (int i = 0; i < kItems; ++i) {
      const Unsigned item = first + i * kThreads < Unsigned(chunk.items) ? first + i * kThreads : first;
      constexpr Unsigned points = Points::kCount;
      cursors[i] = locate<Points, Members>(item / points, item % points, work_stride);
      values[i] = read(cursors[i]);
    }
    FFTUNE_UNROLL
    for (int i = 0; i < kItems; ++i) {
      if (first + i * kThreads < Unsigned(chunk.items)) write(cursors[i], values[i]);
    }
  }

  FFTUNE_INLINE void load(Unsigned item) const {
    move<typename Config::Load, typename Config::Inputs>(
        item, Config::kLoadStride,
        [&](const Cursor<Int>& cursor) {
          if (!cursor.is_held) return Value{0, 0};
          return Input::evaluate(Input::load(chunk.in, cursor.array), cursor.at, with);
        },
        [&](const Cursor<Int>& cursor, Value value) {
          store_element<Real, User::kComplexIn>(chunk.work, cursor.work, value);
        });
  }

  FFTUNE_INLINE void spectrum(Unsigned item) const {
    Value* const bins = static_cast<Value*>(chunk.work);
    move<typename Config::Bins, typename Config::Inputs>(
        item, Config::Bins::kCount,
        [&](const Cursor<Int>& cursor) { return User::spectrum(bins[cursor.work], cursor.at, with); },
        [&](const Cursor<Int>& cursor, Value value) {
          bins[cursor.work] = value * Real(Config::kScaleBetween);
        });
  }

  FFTUNE_INLINE Value result_at(const Cursor<Int>& cursor) const {
    const Value value = load_element<Real, Real, Config::kComplexResult>(chunk.work, cursor.work);
    return Output::evaluate(value * Real(Config::kScaleAfter), cursor.at, with);
  }

  FFTUNE_INLINE void store(Unsigned item) const {
    move<typename Config::Store, typename Config::Outputs>(
        item, Config::kStoreStride, [&](const Cursor<Int>& cursor) { return result_at(cursor); },
        [&](const Cursor<Int>& cursor, Value value) { Output::store(chunk.out, cursor.array, value); });
  }

  /// A maximum keeps any NaN.
  static FFTUNE_INLINE Complex<double> combine(Complex<double> total, Complex<double> next) {
    if constexpr (Config::kTakesMax) return next.re > total.re || next.re != next.re ? next : total;
    return total + next;
  }

  FFTUNE_INLINE Complex<double> sum_at(Unsigned index) const {
    const double* const parts = chunk.sums + kParts * static_cast<long long>(index);
    return {parts[0], kParts == 2 ? parts[kParts - 1] : 0};
  }

  /// Each lane takes every so many members of its run, in order.
  FFTUNE_INLINE void accumulate(Unsigned item) const {
    const auto lanes = Unsigned(chunk.lanes);
    const auto span = Unsigned(chunk.count < Config::kRun ? chunk.count : Config::kRun);
    const Unsigned start = item / kOutputs / lanes * span;
    const double minus_infinity = cast_bits<double>(0xFFF0000000000000ULL);
    Complex<double> total{Config::kTakesMax ? minus_infinity : 0, 0};
    if (chunk.first % Config::kRun != 0) total = sum_at(item);
    for (Unsigned member = item / kOutputs % lanes; member < span; member += lanes) {
      const Value value = result_at(locate<typename Config::Store, typename Config::Inputs>(
          start + member, item % kOutputs, Config::kStoreStride));
      total = combine(total, {value.re, value.im});
    }
    store_element<double, User::kComplexOut>(chunk.sums, item, total);
  }

  FFTUNE_INLINE void finish(Unsigned item) const {
    const auto lanes = Unsigned(chunk.lanes);
    const Unsigned run = item / kOutputs;
    const Unsigned first = run * lanes * kOutputs + item % kOutputs;
    Complex<double> total = sum_at(first);
    for (Unsigned lane = 1; lane < lanes; ++lane) total = combine(total, sum_at(first + lane * kOutputs));
    Cursor<Int> cursor;
    Config::Store::seek(cursor, item % kOutputs);
    Config::Outputs::seek(cursor, Unsigned(chunk.first / Config::kRun) + run);
    Output::store(chunk.out, cursor.array, total);
  }
};

}  // namespace fftune::kernels::unfused
