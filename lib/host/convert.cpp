#include "host/convert.hpp"

#include <Eigen/Core>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

namespace fftune::detail::host {
namespace {

/// Eigen reaches its short types through float. Rounding to odd first makes the two steps equal one.
float rounded_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || (std::bit_cast<std::uint32_t>(nearest) & 1U) != 0) return nearest;
  return std::nextafter(nearest, value > nearest ? HUGE_VALF : -HUGE_VALF);
}

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_class_v<From>) {
    return static_cast<To>(static_cast<float>(value));
  } else if constexpr (std::is_class_v<To> && std::is_same_v<From, double>) {
    return To(rounded_to_odd(value));
  } else {
    return static_cast<To>(value);
  }
}

template <class From, class To, int Parts>
void convert(const std::byte* from, std::int64_t from_stride, std::byte* to, std::int64_t to_stride,
             std::int64_t count) {
  if (std::is_same_v<From, To> && from_stride == Parts * sizeof(To) && to_stride == from_stride) {
    std::memcpy(to, from, count * to_stride);
    return;
  }
  const auto copy = [&](std::int64_t from_step, std::int64_t to_step) {
    for (std::int64_t i = 0; i < count; ++i) {
      for (int part = 0; part < Parts; ++part) {
        From value;
        std::memcpy(static_cast<void*>(&value), from + i * from_step + part * sizeof(From), sizeof value);
        const To result = converted<To>(value);
        std::memcpy(to + i * to_step + part * sizeof(To), &result, sizeof result);
      }
    }
  };
  // Constant strides let the compiler vectorise.
  if (to_stride != Parts * sizeof(To)) return copy(from_stride, to_stride);
  if (from_stride == Parts * sizeof(From)) return copy(Parts * sizeof(From), Parts * sizeof(To));
  from_stride == 0 ? copy(0, Parts * sizeof(To)) : copy(from_stride, to_stride);
}

template <class From, class To>
Converter between(bool complex) {
  return complex ? convert<From, To, 2> : convert<From, To, 1>;
}

template <class Real>
Converter loader(Storage from, bool complex) {
  switch (from) {
    case Storage::f16:
      return between<Eigen::half, Real>(complex);
    case Storage::bf16:
      return between<Eigen::bfloat16, Real>(complex);
    case Storage::i8:
      return between<std::int8_t, Real>(complex);
    case Storage::u8:
      return between<std::uint8_t, Real>(complex);
    case Storage::i16:
      return between<std::int16_t, Real>(complex);
    case Storage::u16:
      return between<std::uint16_t, Real>(complex);
    case Storage::i32:
      return between<std::int32_t, Real>(complex);
    case Storage::f32:
      return between<float, Real>(complex);
    default:
      return between<double, Real>(complex);
  }
}

template <class Short>
Converter narrower(Storage from, bool complex) {
  return from == Storage::f32 ? between<float, Short>(complex) : between<double, Short>(complex);
}

}  // namespace

Converter converter(Storage from, Storage to, bool complex) {
  if (to == Storage::i64)
    return from >= Storage::i8 && from < to ? loader<std::int64_t>(from, false)
                                            : convert<std::int64_t, std::int64_t, 1>;
  if (to == Storage::boolean) return convert<std::uint8_t, bool, 1>;
  if (to == Storage::f16) return narrower<Eigen::half>(from, complex);
  if (to == Storage::bf16) return narrower<Eigen::bfloat16>(from, complex);
  return to == Storage::f32 ? loader<float>(from, complex) : loader<double>(from, complex);
}

}  // namespace fftune::detail::host
