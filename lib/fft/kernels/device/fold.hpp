#pragma once

// A cosine or sine transform is an FFT whose points are samples in another order, and whose bins are
// rotated and split into two outputs each. NVRTC reads this file too.

#include "graph/segment.hpp"

namespace fftune::kernels {

/// The elements of a segment, times `sign`.
struct SignedSegment : graph::Segment {
  int sign = 1;
};

/// How one side of an FFT lies along one axis of a real array. A part in no segment is zero on the way in,
/// and dropped on the way out.
struct Fold {
  SignedSegment real[2] = {};
  SignedSegment imaginary[2] = {};
  long long positions = 0;
  /// Position p is multiplied by the root of unity of order 8 * length to the power frequency * p + phase.
  long long length = 0;
  int frequency = 0;
  int phase = 0;
  /// Multiplies the elements at position 0 and at `weighted`.
  double weight = 1;
  long long weighted = 0;
};

}  // namespace fftune::kernels
