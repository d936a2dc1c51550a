#pragma once

// What the kinds dct1 to dct4 and dst1 to dst4 mean. In names, "cosine" stands for the sine kinds too.

#include <cstdint>

#include "fftune/problem.hpp"

namespace fftune::detail {

bool is_cosine(const Problem& problem);

/// The sum that is taken along each transformed axis. It has no direction: the inverse of type 2 is a scaled
/// type 3 and the other way round, and types 1 and 4 are their own.
struct Cosine {
  int type = 2;
  bool sine = false;
  /// As SciPy's `orthogonalize`. An input whose term has the factor 1 rather than 2 is multiplied by sqrt(2),
  /// and an output that the inverse would take so is divided by it.
  bool orthogonal = false;

  /// Of the symmetric signal that `length` samples stand for. A transform and its inverse multiply by it.
  std::int64_t period(std::int64_t length) const {
    if (type != 1) return 2 * length;
    return 2 * (sine ? length + 1 : length - 1);
  }
};

Cosine cosine_of(const Problem& problem);

}  // namespace fftune::detail
