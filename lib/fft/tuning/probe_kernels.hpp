#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "verify/probe.hpp"

// Arrays are on the device or pinned. Results go to zeroed device memory.
namespace fftune::detail::probe {

/// A share of the sum that defines one output element, and what that element holds.
struct BinPart {
  Number expected;
  Number actual;
};

struct Slice {
  Point first;
  Point end;
};

void launch_fill(const Shape& shape, Signal signal, void* input, cudaStream_t stream);
void launch_count_changed(const Shape& shape, Signal signal, const void* input, Totals* totals,
                          cudaStream_t stream);
void launch_sum_output(const Shape& shape, Signal signal, const void* output, Totals* totals,
                       cudaStream_t stream);
/// Writes `parts` results for each of `bins` elements: the first, the last, and random ones. The sums are
/// over `inputs` alone.
void launch_bins(const Shape& shape, Signal signal, const void* output, Slice inputs, int bins, int parts,
                 BinPart* results, cudaStream_t stream);

}  // namespace fftune::detail::probe
