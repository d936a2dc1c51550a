#include "runtime/adaptive/driver.hpp"

#include <fmt/core.h>

#include <array>
#include <mutex>
#include <thread>

#include "runtime/config/log.hpp"

namespace fftune::detail {
namespace {

using StepKind = TrialStep::Kind;

constexpr double kFirstLinger = 0.2;
constexpr double kUntilWoken = 3600;
/// Preparing and verifying come in pieces of unknown length, which begin only this early in a turn.
constexpr double kEarlyInATurn = 0.0005;
/// Only some calls may find the device idle, such as the first after the program has waited for it. So after
/// a miss, so many calls in a row try. If all fail, as many tries are spread out, to keep their cost low.
constexpr int kCallsInARow = 256;

}  // namespace

Driver::Driver(Improvable& work, Timing in_force)
    : work_(work),
      search_(work, std::move(in_force)),
      linger_(kFirstLinger),
      worker_([this] { return work_between_turns(); }, [this] { attempt([&] { work_.stop_compiling(); }); }) {
}

bool Driver::needs_turn() const {
  const std::optional<TrialStep>& step = search_.step();
  if (!step || step->kind == StepKind::plan || step->kind == StepKind::wait) return false;
  if (step->kind == StepKind::prepare && !may_prepare_) return true;
  return step->kind == StepKind::take_over || work_.needs_turn(step->kind);
}

bool Driver::offer_turn(const Turn& turn) {
  bool has_worked = false;
  has_missed_ = false;
  if (is_cancelled_) {
    worker_.try_beside([&] {
      search_.end();
      return true;
    });
    return false;
  }
  hurries_ = hurries_ && turn.is_opening;
  if (hurries_) wait_for_worker(turn);
  worker_.try_beside([&] {
    const std::unique_lock alone(turn.account, std::try_to_lock);
    if (!alone || !gets_turn(turn)) return false;
    const double on_worker = unpaid_seconds_;
    attempt([&] { has_worked = take_turn(turn); });
    if (!hurries_) turn.account.spend(unpaid_seconds_ - on_worker);
    turn.pace.spend(std::exchange(unpaid_seconds_, 0));
    hurries_ = turn.is_opening && search_.prospect().is_urgent;
    if (has_worked) {
      last_progress_ = now();
      turn.account.note_turn(this);
    } else if (has_missed_ && misses_ % kCallsInARow == 0 && is_logged(LogLevel::trace)) {
      log(LogLevel::trace, fmt::format("{}: no turn, as the device is busy", search_.problem()));
    }
    return has_worked || !search_.step();
  });
  if (has_worked) misses_ = 0;
  return has_worked || (has_missed_ && misses_++ % (2 * kCallsInARow) < kCallsInARow) ||
         (hurries_ && !awaits_compiler_);
}

// A program may enqueue many calls in a moment and then block, which leaves no call for the next turn. While
// the device has work, it loses nothing by this wait.
void Driver::wait_for_worker(const Turn& turn) {
  const double deadline = turn.account.now() + Pace::patience(turn.use);
  while (!awaits_compiler_ && !is_waiting() && turn.account.now() < deadline &&
         work_.has_backlog(turn.caller))
    std::this_thread::yield();
}

bool Driver::gets_turn(const Turn& turn) {
  const Prospect prospect = search_.prospect();
  const double calls = turn.use.own_calls() - std::exchange(own_calls_, turn.use.own_calls());
  const double seconds = turn.use.call_seconds < Pace::kBriefCall ? 0 : calls * turn.use.call_seconds;
  turn.account.earn(turn.is_opening, seconds * (1 - prospect.saving) * prospect.saving);
  hurries_ = turn.is_opening && prospect.is_urgent;
  if (!needs_turn()) return false;
  const bool has_begun = search_.step()->kind != StepKind::prepare || trials_.is_in_flight();
  if (!has_begun && !turn.is_paid_for(prospect)) return hurries_ = false;
  has_missed_ = turn.account.follows_another(this);
  if (has_missed_) return false;
  const bool lacks_gain = prospect.is_promising && prospect.saving == 0;
  const Account::Need before = lacks_gain ? Account::Need::first_gain : Account::Need::refining;
  if (hurries_ || turn.account.admits(this, has_begun ? Account::Need::begun_candidate : before)) return true;
  if (has_begun) last_progress_ = now();  // a rest must not cost a candidate its arrays
  return false;
}

// Waiting for the program's own work is not charged, and does not count towards the turn's length.
bool Driver::take_turn(const Turn& turn) {
  bool has_worked = false;
  bool has_enqueued = false;
  double deadline = now() + Pace::patience(turn.use);
  const auto left = [&] { return std::max(deadline - now(), 0.0); };
  for (double last_seconds = 0;; has_worked = true) {
    if (trials_.is_in_flight()) {
      const bool is_sample = search_.step()->kind == StepKind::sample;
      const std::optional<double> seconds = read(left());
      has_missed_ = !seconds;
      if (has_missed_) break;
      // A candidate's first run may take as long as a call.
      last_seconds = is_sample ? *seconds : std::max(*seconds, turn.use.call_seconds);
      continue;
    }
    if (!needs_turn() || (has_enqueued && last_seconds >= left())) break;
    const TrialStep step = *search_.step();
    if (has_enqueued && step.kind != StepKind::sample && left() < Pace::kTurn - kEarlyInATurn) break;
    // A candidate that was begun is finished, and the overrun repaid.
    if (step.kind == StepKind::prepare && !turn.is_paid_for(search_.prospect())) break;
    if (step.kind == StepKind::prepare && !work_.needs_turn(step.kind)) return may_prepare_ = true;
    has_missed_ = !work_.drains(turn.caller, has_enqueued ? 0 : left());
    if (has_missed_) break;
    const double asked_at = now();
    has_missed_ = !work_.is_idle(turn.caller, 0);
    const double start = now();
    unpaid_seconds_ += start - asked_at;
    if (has_missed_) break;
    if (step.kind == StepKind::take_over) {
      trials_.give_back();
      search_.take_over();
      unpaid_seconds_ += now() - start;
      trace(now() - start, "take over");
      return true;  // the device stays idle for the caller, who may have a plan to build
    }
    if (!std::exchange(has_enqueued, true)) deadline = start + Pace::kTurn;
    trials_.enqueue(step, turn.caller);
  }
  return has_worked;
}

std::optional<double> Driver::read(double seconds) {
  const std::optional<double> took = trials_.read(seconds);
  if (!took) return std::nullopt;
  step_seconds_ += *took;
  unpaid_seconds_ += *took;
  trace(*took, std::array{"", "", "prepare", "sample", "verify"}.at(static_cast<int>(search_.step()->kind)));
  if (auto result = trials_.take_result()) {
    may_prepare_ = false;
    search_.tell(*std::move(result), std::exchange(step_seconds_, 0));
  }
  return took;
}

std::optional<double> Driver::work_between_turns() {
  awaits_compiler_ = search_.step() && search_.step()->kind == StepKind::wait;
  if (search_.step() && !needs_turn()) {
    attempt([&] {
      const TrialStep step = *search_.step();
      if (step.kind == StepKind::plan) return search_.tell({}, 0);
      if (step.kind == StepKind::wait) return search_.wait();
      trials_.enqueue(step, nullptr);
      read(0);
    });
    last_progress_ = now();
    return 0;
  }
  // The program may never call again, and must then have its memory back.
  if (trials_.has_arrays() && work_.gives_back_anywhere()) {
    const StepKind kind = search_.step() ? search_.step()->kind : StepKind::take_over;
    const double left = last_progress_ + linger_ - now();
    if (left > 0 && kind != StepKind::take_over) return left;
    // Or calls that are far apart would never see a candidate through.
    if (kind == StepKind::sample || kind == StepKind::verify) linger_ *= 2;
    trials_.give_back();
  }
  return search_.step() ? std::optional(kUntilWoken) : std::nullopt;
}

void Driver::trace(double seconds, const char* step) const {
  if (is_logged(LogLevel::trace))
    log(LogLevel::trace, fmt::format("{}: {:.3f} ms to {}", search_.problem(), 1e3 * seconds, step));
}

void Driver::attempt(const std::function<void()>& work) noexcept {
  try {
    return work();
  } catch (const Trials::NoRoom& error) {
    log(LogLevel::info,
        fmt::format("{}: there is no room to go on tuning: {}", search_.problem(), error.what()));
  } catch (const std::exception& error) {
    warn_once(fmt::format("{} is tuned no further: {}", search_.problem(), error.what()));
  }
  search_.end();
}

}  // namespace fftune::detail
