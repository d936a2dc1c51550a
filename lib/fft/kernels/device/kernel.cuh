#pragma once

// The body of every block kernel. Config has a type `Real` and a `static constexpr Kernel kernel`.
//
// A plan stays slow until its first kernel is compiled, so all these files keep to three rules:
// - Local constants of struct or array type are static. NVRTC would build each on the stack.
// - Calls around much code nest as little as they can. NVRTC optimises that code again at every level.
// - The code for one point avoids loops. NVRTC unrolls those last, and carries them whole until then.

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

template <class... Works>
struct StepList {};

/// The work of every step of every phase, in order.
template <class Config, int PhaseIndex = 0, int StepIndex = 0, class... Earlier>
constexpr auto all_steps() {
  if constexpr (PhaseIndex == Config::kernel.phases) {
    return StepList<Earlier...>{};
  } else if constexpr (StepIndex == step_count(Config::kernel.phase[PhaseIndex])) {
    return all_steps<Config, PhaseIndex + 1, 0, Earlier...>();
  } else {
    return all_steps<Config, PhaseIndex, StepIndex + 1, Earlier..., WorkOf<Config, PhaseIndex, StepIndex>>();
  }
}

template <class Config>
using StepsOf = decltype(all_steps<Config>());

template <class Config, class... Works>
FFTUNE_INLINE void run_steps(const Tile<Config>& tile, StepList<Works...> /*steps*/) {
  (run_step<Works>(tile), ...);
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
      run_steps(Tile<Config>{arguments, Number(member), rank, exchanges}, StepsOf<Config>{});
      block_barrier();
    }
  } else {
    look_ahead(Tile<Config>{arguments, Number(first), rank, exchanges});
    run_steps(Tile<Config>{arguments, Number(first), rank, exchanges}, StepsOf<Config>{});
  }
}

}  // namespace fftune::kernels
