#pragma once

// A plane that is too large for one pass. A block holds only a few long columns, and so moves them in short
// runs. Here the pass over the rows also takes the columns' first piece, which leaves short columns.

#include "fft/kernels/lower/leg.hpp"

namespace fftune::passes {

/// As append_leg(), for a plane with pieces.
void append_split_plane(const Leg& leg, const LegTask& task, Schedule& schedule);

}  // namespace fftune::passes
