#include "file_types.hpp"

#include "graph/layout.hpp"

namespace fftune::cli {

using detail::Storage;

Precision precision_of(npy::Dtype dtype) {
  const bool is_single = dtype.family == npy::Family::complex
                             ? dtype.bytes == 8
                             : dtype.family == npy::Family::real && dtype.bytes <= 4;
  return is_single ? Precision::f32 : Precision::f64;
}

bool is_stored_as_pairs(detail::ElementType type) {
  return type.complex && type.storage != Storage::f32 && type.storage != Storage::f64;
}

npy::Dtype dtype_of(detail::ElementType type) {
  if (type.complex && !is_stored_as_pairs(type)) return {npy::Family::complex, detail::bytes_of(type)};
  switch (type.storage) {
    case Storage::boolean:
      return {npy::Family::boolean, 1};
    case Storage::i8:
    case Storage::i16:
    case Storage::i32:
    case Storage::i64:
      return {npy::Family::integer, detail::bytes_of(type.storage)};
    case Storage::u8:
    case Storage::u16:
    case Storage::bf16:
      return {npy::Family::natural, detail::bytes_of(type.storage)};
    default:
      return {npy::Family::real, detail::bytes_of(type.storage)};
  }
}

std::optional<detail::ElementType> element_type_of(npy::Dtype dtype) {
  using enum Storage;
  dtype.swapped = false;
  for (const Storage storage : {f16, f32, f64, i8, u8, i16, u16, i32}) {
    const detail::ElementType type{storage, dtype.family == npy::Family::complex};
    if (dtype_of(type) == dtype) return type;
  }
  return std::nullopt;
}

}  // namespace fftune::cli
