#pragma once

#include <vector>

#include "tune/runner.hpp"

namespace fftune::detail {

/// The fastest few of the timed candidates, and the smallest of those that are close.
std::vector<Candidate*> pick_finalists(std::vector<Candidate*> timed);

/// Times the finalists in rounds until their order is settled or `seconds` are spent, and gives each the
/// statistics of these samples alone. The reference, which is one of them, is in every round; its median
/// from each is returned.
Steps<std::vector<double>> hold_finals(Runner& runner, const std::vector<Candidate*>& finalists,
                                       const Candidate* reference, double seconds);

}  // namespace fftune::detail
