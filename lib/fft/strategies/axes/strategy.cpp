#include <algorithm>
#include <string>
#include <utility>

#include "device/bytes.hpp"
#include "fft/planner.hpp"
#include "fft/recipe_words.hpp"
#include "fft/strategies/table.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

std::size_t most_axes(const Problem& problem) { return is_cosine(problem) ? 1 : kMostCufftAxes; }

std::string group_prefix(std::size_t group) { return "group" + std::to_string(group + 1) + "."; }

/// A problem for each group of axes, in the order that they run. One, which has the last axes, goes from the
/// input to the output, and the others work in place. They come after it, but for c2r, where they come
/// before.
struct Groups {
  explicit Groups(const Problem& problem)
      : ends_across(is_halved(problem, Side::input)), copies(ends_across && preserves_input(problem)) {
    for (std::vector<int> left = axes_of(problem); !left.empty();) {
      const auto first = left.end() - static_cast<std::ptrdiff_t>(std::min(left.size(), most_axes(problem)));
      std::vector<int> axes(first, left.end());
      left.erase(first, left.end());
      if (problems.empty()) {
        problems.emplace_back(problem).axes = std::move(axes);
      } else {
        problems.push_back(within_side(problem, ends_across ? Side::input : Side::output, std::move(axes)));
      }
    }
    if (ends_across) std::ranges::reverse(problems);
    if (copies) go_through_a_copy();
    for (Problem& group : problems) group = canonical(group);
  }

  void go_through_a_copy() {
    problems.front().inplace = false;
    problems.front().ostrides.clear();
    for (std::size_t i = 1; i < problems.size(); ++i) {
      problems[i].istrides.clear();
      if (problems[i].inplace) problems[i].ostrides.clear();
    }
    problems.back().overwrite = true;
  }

  bool ends_across;
  bool copies;  ///< the first group writes a packed array in the scratch, on which the others work
  std::vector<Problem> problems;
};

class AxesTransform final : public Transform {
 public:
  AxesTransform(const Groups& groups, Children transforms)
      : Transform(std::move(transforms)),
        ends_across_(groups.ends_across),
        copy_bytes_(groups.copies ? aligned_size(groups.problems.front().output_bytes()) : 0) {}

  Footprint footprint() const override {
    Footprint all;
    for (const auto& group : children()) all = all.with(group->footprint());
    return {all.tables, copy_bytes_ + all.scratch};
  }

  void expect(std::span<const std::int64_t> batches) override {
    for (const auto& group : children()) group->expect(batches);
  }

  void run(const Call& call) override {
    // The input is written only if the problem allows that.
    void* const spectrum = copy_bytes_ > 0 ? call.scratch : const_cast<void*>(call.in);
    Call part = call;
    part.scratch = advanced(call.scratch, copy_bytes_);
    for (const auto& group : children()) {
      part.out = ends_across_ && &group != &children().back() ? spectrum : call.out;
      group->run(part);
      part.in = part.out;
    }
  }

 private:
  bool ends_across_;
  std::size_t copy_bytes_;
};

template <class Choose>
Recipe axes_recipe(const Description& problem, const Choose& choose) {
  Recipe recipe;
  recipe.set("strategy", "axes");
  const Groups groups(problem_of(problem));
  for (std::size_t i = 0; i < groups.problems.size(); ++i) {
    recipe = with_part(recipe, group_prefix(i), choose(Task{groups.problems[i]}));
  }
  return recipe;
}

class AxesStrategy final : public Strategy {
 public:
  std::string_view name() const override { return "axes"; }

  bool suits(const Description& problem) const override {
    return is_on_device(problem) && is_bare(problem) &&
           axes_of(problem.fft()).size() > most_axes(problem.fft());
  }

  std::shared_ptr<Transform> make(const Description& problem, const Recipe& recipe,
                                  Planner& planner) const override {
    const Groups groups(problem_of(problem));
    Transform::Children transforms;
    std::size_t words = 1;
    for (const Problem& group : groups.problems) {
      const Recipe part = part_in(recipe, group_prefix(transforms.size()));
      words += part.entries().size();
      transforms.push_back(planner.make(group, part));
    }
    if (words != recipe.entries().size())
      throw InputError("axes takes group1.* and so on, for each group of axes");
    return std::make_shared<AxesTransform>(groups, std::move(transforms));
  }

  std::optional<Recipe> plain(const Task& task, Planner& planner) const override {
    return axes_recipe(task.problem, [&](const Task& group) { return planner.plain(group); });
  }

  /// Kernels that take all the axes at once make no more trips than those of each group would.
  Offer offer(const Task& task, Planner& planner) const override {
    Offer offer{{*plain(task, planner)}};
    if (planner.first_of_our_own(task) != offer.recipes[0]) return offer;
    const Recipe ours =
        axes_recipe(task.problem, [&](const Task& group) { return planner.first_of_our_own(group); });
    if (ours != offer.recipes[0]) offer.recipes.push_back(ours);
    return offer;
  }
};

}  // namespace

const Strategy& axes_strategy() { return the_strategy<AxesStrategy>(); }

}  // namespace fftune::detail
