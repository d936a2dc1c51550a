#pragma once

// Legs in which a piece of a split axis shares its pass with another axis or piece.

#include "fft/kernels/lower/leg.hpp"

namespace fftune::passes {

/// A plane with pieces. A block holds only a few long columns, and so would move them in short runs. Here the
/// pass over the rows also takes the columns' first piece, which leaves short columns.
void append_split_plane(const Leg& leg, const LegTask& task, Schedule& schedule);

/// A real line with pieces, in one pass. The bins that are mixed then lie in one FFT of the first piece, so a
/// cluster can share the line.
void append_split_line(const Leg& leg, const LegTask& task, Schedule& schedule);

}  // namespace fftune::passes
