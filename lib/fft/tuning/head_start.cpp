#include "fft/tuning/head_start.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <list>
#include <mutex>
#include <system_error>
#include <utility>

#include "device/bytes.hpp"
#include "device/timer.hpp"
#include "runtime/config/log.hpp"
#include "runtime/config/settings.hpp"
#include "runtime/per_process.hpp"

namespace fftune::detail {
namespace {

/// A speculation holds a place until it has paid off, or for so many seconds. That bounds what a program
/// compiles for nothing if it uses each of its plans once.
constexpr double kLongestUnpaid = 10;
/// The moments at which they are free again.
std::array<std::atomic<double>, 4> places_for_speculations;

/// Those that were dropped while their threads were ranking.
struct DroppedSpeculations {
  std::mutex mutex;
  std::list<std::unique_ptr<Speculation>> all;
};

/// It may end on any thread, where a caller's allocator must not.
Options without_allocator(Options options) {
  options.allocator = nullptr;
  return options;
}

}  // namespace

HeadStart::HeadStart(const Description& problem, const Options& options, std::optional<std::size_t> others,
                     bool settles)
    : FftTunable({problem}, without_allocator(options)), others_(others), settles_(settles) {
  FftTunable::set_conditions({options.device, 0, nullptr, resolve(options).narrowing});
  planner().limits = limits_of(options.device);
  planner().may_wait = false;
}

bool HeadStart::advance() {
  switch (parts_done_++) {
    case 0:
      if (others_ && first_guess({}, 0) && settles_) {
        const BackgroundWork::Urgency urgency(cost_of(problem()));
        guesses().front()->prefetch_spares();
      }
      return true;
    case 1:
      if (others_) first_guess({}, *others_);
      return true;
    case 2:
      for (const Recipe& recipe : planner().offers(outline())) planner().accepts(problem(), recipe);
      return true;
    default:
      return false;
  }
}

bool HeadStart::is_compiled() const {
  return std::ranges::all_of(guesses(), [](const auto& transform) { return transform->is_ready(); });
}

std::function<void()> head_start(const Description& problem, const Options& options,
                                 std::optional<std::size_t> others, bool settles) {
  return [start = std::make_shared<HeadStart>(problem, options, others, settles)] {
    while (start->advance()) continue;
  };
}

std::shared_ptr<Speculation> Speculation::of(const Description& problem, const Options& options,
                                             bool settles) try {
  // Only the larger problems may take the last places.
  constexpr double kCostPerPlace = 32 * kMiB;
  const double now = steady_seconds();
  const auto is_taken = [&](const std::atomic<double>& place) { return place > now; };
  const auto taken = static_cast<double>(std::ranges::count_if(places_for_speculations, is_taken));
  // Fusing a pipeline saves launches, however small it is.
  if (cost_of(problem) < (taken + (is_bare(problem) ? 1 : 0)) * kCostPerPlace) return nullptr;
  for (std::atomic<double>& place : places_for_speculations) {
    if (double until = place; until > now || !place.compare_exchange_strong(until, now + kLongestUnpaid))
      continue;
    // A forked child has its state at some arbitrary moment, and not its thread.
    return {new Speculation(problem, options, settles, place), [process = getpid()](Speculation* own) {
              if (process == getpid()) drop(own);
            }};
  }
  return nullptr;
} catch (const std::system_error&) {
  return nullptr;  // at the limit of threads
}

void Speculation::drop(Speculation* own) {
  own->worker_.stop();
  auto& dropped = per_process<DroppedSpeculations>();
  const std::scoped_lock lock(dropped.mutex);
  dropped.all.emplace_back(own);
  std::erase_if(dropped.all, [](const auto& one) { return one->has_ended(); });
}

void Speculation::pay_off() noexcept {
  double until = place_until_;
  place_.compare_exchange_strong(until, 0);
}

Speculation::Speculation(const Description& problem, const Options& options, bool settles,
                         std::atomic<double>& place)
    : start_(std::in_place, problem, options, 1, settles),
      place_(place),
      worker_([this] { return work(); },
              [this] {
                if (!is_done_) start_.reset();
              }) {}

// The thread stays until the compiles have ended, to cancel them if the process exits.
std::optional<double> Speculation::work() noexcept try {
  constexpr double kPollSeconds = 0.05;
  if (start_->advance()) return 0;
  is_done_ = start_->is_compiled();
  return is_done_ ? std::nullopt : std::optional(kPollSeconds);
} catch (const std::exception& error) {
  log(LogLevel::debug, error.what());
  return std::nullopt;
}

}  // namespace fftune::detail
