#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "fftune/tunable.hpp"

namespace fftune::detail {

/// The numbers that the user narrowed `name` to, or else `values`.
std::vector<std::int64_t> narrowed_values_or(const std::vector<Parameter>& narrowing, std::string_view name,
                                             std::vector<std::int64_t> values);

/// Whether it names more than strategies. Someone who lists values wants to see them all timed.
bool lists_values(const std::vector<Parameter>& narrowing);

/// Whether the recipe gives each narrowed parameter one of its values.
bool admits(const std::vector<Parameter>& narrowing, const Recipe& recipe);
/// The same, counting the values that the tunable leaves out.
bool admits(const Tunable& tunable, const std::vector<Parameter>& narrowing, const Recipe& recipe);

/// The candidates that the narrowing admits.
Space narrowed(const Space& space, const std::vector<Parameter>& narrowing);
Space narrowed_space(const Tunable& tunable, const std::vector<Parameter>& narrowing);

}  // namespace fftune::detail
