#pragma once

#include <cuda_runtime_api.h>

#include "fft/copy/box.hpp"

namespace fftune::detail {

/// The shape of the kernels that move and scale data. Their blocks loop, so any shape is right.
struct CopyGrid {
  int block = 256;  ///< threads: a multiple of 32
  int grid = 8192;  ///< at most so many blocks
};

/// to = factor * from. `from` and `to` may be the same array with the same strides.
/// Real elements of one or two bytes are copied as they are.
void launch_copy(const Box& box, const void* from, void* to, double factor, CopyGrid launch,
                 cudaStream_t stream);

/// to *= factor * from, or its conjugate, for complex elements. A stride of 0 repeats `from` along that edge.
void launch_multiply(const Box& box, const void* from, void* to, double factor, bool conjugate,
                     CopyGrid launch, cudaStream_t stream);

/// Makes whole complex lines along the last edge, from real numbers or from a half spectrum. The inverse
/// transform of such a spectrum has c2r's result as its real part. `from` and `to` may be the same array with
/// the same strides.
void launch_widen(const Box& box, const void* from, void* to, CopyGrid launch, cudaStream_t stream);

/// Replaces complex elements by their Hermitian part. Sides have their stride in `to`, and in `from` a 1 if
/// index k mirrors to -k along them.
void launch_symmetrize(const Box& box, void* data, CopyGrid launch, cudaStream_t stream);

/// The same for two planes, which the last edge tells apart, but each also gains i times what the other
/// loses. That is what a c2r of even length makes of them if it runs as a complex transform of half the
/// length.
void launch_cross(Box box, void* data, cudaStream_t stream);

}  // namespace fftune::detail
