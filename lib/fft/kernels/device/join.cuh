#pragma once

// The body of a kernel that runs several passes. join.hpp says how.

#include "join.hpp"
#include "kernel.cuh"

namespace fftune::kernels {

/// What a ticket is good for. After the last ticket, `pass` is the number of passes.
struct alignas(kTicketBytes) Errand {
  unsigned pass;
  unsigned group;
  unsigned tile;
  unsigned laps;  ///< the group less its place in the ring
};

/// Draws more tickets while they are blanks, and then waits until the tile's input is there.
template <int Passes>
FFTUNE_INLINE Errand redeem(const JoinedArguments<Passes>& all, unsigned ticket) {
  const Timetable& timetable = all.timetable;
  for (; ticket < timetable.tickets; ticket = draw_number(timetable.counters)) {
    unsigned round = ticket / timetable.round_tickets;
    unsigned place = ticket % timetable.round_tickets;
    unsigned pass = 0;
    unsigned tiles_before = 0;
    for (; place >= all.pass[pass].share.tickets; ++pass) {
      place -= all.pass[pass].share.tickets;
      tiles_before += all.pass[pass].share.tiles;
      round -= timetable.delay;  // before the pass has begun, this wraps to beyond the last group
    }
    const unsigned group = round / timetable.group_rounds;
    const unsigned tile = round % timetable.group_rounds * all.pass[pass].share.tickets + place;
    if (group >= timetable.groups || tile >= all.pass[pass].share.tiles) continue;
    const unsigned laps = timetable.ring == 0 ? 0 : group - group % timetable.ring;
    const unsigned* finished = timetable.counters + kFirstGroupCounter + group;
    if (pass > 0) await_count(finished, tiles_before);
    if (pass == 0 && laps > 0) await_count(finished - timetable.ring, timetable.group_tiles);
    return {pass, group, tile, laps};
  }
  return {Passes, 0, 0, 0};
}

template <class Config, class... Later>
FFTUNE_INLINE void run_errand(const JoinedPass* passes, Errand errand) {
  if constexpr (sizeof...(Later) > 0) {
    if (errand.pass-- > 0) return run_errand<Later...>(passes + 1, errand);
  }
  const Share& share = passes->share;
  PipelineArguments arguments = passes->arguments;
  const unsigned start = errand.group * share.members;
  const unsigned first = start + errand.tile * Config::kernel.blocking.members;
  const unsigned end = start + share.members;
  arguments.members = end < unsigned(arguments.members) ? end : unsigned(arguments.members);
  if (first >= unsigned(arguments.members)) return;
  arguments.in = static_cast<const char*>(arguments.in) - errand.laps * share.in_bytes;
  arguments.out = static_cast<char*>(arguments.out) - errand.laps * share.out_bytes;
  unsigned exchanges = 0;
  run_steps(Tile<Config>{arguments, first, 0, exchanges}, StepsOf<Config>{});
}

/// `Offset` is where in shared memory the errand is, in bytes.
template <int Threads, int Offset, class... Configs>
FFTUNE_INLINE void run_joined_kernel(const JoinedArguments<sizeof...(Configs)>& all) {
  unsigned* const counters = all.timetable.counters;
  follow_earlier_kernel();
  unsigned ticket = thread_index() == 0 ? draw_number(counters) : 0;
  FFTUNE_ROLLED
  while (true) {
    if (thread_index() == 0) shared_object<Errand>(Offset) = redeem(all, ticket);
    block_barrier();
    const Errand errand = shared_object<Errand>(Offset);
    if (errand.pass == sizeof...(Configs)) return;
    run_errand<Configs...>(all.pass, errand);
    // No sooner: a ticket that waits in a block makes the lag longer, and so needs more of L2.
    if (thread_index() == 0) ticket = draw_number(counters);
    block_barrier();
    // This waits for the block's writes, so another warp does it while thread 0 redeems.
    if (thread_index() == Threads - 32) count_up(counters + kFirstGroupCounter + errand.group);
  }
}

}  // namespace fftune::kernels
