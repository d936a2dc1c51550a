#pragma once

// What the element-wise kernels get on each launch. NVRTC reads this file too.

namespace fftune::kernels::unfused {

enum class Step {
  load,        ///< from the input to the work array
  spectrum,    ///< within the work array
  store,       ///< from the work array to the output
  accumulate,  ///< from the work array to the sums
  finish,      ///< from the sums to the output
};

constexpr int kThreads = 256;

/// One load for each thread does not saturate memory. The steps of a reduction have loops of their own.
constexpr int items_per_thread(Step step) { return step < Step::accumulate ? 4 : 1; }

/// Consecutive members, whose transforms lie in the work array. They are whole runs of a reduction, or part
/// of one.
struct Chunk {
  const void* in;
  void* out;
  void* work;
  double* sums;  ///< for each run of the chunk, lane and element of an output
  long long first;
  long long count;
  long long lanes;  ///< that share the members of a run
  long long items;  ///< of this step
};

}  // namespace fftune::kernels::unfused
