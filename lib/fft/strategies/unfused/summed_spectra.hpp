#pragma once

// The inverse transform is linear, so a convolution whose results are only added up may add their spectra
// instead, and invert each sum once.

#include <memory>

#include "fft/transform.hpp"

namespace fftune::detail {

bool can_sum_spectra(const Description& problem);

/// Of such a problem. The output of the first is the input of the second.
struct Halves {
  explicit Halves(const Description& problem);

  Description forward;
  Description inverse;
};

/// Of the transforms of the two halves. The scratch holds the sums, and then theirs.
std::shared_ptr<Transform> run_in_turn(const Description& forward, Transform::Children transforms);

}  // namespace fftune::detail
