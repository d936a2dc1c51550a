#include "fft/planner.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "device/cubin_store.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

/// Refining takes compiler time from the strategies that can still win. Tiles may yet help several passes.
constexpr double kWorthRefiningOnePass = 1.25;
constexpr double kWorthRefiningPasses = 1.45;
/// Of each strategy. cuFFT's plans and our kernels' code hold memory that no size query shows.
constexpr int kMostLoadedLeaves = 16;

bool is_wrapper(const Strategy& strategy) { return !strategy.words().empty(); }

bool is_wanted(const Strategy& strategy, const std::vector<Parameter>& narrowing) {
  const auto names = std::ranges::find(narrowing, "strategy", &Parameter::name);
  return is_wrapper(strategy) || names == narrowing.end() ||
         std::ranges::count(names->values, strategy.name()) != 0;
}

std::string leaf_key(const Description& problem, const Recipe& recipe) {
  return problem.text() + " " + recipe.text();
}

bool holds(const Transform& tree, const Transform& leaf) {
  return &tree == &leaf ||
         std::ranges::any_of(tree.children(), [&](const auto& part) { return holds(*part, leaf); });
}

}  // namespace

double copy_ms(const Description& problem, const DeviceLimits& limits, std::size_t l2_multiple) {
  constexpr double kShareOfPeakRate = 0.9;
  if (bytes_moved(problem) < l2_multiple * limits.l2_bytes || limits.peak_bytes_per_ms <= 0) return 0;
  return static_cast<double>(bytes_moved(problem)) / (kShareOfPeakRate * limits.peak_bytes_per_ms);
}

bool is_at_the_floor(const Description& problem, double time_ms, const DeviceLimits& limits) {
  return time_ms < 1.023 * copy_ms(problem, limits, 16);
}

std::size_t Task::charge(Footprint own) const {
  own.scratch += filter_scratch;
  return charge_for_plan(own.with(beside));
}

std::size_t Task::charge_for_plan(Footprint all) const {
  if (!table_budget) return all.total();
  // No workspace makes up for tables that do not fit.
  return all.tables > *table_budget ? SIZE_MAX / 2 : all.scratch;
}

Planner::Planner(std::span<const Strategy* const> strategies, const DeviceLimits& its_limits,
                 std::shared_ptr<CubinStore> its_cubins, std::shared_ptr<Allocator> its_allocator)
    : limits(its_limits),
      cubins(std::move(its_cubins)),
      allocator(std::move(its_allocator)),
      strategies_(strategies) {}

std::vector<const Strategy*> Planner::strategies_for(const Description& problem) const {
  std::vector<const Strategy*> suited;
  std::ranges::copy_if(strategies_, std::back_inserter(suited),
                       [&](const Strategy* strategy) { return strategy->suits(problem); });
  return suited;
}

void Planner::adopt(const Description& problem, const Recipe& recipe, std::shared_ptr<Transform> transform) {
  leaves_[leaf_key(problem, recipe)] = {std::move(transform)};
}

std::shared_ptr<Transform> Planner::make(const Description& problem, const Recipe& recipe) {
  const std::string key = leaf_key(problem, recipe);
  if (const auto known = leaves_.find(key); known != leaves_.end()) return known->second.transform;
  for (const Strategy* strategy : strategies_for(problem)) {
    if (!strategy->claims(recipe)) continue;
    std::shared_ptr<Transform> transform = strategy->make(problem, recipe, *this);
    if (std::ranges::any_of(transform->children(), &Transform::takes_taps))
      throw InputError("blocks are for a whole problem, and not for a part of one");
    if (transform->children().empty()) leaves_[key] = {transform, strategy};
    return transform;
  }
  throw InputError("no strategy runs " + problem.text() + " by '" + recipe.text() + "'");
}

bool Planner::accepts(const Description& problem, const Recipe& recipe) {
  try {
    return make(problem, recipe) != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

std::size_t Planner::memory(const Task& task, const Recipe& recipe) {
  try {
    return task.charge(make(task.problem, recipe)->footprint());
  } catch (const DeviceError& error) {
    if (error.sticky()) throw;
    return kCannotRun;
  } catch (const Error&) {
    return kCannotRun;
  }
}

Recipe Planner::plain(const Task& task) {
  for (const Strategy* strategy : strategies_for(task.problem)) {
    if (auto recipe = strategy->plain(task, *this)) return *std::move(recipe);
  }
  throw Error("no strategy runs " + task.problem.text());
}

Recipe Planner::first_of_our_own(const Task& task) {
  for (const Strategy* strategy : strategies_for(task.problem)) {
    if (strategy->plain(task, *this)) continue;
    if (const Offer offer = strategy->offer(task, *this); !offer.recipes.empty()) return offer.recipes[0];
  }
  return plain(task);
}

std::optional<Recipe> Planner::guess(const Task& task) {
  const Recipe baseline = plain(task);
  const std::shared_ptr<void> leave(
      nullptr, [this, before = std::exchange(is_hasty_, true)](void*) { is_hasty_ = before; });
  for (const bool only_ours : {true, false}) {
    for (Recipe& recipe : offers(task, only_ours)) {
      if (recipe != baseline && accepts(task.problem, recipe)) return std::move(recipe);
    }
  }
  return std::nullopt;
}

Recipe Planner::fallback(const Task& task) {
  std::size_t least = kCannotRun;
  const auto fits = [&](const Recipe& recipe) {
    const std::size_t bytes = memory(task, recipe);
    least = std::min(least, bytes);
    return bytes <= task.budget;
  };
  // Wrappers come last: a strategy does better to cut its own recipe down.
  const std::vector<const Strategy*> suited = strategies_for(task.problem);
  const auto first_to_fit = [&](const std::vector<Recipe>& recipes) -> std::optional<Recipe> {
    for (const Recipe& recipe : recipes) {
      if (fits(recipe)) return recipe;
      for (const Strategy* strategy : std::views::reverse(suited)) {
        if (auto smaller = strategy->shrink(task, recipe, *this); smaller && fits(*smaller)) return smaller;
      }
    }
    return std::nullopt;
  };
  const Recipe baseline = plain(task);
  if (auto found = first_to_fit({baseline})) return *std::move(found);
  if (auto found = first_to_fit(offers(task))) return *std::move(found);
  // Asking again lets the strategy say why it cannot.
  if (least == kCannotRun) least = task.charge(make(task.problem, baseline)->footprint());
  throw OutOfMemory(task.problem.text(), least, task.budget);
}

std::vector<Recipe> Planner::offers(const Task& task, bool only_ours) {
  std::multimap<std::size_t, Recipe> ranked;
  for (const Strategy* strategy : strategies_for(task.problem)) {
    if (!is_wanted(*strategy, task.narrowing) || (only_ours && strategy->plain(task, *this))) continue;
    Offer offer = strategy->offer(task, *this);
    for (Recipe& recipe : offer.recipes) ranked.emplace(offer.yields++, std::move(recipe));
  }
  std::vector<Recipe> recipes;
  for (auto& [rank, recipe] : ranked) recipes.push_back(std::move(recipe));
  return recipes;
}

std::vector<Recipe> Planner::first(const Task& task) {
  std::vector<Recipe> recipes = offers(task);
  recipes.insert(recipes.begin(), plain(task));
  return wrapped(task, std::move(recipes));
}

std::vector<Recipe> Planner::next(const Task& task, std::span<const Timing> timings) {
  std::vector<Recipe> recipes;
  for (const Strategy* strategy : strategies_for(task.problem)) {
    if (is_wrapper(*strategy)) {
      std::ranges::move(strategy->refine(task, timings, *this), std::back_inserter(recipes));
      continue;
    }
    const std::vector<Timing> own = timings_of(*strategy, timings);
    if (own.empty() || !accepts(task.problem, own.front().recipe)) continue;
    const auto best =
        std::ranges::find_if(timings, [&](const Timing& timing) { return strategy->claims(timing.recipe); });
    const bool is_single_pass = make(task.problem, own.front().recipe)->is_single_pass();
    const double slack = is_single_pass ? kWorthRefiningOnePass : kWorthRefiningPasses;
    if (best->time_ms > slack * timings.front().time_ms) continue;
    std::ranges::move(strategy->refine(task, own, *this), std::back_inserter(recipes));
  }
  return wrapped(task, std::move(recipes));
}

std::vector<Recipe> Planner::wrapped(const Task& task, std::vector<Recipe> recipes) {
  for (const Strategy* strategy : strategies_for(task.problem)) {
    for (const Recipe& recipe : std::exchange(recipes, {})) {
      for (Recipe& variant : strategy->wrap(task, recipe, *this)) {
        if (std::ranges::count(recipes, variant) == 0) recipes.push_back(std::move(variant));
      }
    }
  }
  std::erase_if(recipes, [&](const Recipe& recipe) { return !accepts(task.problem, recipe); });
  return recipes;
}

Recipe Planner::unwrapped(Recipe recipe) const {
  for (const Strategy* strategy : strategies_) {
    for (const std::string_view word : strategy->words()) recipe.erase(word);
  }
  return recipe;
}

std::vector<Timing> Planner::timings_of(const Strategy& strategy, std::span<const Timing> timings) const {
  std::vector<Timing> own;
  // The strategy compares its recipes, so their times must be taken alike where they can be.
  for (const bool alone : {true, false}) {
    for (const Timing& timing : timings) {
      Recipe inner = unwrapped(timing.recipe);
      if ((inner == timing.recipe) != alone || !strategy.claims(inner)) continue;
      if (std::ranges::count(own, inner, &Timing::recipe) == 0)
        own.push_back({std::move(inner), timing.time_ms});
    }
  }
  std::ranges::stable_sort(own, {}, &Timing::time_ms);
  return own;
}

std::shared_ptr<BackgroundWork> Planner::cubin_of(JitSource source) {
  const std::shared_ptr<BackgroundWork> work = cubin_work(std::move(source), cubins);
  return compiles_[work->key()] = work;
}

void Planner::prefetch(const Transform::Children& transforms) {
  for (const auto& transform : transforms) transform->prefetch();
  for (const auto& [key, leaf] : leaves_) {
    const Transform& part = *leaf.transform;
    if (std::ranges::none_of(transforms, [&](const auto& tree) { return holds(*tree, part); })) {
      leaf.transform->abandon();
    }
  }
}

void Planner::make_room(Transform& transform, std::size_t room, bool lasting) {
  std::vector<Leaf*> others;
  for (auto& [key, leaf] : leaves_) {
    if (holds(transform, *leaf.transform)) {
      leaf.loaded_at = ++loads_;
      leaf.lasting = leaf.lasting || lasting;
    } else if (leaf.loaded_at != 0) {
      others.push_back(&leaf);
    }
  }
  std::ranges::sort(others, std::ranges::greater{}, &Leaf::loaded_at);
  std::size_t bytes = transform.footprint().tables;
  std::map<const Strategy*, int> counts;
  for (Leaf* leaf : others) {
    const std::size_t tables = leaf->transform->footprint().tables;
    if (room > 0 && bytes + tables <= room &&
        (leaf->lasting || ++counts[leaf->strategy] < kMostLoadedLeaves)) {
      bytes += tables;
    } else {
      leaf->transform->unload();
      leaf->loaded_at = 0;
    }
  }
}

}  // namespace fftune::detail
