#pragma once

// The copies before and after the FFT of a cosine transform: between the lines of a real array and the rows
// of a stage, which hold one side of the FFT.

#include <cuda_runtime_api.h>

#include <cmath>
#include <cstdint>

#include "fft/copy/box.hpp"
#include "fft/kernels/device/fold.hpp"

namespace fftune::detail {

/// Strides count reals.
struct FoldedCopy {
  kernels::Fold fold;
  Box lines;                ///< `from` is the array's stride. Their rows follow one another in this order
  std::int64_t stride = 1;  ///< of the array, along a line
  std::int64_t pitch = 0;   ///< of the rows
  bool complex = false;     ///< the stage is
  bool to_stage = false;
  double scale = 1;
};

void launch_folded_copy(const FoldedCopy& copy, const void* from, void* to, cudaStream_t stream);

__host__ __device__ inline std::int64_t line_start(const Box& lines, std::int64_t line) {
  std::int64_t start = 0;
  for (int i = lines.rank - 1; i > 0; --i) {
    start += line % lines.edges[i].length * lines.edges[i].from;
    line /= lines.edges[i].length;
  }
  return start + line * lines.edges[0].from;
}

template <class Real>
__host__ __device__ void rotate(const kernels::Fold& fold, std::int64_t position, Real& re, Real& im) {
  if (fold.frequency == 0) return;
  const double half_turns = static_cast<double>(fold.frequency * position + fold.phase) *
                            (-0.25 / static_cast<double>(fold.length));
#ifdef __CUDA_ARCH__
  Real sine = 0;
  Real cosine = 0;
  sincospi(static_cast<Real>(half_turns), &sine, &cosine);
#else
  const auto sine = static_cast<Real>(std::sin(M_PI * half_turns));
  const auto cosine = static_cast<Real>(std::cos(M_PI * half_turns));
#endif
  const Real turned = re * cosine - im * sine;
  im = re * sine + im * cosine;
  re = turned;
}

/// `from` and `to` are the starts of a line and of its row, in the copy's direction.
template <class Real>
__host__ __device__ void copy_position(const FoldedCopy& copy, const Real* from, Real* to,
                                       std::int64_t position) {
  const kernels::Fold& fold = copy.fold;
  const bool is_weighted = position == 0 || position == fold.weighted;
  const auto factor = static_cast<Real>(is_weighted ? copy.scale * fold.weight : copy.scale);
  const auto move_part = [&](const kernels::SignedSegment(&segments)[2], Real& part) {
    for (const kernels::SignedSegment& segment : segments) {
      if (position < segment.first || position >= segment.end) continue;
      const std::int64_t element = (segment.start + segment.step * position) * copy.stride;
      const Real signed_factor = segment.sign < 0 ? -factor : factor;
      if (copy.to_stage) {
        part = from[element] * signed_factor;
      } else {
        to[element] = part * signed_factor;
      }
    }
  };
  const std::int64_t place = copy.complex ? 2 * position : position;
  Real re = copy.to_stage ? 0 : from[place];
  Real im = copy.to_stage || !copy.complex ? 0 : from[place + 1];
  if (!copy.to_stage) rotate(fold, position, re, im);
  move_part(fold.real, re);
  move_part(fold.imaginary, im);
  if (!copy.to_stage) return;
  rotate(fold, position, re, im);
  to[place] = re;
  if (copy.complex) to[place + 1] = im;
}

}  // namespace fftune::detail
