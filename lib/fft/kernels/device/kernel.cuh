#pragma once

// The body of every block kernel. Config has a type `Real` and a `static constexpr Kernel kernel`.
//
// Local constants of struct or array type are static in all these files. NVRTC would otherwise build each one
// on the stack and then optimise it away, which takes most of its time.

#include "paired.cuh"
#include "twins.cuh"

namespace fftune::kernels {

template <class Config, int PhaseIndex, int StepIndex, Method Of = Config::kernel.phase[PhaseIndex].method>
using WorkOf = typename Either<
    pairs_bins(Of),
    typename Either<has_twins(Of), TwinWork<Config, PhaseIndex>, BinPairWork<Config, PhaseIndex>>::Type,
    typename Either<is_paired(Config::kernel.phase[PhaseIndex], StepIndex),
                    PairedStageWork<Config, PhaseIndex, StepIndex>,
                    StageWork<Config, PhaseIndex, StepIndex>>::Type>::Type;

template <class Config, int PhaseIndex = 0, int StepIndex = 0>
FFTUNE_INLINE void run_phases(const Tile<Config>& tile) {
  run_step<WorkOf<Config, PhaseIndex, StepIndex>>(tile);
  if constexpr (StepIndex + 1 < step_count(Config::kernel.phase[PhaseIndex])) {
    run_phases<Config, PhaseIndex, StepIndex + 1>(tile);
  } else if constexpr (PhaseIndex + 1 < Config::kernel.phases) {
    run_phases<Config, PhaseIndex + 1, 0>(tile);
  }
}

/// Gives the count for Tile::exchanges.
template <class Config>
FFTUNE_INLINE unsigned start_exchanges() {
  if constexpr (constexpr int mailbox = Config::kernel.blocking.mailbox; mailbox != 0) {
    if (thread_index() == 0) open_mailbox<typename Config::Real>(mailbox);
  }
  return 0;
}

/// Device memory is then kept busy while the blocks of an SM compute.
template <class Config>
FFTUNE_INLINE void look_ahead(Tile<Config> tile) {
  static constexpr Blocking blocking = Config::kernel.blocking;
  if constexpr (blocking.ahead != 0 && blocking.terms == 1) {
    const long long member = tile.first_member + 1LL * blocking.ahead * blocking.members;
    tile.first_member = typename Tile<Config>::Number(member);
    if (member < tile.arguments.members) prefetch_input<WorkOf<Config, 0, 0>>(tile);
  }
}

template <class Config>
FFTUNE_INLINE void run_kernel(const Arguments& arguments) {
  using Number = typename Tile<Config>::Number;
  static constexpr Blocking blocking = Config::kernel.blocking;
  const unsigned rank = block_index() % blocking.cluster;
  unsigned exchanges = start_exchanges<Config>();
  follow_earlier_kernel();
  const long long first = 1LL * (block_index() / blocking.cluster) * blocking.members;
  if constexpr (blocking.looping) {
    const long long stride = 1LL * (block_count() / blocking.cluster) * blocking.members;
    FFTUNE_ROLLED
    for (long long member = first; member < arguments.members; member += stride) {
      run_phases(Tile<Config>{arguments, Number(member), rank, exchanges});
      block_barrier();
    }
  } else {
    look_ahead(Tile<Config>{arguments, Number(first), rank, exchanges});
    run_phases(Tile<Config>{arguments, Number(first), rank, exchanges});
  }
}

}  // namespace fftune::kernels
