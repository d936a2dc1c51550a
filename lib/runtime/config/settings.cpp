#include "runtime/config/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <map>

#include "cache/store.hpp"
#include "device/memory_gate.hpp"
#include "fftune/error.hpp"
#include "problem/spelling.hpp"
#include "runtime/config/environment.hpp"
#include "runtime/config/log.hpp"
#include "runtime/profile.hpp"

namespace fftune {
namespace {

constexpr std::array<const char*, 6> kModeWords{"tune", "cache-only", "strict", "retune", "off", "adaptive"};

}  // namespace

const char* to_string(Mode mode) noexcept { return kModeWords[static_cast<std::size_t>(mode)]; }

Mode parse_mode(std::string_view word) {
  std::string plain = detail::lower_case(word);
  std::ranges::replace(plain, '_', '-');
  const auto found = std::ranges::find(kModeWords, plain);
  if (found != kModeWords.end()) return static_cast<Mode>(found - kModeWords.begin());
  throw InputError(
      fmt::format("'{}' is not a mode: give tune, adaptive, cache-only, strict, retune or off", word));
}

}  // namespace fftune

namespace fftune::detail {
namespace {

struct CountSetting {
  const char* parameter;
  const char* variable;
  std::vector<std::int64_t> Options::* field;
};

constexpr std::array<CountSetting, 6> kCountSettings{{
    {"tile", "FFTUNE_TILE", &Options::tile},
    {"streams", "FFTUNE_STREAMS", &Options::streams},
    {"block", "FFTUNE_BLOCK", &Options::block},
    {"grid", "FFTUNE_GRID", &Options::grid},
    {"ept", "FFTUNE_EPT", &Options::ept},
    {"fpb", "FFTUNE_FPB", &Options::fpb},
}};

/// The field if it is set, else the parsed variable.
template <class Value, class Parse>
std::optional<Value> field_or_variable(const std::optional<Value>& field, const char* variable, Parse parse) {
  if (field) return field;
  const std::optional<std::string> text = environment_value(variable);
  if (!text) return std::nullopt;
  try {
    return parse(*text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", variable, error.what()));
  }
}

template <class Item, class Parse>
std::vector<Item> list_or_variable(const std::vector<Item>& field, const char* variable, Parse parse) {
  return field.empty() ? field_or_variable<std::vector<Item>>({}, variable, parse).value_or(field) : field;
}

std::optional<double> seconds_setting(std::optional<double> field, const char* name, const char* variable) {
  const bool is_valid = field.value_or(0) >= 0;  // false for NaN
  if (!is_valid)
    throw InputError(fmt::format("{} must be zero or more seconds, not {}", name, field.value_or(0)));
  return field_or_variable(field, variable, parse_seconds);
}

std::vector<std::string> strategy_words(std::string_view text) {
  std::vector<std::string> words = split_list(lower_case(text), ", ");
  if (words.empty() || text.find('=') != std::string_view::npos) {
    throw InputError(
        fmt::format("'{}' is not a strategy's name or a list of them, such as cufft,block", text));
  }
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());
  return words;
}

std::vector<std::string> sorted_words(std::vector<std::int64_t> values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  std::vector<std::string> words(values.size());
  std::ranges::transform(values, words.begin(), [](std::int64_t value) { return std::to_string(value); });
  return words;
}

std::vector<Parameter> narrowing_setting(const Options& options) {
  std::map<std::string, std::vector<std::int64_t>> numbers = options.only;
  for (const auto& [parameter, variable, field] : kCountSettings) {
    const auto& given = (options.*field).empty() ? numbers[parameter] : options.*field;
    if (std::ranges::any_of(given, [](std::int64_t value) { return value <= 0; })) {
      throw InputError(fmt::format("{} takes positive integers, not {}", parameter, std::ranges::min(given)));
    }
    numbers[parameter] = list_or_variable(given, variable, parse_counts);
  }
  std::vector<Parameter> narrowing;
  for (const auto& [name, values] : numbers) {
    if (!values.empty()) narrowing.push_back({name, sorted_words(values)});
  }
  const auto strategies = list_or_variable(options.strategy, "FFTUNE_STRATEGY", strategy_words);
  if (!strategies.empty()) narrowing.push_back({"strategy", strategy_words(join_list(strategies, ","))});
  std::ranges::sort(narrowing, {}, &Parameter::name);
  return narrowing;
}

/// A level set in code lasts, even through later calls whose options leave it unset.
std::string apply_log_setting(const std::optional<std::string>& field) {
  static std::atomic<bool> set_in_code{false};
  const std::string word = lower_case(field.value_or(environment_value("FFTUNE_LOG").value_or("warn")));
  if (!field && set_in_code) return word;
  if (!set_log_level(word)) {
    throw InputError(
        fmt::format("{}: '{}' is not a level: give trace, debug, info, warn, error, critical or off",
                    field ? "log" : "FFTUNE_LOG", word));
  }
  if (field) set_in_code = true;
  return word;
}

/// Likewise for the profile.
std::string apply_profile_setting(const std::optional<std::string>& field) {
  static std::atomic<bool> set_in_code{false};
  const std::string path = field.value_or(environment_value("FFTUNE_PROFILE").value_or(""));
  if (!path.empty() && (field || !set_in_code)) start_profile(path);
  if (field) set_in_code = true;
  return path;
}

std::string narrowed_values(const Settings& settings, std::string_view name) {
  const auto found = std::ranges::find(settings.narrowing, name, &Parameter::name);
  return found == settings.narrowing.end() ? "" : join_list(found->values, ",");
}

}  // namespace

void narrow(Options& options, const std::string& name, std::string_view values) {
  const auto* const setting = std::ranges::find(kCountSettings, name, &CountSetting::parameter);
  if (name == "strategy") {
    options.strategy = strategy_words(values);
  } else if (setting != kCountSettings.end()) {
    options.*setting->field = parse_counts(values);
  } else {
    std::vector<std::int64_t>& numbers = options.only[name] = {};
    for (const std::string& item : split_list(values, ",")) numbers.push_back(parse_number(item, values));
  }
}

Settings resolve(const Options& options) {
  Settings settings;
  settings.log = apply_log_setting(options.log);
  warn_of_unknown_variables();
  settings.mode = field_or_variable(options.mode, "FFTUNE_MODE", parse_mode).value_or(settings.mode);
  settings.cache = options.cache.value_or(environment_value("FFTUNE_CACHE").value_or(""));
  if (settings.cache.empty()) settings.cache = cache::default_path();
  settings.site_cache =
      options.site_cache.value_or(split_list(environment_value("FFTUNE_SITE_CACHE").value_or(""), ":"));
  const std::optional<double> limit = seconds_setting(options.time_limit, "time_limit", "FFTUNE_TIME_LIMIT");
  settings.time_limit = limit.value_or(settings.time_limit);
  settings.is_time_limit_given = limit.has_value();
  settings.total_time_limit =
      seconds_setting(options.total_time_limit, "total_time_limit", "FFTUNE_TOTAL_TIME_LIMIT");
  settings.memory =
      field_or_variable(options.memory, "FFTUNE_MEMORY", MemoryLimit::parse).value_or(settings.memory);
  settings.narrowing = narrowing_setting(options);
  settings.profile = apply_profile_setting(options.profile);
  return settings;
}

std::vector<std::pair<std::string, std::string>> describe(const Settings& settings) {
  std::vector<std::pair<std::string, std::string>> values{
      {"FFTUNE_MODE", to_string(settings.mode)},
      {"FFTUNE_CACHE", settings.cache.empty() ? ":memory:" : settings.cache},
      {"FFTUNE_SITE_CACHE", join_list(settings.site_cache, ":")},
      {"FFTUNE_TIME_LIMIT", fmt::format("{:g}", settings.time_limit)},
      {"FFTUNE_TOTAL_TIME_LIMIT",
       settings.total_time_limit ? fmt::format("{:g}", *settings.total_time_limit) : ""},
      {"FFTUNE_MEMORY", settings.memory.text()}};
  for (const CountSetting& count : kCountSettings) {
    values.emplace_back(count.variable, narrowed_values(settings, count.parameter));
  }
  values.emplace_back("FFTUNE_STRATEGY", narrowed_values(settings, "strategy"));
  values.emplace_back("FFTUNE_LOG", settings.log);
  values.emplace_back("FFTUNE_PROFILE", settings.profile);
  return values;
}

std::size_t budget_for(int device, const Settings& settings, const Allocator* allocator) {
  const std::optional<std::size_t> free_bytes = free_memory(device);
  if (!free_bytes) {
    warn_once(
        fmt::format("the device does not report its free memory; assuming {} MiB, so tiles will be small",
                    kAssumedFreeBytes >> 20));
  }
  const std::size_t known = free_bytes.value_or(kAssumedFreeBytes);
  const std::size_t idle = allocator != nullptr ? allocator->idle_bytes() : 0;
  return memory_budget(settings.memory,
                       known + std::min(idle, std::numeric_limits<std::size_t>::max() - known));
}

}  // namespace fftune::detail
