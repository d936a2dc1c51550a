#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/storage.hpp"

namespace fftune::detail::host {

/// Converts `count` elements. The strides count bytes, and the pointers need no alignment.
using Converter = void (*)(const std::byte* from, std::int64_t from_stride, std::byte* to,
                           std::int64_t to_stride, std::int64_t count);

/// One of the two is f32 or f64 and `to` is no integer, or both are i64 or boolean. Rounds once, to nearest.
Converter converter(Storage from, Storage to, bool complex);

}  // namespace fftune::detail::host
