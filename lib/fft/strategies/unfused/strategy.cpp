#include <algorithm>
#include <array>
#include <ranges>
#include <string>
#include <utility>

#include "device/bytes.hpp"
#include "fft/recipe_words.hpp"
#include "fft/strategies/table.hpp"
#include "fft/strategies/unfused/summed_spectra.hpp"
#include "fft/strategies/unfused/transform.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

using unfused::capacity_for;

/// A larger work array is no faster.
constexpr std::size_t kUsualWorkBytes = 256 * kMiB;

/// The values of the word `fuses`, with those that save the most trips through memory first.
constexpr std::array<std::pair<std::string_view, Fused>, 6> kFusings{{{"load,spectrum", {true, true, false}},
                                                                      {"spectrum,store", {false, true, true}},
                                                                      {"load,store", {true, false, true}},
                                                                      {"spectrum", {false, true, false}},
                                                                      {"load", {true, false, false}},
                                                                      {"store", {false, false, true}}}};

/// The same beside `sums=spectra`, where `spectrum` includes the sum. That leaves two transforms in any case.
constexpr std::array<std::pair<std::string_view, Fused>, 2> kFusingsOfHalves{
    {{"load,spectrum,store", {true, true, true}}, {"load,store", {true, false, true}}}};

constexpr std::array<std::string_view, 4> kOwnWords{"strategy", "sums", "fuses", "members"};

/// Something must be left for this strategy, and a part of an open problem is not open.
bool can_fuse(const Description& problem, Fused fused) {
  if (!convolves(problem) && (fused.spectrum || (fused.load && fused.store))) return false;
  return !problem.any_size || !leaves_pipelines(problem, fused);
}

Fused fused_by(const Description& problem, const Recipe& recipe) {
  if (!recipe.has("fuses")) return {};
  if (recipe.has("sums")) {
    for (const auto& [text, fused] : kFusingsOfHalves) {
      if (recipe.word("fuses") == text) return fused;
    }
    throw InputError("beside sums, fuses is load,store or load,spectrum,store");
  }
  for (const auto& [text, fused] : kFusings) {
    if (recipe.word("fuses") == text && can_fuse(problem, fused)) return fused;
  }
  throw InputError("fuses lists some but not all of the pipeline's load, spectrum and store, in that order");
}

/// The whole problem, or one of its halves.
struct Stretch {
  Description problem;
  std::optional<WorkArray> work;  ///< unless one transform does all of it

  std::span<const Description> transforms() const {
    return work ? std::span<const Description>(work->transforms) : std::span(&problem, 1);
  }
};

std::vector<Stretch> stretches_of(const Description& problem, const Recipe& recipe) {
  if (recipe["members"] < 1) throw InputError("members is at least 1");
  const Fused fused = fused_by(problem, recipe);
  const auto around_transforms = [&](const Description& part, Fused its_fused) {
    return Stretch{part, WorkArray(part, capacity_for(part, its_fused, recipe["members"]), its_fused)};
  };
  if (!recipe.has("sums")) return {around_transforms(problem, fused)};
  if (recipe.word("sums") != "spectra" || !can_sum_spectra(problem))
    throw InputError("sums=spectra is for a convolution whose only output adds up its members as they are");
  const Halves halves(problem);
  return {
      fused.spectrum ? Stretch{halves.forward, {}} : around_transforms(halves.forward, {.load = fused.load}),
      fused.store ? Stretch{halves.inverse, {}} : around_transforms(halves.inverse, {})};
}

std::vector<Description> transforms_for(const Description& problem, const Recipe& recipe) {
  std::vector<Description> transforms;
  for (const Stretch& stretch : stretches_of(problem, recipe))
    std::ranges::copy(stretch.transforms(), std::back_inserter(transforms));
  return transforms;
}

std::string prefix_of(const Description& transform) {
  if (convolves(transform)) return "both.";
  return is_inverse(transform.fft()) ? "inverse." : "forward.";
}

std::int64_t members_within(const Description& problem, Fused fused, std::size_t work_bytes) {
  const auto fitting = static_cast<std::int64_t>(work_bytes / WorkArray(problem, 1).bytes);
  return capacity_for(problem, fused, std::max<std::int64_t>(fitting, 1));
}

/// A last chunk of a few members would cost a plan and launches of its own. So chunks are about equal, and
/// may take an eighth more than `work_bytes`.
std::int64_t even_chunk(const Description& problem, Fused fused, std::size_t work_bytes) {
  const std::int64_t members = member_count(problem.fft());
  const std::int64_t most = members_within(problem, fused, work_bytes + work_bytes / 8);
  const std::int64_t chunks = divide_up(members, most);
  const std::int64_t period = unfused::Chunks(problem, fused, most).period;
  const std::int64_t even =
      std::min(most, capacity_for(problem, fused, divide_up(members, chunks * period) * period));
  return divide_up(members, even) == chunks ? even : most;
}

/// Without the words of its transforms.
Recipe own_words(const Description& problem, std::string_view fuses, bool sums = false) {
  Recipe recipe = Recipe().set("strategy", "unfused");
  if (sums) recipe.set("sums", "spectra");
  if (!fuses.empty()) recipe.set("fuses", fuses);
  return recipe.set("members", even_chunk(problem, fused_by(problem, recipe), kUsualWorkBytes));
}

template <class Choose>
Recipe with_transforms(const Description& problem, const Recipe& own, const Choose& choose) {
  Recipe recipe = around({}, own, kOwnWords);
  for (const Description& transform : transforms_for(problem, own))
    recipe = with_part(recipe, prefix_of(transform), choose(Task{transform}));
  return recipe;
}

/// Nothing unless our FFT kernels take each of the transforms.
std::optional<Recipe> with_our_kernels(const Description& problem, const Recipe& own, Planner& planner) {
  bool is_taken = true;
  Recipe recipe = with_transforms(problem, own, [&](const Task& part) {
    Recipe ours = is_taken ? planner.first_of_our_own(part) : Recipe();
    is_taken = is_taken && ours != planner.plain(part);
    return ours;
  });
  return is_taken ? std::optional(recipe) : std::nullopt;
}

/// The recipe that leaves the most to our FFT kernels, if they take any of the pipeline.
std::optional<Recipe> most_fused(const Description& problem, Planner& planner) {
  for (const auto& [text, fused] : kFusings) {
    if (!can_fuse(problem, fused)) continue;
    if (auto recipe = with_our_kernels(problem, own_words(problem, text), planner)) return recipe;
  }
  return std::nullopt;
}

void add_summing_recipes(const Description& problem, Planner& planner, std::vector<Recipe>& recipes) {
  for (const auto& [text, fused] : kFusingsOfHalves) {
    if (auto recipe = with_our_kernels(problem, own_words(problem, text, true), planner))
      recipes.push_back(*std::move(recipe));
  }
  recipes.push_back(with_transforms(problem, own_words(problem, "", true),
                                    [&](const Task& part) { return planner.plain(part); }));
}

/// Bisects, keeping only a chunk that was seen to fit: work areas need not grow steadily.
Recipe within(const Task& task, std::size_t budget, Recipe recipe, Planner& planner) {
  const auto fits = [&](std::int64_t members) {
    return planner.memory(task, Recipe(recipe).set("members", members)) <= budget;
  };
  if (fits(recipe["members"])) return recipe;
  const Fused fused = fused_by(task.problem, recipe);
  std::int64_t members = 1;
  // Asking cuFFT is slow, and the last eighth gains nothing.
  for (std::int64_t too_many = std::min(recipe["members"], members_within(task.problem, fused, budget) + 1);
       members + 1 + members / 8 < too_many;) {
    const std::int64_t middle = members + (too_many - members) / 2;
    (fits(middle) ? members : too_many) = middle;
  }
  return recipe.set("members", capacity_for(task.problem, fused, members));
}

/// The best recipe with others for one of its transforms, which is searched as a problem of its own.
void add_variants(const Description& problem, const Recipe& best, const Description& transform,
                  std::span<const Timing> timings, Planner& planner, std::vector<Recipe>& recipes) {
  constexpr std::size_t kMostOffers = 8;
  const std::string prefix = prefix_of(transform);
  const auto with_own = [&](const Recipe& own) {
    return with_transforms(problem, best, [&](const Task& part) {
      return prefix_of(part.problem) == prefix ? own : part_in(best, prefix_of(part.problem));
    });
  };
  const auto without_own = [&](Recipe recipe) {
    const Recipe own = part_in(recipe, prefix);
    for (const auto& [name, value] : own.entries()) recipe.erase(prefix + name);
    return recipe;
  };
  std::vector<Timing> alike;
  for (const auto& [recipe, time_ms] : timings) {
    if (without_own(recipe) == without_own(best)) alike.push_back({part_in(recipe, prefix), time_ms});
  }
  const Task task{transform};
  const std::vector<Recipe> offers = planner.offers(task, true);
  for (const Recipe& own : offers | std::views::take(kMostOffers)) recipes.push_back(with_own(own));
  for (const Recipe& own : planner.next(task, alike)) recipes.push_back(with_own(own));
}

class UnfusedStrategy final : public Strategy {
 public:
  std::string_view name() const override { return "unfused"; }
  int version(const Description& problem) const override { return is_bare(problem) ? 0 : 1; }
  bool suits(const Description& problem) const override { return is_on_device(problem) && !is_bare(problem); }

  std::shared_ptr<Transform> make(const Description& problem, const Recipe& recipe,
                                  Planner& planner) const override {
    std::vector<Stretch> stretches = stretches_of(problem, recipe);
    Transform::Children made;
    std::size_t words = around({}, recipe, kOwnWords).entries().size();
    for (Stretch& stretch : stretches) {
      Transform::Children transforms;
      bool has_cufft = false;
      for (const Description& transform : stretch.transforms()) {
        const Recipe part = part_in(recipe, prefix_of(transform));
        if (claims(part)) throw InputError("a transform of unfused is not unfused itself");
        has_cufft = has_cufft || says(part, "strategy", "cufft");
        words += part.entries().size();
        transforms.push_back(planner.make(transform, part));
      }
      made.push_back(!stretch.work ? transforms.front()
                                   : std::make_shared<UnfusedTransform>(
                                         stretch.problem, recipe["members"], *std::move(stretch.work),
                                         std::move(transforms), has_cufft, planner));
    }
    if (words != recipe.entries().size()) {
      throw InputError(
          "unfused takes members, fuses, sums, and forward.*, inverse.* or both.* for each transform that it "
          "runs");
    }
    return made.size() == 1 ? made.front() : run_in_turn(stretches.front().problem, std::move(made));
  }

  std::optional<Recipe> plain(const Task& task, Planner& planner) const override {
    return with_transforms(task.problem, own_words(task.problem, ""),
                           [&](const Task& part) { return planner.plain(part); });
  }

  /// Around cuFFT; around our kernels; and those in chunks that stay in L2 from one step to the next. Our
  /// kernels get all that they take of the pipeline, unless that is the whole of a plain one.
  Offer offer(const Task& task, Planner& planner) const override {
    const Description& problem = task.problem;
    const Recipe baseline = *plain(task, planner);
    const bool is_taken_whole = is_plain(problem) && planner.first_of_our_own(task) != baseline;
    std::optional<Recipe> ours = is_taken_whole ? std::nullopt : most_fused(problem, planner);
    if (!ours)
      ours = with_transforms(problem, baseline,
                             [&](const Task& part) { return planner.first_of_our_own(part); });
    std::vector<Recipe> recipes{baseline, *ours};
    if (can_sum_spectra(problem) && !planner.is_hasty()) add_summing_recipes(problem, planner, recipes);
    const std::int64_t cached = even_chunk(problem, fused_by(problem, *ours), planner.limits.l2_bytes / 3);
    if (2 * cached < (*ours)["members"]) recipes.push_back(Recipe(*ours).set("members", cached));
    if (task.room != Task::kUnlimited) recipes[1] = within(task, task.room, recipes[1], planner);
    return {recipes};
  }

  /// Only where it does what our kernels could not, since they otherwise do better with the whole.
  std::vector<Recipe> refine(const Task& task, std::span<const Timing> timings,
                             Planner& planner) const override {
    const auto best =
        std::ranges::find_if(timings, [](const Timing& one) { return one.recipe.has("fuses"); });
    if (best == timings.end() || !planner.accepts(task.problem, best->recipe)) return {};
    std::vector<Recipe> recipes;
    for (const Description& transform : transforms_for(task.problem, best->recipe))
      add_variants(task.problem, best->recipe, transform, timings, planner, recipes);
    const std::optional<WorkArray> work = stretches_of(task.problem, best->recipe).front().work;
    if (!work) return recipes;
    for (const std::int64_t wanted : {2 * work->capacity, divide_up(work->capacity, 2)})
      recipes.push_back(Recipe(best->recipe).set("members", capacity_for(task.problem, work->fused, wanted)));
    return recipes;
  }

  std::optional<Recipe> shrink(const Task& task, const Recipe& recipe, Planner& planner) const override {
    return claims(recipe) ? std::optional(within(task, task.budget, recipe, planner)) : std::nullopt;
  }
};

}  // namespace

const Strategy& unfused_strategy() { return the_strategy<UnfusedStrategy>(); }

}  // namespace fftune::detail
