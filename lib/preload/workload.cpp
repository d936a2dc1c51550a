#include "preload/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "device/timer.hpp"
#include "fftune/error.hpp"
#include "runtime/config/log.hpp"

namespace fftune::detail::preload {
namespace {

/// What standing in for cuFFT adds to a call, which a sweep does not see.
constexpr double kServingCostMs = 0.003;
constexpr double kLeastGain = 0.02;
/// A call this short is mostly launch cost, which no recipe removes.
constexpr double kShortCallMs = 0.01;
/// The stream may be waiting for something that the program has yet to do.
constexpr double kSecondsForHabits = 0.5;
constexpr int kAdaptiveSamples = 4;
/// A recipe twice as fast as cuFFT saves the sweep's time over this many times that time.
constexpr double kUsagePerSweep = 2;
/// The first call loads cuFFT's kernels, so its time says little.
constexpr std::uint64_t kFirstTimedCall = 2;
constexpr std::uint64_t kMostCallsPerReview = 256;
constexpr double kUsageWorthSavingMs = 2000;
constexpr double kUsageWorthSavingAtExitMs = 1;

bool is_plain_cufft(const Recipe& recipe) {
  return recipe.word("strategy") == "cufft" && !recipe.has("tile") && !recipe.has("layout") &&
         !recipe.has("jit");
}

}  // namespace

std::string reason_to_decline(const TuneResult& choice, bool is_narrowed) {
  if (is_plain_cufft(choice.recipe)) return "its recipe is plain cuFFT";
  if (choice.source == Source::pinned || is_narrowed) return "";
  if (choice.source == Source::untuned) return "no tuned recipe fits the memory budget";
  // Where plain cuFFT did not fit the sweep's budget it was not timed, and may well be faster.
  if (choice.baseline_ms <= 0) return "its recipe was never timed against cuFFT";
  if (choice.baseline_ms - choice.time_ms > std::max(kServingCostMs, kLeastGain * choice.baseline_ms))
    return "";
  return fmt::format("{:.4f} ms against cuFFT's {:.4f} ms is too small a gain", choice.time_ms,
                     choice.baseline_ms);
}

Workload::Workload(Backend& backend, const Problem& problem, const std::atomic<std::size_t>& held_bytes)
    : backend_(backend),
      held_bytes_(held_bytes),
      subject_(backend.subject(problem)),
      text_(problem.text()),
      row_length_(problem.shape.back()),
      finding_(subject_->look_up()) {
  const Mode mode = finding_.mode;
  const bool is_miss = !finding_.miss.empty();
  if (is_miss && mode != Mode::off) subject_->record_miss(finding_.miss + ", under the preload");
  if (mode == Mode::strict && !finding_.choice) {
    throw CacheMiss(fmt::format("{}: {}, and the mode is strict", text_, finding_.miss));
  }
  if (mode == Mode::retune) {
    next_review_ = 1;
    return;
  }
  finding_.choice ? adopt(*finding_.choice)
                  : leave_to_cufft(is_miss ? finding_.miss : "its kernels are not compiled yet");
  is_improving_ = mode == Mode::adaptive && (is_miss || finding_.is_unfinished) && finding_.time_limit > 0;
  if (is_improving_ || held_back_) next_review_ = kFirstTimedCall;
  if (!is_miss || mode != Mode::tune) return;
  saved_ms_ = subject_->usage();
  next_review_ = 1;
}

void Workload::adopt(const TuneResult& choice) {
  held_back_.reset();
  const std::string reason = reason_to_decline(choice, finding_.is_narrowed);
  if (!reason.empty()) return leave_to_cufft(reason);
  const bool is_asked_for = choice.source == Source::pinned || finding_.is_narrowed;
  if (finding_.mode == Mode::adaptive && !is_asked_for && is_launch_bound(choice.baseline_ms)) {
    held_back_ = choice;
    return leave_to_cufft("its calls are brief, so a faster recipe is used only once the GPU falls behind");
  }
  log(LogLevel::info,
      fmt::format("{}: served by {} ({})", text_, choice.recipe.text(), to_string(choice.source)));
  const Footprint needs = subject_->footprint(choice.recipe);
  tables_bytes_ = needs.tables;
  scratch_bytes_ = needs.scratch;
  gain_ms_ = is_asked_for ? std::numeric_limits<double>::infinity() : choice.baseline_ms - choice.time_ms;
  baseline_ms_ = choice.baseline_ms;
  edition_ = ++editions_;
}

void Workload::leave_to_cufft(const std::string& reason) {
  edition_ = 0;
  log(LogLevel::info, fmt::format("{}: left to cuFFT: {}", text_, reason));
}

void Workload::give_up(const std::string& failure) noexcept {
  edition_ = 0;
  next_review_ = kNever;
  warn_once(fmt::format("{}: left to cuFFT: {}", text_, failure));
}

std::optional<Habits> Workload::habits(Variant variant, const PreloadCall& call, cudaStream_t stream,
                                       const std::function<bool()>& may_load, bool is_first) {
  const std::scoped_lock lock(inquiries_mutex_);
  Inquiry& inquiry = inquiries_[variant];
  if (inquiry.habits) return inquiry.habits;
  bool starts = !inquiry.test && may_load();
  if (starts) inquiry.test = subject_->test_habits(call, stream);
  for (; inquiry.test && !inquiry.test->is_enqueued(); starts = true) {
    if (!may_load()) return std::nullopt;
    inquiry.test->go_on(call, stream);
  }
  if (inquiry.test) inquiry.habits = inquiry.test->read(starts && is_first ? kSecondsForHabits : 0);
  if (inquiry.habits) inquiry.test.reset();
  return inquiry.habits;
}

double Workload::toll_ms(Habits habits) const noexcept {
  if (habits.call_ms) return std::max(baseline_ms_ - *habits.call_ms, 0.0);
  // Crossing is a launch that moves about as many bytes as 8 points of each row do.
  return habits.excess == Habits::Excess::crossed
             ? kServingCostMs + baseline_ms_ * 8 / static_cast<double>(row_length_)
             : 0;
}

bool Workload::gains_on(Habits habits) const noexcept { return gain_ms_ - toll_ms(habits) > kServingCostMs; }

std::unique_ptr<TunedPlan> Workload::build(WorkArea area, cudaStream_t stream) {
  std::unique_ptr<TunedPlan> plan;
  build_ms_ = wall_time_ms([&] { plan = subject_->build(footprint(), area, stream); });
  log(LogLevel::trace, fmt::format("{}: {:.3f} ms to build", text_, build_ms_.load()));
  // With less memory free than at the lookup, the plan may have taken another recipe.
  const std::string reason = reason_to_decline(plan->result(), finding_.is_narrowed);
  if (reason.empty()) return plan;
  leave_to_cufft(reason);
  return nullptr;
}

bool Workload::repays_build(std::uint64_t calls) const noexcept {
  return !was_evicted_ || static_cast<double>(calls) * gain_ms_ >= build_ms_;
}

bool Workload::lets_pass() noexcept {
  if (edition_ != 0 || calls_ + 1 >= next_review_) return false;
  ++calls_;
  return true;
}

void Workload::count_served(const TuneResult& by, Habits habits) noexcept {
  ++served_calls_;
  if (by.time_ms > 0 && by.baseline_ms > 0) gained_ms_ += by.baseline_ms - by.time_ms - toll_ms(habits);
}

double Workload::unsaved_ms() const { return static_cast<double>(calls_ - saved_calls_) * meter_.call_ms(); }

void Workload::save_usage_over(double least_ms) {
  const double ms = unsaved_ms();
  if (ms < least_ms) return;
  saved_calls_ = calls_;
  saved_ms_ += ms;
  subject_->record_usage(ms);
}

void Workload::save_usage() noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  try {
    if (lock && next_review_ != kNever) save_usage_over(kUsageWorthSavingAtExitMs);
  } catch (const std::exception& error) {
    log(LogLevel::debug, error.what());
  }
}

void Workload::tune(cudaStream_t stream) {
  next_review_ = kNever;
  const TuneResult result = subject_->sweep(stream);
  tuning_ms_ += 1000 * result.tune_seconds;
  if (result.source == Source::untuned) return leave_to_cufft("there was no time or no room to tune it");
  adopt(result);
}

bool Workload::is_too_short() const { return meter_.samples() > 0 && meter_.call_ms() < kShortCallMs; }

// Serving brief calls slows a program that is bound by its launches.
bool Workload::is_launch_bound(double call_ms) const {
  return call_ms < 1000 * Pace::kBriefCall && !meter_.has_seen_backlog();
}

bool Workload::improve(const PreloadCall& call, cudaStream_t stream) {
  const Improvement found = subject_->improve({calls_, meter_.call_ms() / 1000}, held_bytes_, call, stream);
  is_improving_ = found.goes_on;
  tuning_ms_ = 1000 * found.seconds_spent;
  if (found.choice) adopt(*found.choice);
  return found.is_eager;
}

bool Workload::review_adaptively(const PreloadCall& call, cudaStream_t stream) {
  meter_.read(calls_);
  if (held_back_ && meter_.has_seen_backlog()) adopt(TuneResult(*held_back_));
  if (is_improving_ && is_too_short()) {
    is_improving_ = false;
    log(LogLevel::info, text_ + ": its calls are too short to gain from tuning");
  }
  const bool is_eager =
      is_improving_ && meter_.samples() > 0 && !is_launch_bound(meter_.call_ms()) && improve(call, stream);
  save_usage_over(kUsageWorthSavingMs);
  return schedule_review(is_eager);
}

bool Workload::schedule_review(bool is_eager) {
  if (!is_improving_ && !held_back_) {
    next_review_ = kNever;
    return false;
  }
  const bool awaits_backlog = held_back_ || is_launch_bound(meter_.call_ms());
  const bool is_due = meter_.samples() < kAdaptiveSamples ||
                      (awaits_backlog && calls_ > meter_.timed_call() + kMostCallsPerReview);
  const bool times = is_due && !meter_.is_timing();
  const bool checks_backlog = times && awaits_backlog && meter_.samples() > 0;
  const std::uint64_t usual = is_eager ? 1 : Pace::calls_per_review({calls_, meter_.call_ms() / 1000});
  next_review_ = calls_ + (checks_backlog ? Meter::kCallsBehind : usual);
  return times;
}

bool Workload::review(const PreloadCall& call, cudaStream_t stream) {
  if (backend_.has_pending_error() || backend_.is_capturing(stream)) return false;
  if (finding_.mode == Mode::adaptive) return review_adaptively(call, stream);
  const std::uint64_t calls = calls_;
  next_review_ = calls + std::clamp<std::uint64_t>(calls / 4, 1, kMostCallsPerReview);
  meter_.read(calls);
  if (finding_.mode == Mode::retune ||
      saved_ms_ + unsaved_ms() >= kUsagePerSweep * 1000 * finding_.time_limit) {
    tune(stream);
    return false;
  }
  if (is_too_short()) {
    next_review_ = kNever;
    log(LogLevel::info, text_ + ": its calls are too short to gain from tuning");
    return false;
  }
  save_usage_over(kUsageWorthSavingMs);
  return !meter_.is_timing() && calls >= kFirstTimedCall;
}

Workload::Sample::Sample(Workload& workload, const PreloadCall& call, cudaStream_t stream)
    : workload_(workload), stream_(stream) {
  if (++workload.calls_ < workload.next_review_) return;
  // While one thread tunes, the others go on with cuFFT.
  std::unique_lock lock(workload.mutex_, std::try_to_lock);
  if (!lock || workload.next_review_ == kNever) return;
  try {
    const double tuned_ms = workload.tuning_ms_;
    const bool times = workload.review(call, stream);
    has_had_turn_ = workload.finding_.mode == Mode::adaptive && workload.tuning_ms_ > tuned_ms;
    if (!times) return;
    workload.meter_.start(workload.calls_, stream);
    lock_ = std::move(lock);
  } catch (const std::exception& error) {
    workload.give_up(error.what());
  }
}

Workload::Sample::~Sample() {
  if (!lock_) return;
  try {
    workload_.meter_.stop(stream_);
  } catch (const std::exception& error) {
    workload_.give_up(error.what());
  }
}

}  // namespace fftune::detail::preload
