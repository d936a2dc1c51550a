#include "fftune/space.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "fftune/error.hpp"
#include "tune/combinations.hpp"

namespace fftune {

Space& Space::add(std::string name, const std::vector<std::int64_t>& values) {
  std::vector<std::string> words;
  words.reserve(values.size());
  for (const std::int64_t value : values) words.push_back(std::to_string(value));
  return add_words(std::move(name), std::move(words));
}

Space& Space::add_words(std::string name, std::vector<std::string> words) {
  if (words.empty()) throw InputError("the parameter '" + name + "' has no values");
  if (std::ranges::count(parameters_, name, &Parameter::name) != 0) {
    throw InputError("the parameter '" + name + "' is added twice");
  }
  Parameter parameter{std::move(name), {}};
  std::set<std::string> seen;
  for (std::string& word : words) {
    Recipe().set(parameter.name, word);  // throws for what no recipe could hold
    if (seen.insert(word).second) parameter.values.push_back(std::move(word));
  }
  parameters_.push_back(std::move(parameter));
  return *this;
}

Space& Space::require(Constraint constraint) {
  if (!constraint) throw InputError("a constraint is empty");
  constraints_.push_back(std::move(constraint));
  return *this;
}

Space& Space::list(Recipe recipe) {
  listed_.push_back(std::move(recipe));
  return *this;
}

bool Space::contains(const Recipe& recipe) const {
  return std::ranges::count(listed_, recipe) != 0 || (detail::point_of(*this, recipe) && allows(recipe));
}

bool Space::allows(const Recipe& recipe) const {
  return std::ranges::all_of(constraints_, [&](const Constraint& holds) { return holds(recipe); });
}

std::vector<std::int64_t> steps(std::int64_t first, std::int64_t last, std::int64_t step) {
  constexpr std::uint64_t kMaxValues = 1 << 16;
  if (step <= 0) throw InputError("a step must be positive, not " + std::to_string(step));
  if (last < first) return {};
  const std::uint64_t gaps = (static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first)) /
                             static_cast<std::uint64_t>(step);
  if (gaps >= kMaxValues) throw InputError("a parameter takes at most 65536 values; use a larger step");
  std::vector<std::int64_t> values{first};
  while (values.size() <= gaps) values.push_back(values.back() + step);
  return values;
}

std::vector<std::int64_t> doublings(std::int64_t first, std::int64_t last) {
  if (first <= 0) throw InputError("doublings must start above zero, not at " + std::to_string(first));
  if (last < first) return {};
  std::vector<std::int64_t> values{first};
  while (values.back() <= last / 2) values.push_back(2 * values.back());
  return values;
}

}  // namespace fftune
