#include "runtime/lookup/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/config/log.hpp"
#include "runtime/lookup/stores.hpp"
#include "tune/combinations.hpp"
#include "tune/narrowing.hpp"

namespace fftune::detail {
namespace {

bool leaves_a_candidate(const Tunable& tunable, const std::vector<Parameter>& narrowing) {
  return find_candidate(narrowed_space(tunable, narrowing), [](const Recipe&) { return true; }).has_value();
}

/// Keeps each part of the narrowing that still leaves something to run. The strategy has first claim.
std::vector<Parameter> applicable_narrowing(Tunable& tunable, Conditions conditions) {
  if (leaves_a_candidate(tunable, conditions.narrowing)) return conditions.narrowing;
  std::vector<Parameter> wanted = std::exchange(conditions.narrowing, {});
  std::ranges::stable_partition(wanted, [](const Parameter& part) { return part.name == "strategy"; });
  for (const Parameter& part : wanted) {
    conditions.narrowing.push_back(part);
    tunable.set_conditions(conditions);
    if (leaves_a_candidate(tunable, conditions.narrowing)) continue;
    conditions.narrowing.pop_back();
    warn_once(fmt::format("{} applies to no candidate of {} and is ignored there", narrowing_text({part}),
                          tunable.key().problem));
  }
  std::ranges::sort(conditions.narrowing, {}, &Parameter::name);
  tunable.set_conditions(conditions);
  return conditions.narrowing;
}

}  // namespace

TuneRequest::TuneRequest(Tunable& its_tunable, const Options& its_options, int device, cudaStream_t stream)
    : tunable(its_tunable),
      options(its_options),
      settings(resolve(options)),
      conditions{device, budget_for(device, settings, options.allocator.get()), stream, settings.narrowing} {
  tunable.set_conditions(conditions);
  if (!conditions.narrowing.empty()) conditions.narrowing = applicable_narrowing(tunable, conditions);
  key = tunable.key();
  if (key.problem.empty()) throw InputError("a tunable's key needs a problem");
  stored_key = cache_key(key, device);
  versions = versions_of(key, device);
  narrowing = narrowing_text(conditions.narrowing);
  settings.time_limit *= tunable.time_share();
  may_end_early =
      !settings.is_time_limit_given && !lists_values(conditions.narrowing) && tunable.suits_stopping_rule();
}

// A little under the limit, so that someone who gives that limit gets the rest of the search.
double TuneRequest::effort() const {
  constexpr double kEarlyEndShare = 0.9;
  return (may_end_early ? kEarlyEndShare : 1) * settings.time_limit;
}

cache::Store& TuneRequest::store() const { return store_for(settings); }

bool TuneRequest::accepts(const Recipe& recipe) const {
  try {
    return std::ranges::count(rejected, recipe) == 0 && admits(tunable, conditions.narrowing, recipe) &&
           tunable.accepts(recipe);
  } catch (const InputError&) {
    return false;  // a name is missing, or a value is no integer
  }
}

std::optional<Recipe> TuneRequest::accepted(const std::string& text) const {
  try {
    Recipe recipe = Recipe::parse(text);
    return accepts(recipe) ? std::optional(std::move(recipe)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Recipe TuneRequest::default_recipe(std::size_t budget) const {
  if (conditions.narrowing.empty()) return tunable.default_recipe(budget);
  std::optional<std::size_t> least;
  const auto fits = [&](const Recipe& recipe) {
    const std::size_t bytes = tunable.memory(recipe);
    least = std::min(bytes, least.value_or(bytes));
    return bytes <= budget;
  };
  try {
    Recipe plain = tunable.default_recipe(budget);
    if (admits(tunable, conditions.narrowing, plain)) return plain;
  } catch (const OutOfMemory& error) {
    log(LogLevel::debug, error.what());
  }
  if (const auto first = find_candidate(narrowed_space(tunable, conditions.narrowing), fits)) return *first;
  throw OutOfMemory(key.problem + " with " + narrowing, least.value_or(0), budget);
}

}  // namespace fftune::detail
