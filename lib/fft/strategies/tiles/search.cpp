#include "fft/strategies/tiles/search.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "device/bytes.hpp"
#include "tune/narrowing.hpp"

namespace fftune::detail {
namespace {

constexpr std::int64_t kMostStreamsTried = 8;
constexpr std::size_t kMostStagingBytes = 1024 * kMiB;
/// Strided copies reach the link's rate from rows of about this length.
constexpr std::size_t kLinkRunBytes = 8192;

Recipe with_tiles(Recipe recipe, int dim, std::int64_t width, std::int64_t streams) {
  recipe.set("tile", width).erase("along");
  if (dim != kBatchDim) recipe.set("along", dim - 1);
  return recipe.set("streams", streams);
}

}  // namespace

int preferred_dim(const Description& problem, std::size_t budget) {
  return tile_dim(problem, std::min((is_on_device(problem) ? 8 : 128) * kMiB, budget / 32));
}

std::int64_t link_width(const Description& problem, int dim) {
  const std::size_t run =
      static_cast<std::size_t>(dims_of(problem)[dim].istride) * input_element_bytes(problem);
  return run == 0 ? 1 : static_cast<std::int64_t>(std::max<std::size_t>(kLinkRunBytes / run, 1));
}

Recipe in_tiles(const Task& task, Recipe recipe, std::size_t tile_bytes, std::int64_t streams,
                Planner& planner) {
  const Description& problem = task.problem;
  auto width = static_cast<std::int64_t>(tile_bytes / slice_bytes(problem, task.dim));
  if (!is_on_device(problem)) width = std::max(width, link_width(problem, task.dim));
  // An even width keeps real tiles of odd length aligned.
  width = std::clamp<std::int64_t>(width / 2 * 2, 1, dims_of(problem)[task.dim].length);
  recipe = with_tiles(std::move(recipe), task.dim, width, streams);
  const auto is_too_large = [&] { return planner.memory(task, recipe) > task.room; };
  while (width > 1 && (!is_worth_timing(task, recipe) || is_too_large())) recipe.set("tile", width /= 2);
  while (streams > 1 && is_too_large()) recipe.set("streams", --streams);
  return recipe;
}

bool is_worth_timing(const Task& task, const Recipe& recipe) {
  if (!recipe.has("tile")) return true;
  const Tiling tiling = Tiling::of(task.problem, recipe);
  const std::int64_t tiles = tiling.count(task.problem.batch());
  const std::int64_t threads = recipe.value_or("threads", 0);
  const std::size_t tile_bytes =
      slice_bytes(task.problem, tiling.dim()) * std::max(recipe["tile"], tiling.width());
  if (tile_bytes * threads > kMostStagingBytes) return false;
  const std::int64_t sampled = Tiling(task.sample, tiling.dim(), recipe["tile"]).count(task.sample.batch());
  const std::int64_t at_once =
      std::max(recipe.value_or("streams", 1), says(recipe, "host", "stage") ? threads : 1);
  if (sampled < tiles) return sampled >= at_once || recipe["tile"] == 1;
  return tiles > 1 || !is_on_device(task.problem);
}

void vary(const Recipe& recipe, std::string_view name, std::int64_t most,
          std::initializer_list<std::int64_t> values, std::vector<Recipe>& recipes) {
  for (const std::int64_t value : values) {
    if (value >= 1 && value <= most) recipes.push_back(Recipe(recipe).set(name, value));
  }
}

std::vector<Recipe> tile_neighbours(const Description& problem, const Recipe& recipe) {
  std::vector<Recipe> near;
  const std::int64_t streams = recipe.value_or("streams", 1);
  vary(recipe, "tile", Tiling::of(problem, recipe).length(), {recipe["tile"] * 2, recipe["tile"] / 2}, near);
  vary(recipe, "streams", kMostStreamsTried, {streams + 1, streams - 1, streams * 2}, near);
  return near;
}

std::vector<Recipe> best_tiles(std::span<const Timing> timings) {
  std::vector<Recipe> best;
  std::set<std::string> strategies;
  for (const auto& [recipe, time_ms] : timings) {
    if (time_ms > kWorthClimbing * timings.front().time_ms) break;
    if (recipe.has("tile") && strategies.insert(recipe.word("strategy")).second) best.push_back(recipe);
  }
  return best;
}

bool could_catch_up(const Recipe& recipe, std::span<const Timing> timings) {
  constexpr double kLikelyGain = 1.2;
  const auto own = std::ranges::find(timings, recipe.word("strategy"),
                                     [](const Timing& timing) { return timing.recipe.word("strategy"); });
  return own == timings.end() || own->time_ms <= kLikelyGain * timings.front().time_ms;
}

std::vector<Recipe> with_narrowed(const Task& task, const Recipe& recipe,
                                  std::initializer_list<std::string_view> names, Planner& planner) {
  std::vector<Recipe> recipes{recipe};
  for (const std::string_view name : names) {
    const std::vector<std::int64_t> values = narrowed_values_or(task.narrowing, name, {});
    if (values.empty()) continue;
    for (Recipe each : std::exchange(recipes, {})) {
      if (!each.has("tile")) each = in_tiles(task, each, array_bytes(task.problem) / 16, 1, planner);
      for (const std::int64_t value : values) recipes.push_back(each.set(name, value));
    }
  }
  return recipes;
}

/// Bisects, keeping only a width that was seen to fit: work areas need not grow steadily.
Recipe widest_tile(const Task& task, const Recipe& recipe, Planner& planner) {
  const auto memory = [&](int dim, std::int64_t width = 1) {
    return planner.memory(task, with_tiles(recipe, dim, width, 1));
  };
  const std::vector<int> dims = task.shows_tiles ? std::vector{kBatchDim} : tileable_dims(task.problem);
  const auto dim = std::ranges::find_if(dims, [&](int one) { return memory(one) <= task.budget; });
  if (dim == dims.end()) return with_tiles(recipe, std::ranges::min(dims, {}, memory), 1, 1);
  const auto fits = [&](std::int64_t width) { return memory(*dim, width) <= task.budget; };
  return with_tiles(recipe, *dim, first_without(2, dims_of(task.problem)[*dim].length + 1, fits) - 1, 1);
}

}  // namespace fftune::detail
