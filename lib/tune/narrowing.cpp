#include "tune/narrowing.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

namespace fftune::detail {
namespace {

bool has_value(const Parameter& parameter, const std::string& value) {
  return std::ranges::find(parameter.values, value) != parameter.values.end();
}

/// Nothing if no combination is left.
std::optional<std::vector<Parameter>> narrowed_parameters(std::vector<Parameter> parameters,
                                                          const std::vector<Parameter>& narrowing) {
  for (const Parameter& wanted : narrowing) {
    const auto own = std::ranges::find(parameters, wanted.name, &Parameter::name);
    if (own == parameters.end()) return std::nullopt;
    std::erase_if(own->values, [&](const std::string& value) { return !has_value(wanted, value); });
    if (own->values.empty()) return std::nullopt;
  }
  return parameters;
}

Space narrowed_by(const Space& space, const std::vector<Parameter>& narrowing,
                  const Space::Constraint& is_admitted) {
  if (narrowing.empty()) return space;
  Space result;
  for (const Recipe& recipe : space.listed()) {
    if (is_admitted(recipe)) result.list(recipe);
  }
  if (const auto parameters = narrowed_parameters(space.parameters(), narrowing)) {
    for (const Parameter& parameter : *parameters) result.add_words(parameter.name, parameter.values);
    result.require([space](const Recipe& recipe) { return space.allows(recipe); });
  }
  return result;
}

}  // namespace

std::vector<std::int64_t> narrowed_values_or(const std::vector<Parameter>& narrowing, std::string_view name,
                                             std::vector<std::int64_t> values) {
  const auto found = std::ranges::find(narrowing, name, &Parameter::name);
  if (found == narrowing.end()) return values;
  values.clear();
  for (const std::string& word : found->values) {
    std::from_chars(word.data(), word.data() + word.size(), values.emplace_back());
  }
  return values;
}

bool lists_values(const std::vector<Parameter>& narrowing) {
  return std::ranges::any_of(narrowing, [](const Parameter& one) { return one.name != "strategy"; });
}

bool admits(const std::vector<Parameter>& narrowing, const Recipe& recipe) {
  return std::ranges::all_of(narrowing, [&](const Parameter& wanted) {
    if (recipe.has(wanted.name)) return has_value(wanted, recipe.word(wanted.name));
    // A recipe of several passes numbers its names from 1.
    int pass = 1;
    for (; recipe.has(wanted.name + std::to_string(pass)); ++pass) {
      if (!has_value(wanted, recipe.word(wanted.name + std::to_string(pass)))) return false;
    }
    return pass > 1;
  });
}

bool admits(const Tunable& tunable, const std::vector<Parameter>& narrowing, const Recipe& recipe) {
  return narrowing.empty() || admits(narrowing, tunable.with_defaults(recipe));
}

Space narrowed(const Space& space, const std::vector<Parameter>& narrowing) {
  return narrowed_by(space, narrowing, [&](const Recipe& recipe) { return admits(narrowing, recipe); });
}

Space narrowed_space(const Tunable& tunable, const std::vector<Parameter>& narrowing) {
  return narrowed_by(tunable.space(), narrowing,
                     [&](const Recipe& recipe) { return admits(tunable, narrowing, recipe); });
}

}  // namespace fftune::detail
