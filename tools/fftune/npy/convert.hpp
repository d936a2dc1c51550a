#pragma once

#include <cstddef>

#include "npy/header.hpp"

namespace fftune::cli::npy {

/// Whether the file's data can be used where it lies as a C-order array of `wanted`.
bool is_usable_as(const Header& header, Dtype wanted);

/// Writes the array at `data` to `out` in C order, as `wanted`: float32, float64, complex64 or complex128 in
/// this machine's byte order. Complex data needs a complex `wanted`. Bools may also stay so, and integers of
/// 64 bits become int64; InputError is thrown for one that does not fit.
void convert(const Header& header, const std::byte* data, Dtype wanted, std::byte* out);

}  // namespace fftune::cli::npy
