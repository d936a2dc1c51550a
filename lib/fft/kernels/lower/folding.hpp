#pragma once

// A cosine or sine transform of one axis as an FFT. Our kernels and the `cosine` strategy both follow this.

#include <cstdint>

#include "fft/kernels/device/fold.hpp"
#include "graph/fft.hpp"

namespace fftune::passes {

struct Folding {
  Kind kind = Kind::r2c;  ///< of the FFT. c2c is forward
  std::int64_t length = 0;
  kernels::Fold in{};
  kernels::Fold out{};
  double scale = 1;
};

/// For one real line.
Folding folding_of(const detail::Cosine& cosine, std::int64_t length);

/// For type 3 of one real line, as the real part of a complex FFT. It reads each element once, where a
/// complex FFT of the Hermitian spectrum would read it twice.
Folding one_sided_folding(const detail::Cosine& cosine, std::int64_t length);

/// For types 2 and 3 of two real lines, which are the parts of a complex one. The FFT is complex, and
/// kernels::Method::twist or untwist takes the place of the rotation.
Folding twisted_folding(const detail::Cosine& cosine, std::int64_t length);

/// For types 2 and 3 of an even length, the side of the bins once they are rotated: see
/// kernels::Phase::rotations.
kernels::Fold rotated_bins(const detail::Cosine& cosine, std::int64_t length);

/// Both parts are the elements in their own order.
kernels::Fold unfolded(std::int64_t length);

/// The fold for an array that starts at element `first` of the axis, and holds those up to `end`.
kernels::Fold clipped(kernels::Fold fold, std::int64_t first, std::int64_t end);

}  // namespace fftune::passes
