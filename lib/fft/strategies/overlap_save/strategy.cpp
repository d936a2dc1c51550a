#include <algorithm>
#include <utility>

#include "device/bytes.hpp"
#include "fft/filter.hpp"
#include "fft/planner.hpp"
#include "fft/recipe_words.hpp"
#include "fft/strategies/overlap_save/lengths.hpp"
#include "fft/strategies/overlap_save/transform.hpp"
#include "fft/strategies/table.hpp"
#include "fftune/error.hpp"
#include "problem/spelling.hpp"

namespace fftune::detail {
namespace {

/// Launches then cost next to nothing, and most of what a slab reads is no overlap.
constexpr std::size_t kUsualSlabBytes = 64 * kMiB;

/// Only copies of pinned memory go on beside other work.
std::int64_t usual_lanes(const Description& problem) {
  return is_on_device(problem) || is_pageable(problem) ? 1 : 3;
}

class OverlapSaveStrategy final : public Strategy {
 public:
  std::string_view name() const override { return "overlap-save"; }

  /// What depends on the members is left to obstacle_to_blocks(), so that a sample suits as its whole does.
  bool suits(const Description& problem) const override {
    return has_signal_filter(problem) && !problem.any_size &&
           problem.filter()->taps != transformed_shape(problem.fft());
  }

  std::shared_ptr<Transform> make(const Description& problem, const Recipe& recipe,
                                  Planner& planner) const override {
    if (!recipe.has("blocks")) return make_direct(problem, recipe, planner);
    if (!planner.may_wait) throw InputError("slabs cannot be planned beside a running program");
    Blocks blocks(problem, parse_shape(recipe.word("length"), "length"),
                  parse_shape(recipe.word("blocks"), "blocks"));
    const std::int64_t lanes = recipe["lanes"];
    const Recipe slab = part_in(recipe, "slab.");
    if (lanes < 1 || lanes > 8) throw InputError("lanes is from 1 to 8");
    if (recipe != recipe_for(blocks, lanes, slab))
      throw InputError("overlap-save takes length, blocks, lanes and slab.*");
    const Task spectra{blocks.spectra_problem()};
    Transform::Children parts{planner.make(blocks.slab_problem(), slab),
                              planner.make(spectra.problem, planner.plain(spectra))};
    return std::make_shared<CopiedSlabs>(std::move(blocks), lanes, std::move(parts));
  }

  /// Blocks that our kernels read and write where they lie. Slabs only for whoever asks for them.
  Offer offer(const Task& task, Planner& planner) const override {
    if (const std::string_view why = obstacle_to_blocks(task.problem); !why.empty())
      return {{}, std::string(why)};
    Offer offer = task.has_taps && is_on_device(task.problem) ? direct_offer(task, planner) : Offer{};
    if (is_asked_for(task)) add_slabs(task, planner, offer);
    if (offer.recipes.empty()) offer.declined_because = "blocks would be slower than the whole transform";
    return offer;
  }

  /// The blocks of the best recipe are searched as a problem of their own.
  std::vector<Recipe> refine(const Task& task, std::span<const Timing> timings,
                             Planner& planner) const override {
    const Recipe& best = timings.front().recipe;
    if (best.has("blocks")) return {};
    std::vector<Timing> alike;
    for (const auto& [recipe, time_ms] : timings) {
      if (recipe.word("length") == best.word("length") && !recipe.has("blocks"))
        alike.push_back({part_in(recipe, "conv."), time_ms});
    }
    const Blocks blocks(task.problem, parse_shape(best.word("length"), "length"));
    const Task part = part_of(task, blocks);
    std::vector<Recipe> recipes = planner.next(part, alike);
    std::ranges::copy(planner.offers(part, true), std::back_inserter(recipes));
    for (Recipe& recipe : recipes) recipe = direct_recipe(blocks, recipe, part_in(best, "filter."));
    return recipes;
  }

  Divides divides(const Description& problem) const override {
    return obstacle_to_blocks(problem).empty() ? Divides::beyond_budget : Divides::never;
  }

  /// Takes the largest slabs that fit around cuFFT, and tunes one as a problem of its own.
  Recipe divide(const Task& task, const TunePart& tune, Planner& planner) const override {
    const auto charge = [&](const Recipe& recipe) {
      return task.charge(footprint_of(task.problem, *planner.make(task.problem, recipe), nullptr));
    };
    Blocks blocks = Blocks::usual(task.problem, kUsualSlabBytes);
    const Blocks::Sizes usual_lengths = blocks.lengths();
    std::int64_t lanes = usual_lanes(task.problem);
    while (true) {
      std::optional<Blocks> less = blocks.smaller();
      // Asking cuFFT is slow, so the slabs alone must fit first.
      if (!less || lanes * array_bytes(blocks.slab_problem()) <= task.budget) {
        const std::size_t needed = charge(plain_for(blocks, lanes, planner));
        if (needed <= task.budget) break;
        if (!less && lanes == 1) throw OutOfMemory(task.problem.text(), needed, task.budget);
      }
      // Shorter blocks would be more work.
      if (lanes > 1 && (!less || less->lengths() != blocks.lengths())) {
        lanes = 1;
      } else {
        blocks = *std::move(less);
      }
    }
    // Shorter blocks shrink every filter's spectrum, which may leave room for many blocks in a slab.
    if (blocks.lengths() != usual_lengths) {
      blocks = blocks.filling(std::min(kUsualSlabBytes, task.budget / 2));
      while (charge(plain_for(blocks, lanes, planner)) > task.budget) blocks = blocks.smaller().value();
    }
    // The sweep is over before the plan allocates, so it may use the whole budget.
    Recipe tuned = recipe_for(blocks, lanes, tune(blocks.slab_problem(), task.budget));
    return charge(tuned) <= task.budget ? tuned : plain_for(blocks, lanes, planner);
  }

 private:
  bool is_asked_for(const Task& task) const {
    const auto names = std::ranges::find(task.narrowing, "strategy", &Parameter::name);
    return names != task.narrowing.end() && std::ranges::count(names->values, name()) != 0;
  }

  std::shared_ptr<Transform> make_direct(const Description& problem, const Recipe& recipe,
                                         Planner& planner) const {
    if (!is_on_device(problem) || !has_short_filter(problem))
      throw InputError("without slabs, blocks need data on the device and a much shorter filter");
    const Blocks blocks(problem, parse_shape(recipe.word("length"), "length"));
    const Recipe conv = part_in(recipe, "conv.");
    const Recipe filter = part_in(recipe, "filter.");
    if (recipe != direct_recipe(blocks, conv, filter))
      throw InputError("without slabs, overlap-save takes length, conv.* and filter.*");
    return std::make_shared<DirectBlocks>(
        blocks, Transform::Children{planner.make(blocks.whole_problem(), conv),
                                    planner.make(blocks.spectra_problem(), filter)});
  }

  static Task part_of(const Task& task, const Blocks& blocks) {
    Task part{blocks.whole_problem(), task.narrowing};
    std::erase_if(part.narrowing, [](const Parameter& one) { return one.name == "strategy"; });
    return part;
  }

  /// The best recipe for each length, and then the second best.
  Offer direct_offer(const Task& task, Planner& planner) const try {
    std::vector<RankedLengths> ranked = promising_lengths(task.problem, planner.limits);
    if (ranked.empty()) return {};
    if (planner.is_hasty()) ranked.resize(1);
    Offer offer{.recipes{}, .yields = ranked.front().share < 1 ? 0U : 2U};
    std::vector<Recipe> seconds;
    for (const RankedLengths& one : ranked) {
      const Blocks blocks(task.problem, one.lengths);
      const std::vector<Recipe> convs = planner.offers(part_of(task, blocks), true);
      const std::optional<Recipe> filter = planner.guess({blocks.spectra_problem()});
      if (!filter || convs.empty()) continue;
      offer.recipes.push_back(direct_recipe(blocks, convs[0], *filter));
      if (convs.size() > 1) seconds.push_back(direct_recipe(blocks, convs[1], *filter));
    }
    std::ranges::move(seconds, std::back_inserter(offer.recipes));
    return offer;
  } catch (const InputError&) {
    return {};  // too many axes
  }

  /// The usual blocks around cuFFT, and those, longer and shorter ones around our kernels.
  void add_slabs(const Task& task, Planner& planner, Offer& offer) const {
    // Both slabs should stay in L2 between the copies and the convolution.
    const std::size_t bytes = is_on_device(task.problem) ? planner.limits.l2_bytes / 4 : kUsualSlabBytes;
    const std::int64_t lanes = usual_lanes(task.problem);
    if (offer.recipes.empty()) offer.yields = 1;
    offer.recipes.push_back(plain_for(Blocks::usual(task.problem, bytes), lanes, planner));
    for (const std::int64_t reaches : {4, 8, 2}) {
      const Blocks blocks = Blocks::usual(task.problem, bytes, reaches);
      offer.recipes.push_back(recipe_for(blocks, lanes, planner.first_of_our_own({blocks.slab_problem()})));
    }
  }

  Recipe own_words(const Blocks& blocks) const {
    return Recipe().set("strategy", name()).set("length", join_integers(blocks.lengths(), 'x'));
  }

  Recipe direct_recipe(const Blocks& blocks, const Recipe& conv, const Recipe& filter) const {
    return with_part(with_part(own_words(blocks), "conv.", conv), "filter.", filter);
  }

  Recipe recipe_for(const Blocks& blocks, std::int64_t lanes, const Recipe& slab) const {
    Recipe own = own_words(blocks);
    own.set("blocks", join_integers(blocks.counts(), 'x')).set("lanes", lanes);
    return with_part(own, "slab.", slab);
  }

  Recipe plain_for(const Blocks& blocks, std::int64_t lanes, Planner& planner) const {
    return recipe_for(blocks, lanes, planner.plain({blocks.slab_problem()}));
  }
};

}  // namespace

const Strategy& overlap_save_strategy() { return the_strategy<OverlapSaveStrategy>(); }

}  // namespace fftune::detail
