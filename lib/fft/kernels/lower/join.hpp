#pragma once

// Passes that share one kernel. device/join.hpp says how they run.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fft/kernels/device/join.hpp"
#include "fft/kernels/lower/launch.hpp"
#include "fft/kernels/lower/schedule.hpp"

namespace fftune::passes {

/// Neighbouring passes.
struct PassRange {
  std::size_t first = 0;
  std::size_t count = 1;

  template <class T>
  auto of(T& all) const {
    return std::span(all).subspan(first, count);
  }
  bool operator==(const PassRange&) const = default;
};

/// The passes of each kernel, by the variants' lags.
std::vector<PassRange> ranges_of(const std::vector<Variant>& variants);

/// The parts of the data that go through these passes without meeting: members, or the planes of a volume.
/// It is 1 if the passes cannot be joined.
std::int64_t slice_count(std::span<const Pass> passes);
/// The most that a slice holds between two of the passes.
std::size_t slice_bytes(std::span<const Pass> passes);

/// Tells the passes that they meet in L2. Throws InputError if they cannot.
void join_passes(std::span<Pass> passes);

/// A timetable without what depends on the batch.
struct Join {
  kernels::Timetable timetable{};
  std::vector<kernels::Share> shares{};
};

/// Cuts the schedule's scratch down to a ring where only these passes use it. Throws InputError.
Join join_of(std::span<const LoweredKernel> specs, PassRange range, Schedule& schedule);

/// For so many members of the first pass.
kernels::Timetable timetable_for(const Join& join, std::int64_t members);

std::size_t counter_bytes(const kernels::Timetable& timetable);

}  // namespace fftune::passes
