#pragma once

// A pipeline's `reduce`. The transform's last pass combines several members: in turn in its registers, or
// abreast in shared memory. If those are not a whole run, it writes partial results, which passes of length 1
// then combine.

#include <cstdint>
#include <vector>

#include "fft/kernels/lower/leg.hpp"
#include "fft/kernels/lower/writes.hpp"
#include "graph/layout.hpp"

namespace fftune::passes {

/// The code for the terms of a run that lies abreast is unrolled.
constexpr int kMostAbreast = 32;

/// The consecutive members of a run that lie along one dimension, so that a pass can take them in turn.
std::int64_t reduced_span(const detail::Description& problem);

class RunReduction {
 public:
  /// `terms` says how many values each pass combines. Throws InputError unless that leaves one of each run.
  RunReduction(const detail::Description& problem, std::vector<int> terms, End output);

  /// Where the transform's last leg writes.
  End target() const;
  /// Makes the schedule's last pass combine terms, and appends the passes that finish the runs.
  void finish(Schedule& schedule) const;

 private:
  /// The scratch that holds `counts_[stage]` partial results of each run, or the output.
  End partials(std::size_t stage) const;
  Pass combining_pass(std::size_t stage) const;

  const detail::Description& problem_;
  std::vector<detail::Dim> dims_;
  std::vector<int> terms_;
  End output_;
  MemberRun run_;                     ///< the first pass takes its terms along its dimension
  bool is_complex_;                   ///< of partial results
  std::vector<std::int64_t> counts_;  ///< what each pass leaves of a run
  std::int64_t elements_ = 1;         ///< of one member's output
};

}  // namespace fftune::passes
