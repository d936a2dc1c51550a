#pragma once

// Reading and writing a line's points, with everything that is fused into the access.

#include "factors.cuh"

namespace fftune::kernels {

template <class Config, int PhaseIndex, bool Output>
struct EdgeAccess;

template <class Config, int PhaseIndex, bool Output>
struct FoldAccess;

template <class Config, int PhaseIndex, bool Output>
struct PortAccess {
  using Real = typename Config::Real;
  using Value = Complex<Real>;
  static constexpr Port kPort =
      Output ? Config::kernel.phase[PhaseIndex].out : Config::kernel.phase[PhaseIndex].in;

  const Tile<Config>& tile;
  const Line<Config>& line;

  /// From device memory it only loads, so that a thread has all of them in flight before the first use.
  template <class Points>
  FFTUNE_INLINE void read(const Points& points, Value* v) const {
    if constexpr (kPort.fused) {
      edge().read(points, v);
    } else if constexpr (kPort.filter.table == kUserSpectrum) {
      read_mixed(points, v);
    } else if constexpr (kPort.element == Element::pair) {
      splits_pairs(tile.arguments.in) ? read_as<true>(points, v) : read_as<false>(points, v);
    } else {
      read_as<false>(points, v);
    }
  }

  template <class Points>
  FFTUNE_INLINE void after_read(const Points& points, Value* v) const {
    static constexpr Port port = kPort;
    if constexpr (port.fused) edge().evaluate(points, v);
    if constexpr (port.mirror != 0) complete_spectrum(points, v);
    if constexpr (port.conjugate_outer) conjugate_all<Points::kCount>(v);
    if constexpr (port.chirp.table != kNoTable) multiply(port.chirp, points, v);
    if constexpr (port.twiddle.table != kNoTable) apply_split_twiddles(tile, port.twiddle, line, points, v);
  }

  template <class Points>
  FFTUNE_INLINE void before_write(const Points& points, Value* v) const {
    static constexpr Port port = kPort;
    if constexpr (port.twiddle.table != kNoTable) apply_split_twiddles(tile, port.twiddle, line, points, v);
    if constexpr (port.conjugate_inner) conjugate_all<Points::kCount>(v);
    if constexpr (port.chirp.table != kNoTable) multiply(port.chirp, points, v);
    if constexpr (port.filter.table == kUserSpectrum) {
      FFTUNE_UNROLL
      for (int r = 0; r < Points::kCount; ++r) {
        if (is_stored(points, r)) v[r] = apply_user_spectrum<port.filter.mirror>(tile, line, points, r, v[r]);
      }
    } else if constexpr (port.filter.table != kNoTable) {
      multiply(port.filter, points, v);
    }
    if constexpr (port.conjugate_outer) conjugate_all<Points::kCount>(v);
    if constexpr (port.scale != 1) {
      FFTUNE_UNROLL
      for (int r = 0; r < Points::kCount; ++r) v[r] = v[r] * Real(port.scale);
    }
    if constexpr (port.fused) edge().evaluate(points, v);
  }

  template <class Points>
  FFTUNE_INLINE void write(const Points& points, const Value* v) const {
    if (!is_written()) return;
    if constexpr (kPort.fused) {
      edge().write(points, v);
    } else if constexpr (kPort.element == Element::pair) {
      splits_pairs(tile.arguments.out) ? write_as<true>(points, v) : write_as<false>(points, v);
    } else {
      write_as<false>(points, v);
    }
  }

  /// From device memory, with the port's hints to the caches.
  static FFTUNE_INLINE Value load_value(const void* address) {
    const auto* value = static_cast<const Value*>(address);
    if constexpr (kPort.wide) return load_wide<kPort.streaming>(value);
    return kPort.streaming ? load_streaming(value) : *value;
  }

  /// The r-th point of any row of the line's member, from shared memory.
  template <class Points>
  FFTUNE_INLINE Value in_row(unsigned row, const Points& points, int r) const {
    return load_shared<Real>(shared_index(row, points.base(r)), shared_step(points.offset(r)));
  }

 private:
  static constexpr int kMailbox = Config::kernel.blocking.mailbox;

  /// A mailbox expects the rows of every member of the tile, even past the end of the data.
  FFTUNE_INLINE bool is_written() const {
    if constexpr (kPort.space == Space::cluster && kMailbox != 0) return line.has_row;
    return kPort.space == Space::shared || line.exists;
  }

  FFTUNE_INLINE auto edge() const {
    constexpr bool folded = Output ? Config::fusion.out.folded : Config::fusion.in.folded;
    return typename Either<folded, FoldAccess<Config, PhaseIndex, Output>,
                           EdgeAccess<Config, PhaseIndex, Output>>::Type{tile, line};
  }

  template <bool SplitPairs, class Points>
  FFTUNE_INLINE void read_as(const Points& points, Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      v[r] = {0, 0};
      if (!is_stored(points, r)) continue;
      if constexpr (kPort.space == Space::global) {
        v[r] = load<SplitPairs>(global_index(points, r));
      } else if constexpr (kPort.zip.samples != 0) {
        v[r] = load_zipped(points, r);
      } else {
        v[r] = in_row(line.local_row, points, r);
      }
    }
  }

  /// This cannot wait for after_read(), by when the other rows may have been written over.
  template <class Points>
  FFTUNE_INLINE void read_mixed(const Points& points, Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      const auto bin = [&](unsigned row) { return in_row(row, points, r); };
      v[r] =
          points.has(r) ? apply_user_spectrum<kPort.filter.mirror>(tile, line, points, r, bin) : Value{0, 0};
    }
  }

  template <bool SplitPairs, class Points>
  FFTUNE_INLINE void write_as(const Points& points, const Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      if (!is_stored(points, r)) continue;
      if constexpr (kPort.mirror != 0) {
        const unsigned at = position(points, r);
        const bool mirrored = 2 * at > kPort.mirror;
        if (mirrored && at % kPort.mirror_gap == 0) continue;
        store<false>(global_index(points, r), mirrored ? conjugate(v[r]) : v[r]);
      } else if constexpr (kPort.space == Space::global) {
        store<SplitPairs>(global_index(points, r), v[r]);
      } else if constexpr (kPort.zip.samples != 0) {
        store_zipped(points, r, v[r]);
      } else if constexpr (kPort.space == Space::shared) {
        store_shared(v[r], shared_index(line.local_row, points.base(r)), shared_step(points.offset(r)));
      } else {
        store_for_owner(points, r, v[r]);
      }
    }
  }

  template <int Count>
  static FFTUNE_INLINE void conjugate_all(Value* v) {
    FFTUNE_UNROLL
    for (int r = 0; r < Count; ++r) v[r] = conjugate(v[r]);
  }

  template <class Points>
  FFTUNE_INLINE void multiply(const Weights& weights, const Points& points, Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      if (!is_stored(points, r)) continue;
      v[r] = v[r] * weight(tile, weights, line, points, r);
    }
  }

  /// NumPy ignores the imaginary parts of bin 0 and the Nyquist bin, even when they are not finite.
  template <class Points>
  FFTUNE_INLINE void complete_spectrum(const Points& points, Value* v) const {
    FFTUNE_UNROLL
    for (int r = 0; r < Points::kCount; ++r) {
      const unsigned twice = 2 * position(points, r);
      if (twice == 0 || twice == kPort.mirror) v[r].im = 0;
      if (twice > kPort.mirror) v[r] = conjugate(v[r]);
    }
  }

  template <class Points>
  FFTUNE_INLINE unsigned position(const Points& points, int r) const {
    static constexpr Map map = kPort.position;
    return index_of<unsigned>(map, line, points, r);
  }

  template <class Points>
  FFTUNE_INLINE bool is_stored(const Points& points, int r) const {
    if constexpr (kPort.limit == 0) {
      return points.has(r);
    } else {
      // The first comparison is constant, and removes the code for points that are always padding.
      return points.offset(r) * kPort.position.point < kPort.limit && points.has(r) &&
             position(points, r) < kPort.limit;
    }
  }

  template <class Points>
  FFTUNE_INLINE long long global_index(const Points& points, int r) const {
    static constexpr Map map = kPort.address;
    const long long index =
        opaque(line.template at<long long>(map, points.base(r))) + points.offset(r) * map.point;
    if constexpr (kPort.mirror != 0) {
      const int twice = 2 * int(position(points, r));
      return index + (twice > kPort.mirror ? kPort.mirror - twice : 0) * kPort.axis_stride;
    } else if constexpr (kPort.order != kNoTable) {
      const int at = int(position(points, r));
      return index + (tile.template entry<int>(kPort.order, at) - at) * kPort.axis_stride;
    } else {
      return index;
    }
  }

  static FFTUNE_INLINE unsigned shared_step(unsigned point) { return point * unsigned(kPort.address.point); }

  FFTUNE_INLINE unsigned shared_index(unsigned row, unsigned point) const {
    constexpr auto member_stride = unsigned(kPort.address.member[0]);
    return line.local_member * member_stride + row * unsigned(kPort.address.row) + shared_step(point);
  }

  struct SharedPlace {
    unsigned index;
    unsigned offset;
  };

  /// Of the even or the odd sample of a pair, counted in reals.
  template <bool Odd, class Points>
  FFTUNE_INLINE SharedPlace place_of_part(const Points& points, int r) const {
    // Only whole pairs can go into the constant part.
    const unsigned even = points.offset(r) / 2 * 2;
    const unsigned rest = points.base(r) + points.offset(r) % 2;
    const unsigned real = Odd ? kPort.zip.samples - 1 - rest : rest;
    return {2 * shared_index(line.local_row, real / 2) + real % 2,
            Odd ? 0 - shared_step(even) : shared_step(even)};
  }

  /// Of a point that is one sample.
  struct Sample {
    unsigned index;
    Real sign;
  };

  template <class Points>
  FFTUNE_INLINE Sample sample(const Points& points, int r) const {
    const unsigned rest = points.base(r) + points.offset(r) % 2;
    const bool odd = rest % 2 != 0;
    const unsigned first = shared_index(line.local_row, odd ? kPort.zip.samples - 1 - rest / 2 : rest / 2);
    return {first + shared_step(odd ? -1 : 1) * (points.offset(r) / 2),
            Real(odd && kPort.zip.negates_odd ? -1 : 1)};
  }

  template <class Points>
  FFTUNE_INLINE Value load_zipped(const Points& points, int r) const {
    if constexpr (kPort.zip.paired) {
      const SharedPlace even = place_of_part<false>(points, r);
      const SharedPlace odd = place_of_part<true>(points, r);
      return {load_shared_real<Real>(even.index, even.offset), load_shared_real<Real>(odd.index, odd.offset)};
    } else {
      const Sample at = sample(points, r);
      return load_shared<Real>(at.index) * at.sign;
    }
  }

  template <class Points>
  FFTUNE_INLINE void store_zipped(const Points& points, int r, Value value) const {
    if constexpr (kPort.zip.paired) {
      const SharedPlace even = place_of_part<false>(points, r);
      const SharedPlace odd = place_of_part<true>(points, r);
      store_shared_real(value.re, even.index, even.offset);
      store_shared_real(value.im, odd.index, odd.offset);
    } else {
      const Sample at = sample(points, r);
      store_shared(value * at.sign, at.index);
    }
  }

  template <class Points>
  FFTUNE_INLINE void store_for_owner(const Points& points, int r, Value value) const {
    constexpr unsigned share = kPort.points_per_block;
    const unsigned base = points.base(r);
    const unsigned offset = points.offset(r);
    if constexpr (divides(Points::kStep, share)) {
      store_in_block<kMailbox>(value, offset / share, shared_index(line.row, base),
                               shared_step(offset % share));
    } else if constexpr (divides(share, Points::kStep)) {
      store_in_block<kMailbox>(value, base / share + offset / share, shared_index(line.row, base % share));
    } else {
      store_in_block<kMailbox>(value, (base + offset) / share,
                               shared_index(line.row, (base + offset) % share));
    }
  }

  /// A real array is only as aligned as one real, so whether pairs move as one is known at run time.
  static FFTUNE_INLINE bool splits_pairs(const void* array) {
    static constexpr Map map = kPort.address;
    long long strides = map.row | map.point;
    FFTUNE_UNROLL
    for (int d = 0; d < kMaxDigits; ++d) strides |= map.member[d];
    return kPort.axis_stride != 1 || strides % 2 != 0 ||
           reinterpret_cast<unsigned long long>(array) % sizeof(Value) != 0;
  }

  template <bool SplitPairs>
  FFTUNE_INLINE Value load(long long index) const {
    const void* array = tile.arguments.in;
    if (tile.prefetches) {
      prefetch(static_cast<const Real*>(array) + index * (kPort.element == Element::complex ? 2 : 1));
      return {};
    }
    if constexpr (kPort.element == Element::complex) {
      return load_value(static_cast<const Value*>(array) + index);
    } else {
      const Real* real = static_cast<const Real*>(array) + index;
      if constexpr (kPort.element == Element::real) return {*real, 0};
      return SplitPairs ? Value{real[0], real[kPort.axis_stride]} : load_value(real);
    }
  }

  template <bool SplitPairs>
  FFTUNE_INLINE void store(long long index, Value value) const {
    void* array = tile.arguments.out;
    if constexpr (kPort.element == Element::complex && kPort.streaming) {
      store_streaming(static_cast<Value*>(array) + index, value);
    } else if constexpr (kPort.element == Element::complex) {
      static_cast<Value*>(array)[index] = value;
    } else {
      Real* real = static_cast<Real*>(array) + index;
      if (kPort.element == Element::real) {
        *real = value.re;
      } else if (!SplitPairs && kPort.streaming) {
        store_streaming(reinterpret_cast<Value*>(real), value);
      } else if (!SplitPairs) {
        store_whole(reinterpret_cast<Value*>(real), value);
      } else {
        real[0] = value.re;
        real[kPort.axis_stride] = value.im;
      }
    }
  }
};

}  // namespace fftune::kernels
