#pragma once

// Kernels in C++17 read this file too.

namespace fftune::detail {

/// How a real number, or each part of a complex one, lies in memory. The last two are only for operands.
enum class Storage { f16, bf16, f32, f64, i8, u8, i16, u16, i32, i64, boolean };

}  // namespace fftune::detail
