#include "fft/plan/families.hpp"

#include <algorithm>
#include <utility>

#include "device/cuda.hpp"
#include "device/idle.hpp"
#include "fft/strategies/cufft/layout.hpp"
#include "fft/strategies/table.hpp"
#include "fft/tuning/choose.hpp"
#include "graph/sizes.hpp"
#include "runtime/config/log.hpp"
#include "runtime/config/settings.hpp"
#include "runtime/lookup/stores.hpp"
#include "runtime/tuner.hpp"

namespace fftune::detail {

struct Family {
  /// A plan for an open problem. It is made once.
  struct Open {
    std::optional<Plan> plan;
    std::atomic<bool> is_ready = false;
    int failures = 0;  ///< for lack of memory, which may pass
    int sizes_to_skip = 0;
  };

  Family(std::string its_layout, Options its_options)
      : layout(std::move(its_layout)), options(std::move(its_options)) {}

  /// family_of() the first problem, where only the batch varies. Kernels for that are specialised otherwise.
  const std::string layout;
  const Options options;
  /// If not, no plan changes, so that results repeat.
  const bool may_search = resolve(options).time_limit > 0;
  /// If so, each size is looked up, since a pin must hold from the first call.
  const bool may_be_pinned = store_for(resolve(options)).has_pins();
  Open of_batches;
  Open of_sizes;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> joined = 0;  ///< problems that began on one of those plans
  std::mutex planning;  ///< guards the making of plans, `idle`, and the reviews of the family's problems
  IdleWatch idle;
};

namespace {

/// While a family has so few sizes, they seem to be fixed. A varying one too may come many times in a row.
constexpr std::uint64_t kFewSizes = 8;
/// A size is frequent if it has one in so many of its family's calls.
constexpr std::uint64_t kFrequent = 16;
/// Over so many calls, an untuned plan for any size loses about as much time as making a plan takes.
constexpr std::uint64_t kCallsWorthAPlan = 128;
/// A plan must run so many before it knows what the calls for which it stands by are worth.
constexpr std::uint64_t kCallsToTime = 8;
constexpr double kLongestWait = 0.002;

Plan plan_for(const Description& problem, const Options& options, cudaStream_t stream) {
  return PlanAccess::without_scratch(PipelineAccess::pipeline(problem), options, stream);
}

/// cuFFT's plans for other lengths hold large tables, and making one can break another thread's capture.
bool is_cheap_to_plan(const Problem& fft) {
  return !is_cosine(fft) && std::ranges::none_of(transformed_shape(fft), has_large_prime_factor);
}

/// Whether the cache has a winner for all sizes of the problem's family.
bool is_tuned_for_any_size(const Description& problem, const Options& options) {
  const std::optional<Description> open = opened(problem, what_varies(problem));
  return open && open->any_size && stored_source(*open, options);
}

/// Null unless one of the family's plans is running, and takes the problem.
std::unique_ptr<SizedPlan> on_a_shared_plan(const std::shared_ptr<Family>& family, const Description& problem,
                                            const Description& rounded) {
  if (family->of_batches.is_ready && family_of(problem, Varies::batch) == family->layout)
    return std::make_unique<SizedPlan>(problem, problem, family, *family->of_batches.plan);
  if (!family->of_sizes.is_ready) return nullptr;
  return std::make_unique<SizedPlan>(problem, rounded, family, *family->of_sizes.plan);
}

void note_failure(const Description& problem, const Error& error) {
  log(LogLevel::info, "no plan for " + problem.text() + ": " + error.what());
}

}  // namespace

SizedPlan::SizedPlan(Plan own, std::shared_ptr<Family> family)
    : family_(std::move(family)), own_(std::move(own)), in_force_(&*own_), has_own_(true) {}

SizedPlan::SizedPlan(const Description& problem, const Description& on_shared, std::shared_ptr<Family> family,
                     Plan& shared)
    : family_(std::move(family)),
      in_force_(&shared),
      has_own_(false),
      shared_(&shared),
      actual_(on_shared),
      unrounded_(&problem != &on_shared ? std::optional(problem) : std::nullopt),
      family_calls_before_(family_->calls) {
  ++family_->joined;
}

bool SizedPlan::execute(const void* in, void* out, const Operands* operands, std::span<std::byte> scratch,
                        cudaStream_t stream) {
  count_call(stream);
  Plan& now = plan();
  if (&now != shared_) return PlanAccess::execute(now, in, out, operands, scratch, stream);
  if (!PlanAccess::execute(now, in, out, operands, scratch, stream, &*actual_)) {
    --calls_;  // it will come again
    return false;
  }
  if (has_own_) PlanAccess::stand_by(*own_, stream);
  return true;
}

void SizedPlan::stand_by(cudaStream_t stream) {
  count_call(stream);
  PlanAccess::stand_by(plan(), stream);
}

void SizedPlan::count_call(cudaStream_t stream) {
  if (family_) family_->calls.fetch_add(1, std::memory_order_relaxed);
  if (shared_ == nullptr || !family_->may_search) return;
  if (const std::uint64_t calls = ++calls_; calls >= next_review_) review(calls, stream);
}

// A plan of its own starts untuned. If the family's is tuned, it stays in force until the other is too. That
// pays only for a frequent size, and only if its kernels would be more specialised.
void SizedPlan::review(std::uint64_t calls, cudaStream_t stream) {
  const std::unique_lock lock(family_->planning, std::try_to_lock);
  if (!lock) return;
  const bool is_frequent = kFrequent * calls >= family_->calls - family_calls_before_;
  const bool is_long_used = calls >= kCallsWorthAPlan;
  const TuneResult& shared = shared_->result();
  const bool is_shared_tuned = shared.time_ms < shared.baseline_ms;
  const bool could_gain = PlanAccess::takes_any_size(*shared_);
  const bool seems_fixed = is_long_used || family_->joined <= kFewSizes;
  // Another FFT length rounds otherwise, and only a search may change a result's bits.
  const bool is_earned =
      has_winner_ || (is_shared_tuned ? is_frequent && is_long_used && could_gain : !unrounded_);
  const bool had_none = !own_;
  if (had_none && seems_fixed && !has_failed_ && (is_earned || !was_looked_up_))
    try_to_plan(is_earned, stream);
  const bool is_new = had_none && own_;
  const bool is_own_better = own_ && (!is_shared_tuned || own_->result().source != Source::untuned);
  in_force_ = is_new || is_own_better ? &*own_ : shared_;
  next_review_ = calls + (is_new ? kCallsToTime : std::min(calls, kCallsWorthAPlan));
}

// This is not the problem's first call, so it may not wait for other streams, as planning does.
void SizedPlan::try_to_plan(bool is_earned, cudaStream_t stream) try {
  if (cudaPeekAtLastError() != cudaSuccess) return;
  const DeviceGuard guard(family_->options.device);
  const RelaxedCapture relaxed;
  if (!family_->idle.wait(stream, kLongestWait)) return;
  was_looked_up_ = true;
  // Both may ask cuFFT, so they fall into different calls.
  if (is_earned) {
    own_.emplace(PlanAccess::beside_another(problem(), family_->options, stream));
    has_own_ = true;
  } else {
    has_winner_ = stored_source(problem(), family_->options).has_value();
  }
} catch (const Error& error) {
  has_failed_ = true;
  note_failure(problem(), error);
}

std::size_t SizedPlan::held_bytes() const {
  const std::size_t own = has_own_ ? PlanAccess::held_bytes(*own_) : 0;
  if (!family_) return own;
  std::size_t shared = 0;
  for (const Family::Open* open : {&family_->of_batches, &family_->of_sizes})
    shared += open->is_ready ? PlanAccess::held_bytes(*open->plan) : 0;
  return own + shared / static_cast<std::size_t>(family_.use_count());
}

std::unique_ptr<SizedPlan> Families::join(const Description& problem, const Description& rounded) {
  const std::shared_ptr<Family> family = find(family_of(rounded, what_varies(rounded)));
  return family && !family->may_be_pinned ? on_a_shared_plan(family, problem, rounded) : nullptr;
}

std::unique_ptr<SizedPlan> Families::make(const Description& problem, const Description& rounded,
                                          const Options& options, cudaStream_t stream) {
  const std::string key = family_of(rounded, what_varies(rounded));
  const std::string layout = family_of(problem, Varies::batch);
  // In other modes a result must not depend on the calls before it.
  if (key.empty() || layout.empty() || !is_cheap_to_plan(problem.fft()) || !starts_at_once(options))
    return std::make_unique<SizedPlan>(plan_for(problem, options, stream), nullptr);

  refuse_capture(problem, stream);
  std::shared_ptr<Family> family = find(key);
  const bool is_first = !family;
  if (is_first) family = found(key, layout, on_a_gpu(options));
  const bool may_share =
      lengths_vary(problem, rounded) || !is_first || is_tuned_for_any_size(rounded, family->options);
  if (may_share && !stored_source(problem, family->options)) {
    const Varies varies = !is_first && layout == family->layout ? Varies::batch : Varies::sizes;
    Family::Open& open = varies == Varies::batch ? family->of_batches : family->of_sizes;
    const std::scoped_lock lock(family->planning);
    const Description& member = varies == Varies::batch ? problem : rounded;
    const std::optional<Description> largest = opened(member, what_varies(member, varies));
    try {
      if (largest && !open.is_ready && open.sizes_to_skip-- <= 0) {
        prepare_idle_watches();
        open.plan.emplace(PlanAccess::for_family(*largest, options, stream));
        open.is_ready = true;
      }
    } catch (const OutOfMemory& error) {
      open.sizes_to_skip = (1 << std::min(open.failures++, 10)) - 1;
      note_failure(*largest, error);
    }
    if (auto joined = on_a_shared_plan(family, problem, rounded)) return joined;
  }
  return std::make_unique<SizedPlan>(plan_for(problem, options, stream), family);
}

// A length that is not round would take cuFFT plans that no later size could use.
bool Families::lengths_vary(const Description& problem, const Description& rounded) {
  constexpr int kFewLengths = 2;
  if (problem.fft().shape == rounded.fft().shape) return false;
  const std::scoped_lock lock(mutex_);
  return ++lengths_[hash_without_sizes(rounded, what_varies(rounded, Varies::lengths))] > kFewLengths;
}

std::shared_ptr<Family> Families::find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto known = families_.find(key);
  return known != families_.end() ? known->second.lock() : nullptr;
}

std::shared_ptr<Family> Families::found(const std::string& key, std::string layout, const Options& options) {
  const std::scoped_lock lock(mutex_);
  if (families_.size() >= next_cleaning_) {
    std::erase_if(families_, [](const auto& entry) { return entry.second.expired(); });
    next_cleaning_ = 2 * families_.size() + 1;
  }
  std::weak_ptr<Family>& known = families_[key];
  std::shared_ptr<Family> family = known.lock();  // another thread may have been quicker
  if (!family) known = family = std::make_shared<Family>(std::move(layout), options);
  return family;
}

}  // namespace fftune::detail
