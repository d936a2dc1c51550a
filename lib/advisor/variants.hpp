#pragma once

#include <cstddef>
#include <vector>

#include "fftune/advisor.hpp"

namespace fftune::detail::advisor {

using fftune::advisor::Advice;
using fftune::advisor::Request;

/// Transformed ones. The search for sizes tries every combination of their lengths.
constexpr std::size_t kMostAxes = 3;

/// Throws InputError, naming the cause, unless the request makes sense.
void validate_request(const Request& request);

/// The problem in each combination that the five choices allow. The nearest to the problem as given is first.
std::vector<Problem> variants_of(const Request& request);

}  // namespace fftune::detail::advisor
