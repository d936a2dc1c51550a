#include "tune/combinations.hpp"

#include <algorithm>
#include <random>

namespace fftune::detail {
namespace {

/// Like an odometer.
void advance_point(const Space& space, Combination& point) {
  for (std::size_t axis = point.size(); axis-- > 0;) {
    if (++point[axis] < space.parameters()[axis].values.size()) return;
    point[axis] = 0;
  }
}

}  // namespace

Recipe recipe_at(const Space& space, const Combination& point) {
  Recipe recipe;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const Parameter& parameter = space.parameters()[axis];
    recipe.set(parameter.name, parameter.values[point[axis]]);
  }
  return recipe;
}

std::optional<Combination> point_of(const Space& space, const Recipe& recipe) {
  if (space.parameters().empty() || recipe.entries().size() != space.parameters().size()) return std::nullopt;
  Combination point;
  for (const Parameter& parameter : space.parameters()) {
    if (!recipe.has(parameter.name)) return std::nullopt;
    const auto value = std::ranges::find(parameter.values, recipe.word(parameter.name));
    if (value == parameter.values.end()) return std::nullopt;
    point.push_back(static_cast<std::uint32_t>(value - parameter.values.begin()));
  }
  return point;
}

double combination_count(const Space& space) {
  double count = space.parameters().empty() ? 0 : 1;
  for (const Parameter& parameter : space.parameters()) count *= static_cast<double>(parameter.values.size());
  return count;
}

void for_each_combination(const Space& space,
                          const std::function<bool(const Combination&, const Recipe&)>& visit,
                          double most_visits) {
  const std::vector<Parameter>& parameters = space.parameters();
  const double count = combination_count(space);
  Combination point(parameters.size());
  Recipe recipe;
  std::mt19937_64 random(parameters.size());
  for (std::int64_t left = static_cast<std::int64_t>(std::min(count, most_visits)); left > 0; --left) {
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      recipe.set(parameters[axis].name, parameters[axis].values[point[axis]]);
    }
    if (space.allows(recipe) && !visit(point, recipe)) return;
    advance_point(space, point);
    for (std::size_t axis = 0; count > most_visits && axis < point.size(); ++axis) {
      point[axis] = static_cast<std::uint32_t>(random() % parameters[axis].values.size());
    }
  }
}

std::optional<Recipe> find_candidate(const Space& space, const std::function<bool(const Recipe&)>& passes) {
  for (const Recipe& recipe : space.listed()) {
    if (passes(recipe)) return recipe;
  }
  std::optional<Recipe> found;
  for_each_combination(space, [&](const Combination&, const Recipe& recipe) {
    if (passes(recipe)) found = recipe;
    return !found;
  });
  return found;
}

std::vector<std::int64_t> doublings_and(std::int64_t last) {
  std::vector<std::int64_t> values = doublings(1, last);
  if (values.back() != last) values.push_back(last);
  return values;
}

std::string identity_text(const Recipe& recipe) {
  std::vector<Recipe::Entry> entries = recipe.entries();
  std::ranges::sort(entries);
  std::string text;
  for (const auto& [name, value] : entries) text.append(name).append("=").append(value).append(" ");
  return text;
}

}  // namespace fftune::detail
