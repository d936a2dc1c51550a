#include "cache/cold.hpp"

#include <algorithm>
#include <utility>

namespace fftune::detail::cache {
namespace {

/// Stored in caches, so it must not change.
constexpr const char* kWarmMark = "timed once, after a warm-up";

bool is_cold(const Trial& trial) {
  const bool was_timed = trial.status == Status::finalist || trial.status == Status::screened;
  return was_timed && trial.samples == 1 && may_be_cold(trial.time_ms) && trial.reason != kWarmMark;
}

}  // namespace

void mark_warm(Trial& trial) {
  if (is_cold(trial)) trial.reason = kWarmMark;
}

void drop_cold_times(Record& record) {
  const bool has_cold_baseline = std::ranges::any_of(record.trials, [&](const Trial& trial) {
    return is_cold(trial) && trial.time_ms == record.baseline_ms;
  });
  record.trial_count -= static_cast<std::int64_t>(std::erase_if(record.trials, is_cold));
  if (!has_cold_baseline) return;
  const double cold_ms = std::exchange(record.baseline_ms, 0);
  const std::string choice = record.winners.front().recipe;
  std::erase_if(record.winners,
                [&](const Winner& winner) { return winner.time_ms == cold_ms && winner.recipe != choice; });
  record.complete = false;
  record.time_limit_s = 0;
}

}  // namespace fftune::detail::cache
