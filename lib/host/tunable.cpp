#include "host/tunable.hpp"

#include <algorithm>

#include "device/identity.hpp"
#include "graph/members.hpp"
#include "host/check.hpp"
#include "host/fftw.hpp"
#include "host/interpreter.hpp"
#include "host/sample.hpp"
#include "tune/combinations.hpp"
#include "tune/narrowing.hpp"

namespace fftune::detail::host {
namespace {

constexpr std::int64_t kMaxThreads = 1024;
constexpr std::int64_t kMaxTile = std::int64_t{1} << 20;

Recipe fftw_recipe(std::int64_t threads) { return Recipe().set("strategy", "fftw").set("threads", threads); }

Recipe tiles_recipe(std::int64_t tile, std::int64_t threads) {
  return Recipe().set("strategy", "tiles").set("tile", tile).set("threads", threads);
}

std::int64_t usable_threads() {
  return std::clamp<std::int64_t>(identity_of(kHostDevice).processors, 1, kMaxThreads);
}

/// Waking a thread costs about as much as transforming this many bytes.
std::int64_t worthwhile_threads(const Problem& problem) {
  constexpr std::size_t kBytesPerThread = std::size_t{256} << 10;
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(bytes_moved(problem) / kBytesPerThread), 1,
                                  usable_threads());
}

std::vector<std::int64_t> tile_widths(const Problem& problem) {
  constexpr std::int64_t kWidest = 128;
  const std::int64_t longest = problem.shape.size() > 1 ? std::ranges::max(problem.shape) : 1;
  return doublings(1, std::min(std::max(longest, problem.batch), kWidest));
}

}  // namespace

HostRecipe method_of(const Recipe& recipe) {
  return {recipe.value_or("tile", HostRecipe::kPlainFftw), static_cast<int>(recipe["threads"])};
}

HostTunable::HostTunable(const Description& problem)
    // The default location is the one that the key leaves out.
    : problem_(located(problem, Location::device)),
      is_interpreted_(!is_bare(problem_)),
      core_(is_interpreted_ ? core_of(problem_) : problem_of(problem_)) {}

std::unique_ptr<HostTransform> HostTunable::build(const Description& part, HostRecipe method) const {
  return is_interpreted_ ? make_interpreter(part, method)
                         : std::make_unique<Executor>(problem_of(part), method);
}

std::size_t HostTunable::workspace_bytes(const Description& part, HostRecipe method) const {
  return spectra_bytes(part) + (is_interpreted_ ? interpreter_bytes(part, method)
                                                : Executor::Schedule(problem_of(part), method).bytes());
}

Key HostTunable::key() const {
  // Given strides may interleave the members, and a run joins them. One then says nothing about another
  // batch.
  const bool has_family =
      !has_unusual_strides(problem_) && problem_.write().run == 1 && problem_.more_outputs.empty();
  return {.problem = problem_.text(),
          .version = "host=1 " + fftw_version_text(),
          .family = has_family ? resized(problem_, kBatchDim, 1, true).text() : "",
          .batch = problem_.batch(),
          .bytes_per_member = bytes_moved(problem_) / problem_.batch()};
}

Space HostTunable::space() const {
  const std::vector<std::int64_t> threads =
      narrowed_values_or(conditions_.narrowing, "threads", doublings_and(usable_threads()));
  Space space;
  space.list(*baseline());
  for (const std::int64_t count : threads) {
    if (fftw_recipe(count) != baseline() && accepts(fftw_recipe(count))) space.list(fftw_recipe(count));
  }
  space.add_words("strategy", {"tiles"})
      .add("tile", narrowed_values_or(conditions_.narrowing, "tile", tile_widths(core_)))
      .add("threads", threads);
  return space.require([this](const Recipe& recipe) { return accepts(recipe); });
}

Recipe HostTunable::default_recipe(std::size_t budget) const {
  const Recipe plain = *baseline();
  if (memory(plain) <= budget) return plain;
  // Fewer threads take fewer members at a time, and so less scratch.
  const Recipe smallest = fftw_recipe(1);
  if (memory(smallest) <= budget) return smallest;
  const bool could_use_blocks =
      has_signal_filter(problem_) && problem_.filter()->taps != transformed_shape(problem_.fft());
  const char* advice = could_use_blocks ? "only a GPU convolves in blocks, so raise the setting 'memory' or "
                                          "set 'device' to a GPU: on the CPU, "
                                        : "";
  throw OutOfMemory(advice + problem_.text(), memory(smallest), budget);
}

// Every search runs it, so it must not take more threads than a narrowing allows.
std::optional<Recipe> HostTunable::baseline() const {
  const std::int64_t wanted = worthwhile_threads(core_);
  std::vector<std::int64_t> counts = narrowed_values_or(conditions_.narrowing, "threads", {});
  std::erase_if(counts, [&](std::int64_t count) { return count > wanted; });
  return fftw_recipe(counts.empty() ? wanted : std::ranges::max(counts));
}

bool HostTunable::accepts(const Recipe& recipe) const {
  try {
    const std::int64_t threads = recipe["threads"];
    const std::int64_t tile = recipe.value_or("tile", 1);
    if (threads < 1 || threads > kMaxThreads || tile < 1 || tile > kMaxTile) return false;
    return recipe == fftw_recipe(threads) || recipe == tiles_recipe(tile, threads);
  } catch (const InputError&) {
    return false;
  }
}

std::size_t HostTunable::memory(const Recipe& recipe) const {
  return workspace_bytes(problem_, method_of(recipe));
}

void HostTunable::prepare(const Recipe& recipe) {
  executor_.reset();
  if (!sample_) {
    executor_ = build(problem_, method_of(recipe));
    return;
  }
  const Description& part = sample_->problem();
  const std::size_t needed = Arrays::bytes_for(part) + workspace_bytes(part, method_of(recipe));
  if (needed > conditions_.memory_budget) throw OutOfMemory("timing it", needed, conditions_.memory_budget);
  executor_ = build(part, method_of(recipe));
  if (convolves(part)) executor_->set_filter(sample_->filter().data());
}

void HostTunable::switch_to(std::unique_ptr<HostTransform> next) {
  std::swap(next->spectra(), executor_->spectra());
  executor_ = std::move(next);
}

void HostTunable::apply(const Recipe& /*recipe*/, cudaStream_t /*stream*/) {
  executor_->execute(sample_->in().data(), sample_->out().data(), sample_->problem().batch());
}

void HostTunable::before_tuning() {
  Executor::Schedule(core_, {}).require_room_for_fftw(1);  // or the winner could never run
  const Problem part = timing_sample(core_, conditions_.memory_budget, usable_threads());
  const std::size_t needed = Arrays::bytes_for(part) + workspace_bytes(part, HostRecipe{});
  if (needed > conditions_.memory_budget) {
    throw OutOfMemory("tuning " + problem_.text(), needed, conditions_.memory_budget);
  }
  sample_ = std::make_unique<Arrays>(part);
}

void HostTunable::after_tuning() noexcept {
  executor_.reset();
  sample_.reset();
}

std::optional<std::string> HostTunable::verify(const Recipe& recipe, cudaStream_t stream) {
  return check_results(*sample_, [&] { apply(recipe, stream); }).fault;
}

double HostTunable::time_scale(const Recipe& /*recipe*/) const {
  return sample_ ? time_ratio(core_, problem_of(sample_->problem())) : 1;
}

}  // namespace fftune::detail::host
