#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fft/transform.hpp"
#include "fftune/recipe.hpp"
#include "fftune/space.hpp"
#include "graph/members.hpp"

namespace fftune::detail {

class Planner;

/// A problem to find recipes for, and what bounds the search.
struct Task {
  static constexpr std::size_t kUnlimited = SIZE_MAX / 4;

  Description problem;
  /// The values to which the user narrowed parameters.
  std::vector<Parameter> narrowing{};
  std::size_t budget = kUnlimited;
  std::size_t room = kUnlimited;  ///< what the arrays of a sweep leave of the budget
  /// If set, the budget is a workspace, which holds only scratch. Tables must fit this instead.
  std::optional<std::size_t> table_budget{};
  Footprint beside{};  ///< what the plan needs besides its transform, with which it shares the scratch
  std::size_t filter_scratch = 0;  ///< of that scratch, what the transform cannot use

  /// The part of the problem that is timed. Tiles too wide for it would be timed as something else.
  Description sample = problem;
  int dim = kBatchDim;  ///< to tile
  int host_threads = 1;
  bool is_part = false;      ///< of a larger problem, so there is no plain way to run it
  bool shows_tiles = false;  ///< to a user's callbacks: they are whole members, in the problem's own layout
  bool has_taps = false;     ///< of a short filter, which only a plan's root can be given
  double time_share = 1;     ///< of the time limit, where a plan takes several sweeps

  /// What a transform takes of the budget.
  std::size_t charge(Footprint own) const;
  /// What a whole plan does, with its filters.
  std::size_t charge_for_plan(Footprint all) const;
};

/// A strategy's first recipes, most promising first, or why it has none.
struct Offer {
  std::vector<Recipe> recipes;
  std::string declined_because{};
  std::size_t yields = 0;  ///< its first recipe ranks behind so many of each other strategy's
};

/// One way to compute transforms. Strategies hold no state, and are listed in one table.
///
/// Most write `strategy=NAME` and their parameters. A wrapper instead adds words to the recipe of its child.
/// Either kind gets children, and their recipes, from the planner.
class Strategy {
 public:
  virtual ~Strategy() = default;

  virtual std::string_view name() const = 0;
  /// Part of a cached timing's versions, unless 0. Raise it when old timings no longer describe the code.
  virtual int version(const Description& /*problem*/) const { return 0; }
  /// The planner asks nothing else of a strategy about a problem that it does not suit.
  virtual bool suits(const Description& problem) const { return is_on_device(problem); }
  /// A wrapper's own words, in the order that they are written.
  virtual std::span<const std::string_view> words() const { return {}; }
  /// Whether the recipe is for this strategy to make. The first in the table that says so does.
  virtual bool claims(const Recipe& recipe) const { return recipe.word("strategy") == name(); }
  /// Throws InputError, with the reason, unless the recipe is safe to run: it may come from any cache file.
  virtual std::shared_ptr<Transform> make(const Description& problem, const Recipe& recipe,
                                          Planner& planner) const = 0;

  /// The recipe with any values that this strategy leaves out as defaults. Those of others pass unchanged.
  virtual Recipe with_defaults(const Recipe& recipe) const { return recipe; }

  /// What a careful user would write, if this strategy is that. It must be quick to find.
  virtual std::optional<Recipe> plain(const Task& /*task*/, Planner& /*planner*/) const { return {}; }
  virtual Offer offer(const Task& task, Planner& planner) const = 0;
  /// What to try next. Timings come fastest first: a wrapper gets all, and others their own.
  virtual std::vector<Recipe> refine(const Task& /*task*/, std::span<const Timing> /*timings*/,
                                     Planner& /*planner*/) const {
    return {};
  }

  /// Wrappers only: what to try in place of a recipe that any strategy has proposed.
  virtual std::vector<Recipe> wrap(const Task& /*task*/, const Recipe& recipe, Planner& /*planner*/) const {
    return {recipe};
  }
  /// The recipe, cut down until it fits the task's budget, or else as far as it goes. It may be any
  /// strategy's.
  virtual std::optional<Recipe> shrink(const Task& /*task*/, const Recipe& /*recipe*/,
                                       Planner& /*planner*/) const {
    return {};
  }

  /// When a problem is too large to tune whole, and this strategy should divide() it.
  enum class Divides { never, beyond_budget, always };
  virtual Divides divides(const Description& /*problem*/) const { return Divides::never; }
  /// Gives the winner of a part, as a problem of its own, within a budget. Throws OutOfMemory.
  using TunePart = std::function<Recipe(const Description& part, std::size_t budget)>;
  /// A recipe within the task's budget, put together from the winners of its parts. Throws OutOfMemory.
  virtual Recipe divide(const Task& /*task*/, const TunePart& /*tune*/, Planner& /*planner*/) const {
    return {};
  }
};

}  // namespace fftune::detail
