#pragma once

#include <cstddef>

#include "graph/description.hpp"

namespace fftune::detail {

/// The pipeline, or a smaller one like it whose trial arrays come within `limit` bytes if any does. It has
/// fewer entries of the batch then of `dim` and other axes, and its named arrays, filters and runs are cut to
/// match.
Description pipeline_sample(const Description& problem, int dim, std::size_t limit);

}  // namespace fftune::detail
