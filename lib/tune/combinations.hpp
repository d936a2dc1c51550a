#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fftune/space.hpp"

namespace fftune::detail {

/// A combination, as the position of each parameter's value in its list.
using Combination = std::vector<std::uint32_t>;

Recipe recipe_at(const Space& space, const Combination& point);
/// Nothing unless the recipe is one of the space's combinations; constraints are not asked.
std::optional<Combination> point_of(const Space& space, const Recipe& recipe);

/// Of combinations, before constraints. 0 without parameters.
double combination_count(const Space& space);

/// Visits the combinations that meet the constraints, in order, until `visit` gives false. Of a space with
/// more than `most_visits`, it sees only that many, drawn at random.
void for_each_combination(const Space& space,
                          const std::function<bool(const Combination&, const Recipe&)>& visit,
                          double most_visits = 1 << 20);

/// The first listed recipe or combination that passes.
std::optional<Recipe> find_candidate(const Space& space, const std::function<bool(const Recipe&)>& passes);

/// The powers of two below `last`, and then `last`.
std::vector<std::int64_t> doublings_and(std::int64_t last);

/// Text that equal recipes share, whatever the order of their entries.
std::string identity_text(const Recipe& recipe);

}  // namespace fftune::detail
