#include "fft/kernels/lower/variant.hpp"

#include <algorithm>
#include <array>

#include "fftune/error.hpp"

namespace fftune::passes {
namespace {

struct Number {
  const char* name;
  int Variant::* field;
  int least;
  int most;
  bool always_written;
};

constexpr std::array<Number, 10> kNumbers{{{"ept", &Variant::ept, 1, 128, true},
                                           {"fpb", &Variant::fpb, 1, 1 << 14, true},
                                           {"block", &Variant::block, 32, 1024, true},
                                           {"cluster", &Variant::cluster, 1, 16, false},
                                           {"resident", &Variant::resident, 1, 32, false},
                                           {"grid", &Variant::grid, 0, 1 << 30, false},
                                           {"stripes", &Variant::stripes, 1, 32, false},
                                           {"ahead", &Variant::ahead, 0, 1 << 14, false},
                                           {"lag", &Variant::lag, 0, 1 << 20, false},
                                           {"group", &Variant::group, 1, 1 << 20, false}}};

struct Switch {
  const char* name;
  bool Variant::* field;
};

constexpr std::array<Switch, 9> kSwitches{{{"stage_in", &Variant::stage_in},
                                           {"stage_out", &Variant::stage_out},
                                           {"stored_twiddles", &Variant::stored_twiddles},
                                           {"streaming", &Variant::streaming},
                                           {"wide", &Variant::wide},
                                           {"overlap", &Variant::overlap},
                                           {"reuse", &Variant::reuse},
                                           {"paired", &Variant::paired},
                                           {"async", &Variant::async}}};

int value_within(const Recipe& recipe, const std::string& name, int least, int most) {
  const std::int64_t value = recipe[name];
  if (value < least || value > most) {
    throw InputError(name + " is from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return static_cast<int>(value);
}

}  // namespace

bool Variant::operator==(const Variant& other) const {
  const auto agrees = [&](const auto& entry) { return this->*entry.field == other.*entry.field; };
  return factors == other.factors && std::all_of(kNumbers.begin() + 1, kNumbers.end(), agrees) &&
         std::ranges::all_of(kSwitches, agrees);
}

void write_variant(const Variant& variant, const std::string& suffix, Recipe& recipe) {
  const Variant defaults;
  recipe.set("fft" + suffix, factors_text(variant.factors));
  for (const Number& number : kNumbers) {
    const int value = variant.*number.field;
    if (number.always_written || value != defaults.*number.field) recipe.set(number.name + suffix, value);
  }
  for (const Switch& option : kSwitches) {
    const bool value = variant.*option.field;
    if (value != defaults.*option.field) recipe.set(option.name + suffix, value ? 1 : 0);
  }
}

Variant read_variant(const Recipe& recipe, const std::string& suffix) {
  Variant variant{parse_factors(recipe.word("fft" + suffix))};
  for (const Number& number : kNumbers) {
    if (!number.always_written && !recipe.has(number.name + suffix)) continue;
    variant.*number.field = value_within(recipe, number.name + suffix, number.least, number.most);
  }
  for (const Switch& option : kSwitches) {
    if (!recipe.has(option.name + suffix)) continue;
    variant.*option.field = value_within(recipe, option.name + suffix, 0, 1) == 1;
  }
  return variant;
}

Recipe with_variant_defaults(const Recipe& recipe) {
  constexpr std::string_view kFactorsName = "fft";
  const Variant defaults;
  Recipe whole = recipe;
  for (const Recipe::Entry& entry : recipe.entries()) {
    if (!entry.first.starts_with(kFactorsName)) continue;
    const auto add = [&](const auto& choice) {
      const std::string name = choice.name + entry.first.substr(kFactorsName.size());
      if (!whole.has(name)) whole.set(name, std::int64_t{defaults.*choice.field});
    };
    std::ranges::for_each(kNumbers, add);
    std::ranges::for_each(kSwitches, add);
  }
  return whole;
}

bool is_variant_name(std::string_view name) {
  const auto has_name = [&](const auto& entry) { return entry.name == name; };
  return name == "fft" || std::ranges::any_of(kNumbers, has_name) || std::ranges::any_of(kSwitches, has_name);
}

}  // namespace fftune::passes
