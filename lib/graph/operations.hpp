#pragma once

// The arithmetic that a graph can hold.

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fftune::graph {

/// Of a value, as opposed to how an array stores it. Mixed operands convert to the later type, as in C++.
enum class Type : std::uint8_t { boolean, i32, u32, i64, u64, f32, f64, c64, c128 };

constexpr bool is_integral(Type type) { return type < Type::f32; }
constexpr bool is_complex(Type type) { return type >= Type::c64; }
/// The type of a part, and the complex type of the same precision.
constexpr Type real_type(Type type) {
  return is_complex(type) ? (type == Type::c64 ? Type::f32 : Type::f64) : type;
}
constexpr Type complex_type(Type type) { return real_type(type) == Type::f64 ? Type::c128 : Type::c64; }
std::size_t bytes_of(Type type);
std::string_view cuda_name(Type type);

inline constexpr std::size_t kMaxInputs = 4;

/// One row of the table, for one choice of types.
struct Op {
  /// Computes `count` packed values. The output may be one of the inputs, but overlaps none otherwise.
  using Loop = void (*)(void* output, const void* const* inputs, std::size_t count);

  std::string_view name;  ///< a C++ operator such as `*` or `?:`, a function such as `sqrt`, or `cast`
  std::string cuda;       ///< with {0}, {1} and so on for its inputs, which are plain names
  Type result;
  std::vector<Type> inputs;
  bool commutes;
  Loop loop;
};

/// Those of one name come narrowest first.
std::span<const Op> operations();

}  // namespace fftune::graph
