#include "advisor/rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "advisor/batch.hpp"
#include "advisor/ties.hpp"
#include "graph/layout.hpp"

namespace fftune::detail::advisor {
namespace {

Problem with_batch(Problem problem, std::int64_t batch) {
  problem.batch = batch;
  return problem;
}

std::size_t data_bytes_of(const Problem& problem) {
  return problem.input_bytes() + (problem.inplace ? 0 : problem.output_bytes());
}

/// The most members that a problem may have.
std::int64_t batch_limit(const Problem& problem) {
  std::int64_t limit = kMaxElements;
  for (const std::int64_t length : problem.shape) limit /= length;
  return limit;
}

/// Runs `work`, and gives the message of an error that concerns one candidate alone.
template <typename Work>
std::string failure_of(const Work& work) {
  try {
    work();
    return {};
  } catch (const DeviceError& error) {
    if (error.sticky()) throw;
    return error.what();
  } catch (const Error& error) {
    return error.what();
  }
}

/// The least workspace of a problem at any batch. Asking a timer is slow, so answers are kept.
class LeastWorkspace {
 public:
  LeastWorkspace(Problem problem, const Target& target) : problem_(std::move(problem)), target_(target) {}

  std::size_t of(std::int64_t batch) {
    // A timer that tunes can take the members one at a time.
    const Problem part = with_batch(problem_, tunes(target_.library) ? 1 : batch);
    if (const auto found = known_.find(part.batch); found != known_.end()) return found->second;
    return known_[part.batch] = target_.timer != nullptr ? target_.timer->least_workspace(part)
                                                         : estimated_workspace(target_.library, part);
  }

  /// A batch that the timer refuses fits nowhere.
  std::size_t with_data(std::int64_t batch) {
    std::size_t bytes = std::numeric_limits<std::size_t>::max();
    failure_of([&] { bytes = data_bytes_of(with_batch(problem_, batch)) + of(batch); });
    return bytes;
  }

 private:
  Problem problem_;
  const Target& target_;
  std::map<std::int64_t, std::size_t> known_;
};

void fit_or_throw(Row& row, const Target& target) {
  Advice& advice = row.advice;
  LeastWorkspace workspaces(advice.problem, target);
  if (target.memory) {
    const std::size_t member_bytes = data_bytes_of(with_batch(advice.problem, 1));
    const std::size_t needed = member_bytes + (member_bytes > *target.memory ? 0 : workspaces.of(1));
    if (needed > *target.memory) {
      advice.max_batch = 0;
      row.unmet_bytes = needed;
      throw OutOfMemory("one transform", needed, *target.memory);
    }
    const auto most = std::min<std::size_t>(*target.memory / member_bytes, batch_limit(advice.problem));
    advice.max_batch = largest_batch([&](std::int64_t batch) { return workspaces.with_data(batch); },
                                     *target.memory, static_cast<std::int64_t>(most));
    advice.problem.batch = std::min(advice.problem.batch, *advice.max_batch);
  }
  advice.workspace_bytes = workspaces.of(advice.problem.batch);
}

double ranked_ms(const Row& row) { return row.timed_with ? row.advice.transform_ms : row.predicted_ms; }

/// Less is less trouble for the user.
auto disturbance(const Row& row) {
  const Advice& advice = row.advice;
  return std::tuple(std::abs(advice.change), !std::ranges::is_sorted(advice.axis_order), !advice.original);
}

}  // namespace

Row row_of(SizedProblem candidate) {
  Row row{.advice = {}, .predicted_ms = candidate.predicted_ms};
  candidate.problem.batch = std::min(candidate.problem.batch, batch_limit(candidate.problem));
  row.advice.problem = canonical(candidate.problem);
  row.advice.axis_order = std::move(candidate.axis_order);
  row.advice.change = candidate.change;
  row.advice.passes = candidate.passes;
  return row;
}

void fit_to_memory(Row& row, const Target& target) {
  row.advice.estimated = target.timer == nullptr;
  row.advice.failure = failure_of([&] { fit_or_throw(row, target); });
  row.advice.data_bytes = data_bytes_of(row.advice.problem);
}

void time_row(Row& row, const Target& target, Effort effort) {
  if (row.failed()) return;
  Advice& advice = row.advice;
  if (target.on_timing) target.on_timing(advice.problem);
  const std::size_t room =
      target.memory.value_or(std::numeric_limits<std::size_t>::max()) - advice.data_bytes;
  Timed timed;
  advice.failure = failure_of([&] { timed = target.timer->time(advice.problem, room, effort); });
  if (target.interrupt != nullptr && *target.interrupt)
    throw Error("interrupted; the timings made so far are kept");
  row.timed_with = timed.is_settled ? Effort::full : effort;
  advice.plan_ms += timed.plan_ms;  // a full sweep goes on from the brief one
  advice.batch_ms = timed.batch_ms;
  advice.transform_ms = timed.batch_ms / static_cast<double>(advice.problem.batch);
  advice.gflops = row.failed() ? 0 : flops_of(advice.problem) / timed.batch_ms / 1e6;
  advice.cached = timed.cached;
  if (!row.failed()) advice.workspace_bytes = timed.workspace_bytes;
}

void rank(std::vector<Row>& rows) {
  const auto is_usable = [](const Row& row) { return row.is_allowed && !row.failed(); };
  std::ranges::stable_sort(
      rows, {}, [&](const Row& row) { return std::tuple(row.failed(), !row.is_allowed, ranked_ms(row)); });
  break_ties(std::span(rows.begin(), std::ranges::find_if_not(rows, is_usable)), rows.size(), ranked_ms,
             disturbance);
}

}  // namespace fftune::detail::advisor
