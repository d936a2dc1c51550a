#include "tune/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tune/rules.hpp"

namespace fftune::detail {
namespace {

/// Shorter runs are repeated back to back, as a program's loop would, until the timer's own cost fades.
constexpr double kShortestSampleMs = 0.2;
constexpr double kMostRepeats = 64;
constexpr std::size_t kScreeningSamples = 3;
/// A run that takes this share of the time limit is sampled only once.
constexpr double kLongRunShare = 0.2;

std::size_t samples_per_visit(const Candidate& candidate) {
  constexpr double kCheapSampleSeconds = 0.002;
  return candidate.sample_seconds < kCheapSampleSeconds ? 5 : 3;
}

}  // namespace

Runner::Runner(Tunable& tunable, const SweepTerms& terms, StepMachine& machine)
    : tunable_(tunable), terms_(terms), machine_(machine), deadline_(machine.now() + terms.time_limit) {}

Steps<bool> Runner::screen(Candidate& candidate, double best_ms) {
  bool has_outcome = true;
  co_await guarded(candidate, first_look(candidate, best_ms, has_outcome));
  co_return has_outcome;
}

Steps<> Runner::first_look(Candidate& candidate, double best_ms, bool& has_outcome) {
  candidate.workspace_bytes = tunable_.memory(candidate.recipe);
  if (candidate.workspace_bytes > terms_.budget)
    throw OutOfMemory("it", candidate.workspace_bytes, terms_.budget);
  co_await prepare(candidate);
  co_await sample(candidate);  // never a timing: the first run loads code and fills caches
  // A sweep that has no time yet goes on past its limit, or the next process would start from nothing.
  if (is_interrupted() || (must_stop() && std::isfinite(best_ms))) {
    prepared_ = nullptr;
    has_outcome = false;
    co_return;
  }
  std::vector<double> samples;
  samples.push_back(co_await calibrated_sample(candidate));
  const bool is_long = candidate.sample_seconds > std::max(kLongRunShare * terms_.time_limit, 1.0);
  while (!is_long && samples.size() < kScreeningSamples && !is_hopeless(samples[0], best_ms) &&
         !must_stop()) {
    samples.push_back(co_await sample(candidate));
  }
  summarize(samples, candidate);
}

Steps<std::vector<double>> Runner::revisit(Candidate& candidate) {
  std::vector<double> samples;
  co_await guarded(candidate, visit(candidate, samples));
  if (!candidate.has_time()) samples.clear();
  co_return samples;
}

Steps<> Runner::visit(Candidate& candidate, std::vector<double>& samples) {
  if (prepared_ != &candidate) co_await prepare(candidate);
  co_await sample(candidate);
  do {
    samples.push_back(co_await sample(candidate));
  } while (samples.size() < samples_per_visit(candidate) && !must_stop());
}

Steps<> Runner::check(Candidate& candidate) {
  if (prepared_ != &candidate) co_await prepare(candidate);
  if (terms_.reset) terms_.reset();
  const double start = machine_.now();
  const StepResult result = co_await machine_.ask(TrialStep::Kind::verify, &candidate.recipe);
  verify_seconds_ = machine_.now() - start;
  candidate.status = result.flaw ? Trial::Status::wrong : Trial::Status::verified;
  candidate.reason = result.flaw.value_or("");
}

double Runner::revisit_cost(const Candidate& candidate, int visits) const {
  const double sampling = static_cast<double>(samples_per_visit(candidate) + 1) * candidate.sample_seconds;
  return candidate.prepare_seconds + (visits - 1) * repeated_prepare_cost(candidate) + visits * sampling;
}

double Runner::verify_cost(const Candidate& candidate) const {
  return repeated_prepare_cost(candidate) + verify_seconds_;
}

double Runner::repeated_prepare_cost(const Candidate& candidate) const {
  return candidate.prepare_seconds * (candidate.prepares > 1 ? 1 : repeat_share_);
}

Steps<> Runner::guarded(Candidate& candidate, Steps<> steps) {
  try {
    co_await steps;
  } catch (const OutOfMemory& error) {
    reject(candidate, Trial::Status::over_budget, error.what());
  } catch (const DeviceError& error) {
    if (error.sticky()) fault(candidate, error.what());
    reject(candidate, Trial::Status::failed, error.what());
  } catch (const std::bad_alloc&) {
    reject(candidate, Trial::Status::over_budget, "the host ran out of memory");
  } catch (const std::exception& error) {
    reject(candidate, Trial::Status::failed, error.what());
  }
}

void Runner::reject(Candidate& candidate, Trial::Status status, const std::string& reason) {
  prepared_ = nullptr;
  candidate.status = status;
  candidate.reason = reason;
}

void Runner::fault(Candidate& candidate, const std::string& reason) {
  candidate.status = Trial::Status::faulted;
  candidate.reason = reason;
  if (terms_.on_trial) terms_.on_trial(candidate);
  throw DeviceError(fmt::format("tuning {} stopped at '{}', which left CUDA unusable: {}",
                                tunable_.key().problem, candidate.recipe.text(), reason),
                    true);
}

Steps<> Runner::prepare(Candidate& candidate) {
  const double start = machine_.now();
  prepared_ = nullptr;
  co_await machine_.ask(TrialStep::Kind::prepare, &candidate.recipe);
  prepared_ = &candidate;
  const double seconds = machine_.now() - start;
  if (++candidate.prepares == 2 && seconds < candidate.prepare_seconds)
    repeat_share_ = seconds / candidate.prepare_seconds;
  candidate.prepare_seconds = seconds;
}

Steps<double> Runner::sample(Candidate& candidate) {
  // One that takes far longer than the last probably held a pause of the process, as from Ctrl-Z.
  constexpr double kPauseRatio = 4;
  constexpr double kShortestPauseSeconds = 1;
  const double last_seconds = candidate.sample_seconds;
  const double time_ms = co_await sample_once(candidate);
  const bool was_paused =
      last_seconds > 0 && candidate.sample_seconds > kPauseRatio * last_seconds + kShortestPauseSeconds;
  if (!was_paused) co_return time_ms;
  co_return co_await sample_once(candidate);
}

Steps<double> Runner::sample_once(Candidate& candidate) {
  const double start = machine_.now();
  if (terms_.reset) terms_.reset();
  const StepResult all = co_await machine_.ask(TrialStep::Kind::sample, &candidate.recipe, candidate.repeats);
  candidate.sample_seconds = machine_.now() - start;
  constexpr double kTimerResolutionMs = 1e-6;  // a time of zero would mean "never measured"
  co_return std::max(all.time_ms, kTimerResolutionMs) /
      candidate.repeats* tunable_.time_scale(candidate.recipe);
}

Steps<double> Runner::calibrated_sample(Candidate& candidate) {
  const double single_ms = co_await sample(candidate);
  const double run_ms = single_ms / tunable_.time_scale(candidate.recipe);
  // A second run on data that the first one changed may overflow a counter, or take another path.
  if (terms_.reset || 2 * run_ms > kShortestSampleMs) co_return single_ms;
  candidate.repeats = static_cast<int>(std::min(std::ceil(kShortestSampleMs / run_ms), kMostRepeats));
  co_return co_await sample(candidate);
}

}  // namespace fftune::detail
