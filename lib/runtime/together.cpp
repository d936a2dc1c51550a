#include "runtime/together.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <list>

#include "device/cuda.hpp"
#include "device/jit_work.hpp"
#include "runtime/config/log.hpp"
#include "runtime/journal.hpp"
#include "runtime/lookup/policy.hpp"
#include "runtime/session.hpp"
#include "runtime/tuning_hooks.hpp"

namespace fftune::detail {
namespace {

/// Of the time. The sweeps end one by one after that, so that their finals do not all come at once.
constexpr double kShortestShare = 0.4;
constexpr double kLeastShare = 0.1;

/// One entrant's sweep, which stops whenever it would wait for the compiler.
class Lane {
 public:
  /// Its search is stored as one of so many `seconds`.
  Lane(const Entrant& its_entrant, Options options, double seconds, cudaStream_t stream,
       Instruments& instruments)
      : entrant(its_entrant),
        options_(std::move(options)),
        instruments_(instruments),
        request_(*entrant.tunable, options_, options_.device, stream) {
    request_.settings.time_limit = seconds;
    options_.progress = [this](const Progress& now) { progress = now; };
  }

  const TuneRequest& request() const { return request_; }
  bool is_answered() const {
    const Verdict verdict = judge(request_, fresh_knowledge(request_));
    if (!verdict.shortfall.empty()) return false;
    return request_.settings.mode != Mode::retune || slot_->swept || verdict.choice->source == Source::pinned;
  }

  /// Starts its first compiles.
  void open(std::size_t compiles) {
    session_.emplace(request_, machine_.now, compiles, std::min(compiles, kCompilesAtFirst) - 1);
  }
  void allow_compiles(std::size_t compiles) { terms_.compiles_ahead = compiles; }

  /// Until it would wait; true once it has ended. `claim` is called before it first touches its arrays.
  bool advance(const std::function<void()>& claim) {
    if (!space_ && is_interrupted(options_)) return true;
    if (!space_) begin();
    while (const std::optional<TrialStep> step = machine_.next()) {
      if (step->kind == TrialStep::Kind::wait) return false;
      if (step->recipe == nullptr) continue;
      if (!hooks_) {
        claim();
        hooks_.emplace(request_.tunable);
        is_prepared_ = false;
      }
      machine_.tell(perform_prepared(*step));
    }
    return true;
  }

  void give_back() { hooks_.reset(); }

  void conclude(bool was_alone) {
    give_back();
    request_.tunable.prefetch({});
    const TuneResult result = session_->conclude(outcome_, was_alone);
    if (result.source != Source::tuned) return;
    fresh_knowledge(request_);
    slot_->swept = true;
    if (request_.settings.mode == Mode::retune) slot_->is_kept = true;
    request_.tunable.prepare(result.recipe);
  }

  const Entrant& entrant;
  double deadline = 0;
  double least_seconds = 0;  ///< if the others keep it from beginning in time
  Progress progress;

 private:
  void begin() {
    space_.emplace(session_->space());
    terms_ = session_->terms();
    terms_.time_limit = std::max(deadline - machine_.now(), least_seconds);
    machine_.begin(sweep_steps(machine_, request_.tunable, *space_, terms_, outcome_));
  }

  /// The sweep takes its last candidate to be prepared still, but that went with the arrays.
  StepResult perform_prepared(const TrialStep& step) {
    const auto perform_as = [&](TrialStep::Kind kind) {
      return perform({kind, step.recipe, step.runs}, request_.tunable, request_.conditions.stream,
                     instruments_);
    };
    if (!std::exchange(is_prepared_, true) && step.kind != TrialStep::Kind::prepare) {
      if (StepResult result = perform_as(TrialStep::Kind::prepare); result.failure) return result;
    }
    return perform_as(step.kind);
  }

  Options options_;
  Instruments& instruments_;
  TuneRequest request_;
  std::shared_ptr<Slot> slot_ = slot_for(request_);
  std::optional<Session> session_;
  std::optional<Space> space_;
  SweepTerms terms_;
  SweepOutcome outcome_;
  StepMachine machine_{[this] { return instruments_.now(); }};
  std::optional<TuningHooks> hooks_;
  bool is_prepared_ = false;
};

class Contest {
 public:
  Contest(const Options& options, cudaStream_t stream, Instruments& instruments)
      : options_(options), stream_(stream), instruments_(instruments) {}

  /// Each search counts as the shortest that any is given, so that it is a hit in whatever company it
  /// returns.
  void enter(std::span<const Entrant> entrants, double seconds) {
    for (const Entrant& entrant : entrants)
      lanes_.emplace_back(entrant, options_, kShortestShare * seconds, stream_, instruments_);
    lanes_.sort([](const Lane& a, const Lane& b) { return a.entrant.cost > b.entrant.cost; });
    drop_each([](const Lane& lane) { return lane.is_answered(); });
  }

  void run(double seconds) {
    if (lanes_.empty()) return;
    process_journal().flush();  // a miss written after the winner would look unanswered
    check_earlier_errors(lanes_.front().request(), instruments_);
    const DeviceClaim device(lanes_.front().request());
    drop_each([](const Lane& lane) { return lane.is_answered(); });
    progress_.problem = fmt::format("{} transforms", lanes_.size());
    progress_.time_limit = seconds;
    const SweepScope scope(instruments_, HUGE_VAL, 0);
    set_deadlines(seconds);
    const std::vector<std::unique_ptr<BackgroundWork>> warm_ups = start_warm_ups();
    drop_each([&](Lane& lane) {
      if (is_interrupted(options_)) return true;
      lane.open(compiles_for(lane));
      return false;
    });
    lanes_.reverse();
    while (!lanes_.empty()) {
      drop_each([&](Lane& lane) {
        const bool has_ended = advance(lane, device);
        report(scope.seconds_spent(), false);
        return has_ended;
      });
      if (!lanes_.empty()) instruments_.sleep(TrialStep::kWaitSeconds);
    }
    report(scope.seconds_spent(), true);
  }

 private:
  /// A lane for which `is_over` fails is dropped too, unless CUDA can do no more.
  void drop_each(const std::function<bool(Lane&)>& is_over) {
    for (auto lane = lanes_.begin(); lane != lanes_.end();) {
      bool goes_on = false;
      try {
        goes_on = !is_over(*lane);
      } catch (const Error& error) {
        if (is_sticky(error)) throw;
        warn_once(fmt::format("{} is not tuned: {}", lane->request().key.problem, error.what()));
      }
      if (!goes_on) ended_trials_ += lane->progress.trials;
      if (!goes_on) ended_ms_ += lane->progress.best.time_ms;
      lane = goes_on ? std::next(lane) : lanes_.erase(lane);
    }
  }

  double cost_of_all() const {
    double cost = 0;
    for (const Lane& lane : lanes_) cost += lane.entrant.cost;
    return cost;
  }

  void set_deadlines(double seconds) {
    const double all = cost_of_all();
    double left = all;
    for (Lane& lane : lanes_) {
      lane.deadline = instruments_.now() + seconds * std::lerp(kShortestShare, 1.0, left / all);
      lane.least_seconds = kLeastShare * seconds;
      left -= lane.entrant.cost;
    }
  }

  std::vector<std::unique_ptr<BackgroundWork>> start_warm_ups() const {
    std::vector<std::unique_ptr<BackgroundWork>> started;
    for (const Lane& lane : lanes_) {
      if (lane.entrant.warm_up) started.push_back(BackgroundWork::started(lane.entrant.warm_up));
    }
    return started;
  }

  std::size_t compiles_for(const Lane& lane) const {
    return static_cast<std::size_t>(
        std::ceil(BackgroundWork::most_workers() * lane.entrant.cost / cost_of_all()));
  }

  bool advance(Lane& lane, const DeviceClaim& device) {
    lane.allow_compiles(compiles_for(lane));
    const bool has_ended = lane.advance([&] {
      for (Lane& other : lanes_) other.give_back();
    });
    if (has_ended) lane.conclude(device.was_alone());
    return has_ended;
  }

  void report(double seconds, bool finished) {
    progress_.trials = ended_trials_;
    progress_.best.time_ms = ended_ms_;
    for (const Lane& lane : lanes_) {
      progress_.trials += lane.progress.trials;
      progress_.best.time_ms += lane.progress.best.time_ms;
    }
    progress_.seconds = seconds;
    progress_.finished = finished;
    if (options_.progress) options_.progress(progress_);
  }

  const Options& options_;
  cudaStream_t stream_;
  Instruments& instruments_;
  std::list<Lane> lanes_;  ///< that have not ended. They start to compile by cost, and then run by deadline.
  Progress progress_;
  int ended_trials_ = 0;
  double ended_ms_ = 0;
};

}  // namespace

void tune_together(std::span<const Entrant> entrants, const Options& options, double seconds,
                   cudaStream_t stream, Instruments& instruments) {
  Settings settings = resolve(options);
  if (!may_sweep(settings.mode) || instruments.is_capturing()) return;
  if (!settings.is_time_limit_given) settings.time_limit = seconds;
  if (seconds_allowed(settings) <= 0) return;
  Contest contest(options, stream, instruments);
  contest.enter(entrants, settings.time_limit);
  contest.run(seconds_allowed(settings));
}

}  // namespace fftune::detail
