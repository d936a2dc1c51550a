#include <algorithm>
#include <map>

#include "device/bytes.hpp"
#include "fft/strategies/streamed/transform.hpp"
#include "fft/strategies/table.hpp"
#include "fft/strategies/tiles/search.hpp"

namespace fftune::detail {
namespace {

/// The link hides most of a transform, so few kernels of each strategy are tried.
constexpr int kOffersPerStrategy = 2;

/// The words in their usual order.
Recipe spelt(const Recipe& recipe) { return around(without(recipe, kStreamedWords), recipe, kStreamedWords); }

/// The search for what runs on the device inside this recipe.
Task task_within(const Task& task, const Recipe& recipe) {
  Task part{device_part(task.problem, recipe), task.narrowing};
  std::erase_if(part.narrowing,
                [](const Parameter& one) { return std::ranges::count(kStreamedWords, one.name) != 0; });
  return part;
}

/// Copy, transform, copy.
Recipe untiled(const Task& task, Planner& planner) {
  const Recipe slabs = Recipe().set("slabs", task.problem.inplace ? 1 : 2);
  return around(planner.plain(task_within(task, slabs)), slabs, kStreamedWords);
}

/// Overlapped tiles, `quarters` / 4 times the usual size.
Recipe overlapped(const Task& task, Planner& planner, std::size_t quarters = 4, std::int64_t streams = 4) {
  Recipe recipe = untiled(task, planner);
  if (is_pageable(task.problem)) recipe.set("host", "stage").set("threads", std::min(task.host_threads, 16));
  return spelt(
      in_tiles(task, recipe, (is_pageable(task.problem) ? 1 : 2) * quarters * kMiB, streams, planner));
}

void add_neighbours(const Task& task, const Recipe& recipe, std::vector<Recipe>& near) {
  std::ranges::move(tile_neighbours(task.problem, recipe), std::back_inserter(near));
  near.push_back(Recipe(recipe).set("slabs", 3 - recipe.value_or("slabs", 2)));
  if (!recipe.has("host")) return;
  const std::int64_t threads = recipe.value_or("threads", 1);
  vary(recipe, "threads", std::min<std::int64_t>(task.host_threads, kMaxStagingThreads),
       {threads * 2, threads * 3 / 4, threads / 2}, near);
  near.push_back(Recipe(recipe).set("host", says(recipe, "host", "pin") ? "stage" : "pin"));
}

class StreamedStrategy final : public Strategy {
 public:
  std::string_view name() const override { return "streamed"; }
  bool suits(const Description& problem) const override { return !is_on_device(problem); }
  std::span<const std::string_view> words() const override { return kStreamedWords; }
  bool claims(const Recipe& /*recipe*/) const override { return true; }

  std::shared_ptr<Transform> make(const Description& problem, const Recipe& recipe,
                                  Planner& planner) const override {
    return std::make_shared<StreamedTransform>(problem, recipe, planner);
  }

  std::optional<Recipe> plain(const Task& task, Planner& planner) const override {
    return task.is_part ? overlapped(task, planner) : untiled(task, planner);
  }

  /// Three shapes of tiles around cuFFT, and the usual shape around the other strategies.
  Offer offer(const Task& task, Planner& planner) const override {
    const Recipe usual = overlapped(task, planner);
    std::vector<Recipe> recipes{usual, overlapped(task, planner, 1, 6), overlapped(task, planner, 8, 3)};
    const Task part = task_within(task, usual);
    const bool takes_all = task.shows_tiles || std::ranges::any_of(part.narrowing, [](const Parameter& one) {
                             return one.name != "strategy";
                           });
    std::map<std::string, int> taken;
    for (const Recipe& inner : planner.first(part)) {
      if (!takes_all && ++taken[inner.word("strategy")] > kOffersPerStrategy) continue;
      recipes.push_back(around(inner, usual, kStreamedWords));
    }
    return {recipes};
  }

  std::vector<Recipe> refine(const Task& task, std::span<const Timing> timings,
                             Planner& planner) const override {
    std::vector<Recipe> recipes;
    for (const Recipe& best : best_tiles(timings)) add_neighbours(task, best, recipes);
    std::erase_if(recipes, [&](const Recipe& recipe) { return !is_worth_timing(task, recipe); });
    if (!task.shows_tiles || timings.empty()) return recipes;

    // A user's callbacks cross no link, so the kernels matter as much as they do in any plan.
    const Recipe usual = overlapped(task, planner);
    std::vector<Timing> alike;
    for (const Timing& timing : timings) {
      const Recipe inner = without(timing.recipe, kStreamedWords);
      if (timing.recipe == around(inner, usual, kStreamedWords)) alike.push_back({inner, timing.time_ms});
    }
    if (alike.empty()) return recipes;
    recipes.push_back(around(alike.front().recipe, timings.front().recipe, kStreamedWords));
    for (const Recipe& inner : planner.next(task_within(task, usual), alike)) {
      if (!inner.has("tile")) recipes.push_back(around(inner, usual, kStreamedWords));
    }
    return recipes;
  }

  std::vector<Recipe> wrap(const Task& task, const Recipe& recipe, Planner& planner) const override {
    std::vector<Recipe> recipes;
    for (Recipe& one : with_narrowed(task, recipe, {"tile", "streams", "threads"}, planner)) {
      if (!one.has("host")) one.erase("threads");
      if (!task.shows_tiles || keeps_layout(task.problem, one)) recipes.push_back(spelt(one));
    }
    return recipes;
  }

  std::optional<Recipe> shrink(const Task& task, const Recipe& recipe, Planner& planner) const override {
    const bool one_slab = task.shows_tiles ? task.problem.inplace : suits_inplace_slab(task.problem);
    const Recipe slabs = Recipe().set("slabs", one_slab ? 1 : 2);
    const Recipe widest =
        widest_tile(task, around(without(recipe, kStreamedWords), slabs, kStreamedWords), planner);
    if (planner.memory(task, widest) <= task.budget || !planner.accepts(task.problem, widest))
      return spelt(widest);
    // The narrowest tile is a whole run of a reduction, of which its transform may take less at a time.
    Task part = task_within(task, widest);
    part.budget = 0;
    Recipe inner = without(widest, kStreamedWords);
    for (const Strategy* strategy : planner.strategies_for(part.problem)) {
      if (strategy->words().empty()) inner = strategy->shrink(part, inner, planner).value_or(inner);
    }
    return around(inner, widest, kStreamedWords);
  }
};

}  // namespace

const Strategy& streamed_strategy() { return the_strategy<StreamedStrategy>(); }

}  // namespace fftune::detail
