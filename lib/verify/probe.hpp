#pragma once

#include <cmath>
#include <complex>
#include <cstdint>

#include "fftune/problem.hpp"

#ifdef __CUDACC__
#define FFTUNE_PROBE_FUNCTION __host__ __device__ inline
#else
#define FFTUNE_PROBE_FUNCTION inline
#endif

// Test inputs that are functions of an element's place, and the definition of every transform as a sum.
// A result can so be checked without a copy of its input.
namespace fftune::detail::probe {

struct Number {
  double re = 0;
  double im = 0;
};

/// An element's number within its transform, in row-major order over the lengths that its array stores.
using Point = std::int64_t;

inline constexpr int kSlots = 8;

/// A slot for each transformed axis, from the last axis to the first.
struct Lengths {
  std::int64_t at[kSlots] = {};
  std::int64_t product = 1;
};

/// An element: which transform of the problem it is in, and where.
struct Place {
  std::int64_t transform = 0;
  Point point = 0;
  std::int64_t offset = 0;  ///< in elements
};

struct Array {
  struct StoredAxis {
    std::int64_t length;
    std::int64_t stride;
    std::int64_t step;    ///< in Place::point
    std::int64_t weight;  ///< in Place::transform
  };

  int rank = 0;
  StoredAxis axes[kSlots + 1] = {};  ///< fastest first
  std::int64_t count = 1;
  bool real = false;
  Lengths stored;
};

/// A cosine kind's sum is over a symmetric signal. Element n lies 2 n + start half samples from its centre.
struct Symmetry {
  int input_start = 0;
  int output_start = 0;
  bool sine = false;
  /// The factors of elements that lie on a centre, and so have no mirror image.
  double input_edge = 1;
  double output_edge = 1;
};

struct Shape {
  Array input;
  Array output;
  int rank = 0;  ///< slots in use
  Lengths lengths;
  std::int64_t periods[kSlots] = {};  ///< the lengths, or for a cosine kind those of the symmetric signal
  bool cosine = false;
  Symmetry symmetry;
  Operation operation = Operation::transform;
  bool inverse = false;
  bool single = true;
  double scale = 1;
  double filter_amplitude = 1;
};

/// Noise, and one impulse in each transform. With powers of two here, f32 holds each nearly exactly.
struct Signal {
  double noise = 0;
  double impulse = 0;
  std::uint64_t seed = 1;
};

/// What one run gave. The first four are over every element of the output.
struct Totals {
  double energy;
  Number checksum;      ///< with a random weight for each element, so it is linear in the input
  double error;         ///< the sum of the squared differences from the impulse response, without noise
  double worst_square;  ///< the largest of them
  double bin_square;    ///< the mean squared error of the sampled bins
  double changed;       ///< input elements that no longer hold the signal
};

/// Bytes of this are a NaN in both precisions.
inline constexpr unsigned char kPoison = 0xff;

Shape shape_of(const Problem& problem);

inline std::complex<long double> widened(Number number) { return {number.re, number.im}; }

FFTUNE_PROBE_FUNCTION std::uint64_t scramble(std::uint64_t value) {
  value = (value + 0x9e3779b97f4a7c15U) * 0xd6e8feb86659fd93U;
  value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93U;
  return value ^ (value >> 32);
}

/// Both parts are in [-1, 1) and have 24 bits.
FFTUNE_PROBE_FUNCTION Number noise_at(std::uint64_t seed, std::int64_t index) {
  const std::uint64_t bits = scramble((seed << 48) + static_cast<std::uint64_t>(index));
  return {static_cast<int>(bits & 0xffffff) * 0x1p-23 - 1, static_cast<int>(bits >> 40) * 0x1p-23 - 1};
}

/// The remainder; `value` becomes the quotient. GPUs divide 32 bits several times faster than 64.
FFTUNE_PROBE_FUNCTION std::int64_t split(std::uint64_t& value, std::int64_t length) {
  const auto divisor = static_cast<std::uint64_t>(length);
  if (divisor == 1) return 0;
  const std::uint64_t quotient = ((value | divisor) >> 32) == 0
                                     ? static_cast<std::uint32_t>(value) / static_cast<std::uint32_t>(divisor)
                                     : value / divisor;
  const std::uint64_t remainder = value - quotient * divisor;
  value = quotient;
  return static_cast<std::int64_t>(remainder);
}

FFTUNE_PROBE_FUNCTION std::int64_t volume(const Lengths& lengths) { return lengths.product; }

/// Wraps around beyond the last point.
FFTUNE_PROBE_FUNCTION Point point_at(std::uint64_t index, const Lengths& lengths) {
  return split(index, volume(lengths));
}

/// In the order of memory.
FFTUNE_PROBE_FUNCTION Place place_at(const Array& array, std::uint64_t index) {
  Place place;
  for (int i = 0; i < array.rank; ++i) {
    const Array::StoredAxis& axis = array.axes[i];
    const std::int64_t coordinate = split(index, axis.length);
    place.offset += coordinate * axis.stride;
    place.transform += coordinate * axis.weight;
    place.point += coordinate * axis.step;
  }
  return place;
}

FFTUNE_PROBE_FUNCTION Point impulse_point(const Array& input, std::int64_t transform) {
  return point_at(scramble(static_cast<std::uint64_t>(transform)) >> 32, input.stored);
}

FFTUNE_PROBE_FUNCTION Number input_at(const Array& input, Signal signal, std::int64_t transform,
                                      Point point) {
  const Number noise = noise_at(signal.seed, transform * volume(input.stored) + point);
  Number value{signal.noise * noise.re, signal.noise * noise.im};
  if (signal.impulse != 0 && point == impulse_point(input, transform)) {
    const Number height = noise_at(0, transform);
    value = {value.re + signal.impulse * (1 + height.re / 4), value.im + signal.impulse * height.im};
  }
  return {value.re, input.real ? 0 : value.im};
}

/// The filter of conv and corr is this signal, over one packed transform.
FFTUNE_PROBE_FUNCTION Signal filter_signal(const Shape& shape) { return {shape.filter_amplitude, 0, 2}; }

/// Calls `visit` with each slot, and the coordinates there of an input's point and an output's. No array
/// holds them, since a GPU would keep it out of registers.
template <typename Visit>
FFTUNE_PROBE_FUNCTION void for_each_axis(const Shape& shape, std::uint64_t from, std::uint64_t to,
                                         Visit visit) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (int slot = 0; slot < shape.rank; ++slot) {
    const bool is_last = slot + 1 == shape.rank;
    visit(slot, is_last ? static_cast<std::int64_t>(from) : split(from, shape.input.stored.at[slot]),
          is_last ? static_cast<std::int64_t>(to) : split(to, shape.output.stored.at[slot]));
  }
}

/// Into how many steps a cycle is cut along an axis. Both sides of a cosine kind count in half samples.
FFTUNE_PROBE_FUNCTION std::int64_t steps_in_cycle(const Shape& shape, int slot) {
  return (shape.cosine ? 4 : 1) * shape.periods[slot];
}

/// The angle between input n and output k, in such steps and less than a cycle.
FFTUNE_PROBE_FUNCTION std::int64_t steps_between(const Shape& shape, int slot, std::int64_t n,
                                                 std::int64_t k) {
  std::uint64_t product = static_cast<std::uint64_t>(n) * static_cast<std::uint64_t>(k);
  const std::int64_t whole = split(product, shape.periods[slot]);
  if (!shape.cosine) return whole;
  // (2 n + p) (2 k + q), multiplied out because it may need 66 bits.
  const std::int64_t p = shape.symmetry.input_start;
  const std::int64_t q = shape.symmetry.output_start;
  const std::int64_t steps = 4 * whole + 2 * (n * q + k * p) + p * q;
  return steps < steps_in_cycle(shape, slot) ? steps : steps - steps_in_cycle(shape, slot);
}

/// The same angle as a fraction of a cycle, from -1/2 to 1/2.
FFTUNE_PROBE_FUNCTION double cycles_between(const Shape& shape, int slot, std::int64_t n, std::int64_t k) {
  const std::int64_t steps = steps_between(shape, slot, n, k);
  const std::int64_t cycle = steps_in_cycle(shape, slot);
  return static_cast<double>(2 * steps > cycle ? steps - cycle : steps) / static_cast<double>(cycle);
}

FFTUNE_PROBE_FUNCTION Number on_unit_circle(double cycles) {
#ifdef __CUDA_ARCH__
  Number root;
  sincospi(2 * cycles, &root.im, &root.re);
  return root;
#else
  return {std::cos(2 * M_PI * cycles), std::sin(2 * M_PI * cycles)};
#endif
}

FFTUNE_PROBE_FUNCTION Number root_of_unity(const Shape& shape, Point from, Point to) {
  double cycles = 0;
  for_each_axis(shape, from, to, [&](int slot, std::int64_t n, std::int64_t k) {
    cycles += cycles_between(shape, slot, n, k);
  });
  return on_unit_circle(shape.inverse ? cycles : -cycles);
}

/// One axis's factor in a cosine kind's term. `root` has the angle between n and k.
FFTUNE_PROBE_FUNCTION double wave_with(const Shape& shape, int slot, std::int64_t n, std::int64_t k,
                                       Number root) {
  const Symmetry& symmetry = shape.symmetry;
  const auto is_edge = [&](std::int64_t half_samples) {
    return half_samples == 0 || half_samples == shape.periods[slot];
  };
  return (is_edge(2 * n + symmetry.input_start) ? symmetry.input_edge : 2) *
         (is_edge(2 * k + symmetry.output_start) ? symmetry.output_edge : 1) *
         (symmetry.sine ? root.im : root.re);
}

FFTUNE_PROBE_FUNCTION Number standing_wave(const Shape& shape, Point from, Point to) {
  double product = 1;
  for_each_axis(shape, from, to, [&](int slot, std::int64_t n, std::int64_t k) {
    product *= wave_with(shape, slot, n, k, on_unit_circle(cycles_between(shape, slot, n, k)));
  });
  return {product, 0};
}

FFTUNE_PROBE_FUNCTION Number filter_tap(const Shape& shape, Point from, Point to) {
  const bool correlates = shape.operation == Operation::corr;
  Point lag = 0;
  std::int64_t step = 1;
  for_each_axis(shape, from, to, [&](int slot, std::int64_t n, std::int64_t k) {
    const std::int64_t difference = correlates ? n - k : k - n;
    lag += step * (difference < 0 ? difference + shape.lengths.at[slot] : difference);
    step *= shape.lengths.at[slot];
  });
  const Number tap = input_at(shape.input, filter_signal(shape), 0, lag);
  return {tap.re, correlates ? -tap.im : tap.im};
}

/// An input of c2r stands for its mirror image too, unless that is stored.
FFTUNE_PROBE_FUNCTION bool counts_twice(const Shape& shape, std::uint64_t from) {
  if (shape.input.real || !shape.output.real) return false;
  const std::int64_t bin = split(from, shape.input.stored.at[0]);
  return bin != 0 && 2 * bin != shape.lengths.at[0];
}

/// What the input `value` at `from` adds to an output, given the root of unity, wave or tap between them.
FFTUNE_PROBE_FUNCTION Number term_with(const Shape& shape, Number value, Point from, Number factor) {
  const double scale = counts_twice(shape, from) ? 2 * shape.scale : shape.scale;
  return {scale * (value.re * factor.re - value.im * factor.im),
          shape.output.real ? 0 : scale * (value.re * factor.im + value.im * factor.re)};
}

/// The same for the output at `to`.
FFTUNE_PROBE_FUNCTION Number term(const Shape& shape, Number value, Point from, Point to) {
  if (shape.operation != Operation::transform)
    return term_with(shape, value, from, filter_tap(shape, from, to));
  return term_with(shape, value, from,
                   shape.cosine ? standing_wave(shape, from, to) : root_of_unity(shape, from, to));
}

/// The output for a signal without noise.
FFTUNE_PROBE_FUNCTION Number impulse_response(const Shape& shape, Signal signal, const Place& place) {
  const Point from = impulse_point(shape.input, place.transform);
  return term(shape, input_at(shape.input, signal, place.transform, from), from, place.point);
}

/// The output's first element, its last, which lies in the ragged tile, and then random ones.
FFTUNE_PROBE_FUNCTION Place bin_place(const Shape& shape, unsigned bin) {
  const auto count = static_cast<std::uint64_t>(shape.output.count);
  return place_at(shape.output, bin < 2 ? bin * (count - 1) : scramble(bin) % count);
}

template <typename Scalar>
FFTUNE_PROBE_FUNCTION Number load_as(const void* data, bool real, std::int64_t offset) {
  const auto* scalars = static_cast<const Scalar*>(data);
  return real ? Number{scalars[offset], 0} : Number{scalars[2 * offset], scalars[2 * offset + 1]};
}

FFTUNE_PROBE_FUNCTION Number load(const Shape& shape, const Array& array, const void* data,
                                  std::int64_t offset) {
  return shape.single ? load_as<float>(data, array.real, offset) : load_as<double>(data, array.real, offset);
}

FFTUNE_PROBE_FUNCTION Number rounded(const Shape& shape, Number value) {
  return shape.single ? Number{static_cast<float>(value.re), static_cast<float>(value.im)} : value;
}

FFTUNE_PROBE_FUNCTION bool has_changed(const Shape& shape, Signal signal, const void* input,
                                       const Place& place) {
  const Number expected = rounded(shape, input_at(shape.input, signal, place.transform, place.point));
  const Number actual = load(shape, shape.input, input, place.offset);
  return actual.re != expected.re || actual.im != expected.im;
}

/// `index` is that of place_at().
FFTUNE_PROBE_FUNCTION void add_output(Totals& totals, std::int64_t index, Number value) {
  const Number weight = noise_at(3, index);
  totals.energy += value.re * value.re + value.im * value.im;
  totals.checksum.re += weight.re * value.re - weight.im * value.im;
  totals.checksum.im += weight.re * value.im + weight.im * value.re;
}

FFTUNE_PROBE_FUNCTION void add_error(Totals& totals, Number value, Number expected) {
  const Number error{value.re - expected.re, value.im - expected.im};
  const double square = error.re * error.re + error.im * error.im;
  totals.error += square;
  if (square > totals.worst_square) totals.worst_square = square;
}

}  // namespace fftune::detail::probe
