#include "cache/merge.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace fftune::detail::cache {
namespace {

void append_smaller(std::vector<Winner>& winners, const std::vector<Winner>& others) {
  for (const Winner& other : others) {
    const bool adds_nothing = std::ranges::any_of(winners, [&](const Winner& winner) {
      return winner.workspace_bytes <= other.workspace_bytes || winner.recipe == other.recipe;
    });
    if (!adds_nothing) winners.push_back(other);
  }
}

bool has_failed(const Record& record, const std::string& recipe) {
  return std::ranges::any_of(record.trials, [&](const Trial& trial) {
    return trial.recipe == recipe && (trial.status == Status::failed || trial.status == Status::wrong ||
                                      trial.status == Status::faulted);
  });
}

std::vector<Winner> extend_winners(std::vector<Winner> stored, const Record& fresh) {
  std::erase_if(stored, [&](const Winner& old) { return has_failed(fresh, old.recipe); });
  std::vector<Winner> winners;
  for (const Winner& old : stored) {
    const bool out_of_reach = old.workspace_bytes > fresh.budget_bytes &&
                              std::ranges::count(fresh.winners, old.recipe, &Winner::recipe) == 0;
    if (out_of_reach && old.time_ms < fresh.winners.front().time_ms) winners.push_back(old);
  }
  winners.insert(winners.end(), fresh.winners.begin(), fresh.winners.end());
  append_smaller(winners, stored);
  return winners;
}

std::vector<Trial> extend_trials(std::vector<Trial> trials, std::vector<Trial> fresh) {
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < trials.size(); ++i) positions.emplace(trials[i].recipe, i);
  for (Trial& trial : fresh) {
    const auto known = positions.find(trial.recipe);
    if (known == positions.end()) {
      trials.push_back(std::move(trial));
    } else if (trial.status != Status::memory) {  // a skip says less than what is already known
      trials[known->second] = std::move(trial);
    }
  }
  return trials;
}

auto identity(const Record& record) { return std::tie(record.narrowing, record.versions); }
auto identity(const Fault& fault) { return std::tie(fault.recipe, fault.versions); }
auto identity(const AdvisorTiming& measurement) { return std::tie(measurement.engine, measurement.versions); }

auto merit(const Record& record) {
  return std::tuple(!record.provisional, record.complete, record.complete ? 0.0 : record.time_limit_s,
                    record.tuned_at);
}
auto merit(const Fault& fault) { return fault.count; }
auto merit(const AdvisorTiming& measurement) { return measurement.measured_at; }
auto merit(const Pin& pin) { return pin.pinned_at; }
auto merit(const Miss& miss) { return std::tuple(miss.count, miss.last_at); }
auto merit(const Usage& usage) { return std::tuple(usage.device_ms, usage.last_at); }

template <class Row>
void join_rows(std::optional<Row>& ours, const std::optional<Row>& theirs) {
  if (theirs && (!ours || merit(*theirs) > merit(*ours))) ours = theirs;
}

template <class Row>
void join_rows(std::vector<Row>& ours, const std::vector<Row>& theirs) {
  for (const Row& row : theirs) {
    const auto place =
        std::ranges::find_if(ours, [&](const Row& own) { return identity(own) >= identity(row); });
    if (place == ours.end() || identity(*place) != identity(row)) {
      ours.insert(place, row);
    } else if (merit(row) > merit(*place)) {
      *place = row;
    }
  }
}

}  // namespace

Record extend(Record stored, Record fresh) {
  if (fresh.provisional && !stored.provisional) {
    // Unless the quiet choice has since failed: keeping it would make every later run a miss.
    if (has_failed(fresh, stored.winners.front().recipe)) return fresh;
    append_smaller(stored.winners, fresh.winners);
    return stored;
  }
  if (stored.provisional && !fresh.provisional) return fresh;
  fresh.winners = extend_winners(std::move(stored.winners), fresh);
  fresh.trials = extend_trials(std::move(stored.trials), std::move(fresh.trials));
  fresh.trial_count = std::ssize(fresh.trials);
  fresh.budget_bytes = std::max(fresh.budget_bytes, stored.budget_bytes);
  if (fresh.baseline_ms == 0) fresh.baseline_ms = stored.baseline_ms;
  return fresh;
}

Entry join(Entry ours, const Entry& theirs) {
  join_rows(ours.records, theirs.records);
  join_rows(ours.pin, theirs.pin);
  join_rows(ours.faults, theirs.faults);
  join_rows(ours.miss, theirs.miss);
  join_rows(ours.usage, theirs.usage);
  join_rows(ours.measurements, theirs.measurements);
  return ours;
}

bool displaces(const Record& theirs, const Record& ours) { return merit(theirs) > merit(ours); }

const Record* current_record(const std::vector<Record>& records, const std::string& narrowing) {
  const auto rank = [](const Record& record) { return std::tuple(!record.provisional, record.tuned_at); };
  const Record* current = nullptr;
  for (const Record& record : records) {
    if (record.narrowing == narrowing && (current == nullptr || rank(record) > rank(*current)))
      current = &record;
  }
  return current;
}

double batch_ratio(std::int64_t a, std::int64_t b) {
  return static_cast<double>(std::max<std::int64_t>({a, b, 1})) /
         static_cast<double>(std::max<std::int64_t>(std::min(a, b), 1));
}

}  // namespace fftune::detail::cache
