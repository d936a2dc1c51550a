#pragma once

// A cosine or sine transform is an FFT whose points are samples in another order, and whose bins are
// rotated and split into two outputs each. NVRTC reads this file too, so it includes nothing.

namespace fftune::kernels {

/// The positions from `first` up to `end` are the elements start + step * position of an array, times `sign`.
struct Segment {
  long long first = 0;
  long long end = 0;
  long long start = 0;
  int step = 1;
  int sign = 1;
};

/// How one side of an FFT lies along one axis of a real array. A part in no segment is zero on the way in,
/// and dropped on the way out.
struct Fold {
  Segment real[2] = {};
  Segment imaginary[2] = {};
  long long positions = 0;
  /// Position p is multiplied by the root of unity of order 8 * length to the power turn * p + phase.
  long long length = 0;
  int turn = 0;
  int phase = 0;
  /// Multiplies the elements at position 0 and at `weighted`.
  double weight = 1;
  long long weighted = 0;
};

}  // namespace fftune::kernels
