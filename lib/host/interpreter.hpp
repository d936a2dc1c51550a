#pragma once

#include <memory>

#include "graph/description.hpp"
#include "host/transform.hpp"

namespace fftune::detail::host {

/// Runs any graph. A chunk of members at a time lies at full size in a buffer, where each stage's input is
/// worked out and then transformed in place by the recipe.
std::unique_ptr<HostTransform> make_interpreter(const Description& problem, HostRecipe method);

/// What that allocates, besides the filters' spectra.
std::size_t interpreter_bytes(const Description& problem, HostRecipe method);

}  // namespace fftune::detail::host
