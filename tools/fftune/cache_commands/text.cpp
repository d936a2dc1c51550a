#include "cache_commands/text.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>

namespace fftune::cli::inspect {

std::string device_text(const cache::Device& device) {
  if (device.arch == "host") return fmt::format("host {} {}T", device.model, device.units);
  return fmt::format("{} {} {}SM {}GiB{}{}", device.model, device.arch, device.units, device.memory_mib >> 10,
                     device.link.empty() ? "" : " ", device.link);
}

std::string date_text(std::int64_t unix_seconds) {
  const std::time_t time = unix_seconds;
  std::tm parts{};
  std::array<char, 32> text{};
  if (gmtime_r(&time, &parts) == nullptr) return "-";
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M", &parts)};
}

std::string bytes_text(std::int64_t bytes) { return format_bytes(static_cast<std::uint64_t>(bytes)); }

std::string counted(std::int64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", count, noun, noun.ends_with('s') ? "es" : "s");
}

std::string caveats_of(const cache::Record& record, bool is_stale) {
  std::string text = is_stale ? ", stale" : "";
  if (!record.narrowing.empty()) text += ", only " + record.narrowing;
  if (record.provisional) text += ", provisional";
  if (!record.complete) text += ", cut short";
  return text.erase(0, 2);
}

void warn_of_provisional(std::int64_t count, std::string_view where) {
  if (count == 0) return;
  print_note(
      fmt::format("{} has {}, timed on a busy device; 'fftune tune --mode retune' on an idle one replaces {}",
                  where, counted(count, "provisional winner"), count == 1 ? "it" : "them"));
}

JsonObject key_fields(const cache::Key& key) {
  JsonObject fields;
  fields.add("problem", key.problem).add("device", device_text(key.device));
  return fields;
}

std::map<std::string, std::string> named_values(std::string_view text) {
  std::map<std::string, std::string> values;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    const std::string_view name = word.substr(0, word.find('='));
    if (!word.empty()) values.emplace(name, word.substr(std::min(name.size() + 1, word.size())));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return values;
}

bool is_same_recipe(std::string_view a, std::string_view b) {
  return a == b || named_values(a) == named_values(b);
}

}  // namespace fftune::cli::inspect
