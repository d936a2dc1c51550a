#include "cache/shipped.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>

#include "cache/embedded.hpp"
#include "cache/export_format.hpp"
#include "cache/fields.hpp"
#include "cache/merge.hpp"

namespace fftune::detail::cache {
namespace {

/// Parses only the lines that mention the family, so that a miss does not pay for the whole file.
std::vector<Entry> entries_of_family(const Key& key, std::string_view text) {
  const std::string mention = '"' + key.family + '"';
  std::vector<Entry> entries;
  for (std::size_t at = text.find(mention); at != std::string_view::npos; at = text.find(mention, at)) {
    const std::size_t begin = text.rfind('\n', at) + 1;
    at = std::min(text.find('\n', at), text.size());
    Entry entry = parse_export_line(text.substr(begin, at - begin));
    if (entry.key.family == key.family && entry.key.device.arch == key.device.arch) {
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

std::vector<Trial> runners_up(Record record) {
  constexpr std::size_t kMost = 3;
  std::erase_if(record.trials, [&](const Trial& trial) {
    return trial.status != Status::finalist ||
           std::ranges::count(record.winners, trial.recipe, &Winner::recipe) > 0;
  });
  std::ranges::stable_sort(record.trials, {}, &Trial::time_ms);
  record.trials.resize(std::min(record.trials.size(), kMost));
  return std::move(record.trials);
}

/// Leaves five digits, which keeps the text short.
template <class Row>
void round_numbers(Row& row) {
  for_each_field(row, []<class Value>(const char*, Value& value) {
    if constexpr (std::is_same_v<Value, double>) {
      std::array<char, 32> text{};
      const auto written = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, 4);
      std::from_chars(text.begin(), written.ptr, value);
    }
  });
}

}  // namespace

std::optional<Entry> for_shipping(const Entry& entry) {
  const Record* newest = current_record(entry.records, "");
  if (newest == nullptr || entry.key.kind != kFftKind) return std::nullopt;
  Record record = *newest;
  record.origin = "shipped";
  record.trials = runners_up(record);
  if (!record.trials.empty()) record.trial_count = std::ssize(record.trials);
  round_numbers(record);
  for (Winner& winner : record.winners) round_numbers(winner);
  for (Trial& trial : record.trials) round_numbers(trial);
  Entry shipped;
  shipped.key = entry.key;
  shipped.records.push_back(std::move(record));
  return shipped;
}

std::vector<std::string_view>& shipped_texts() {
  static auto& texts = *new std::vector(shipped_exports());
  return texts;
}

std::vector<Record> shipped_records(const Key& key) {
  std::vector<Record> records;
  for (const std::string_view text : shipped_texts()) {
    for (Entry& entry : entries_of_family(key, text)) {
      for (Record& record : entry.records) records.emplace_back(std::move(record)).key = entry.key;
    }
  }
  std::ranges::stable_sort(records, {}, [&](const Record& record) {
    return std::tuple(record.key.device.model != key.device.model, batch_ratio(record.key.batch, key.batch));
  });
  return records;
}

std::vector<std::string> shipped_recipes(const Key& key) {
  std::vector<std::string> recipes;
  const auto add = [&](const std::string& recipe) {
    if (std::ranges::count(recipes, recipe) == 0) recipes.push_back(recipe);
  };
  for (const Record& record : shipped_records(key)) {
    add(record.winners.front().recipe);
    for (const Trial& trial : record.trials) {
      if (trial.status == Status::finalist) add(trial.recipe);
    }
    // The later winners are slower, and are there for small budgets.
    for (const Winner& winner : record.winners) add(winner.recipe);
  }
  return recipes;
}

}  // namespace fftune::detail::cache
