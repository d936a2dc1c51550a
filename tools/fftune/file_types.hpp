#pragma once

#include <optional>

#include "graph/description.hpp"
#include "npy/header.hpp"

// How a pipeline's types lie in NumPy files.
namespace fftune::cli {

/// NumPy's rule: integers and bool are transformed in double precision.
Precision precision_of(npy::Dtype dtype);

/// NumPy has no bf16, so its bits are uint16. Where is_stored_as_pairs(), this is the type of one part.
npy::Dtype dtype_of(detail::ElementType type);
/// NumPy has complex numbers only of f32 and f64. A file holds the others along a last axis of 2.
bool is_stored_as_pairs(detail::ElementType type);

/// The type whose numbers such a file holds, in either byte order, if a pipeline has one.
std::optional<detail::ElementType> element_type_of(npy::Dtype dtype);

}  // namespace fftune::cli
