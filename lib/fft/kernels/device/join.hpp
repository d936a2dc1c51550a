#pragma once

// The arguments of a kernel that runs several passes, so that the data between them stays in L2. NVRTC reads
// this file too.
//
// The data is cut into groups, which do not depend on each other. Blocks draw numbered tickets, each good for
// one tile of one pass. A round is a few tickets of each pass, a group takes some rounds, and each pass runs
// some rounds behind the one before it. So a tile needs only tiles of earlier tickets. Those are held by
// blocks that are running, however few of them the GPU has room for.

#include "fusion.hpp"

namespace fftune::kernels {

constexpr int kMaxJoined = 5;

/// The first counter gives out the tickets. From this one on, each counts the finished tiles of a group.
constexpr unsigned kFirstGroupCounter = 32;

/// Of the shared memory in which a block learns what its ticket is good for.
constexpr int kTicketBytes = 16;

struct Timetable {
  unsigned* counters;  ///< all zero at first
  unsigned groups;
  unsigned group_rounds;
  unsigned group_tiles;  ///< of all passes
  unsigned round_tickets;
  unsigned delay;  ///< in rounds
  unsigned tickets;
  /// If set, scratch holds only so many groups, and each takes the place of an earlier one.
  unsigned ring;
};

/// What one pass does for each group.
struct Share {
  unsigned members;
  unsigned tiles;
  unsigned tickets;  ///< in a round
  /// Of a group at an end that is in the ring, and else 0.
  long long in_bytes;
  long long out_bytes;
};

struct JoinedPass {
  Share share;
  PipelineArguments arguments;
};

template <int Passes>
struct JoinedArguments {
  Timetable timetable;
  JoinedPass pass[Passes];
};

}  // namespace fftune::kernels
