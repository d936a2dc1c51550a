#pragma once

#include "command.hpp"

namespace fftune::cli {

/// Adds --distributed to `fftune bench`: one transform across the ranks of mpirun.
Command with_distributed(Command bench);

}  // namespace fftune::cli
