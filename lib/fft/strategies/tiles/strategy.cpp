#include <algorithm>
#include <array>
#include <utility>

#include "fft/strategies/table.hpp"
#include "fft/strategies/tiles/search.hpp"
#include "fft/strategies/tiles/transform.hpp"

namespace fftune::detail {
namespace {

/// Tiles gain up to about 1.4, so slower recipes cannot catch up.
constexpr double kWorthTiling = 1.6;
/// A copy takes about 1.12 times what the memory's peak rate would, so below this tiles have nothing to gain.
constexpr double kNearPeak = 1.2;
constexpr std::size_t kTiledPerStrategy = 2;

/// Tiles as a fraction of L2, and streams. All in flight should stay in it, but smaller ones wait for their
/// launches.
constexpr std::array<std::pair<std::size_t, std::int64_t>, 2> kL2Seeds{{{6, 2}, {3, 2}}};

/// No search proposes a graph, which only helps arrays that the plan has seen before.
Recipe launched(Recipe recipe, bool overlaps) {
  return recipe.set("launch", overlaps ? "overlap" : "direct");
}

void add_l2_seeds(const Task& task, const Recipe& inner, std::size_t count, Planner& planner,
                  std::vector<Recipe>& seeds) {
  const std::size_t l2_bytes = planner.limits.l2_bytes;
  if (2 * array_bytes(task.problem) <= l2_bytes && planner.memory(task, inner) <= task.budget) return;
  for (const auto& [fraction, streams] : std::span(kL2Seeds).first(count)) {
    const Recipe seed = in_tiles(task, inner, l2_bytes / fraction, streams, planner);
    if (is_worth_timing(task, seed)) seeds.push_back(launched(seed, planner.limits.can_overlap_launches()));
  }
}

bool is_worth_tiling(const Task& task, const Timing& timing, double best_ms, Planner& planner) {
  const double peak = planner.limits.peak_bytes_per_ms;
  const bool is_at_floor =
      peak > 0 && timing.time_ms * peak < kNearPeak * static_cast<double>(bytes_moved(task.problem));
  if (timing.time_ms > kWorthTiling * best_ms || is_at_floor) return false;
  return !planner.accepts(task.problem, timing.recipe) ||
         !planner.make(task.problem, timing.recipe)->is_single_pass();
}

class TilesStrategy final : public Strategy {
 public:
  std::string_view name() const override { return "tiles"; }
  bool suits(const Description& problem) const override { return is_on_device(problem) && !problem.any_size; }
  std::span<const std::string_view> words() const override { return kTileWords; }
  bool claims(const Recipe& recipe) const override { return recipe.has("tile"); }

  std::shared_ptr<Transform> make(const Description& problem, const Recipe& recipe,
                                  Planner& planner) const override {
    return TiledTransform::make(problem, recipe, planner);
  }

  Offer offer(const Task& /*task*/, Planner& /*planner*/) const override {
    return {{}, "tiles go around recipes that have been timed, or that do not fit"};
  }

  /// Around each strategy's best tiles, and tiles for its best recipes.
  std::vector<Recipe> refine(const Task& task, std::span<const Timing> timings,
                             Planner& planner) const override {
    std::vector<Recipe> recipes;
    for (const Recipe& best : best_tiles(timings)) {
      std::ranges::move(tile_neighbours(task.problem, best), std::back_inserter(recipes));
      const std::int64_t tile = best["tile"];
      vary(best, "tile", Tiling::of(task.problem, best).length(), {tile + tile / 6 * 2, tile - tile / 8 * 2},
           recipes);
      if (planner.limits.can_overlap_launches()) recipes.push_back(launched(best, !uses_overlap(best)));
    }
    std::erase_if(recipes, [&](const Recipe& recipe) { return !is_worth_timing(task, recipe); });
    for (const Strategy* strategy : planner.strategies_for(task.problem)) {
      const std::vector<Timing> own = planner.timings_of(*strategy, timings);
      for (std::size_t rank = 0; rank < std::min(own.size(), kTiledPerStrategy); ++rank) {
        if (!is_worth_tiling(task, own[rank], timings.front().time_ms, planner)) continue;
        add_l2_seeds(task, own[rank].recipe, rank == 0 ? kL2Seeds.size() : 1, planner, recipes);
      }
    }
    return recipes;
  }

  /// Adds tiles to what could not be timed whole, and gives all the tiles that the user asked for.
  std::vector<Recipe> wrap(const Task& task, const Recipe& recipe, Planner& planner) const override {
    std::vector<Recipe> wanted{recipe};
    if (!claims(recipe) && planner.memory(task, recipe) > task.room)
      add_l2_seeds(task, recipe, 1, planner, wanted);
    std::vector<Recipe> recipes;
    for (const Recipe& each : wanted) {
      for (const Recipe& one : with_narrowed(task, each, {"tile", "streams"}, planner))
        recipes.push_back(claims(one) ? launched(one, uses_overlap(one)) : one);
    }
    return recipes;
  }

  std::optional<Recipe> shrink(const Task& task, const Recipe& recipe, Planner& planner) const override {
    return launched(widest_tile(task, recipe, planner), false);
  }
};

}  // namespace

const Strategy& tiles_strategy() { return the_strategy<TilesStrategy>(); }

}  // namespace fftune::detail
