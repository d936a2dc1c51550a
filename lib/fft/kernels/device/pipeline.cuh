#pragma once

// The body of a kernel that does more of a pipeline than its FFTs, or part of a cosine transform. Others do
// not read this file.

#include "epilogue.cuh"
#include "fold.cuh"
#include "kernel.cuh"
#include "writes.cuh"

namespace fftune::kernels {

template <class Real, bool IsComplex, class Int>
FFTUNE_INLINE void scatter(void* array, Spot<Int> spot, Complex<Real> value) {
  if (!spot.held) return;
  if constexpr (IsComplex) {
    add_atomically(static_cast<Complex<Real>*>(array) + spot.address, value);
  } else {
    add_atomically(static_cast<Real*>(array) + spot.address, value.re);
  }
}

template <class Config, class Value>
FFTUNE_INLINE void combine(const Line<Config>& line, Value& total, Value value) {
  if (!line.counts) return;
  if constexpr (Config::fusion.maximum) {
    total = {maximum(total.re, value.re), maximum(total.im, value.im)};
  } else {
    total = total + value;
  }
}

template <class Config, bool Emits>
FFTUNE_INLINE auto first_total() {
  if constexpr (Emits) {
    return Config::User::start();
  } else {
    const typename Config::Real start = Config::fusion.maximum ? minus_infinity() : 0;
    return typename Tile<Config>::Value{start, start};
  }
}

/// With several terms, the tile takes them one after another, and each thread keeps its outputs' totals.
template <class Config, class... Works>
FFTUNE_INLINE void run_tile(Tile<Config> tile, StepList<Works...> /*steps*/) {
  constexpr int terms = Config::kernel.blocking.terms;
  if constexpr (terms == 1) {
    (run_step<Works>(tile), ...);
    if constexpr (Config::fusion.matrix.columns != 0) {
      block_barrier();
      MatrixProduct<Config>::multiply(tile);
    } else if constexpr (Config::fusion.collapse.items != 0) {
      block_barrier();
      LineTotals<Config>::merge(tile);
    } else if constexpr (Config::fusion.run.length != 0) {
      block_barrier();
      RunTotals<Config>::combine(tile);
    }
  } else {
    constexpr int last_phase = Config::kernel.phases - 1;
    using Last = WorkOf<Config, last_phase, step_count(Config::kernel.phase[last_phase]) - 1>;
    constexpr bool emits = Last::kPhase.out.emits;
    constexpr int count = ceil_div(Last::kItems, Config::kernel.blocking.threads) * Last::kValues *
                          (emits && Last::kPhase.out.element == Element::pair ? 2 : 1);
    decltype(first_total<Config, emits>()) totals[count];
    FFTUNE_UNROLL
    for (int i = 0; i < count; ++i) totals[i] = first_total<Config, emits>();
    tile.totals = totals;
    FFTUNE_ROLLED
    for (tile.term = 0; tile.term < terms; ++tile.term) {
      if constexpr (constexpr unsigned ahead = Config::kernel.blocking.ahead; ahead != 0) {
        Tile<Config> later = tile;
        later.term += ahead;
        if (later.term < terms) prefetch_input<WorkOf<Config, 0, 0>>(later);
      }
      (run_step<Works>(tile), ...);
      if constexpr (Last::kSource == Space::shared) block_barrier();
    }
  }
}

template <class Config>
FFTUNE_INLINE void run_pipeline_kernel(const Arguments& arguments) {
  using Number = typename Tile<Config>::Number;
  static constexpr Blocking blocking = Config::kernel.blocking;
  constexpr unsigned stripes = Config::fusion.stripes;
  const unsigned rank = block_index() % blocking.cluster;
  unsigned exchanges = start_exchanges<Config>();
  follow_earlier_kernel();
  if constexpr (Config::fusion.matrix.columns != 0)
    MatrixProduct<Config>::find_bands(arguments_of(Tile<Config>{arguments, 0, rank, exchanges}).user);
  const unsigned tiles = block_count() / blocking.cluster;
  const unsigned index = block_index() / blocking.cluster;
  const long long first = 1LL * (index % stripes * (tiles / stripes) + index / stripes) * blocking.members;
  if constexpr (Config::fusion.overlap.hop != 0) {
    OverlapAdd<Config>::run({arguments, 0, rank, exchanges},
                            [](const Tile<Config>& tile) { run_steps(tile, StepsOf<Config>{}); });
  } else if constexpr (blocking.looping) {
    FFTUNE_ROLLED
    for (long long member = first; member < arguments.members; member += 1LL * tiles * blocking.members) {
      run_tile(Tile<Config>{arguments, Number(member), rank, exchanges}, StepsOf<Config>{});
      block_barrier();
    }
  } else if (stripes == 1 || first < arguments.members) {
    look_ahead(Tile<Config>{arguments, Number(first), rank, exchanges});
    run_tile(Tile<Config>{arguments, Number(first), rank, exchanges}, StepsOf<Config>{});
  }
}

}  // namespace fftune::kernels
