#pragma once

// Which routes are worth trying.

#include <vector>

#include "fft/kernels/lower/schedule.hpp"
#include "fft/kernels/search/variant_search.hpp"

namespace fftune::passes {

struct RankedRoute {
  Route route;
  std::size_t passes = 0;
  double clocks = 0;
};

/// The routes that the device can run, fastest first by the model.
std::vector<RankedRoute> promising_routes(const detail::Description& problem,
                                          const detail::DeviceLimits& limits, const Fixed& fixed);

}  // namespace fftune::passes
