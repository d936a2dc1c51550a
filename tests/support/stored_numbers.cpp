// Storage types, worked out from their definitions so that no conversion of the library's is trusted.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "graph/layout.hpp"
#include "support/pipeline_reference.hpp"

namespace fftune::test {
namespace {

using detail::Storage;

/// A floating-point format of 16 bits.
struct ShortFloat {
  int fraction_bits;

  int top_exponent() const { return (1 << (15 - fraction_bits)) - 1; }
  /// The power of two of the smallest step.
  int least_step() const { return 1 - top_exponent() / 2 - fraction_bits; }

  long double decode(std::uint16_t bits) const {
    const int exponent = (bits & 0x7FFF) >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    long double size = exponent == 0
                           ? std::ldexp(1.0L * fraction, least_step())
                           : std::ldexp(1.0L * fraction + (1 << fraction_bits), least_step() + exponent - 1);
    if (exponent == top_exponent()) size = fraction == 0 ? HUGE_VALL : std::nanl("");
    return (bits & 0x8000) != 0 ? -size : size;
  }

  std::uint16_t encode(long double value) const {
    if (std::isnan(value)) return 0x7FFF;
    const long double size = std::min(std::abs(value), 0x1p200L);
    const int step = size == 0 ? least_step() : std::max(std::ilogb(size) - fraction_bits, least_step());
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, -step)));
    const int bits =
        std::min(((step - least_step()) << fraction_bits) + steps, top_exponent() << fraction_bits);
    return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
  }
};

ShortFloat format_of(Storage storage) { return {storage == Storage::f16 ? 10 : 7}; }

/// Calls `use` with a value of the type that holds such a number, or its bits.
template <class Use>
auto with_type(Storage storage, const Use& use) {
  switch (storage) {
    case Storage::f32:
      return use(float{});
    case Storage::f64:
      return use(double{});
    case Storage::i8:
      return use(std::int8_t{});
    case Storage::u8:
    case Storage::boolean:
      return use(std::uint8_t{});
    case Storage::i16:
      return use(std::int16_t{});
    case Storage::i32:
      return use(std::int32_t{});
    case Storage::i64:
      return use(std::int64_t{});
    default:
      return use(std::uint16_t{});
  }
}

bool is_short_float(Storage storage) { return storage == Storage::f16 || storage == Storage::bf16; }

long double read_part(const Bytes& array, Storage storage, std::size_t index) {
  const long double value = with_type(storage, [&](auto stored) -> long double {
    std::memcpy(&stored, &array.at(index * sizeof stored), sizeof stored);
    return stored;
  });
  return is_short_float(storage) ? format_of(storage).decode(static_cast<std::uint16_t>(value)) : value;
}

void write_part(Bytes& array, Storage storage, std::size_t index, long double value) {
  if (is_short_float(storage)) value = format_of(storage).encode(value);
  with_type(storage, [&]<class Stored>(Stored stored) {
    stored = static_cast<Stored>(std::numeric_limits<Stored>::is_integer ? std::nearbyint(value) : value);
    std::memcpy(&array.at(index * sizeof stored), &stored, sizeof stored);
  });
}

}  // namespace

Number read_element(const Bytes& array, detail::ElementType type, std::int64_t index) {
  if (!type.complex) return read_part(array, type.storage, index);
  return {read_part(array, type.storage, 2 * index), read_part(array, type.storage, 2 * index + 1)};
}

void write_element(Bytes& array, detail::ElementType type, std::int64_t index, Number value) {
  write_part(array, type.storage, type.complex ? 2 * index : index, value.real());
  if (type.complex) write_part(array, type.storage, 2 * index + 1, value.imag());
}

}  // namespace fftune::test
