#pragma once

// A step is the work between two barriers: its items are dealt out to the block's threads, and each item
// loads a few points, computes, and stores them.

#include "port.cuh"

namespace fftune::kernels {

template <class Config, int PhaseIndex, bool Output>
struct TwinAccess;

template <class Config>
struct LineTotals;

/// The coordinates of one work item in step StepIndex of a phase.
template <class Config, int PhaseIndex, int StepIndex>
struct Item {
  using Real = typename Config::Real;
  static constexpr Phase kPhase = Config::kernel.phase[PhaseIndex];
  static constexpr Lanes kLanes = kPhase.lanes[StepIndex];
  static constexpr int kStage = stage_of(kPhase, StepIndex);
  static constexpr int kHighs = high_extent(kPhase, kStage);
  static constexpr int kLows = low_extent(kPhase, kStage);
  static constexpr int kMembers = Config::kernel.blocking.members;
  static constexpr int kHighItems = high_items(kPhase, StepIndex);
  static constexpr int kLowItems = low_items(kPhase, StepIndex);
  static constexpr int kItems = kMembers * kPhase.rows_per_block * kHighItems * kLowItems;
  static constexpr bool kReturning = StepIndex > kStage;
  static constexpr bool kFirst = StepIndex == 0;
  static constexpr bool kLast = StepIndex == step_count(kPhase) - 1;
  static constexpr Space kSource = kFirst ? kPhase.in.space : Space::shared;
  static constexpr Space kTarget = kLast ? kPhase.out.space : Space::shared;
  /// Writes other places in shared memory than it read, so all must have read before any writes.
  static constexpr bool kRearranges = (kFirst || kLast) && kSource == Space::shared &&
                                      (kTarget == Space::shared || kPhase.out.overlaps || kPhase.out.abreast);
  static constexpr bool kReduces = kTarget == Space::global && Config::kernel.blocking.terms > 1;

  const Tile<Config>& tile;
  Line<Config> line;
  unsigned high;
  unsigned low;

  FFTUNE_INLINE Item(const Tile<Config>& owner, unsigned item)
      : tile(owner),
        line(owner, coordinate<kLanes.member, kMembers, kItems>(item),
             coordinate<kLanes.row, kPhase.rows_per_block, kItems>(item), kPhase.rows, kPhase.rows_per_block),
        high(coordinate<kLanes.high, kHighItems, kItems>(item)),
        low(coordinate<kLanes.low, kLowItems, kItems>(item)) {}

  /// What a block receives when the step writes to the cluster: every point of its rows in the next phase.
  static FFTUNE_INLINE unsigned values_for(unsigned rank) {
    constexpr unsigned share = kPhase.out.points_per_block;
    constexpr unsigned rows = Config::kernel.phase[PhaseIndex + 1].rows;
    constexpr unsigned per_row = kMembers * kPhase.rows;
    const unsigned left = rows > rank * share ? rows - rank * share : 0;
    return per_row * (left < share ? left : share);
  }

  template <bool Output>
  using Access =
      typename Either<Config::kernel.blocking.twin_digit >= 0 &&
                          (Output ? kPhase.out : kPhase.in).element == Element::real,
                      TwinAccess<Config, PhaseIndex, Output>, PortAccess<Config, PhaseIndex, Output>>::Type;

  FFTUNE_INLINE Access<false> source() const { return {tile, line}; }
  FFTUNE_INLINE Access<true> sink() const { return {tile, line}; }
};

/// A loop never counts from an index that the steps share. The counter could take over its register, and
/// ptxas 13.0 may then work out a later step's addresses from the counter's last value.
template <class Config, bool StartsLoop>
FFTUNE_INLINE unsigned first_item() {
  const bool is_shared = Config::kernel.blocking.reuse && !StartsLoop;
  const unsigned index = is_shared ? thread_index() : fresh_thread_index();
  assume(index < Config::kernel.blocking.threads);
  return index;
}

/// A loop over the items that a thread has in run_rounds(). A lambda would nest the work two levels deeper.
#define FFTUNE_FOR_EACH(work)                                                  \
  FFTUNE_UNROLL                                                                \
  for (int round = 0; round < Rounds; ++round)                                 \
    if (const unsigned item = first + round * Config::kernel.blocking.threads; \
        round < Guarded || item < Work::kItems)                                \
      if (const Work work{{tile, item}}; true)

/// Loads the items of several rounds, so that their latencies overlap, and then finishes them.
/// `Guarded` is the first round in which a thread may have no item.
template <class Work, int Rounds, int Guarded, class Config>
FFTUNE_INLINE void run_rounds(Tile<Config> tile, unsigned first) {
  using Value = typename Tile<Config>::Value;
  Value v[Rounds][Work::kValues];
  if constexpr (Config::kernel.blocking.repeats) {
    // Registers that only some threads set would stay taken throughout the loop.
    FFTUNE_UNROLL
    for (int round = Guarded; round < Rounds; ++round) {
      FFTUNE_UNROLL
      for (int r = 0; r < Work::kValues; ++r) v[round][r] = {0, 0};
    }
  }
  if constexpr (Work::kSource == Space::global && Work::kPhase.in.framed) {
    // One branch for all rounds, so that their loads still overlap.
    bool inside = true;
    FFTUNE_FOR_EACH(work) inside &= EdgeAccess<Config, 0, false>{tile, work.line}.lies_inside();
    if (inside) {
      tile.inside = true;
      FFTUNE_FOR_EACH(work) work.load(v[round]);
    } else {
      tile.inside = false;
      FFTUNE_FOR_EACH(work) work.load(v[round]);
    }
  } else {
    FFTUNE_FOR_EACH(work) work.load(v[round]);
  }
  if constexpr (Work::kTarget == Space::cluster) {
    cluster_arrive_after_reads();
    FFTUNE_FOR_EACH(work) work.compute(v[round]);
    cluster_wait();
    // No sooner: a block that expects nothing would end this exchange while some thread awaits the last.
    if constexpr (constexpr int mailbox = Config::kernel.blocking.mailbox; mailbox != 0) {
      if (thread_index() == 0) expect_values<typename Config::Real>(mailbox, Work::values_for(tile.rank));
    }
    FFTUNE_FOR_EACH(work) work.store(v[round]);
  } else if constexpr (Work::kReduces && !Work::kPhase.out.emits) {
    Value* const totals = static_cast<Value*>(tile.totals);
    FFTUNE_FOR_EACH(work) {
      work.compute(v[round]);
      FFTUNE_UNROLL
      for (int r = 0; r < Work::kValues; ++r)
        combine(work.line, totals[round * Work::kValues + r], v[round][r]);
    }
    if (tile.term + 1 == Config::kernel.blocking.terms) {
      FFTUNE_FOR_EACH(work) work.store(totals + round * Work::kValues);
    }
  } else if constexpr (Work::kTarget == Space::global && Work::kPhase.out.collapses) {
    FFTUNE_FOR_EACH(work) {
      auto totals = Config::User::start();
      tile.totals = &totals;
      work.compute(v[round]);
      work.store(v[round]);
      const unsigned place =
          (work.line.local_row * Work::kHighItems + work.high) * Work::kLowItems + work.low;
      LineTotals<Config>::of(work.line.local_member, place) = totals;
    }
  } else {
    if constexpr (Work::kRearranges) block_barrier();
    if constexpr (Work::kReduces) tile.values = v[0];
    FFTUNE_FOR_EACH(work) {
      work.compute(v[round]);
      work.store(v[round]);
    }
  }
}

#undef FFTUNE_FOR_EACH

/// Of the first step.
template <class Work, class Config>
FFTUNE_INLINE void prefetch_input(Tile<Config> tile) {
  tile.prefetches = true;
  FFTUNE_ROLLED
  for (unsigned item = first_item<Config, true>(); item < Work::kItems;
       item += Config::kernel.blocking.threads) {
    typename Tile<Config>::Value unused[Work::kValues];
    Work{{tile, item}}.load(unused);
  }
}

/// On return the step's output is visible to every thread that will read it.
template <class Work, class Config>
FFTUNE_INLINE void run_step(Tile<Config> tile) {
  static constexpr Blocking blocking = Config::kernel.blocking;
  // The compiler would keep twiddles for a later step or tile that needs the same ones, even if they spill.
  tile.reloads = !blocking.reuse && (Work::kReturning || blocking.looping || blocking.terms > 1);
  constexpr int threads = blocking.threads;
  constexpr int rounds = ceil_div(Work::kItems, threads);
  constexpr int together =
      Work::kRearranges || Work::kSource == Space::global || Work::kTarget == Space::cluster || Work::kReduces
          ? rounds
          : rounds_together(rounds, Work::kValues, sizeof(typename Config::Real));
  constexpr int last_start = (rounds - 1) / together * together;
  constexpr int guarded = Work::kItems / threads - last_start;
  if constexpr (together == rounds) {
    run_rounds<Work, rounds, guarded>(tile, first_item<Config, false>());
  } else {
    // More copies of the code would crowd the instruction cache.
    FFTUNE_ROLLED
    for (unsigned first = first_item<Config, true>(); first < Work::kItems; first += together * threads) {
      run_rounds<Work, together, (guarded > 1 ? guarded : 1)>(tile, first);
    }
  }
  if constexpr (Work::kTarget == Space::cluster && blocking.mailbox != 0) {
    await_values<typename Config::Real>(blocking.mailbox, tile.exchanges++);
    // A thread that sends this block nothing may not yet have read its line's element 0.
    if constexpr (Work::kPhase.method == Method::rader) block_barrier();
  } else if constexpr (Work::kTarget == Space::cluster) {
    cluster_arrive();
    cluster_wait();
  } else if constexpr (Work::kTarget == Space::shared) {
    block_barrier();
  }
}

}  // namespace fftune::kernels
