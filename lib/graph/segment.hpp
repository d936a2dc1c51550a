#pragma once

// NVRTC reads this file too, so it includes nothing.

namespace fftune::graph {

/// The positions from `first` up to `end` along an axis of a transform are the elements
/// start + step * position of an array. A step of 1 pads, crops and rolls, -1 reflects, and 0 repeats.
struct Segment {
  long long first = 0;
  long long end = 0;
  long long start = 0;
  int step = 1;
};

}  // namespace fftune::graph
