#include "cache_commands/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache_commands/text.hpp"

namespace fftune::cli::inspect {
namespace {

std::string why_it_lost(const cache::Trial& trial, const cache::Winner& choice) {
  const bool was_finalist = trial.status == cache::Status::finalist;
  const char* stage = was_finalist ? "" : "dropped in screening: ";
  const double ratio = choice.time_ms > 0 ? trial.time_ms / choice.time_ms : 1;
  if (ratio >= 2) return fmt::format("{}{:.1f}x the time", stage, ratio);
  if (ratio > 1.001) {
    const bool is_noise = ratio < 1 + trial.spread + choice.spread;
    return fmt::format("{}{:.1f}% slower{}", stage, 100 * (ratio - 1), is_noise ? ", within the spread" : "");
  }
  if (!was_finalist) return "as fast in screening, but not confirmed";
  if (trial.workspace_bytes > choice.workspace_bytes) return "no clear gain, and needs more memory";
  return "no clear gain over the winner";
}

}  // namespace

bool ran_correctly(const cache::Trial& trial) {
  return trial.time_ms > 0 &&
         (trial.status == cache::Status::finalist || trial.status == cache::Status::screened);
}

std::vector<cache::Trial> ranked_trials(const cache::Record& record) {
  std::vector<cache::Trial> trials = record.trials;
  std::ranges::stable_sort(trials, {}, [&](const cache::Trial& trial) {
    return std::tuple(trial.recipe != record.winners.front().recipe, !ran_correctly(trial), trial.time_ms);
  });
  return trials;
}

std::string outcome_of(const cache::Trial& trial, const cache::Record& record) {
  const std::string reason = trial.reason.empty() ? "" : ": " + trial.reason;
  switch (trial.status) {
    case cache::Status::memory:
      return "skipped, over the memory budget" + reason;
    case cache::Status::failed:
      return "skipped, could not run" + reason;
    case cache::Status::wrong:
      return "rejected, wrong result" + reason;
    case cache::Status::faulted:
      return "skipped, crashed the device" + reason;
    default:
      break;
  }
  const auto kept = std::ranges::find(record.winners, trial.recipe, &cache::Winner::recipe);
  if (kept == record.winners.begin()) return "winner";
  if (kept != record.winners.end()) return "kept for smaller memory budgets";
  return why_it_lost(trial, record.winners.front()) + reason;
}

}  // namespace fftune::cli::inspect
