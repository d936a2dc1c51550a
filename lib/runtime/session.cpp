#include "runtime/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/cuda.hpp"
#include "device/nvtx.hpp"
#include "runtime/backup.hpp"
#include "runtime/config/log.hpp"
#include "runtime/lookup/policy.hpp"
#include "runtime/tuning_hooks.hpp"
#include "tune/narrowing.hpp"

namespace fftune::detail {
namespace {

SweepOutcome measure(Session& session, const TuneRequest& request, Instruments& instruments) {
  const NvtxRange range(("sweep " + request.key.problem).c_str());
  const Space space = session.space();
  const Backup backup(request.tunable.updated_buffers(), request.conditions, request.options.allocator);
  const TuningHooks hooks(request.tunable);
  SweepTerms terms = session.terms();
  terms.budget -= backup.bytes();
  if (backup.bytes() != 0) terms.reset = [&] { backup.restore(); };
  return sweep(request.tunable, space, terms, instruments);
}

}  // namespace

Session::Session(const TuneRequest& request, std::function<double()> clock, std::size_t compiles_ahead,
                 std::size_t others)
    : request_(request),
      clock_(std::move(clock)),
      compiles_ahead_(compiles_ahead),
      history_(request, others) {
  progress_.problem = request.key.problem;
  progress_.time_limit = time_limit_;
}

Space Session::space() const { return narrowed_space(request_.tunable, request_.conditions.narrowing); }

SweepTerms Session::terms() {
  SweepTerms terms;
  terms.budget = request_.conditions.memory_budget;
  terms.time_limit = std::max(time_limit_ - seconds_spent(), time_limit_ / 4);
  terms.compiles_ahead = compiles_ahead_;
  terms.stream = request_.conditions.stream;
  terms.narrowing = request_.conditions.narrowing;
  if (request_.may_end_early) terms.stopping_rule.emplace();
  history_.brief(terms);
  terms.interrupted = [this] { return is_interrupted(request_.options); };
  terms.on_trial = [this](const Trial& trial) { note(trial); };
  terms.progress = [this](int trials, const Timing& best, double baseline_ms) {
    progress_.trials = trials;
    progress_.best = best;
    progress_.baseline_ms = baseline_ms;
    report(false);
  };
  return terms;
}

TuneResult Session::conclude(const SweepOutcome& outcome, bool was_alone) {
  TuneResult result = result_of(outcome);
  result.provisional = !outcome.winners.empty() && (outcome.drifted || !was_alone);
  // The baseline has then won against nothing.
  const bool is_walkover = outcome.lacks_first_seed && result.recipe == request_.tunable.baseline();
  if (!outcome.winners.empty() && !is_walkover) store(outcome, result);
  log_timeline(outcome.timeline, result.tune_seconds);
  report(true);
  if (outcome.winners.empty()) explain_lack_of_winner(outcome);
  return result;
}

void Session::note(const Trial& trial) const {
  const std::string recipe = trial.recipe.text();
  if (trial.status == Trial::Status::faulted)
    request_.store().add_fault(request_.stored_key, recipe, request_.versions);
  const LogLevel level = trial.status == Trial::Status::wrong ? LogLevel::warn : LogLevel::debug;
  if (!is_logged(level)) return;
  const std::string what =
      trial.reason.empty() ? fmt::format("{:.4g} ms", trial.time_ms) : "skipped: " + trial.reason;
  log(level, fmt::format("{}: [{:.2f} s] {}: {}", request_.key.problem, seconds_spent(), recipe, what));
}

void Session::log_timeline(Timeline timeline, double seconds) const {
  if (!is_logged(LogLevel::debug) || timeline.screenings.empty()) return;
  timeline.total_seconds = seconds;
  log(LogLevel::debug, fmt::format("{}{}{}", request_.key.problem, Timeline::kLabel, timeline.text()));
}

void Session::report(bool finished) {
  progress_.seconds = seconds_spent();
  progress_.finished = finished;
  if (request_.options.progress) request_.options.progress(progress_);
}

TuneResult Session::result_of(const SweepOutcome& outcome) {
  TuneResult result;
  result.trials = outcome.trials;
  result.tune_seconds = seconds_spent();
  result.interrupted = outcome.interrupted;
  result.sweep.assign(outcome.candidates.begin(), outcome.candidates.end());
  if (outcome.winners.empty()) return result;
  const Trial& winner = outcome.winners.front();
  result.source = Source::tuned;
  result.recipe = winner.recipe;
  result.time_ms = winner.time_ms;
  result.baseline_ms = outcome.baseline_ms;
  result.workspace_bytes = winner.workspace_bytes;
  progress_.best = {winner.recipe, winner.time_ms};
  return result;
}

void Session::store(const SweepOutcome& outcome, const TuneResult& result) const {
  cache::Record record = history_.record_of(outcome);
  record.provisional = result.provisional;
  record.tune_seconds = result.tune_seconds;
  // A part gets a share of the time, but must not be swept again when the whole is found in the cache.
  record.time_limit_s = is_part_ ? request_.effort() : std::min(time_limit_, request_.effort());
  if (outcome.interrupted) {
    record.complete = false;
    record.time_limit_s = std::min(result.tune_seconds, time_limit_ / 2);
  }
  if (lacked_compiler(outcome)) postpone_search(request_);
  if (lacked_compiler(outcome) || outcome.lacks_first_seed) {
    record.complete = false;
    record.time_limit_s = 0;  // so that a search of any length goes on from it
  }
  request_.store().save(std::move(record));
  if (!request_.accepts(result.recipe)) {
    warn_once(fmt::format("{} will be tuned again each time: its accepts() refuses the winner, '{}'",
                          request_.key.problem, result.recipe.text()));
  }
  log(LogLevel::info,
      fmt::format("{}: chose {} at {:.4g} ms after {} trials in {:.2f} s{}", request_.key.problem,
                  result.recipe.text(), result.time_ms, result.trials, result.tune_seconds,
                  result.provisional ? "; provisional, as the device was busy" : ""));
}

/// The default may run untimed, unless it is known to be broken.
void Session::explain_lack_of_winner(const SweepOutcome& outcome) const {
  if (outcome.candidates.empty() || outcome.interrupted) return;
  const Recipe fallback = request_.default_recipe(request_.conditions.memory_budget);
  const auto tried = std::ranges::find(outcome.candidates, fallback, &Trial::recipe);
  if (tried != outcome.candidates.end() && tried->status != Trial::Status::over_budget) {
    throw DeviceError(fmt::format("no candidate of {} works; the default, '{}': {}", request_.key.problem,
                                  fallback.text(), tried->reason));
  }
  warn_once(fmt::format("no candidate of {} could be timed: {}", request_.key.problem,
                        outcome.candidates.front().reason));
}

void check_earlier_errors(const TuneRequest& request, Instruments& instruments) {
  try {
    instruments.settle();
  } catch (const Error& error) {
    if (is_sticky(error)) throw;
    log(LogLevel::warn, fmt::format("before tuning {}: {}", request.key.problem, error.what()));
  }
}

TuneResult sweep_and_store(const TuneRequest& request, Instruments& instruments, const DeviceClaim& device) {
  Session session(request, [&] { return instruments.now(); });
  const SweepScope scope(instruments, session.time_limit(), session.seconds_spent());
  check_earlier_errors(request, instruments);
  SweepOutcome outcome;
  try {
    outcome = measure(session, request, instruments);
  } catch (const OutOfMemory& error) {
    warn_once(fmt::format("there is no room to tune {}: {}", request.key.problem, error.what()));
  } catch (...) {
    session.report(true);
    throw;
  }
  return session.conclude(outcome, device.was_alone());
}

}  // namespace fftune::detail
