#include "runtime/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/nvtx.hpp"
#include "runtime/backup.hpp"
#include "runtime/config/log.hpp"
#include "runtime/history.hpp"
#include "runtime/lookup/policy.hpp"
#include "runtime/tuning_hooks.hpp"
#include "tune/narrowing.hpp"

namespace fftune::detail {
namespace {

class Session {
 public:
  Session(const TuneRequest& request, Instruments& instruments)
      : request_(request),
        instruments_(instruments),
        time_limit_(seconds_allowed(request.settings)),
        is_part_(is_sweeping()),
        history_(request),
        scope_(instruments, time_limit_) {
    progress_.problem = request.key.problem;
    progress_.time_limit = time_limit_;
  }

  TuneResult run(const DeviceClaim& device) {
    check_earlier_errors();
    SweepOutcome outcome;
    try {
      outcome = measure();
    } catch (const OutOfMemory& error) {
      warn_once(fmt::format("there is no room to tune {}: {}", request_.key.problem, error.what()));
    } catch (...) {
      report(true);
      throw;
    }
    TuneResult result = result_of(outcome);
    result.provisional = !outcome.winners.empty() && (outcome.drifted || !device.was_alone());
    if (!outcome.winners.empty()) store(outcome, result);
    log_timeline(outcome.timeline, result.tune_seconds);
    report(true);
    if (outcome.winners.empty()) explain_lack_of_winner(outcome);
    return result;
  }

 private:
  // An error left by the program must not be blamed on the first candidate.
  void check_earlier_errors() {
    try {
      instruments_.settle();
    } catch (const Error& error) {
      const auto* device_error = dynamic_cast<const DeviceError*>(&error);
      if (device_error != nullptr && device_error->sticky()) throw;
      log(LogLevel::warn, fmt::format("before tuning {}: {}", request_.key.problem, error.what()));
    }
  }

  SweepOutcome measure() {
    const NvtxRange range(("sweep " + request_.key.problem).c_str());
    const Conditions& conditions = request_.conditions;
    const Space space = narrowed_space(request_.tunable, conditions.narrowing);
    const Backup backup(request_.tunable.updated_buffers(), conditions, request_.options.allocator);
    const TuningHooks hooks(request_.tunable);

    SweepTerms terms;
    terms.budget = conditions.memory_budget - backup.bytes();
    terms.time_limit = std::max(scope_.seconds_left(), time_limit_ / 4);
    terms.stream = conditions.stream;
    terms.narrowing = conditions.narrowing;
    if (request_.may_end_early) terms.stopping_rule.emplace();
    history_.brief(terms);
    if (backup.bytes() != 0) terms.reset = [&] { backup.restore(); };
    terms.interrupted = [this] { return is_interrupted(request_.options); };
    terms.on_trial = [this](const Trial& trial) { note(trial); };
    terms.progress = [this](int trials, const Timing& best, double baseline_ms) {
      progress_.trials = trials;
      progress_.best = best;
      progress_.baseline_ms = baseline_ms;
      report(false);
    };
    return sweep(request_.tunable, space, terms, instruments_);
  }

  void note(const Trial& trial) const {
    const std::string recipe = trial.recipe.text();
    if (trial.status == Trial::Status::faulted)
      request_.store().add_fault(request_.stored_key, recipe, request_.versions);
    const LogLevel level = trial.status == Trial::Status::wrong ? LogLevel::warn : LogLevel::debug;
    if (!is_logged(level)) return;
    const std::string what =
        trial.reason.empty() ? fmt::format("{:.4g} ms", trial.time_ms) : "skipped: " + trial.reason;
    log(level,
        fmt::format("{}: [{:.2f} s] {}: {}", request_.key.problem, scope_.seconds_spent(), recipe, what));
  }

  void log_timeline(Timeline timeline, double seconds) const {
    if (!is_logged(LogLevel::debug) || timeline.screenings.empty()) return;
    timeline.total_seconds = seconds;
    log(LogLevel::debug, fmt::format("{}{}{}", request_.key.problem, Timeline::kLabel, timeline.text()));
  }

  void report(bool finished) {
    progress_.seconds = scope_.seconds_spent();
    progress_.finished = finished;
    if (request_.options.progress) request_.options.progress(progress_);
  }

  TuneResult result_of(const SweepOutcome& outcome) {
    TuneResult result;
    result.trials = outcome.trials;
    result.tune_seconds = scope_.seconds_spent();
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

  void store(const SweepOutcome& outcome, const TuneResult& result) const {
    cache::Record record = history_.record_of(outcome);
    record.provisional = result.provisional;
    record.tune_seconds = result.tune_seconds;
    // A part gets a share of the time, but must not be swept again when the whole is found in the cache.
    record.time_limit_s = is_part_ ? request_.effort() : std::min(time_limit_, request_.effort());
    if (outcome.interrupted) {
      record.complete = false;
      record.time_limit_s = std::min(result.tune_seconds, time_limit_ / 2);
    }
    if (lacked_compiler(outcome)) {
      record.complete = false;
      record.time_limit_s = 0;  // so that a search of any length goes on from it
      postpone_search(request_);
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
  void explain_lack_of_winner(const SweepOutcome& outcome) const {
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

  const TuneRequest& request_;
  Instruments& instruments_;
  double time_limit_;
  bool is_part_;
  History history_;
  SweepScope scope_;
  Progress progress_;
};

}  // namespace

TuneResult sweep_and_store(const TuneRequest& request, Instruments& instruments, const DeviceClaim& device) {
  return Session(request, instruments).run(device);
}

}  // namespace fftune::detail
