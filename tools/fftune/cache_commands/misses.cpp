#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "cache_commands/selection.hpp"
#include "cache_commands/text.hpp"
#include "cache_commands/versions.hpp"
#include "problem_list.hpp"
#include "runtime/lookup/policy.hpp"

namespace fftune::cli::inspect {
namespace {

struct Wanted {
  cache::Miss miss;
  double untuned_ms = 0;
  std::string missed_in = {};
};

/// By the key under which a miss is recorded.
using WantedKeys = std::map<cache::Key, Wanted, decltype(&comes_before)>;

void take_account(const cache::Entry& entry, const std::string& file, Wanted& wanted) {
  if (entry.usage) wanted.untuned_ms = std::max(wanted.untuned_ms, entry.usage->device_ms);
  if (!entry.miss) return;
  const std::int64_t count = std::max(wanted.miss.count, entry.miss->count);
  if (entry.miss->last_at >= wanted.miss.last_at)
    std::tie(wanted.miss, wanted.missed_in) = std::tie(*entry.miss, file);
  wanted.miss.count = count;
}

/// The key of the problem itself, and the narrowing.
std::pair<cache::Key, std::string> split_miss_key(cache::Key key) {
  const std::size_t only = key.kind == cache::kFftKind ? key.problem.find(cache::kOnly) : std::string::npos;
  if (only == std::string::npos) return {key, ""};
  std::string narrowing = key.problem.substr(only + cache::kOnly.size());
  key.problem.resize(only);
  return {key, narrowing};
}

/// Why the next `tune` will time a stored winner again; empty if it will not.
std::string reason_to_retime(const Listed& line) {
  const cache::Record& record = line.summary.record;
  if (line.is_stale) return "it was tuned under other versions";
  if (detail::is_overdue(record)) return "it was tuned on a busy device";
  return !record.complete && record.time_limit_s == 0 ? "its search must be made again" : "";
}

WantedKeys open_misses(const CommandLine& arguments) {
  const KeyFilter filter = filter_from(arguments);
  WantedKeys keys(comes_before);
  CacheReader reader = CacheReader::with_sites(arguments);
  std::set<cache::Key> pinned;
  std::vector<std::tuple<cache::Key, std::int64_t, std::string>> answers;
  reader.for_each_entry(filter, cache::Trials::omit, [&](cache::Entry entry, const std::string& file) {
    if (reader.is_site(file)) entry.miss.reset();  // some other job's
    take_account(entry, file, keys[entry.key]);
    if (entry.pin) pinned.insert(entry.key);
    for (const cache::Record& record : entry.records)
      answers.emplace_back(cache::miss_key(entry.key, record.narrowing), record.tuned_at, file);
  });
  for (const auto& [key, tuned_at, file] : answers) {
    Wanted& wanted = keys[key];
    // Storing a winner clears the file's own miss, so within one second the miss came later.
    if (tuned_at - (file == wanted.missed_in ? 1 : 0) >= wanted.miss.last_at) wanted.miss.count = 0;
  }
  std::erase_if(keys, [&](const auto& item) {
    return item.second.miss.count == 0 || pinned.contains(split_miss_key(item.first).first);
  });
  for (const Listed& line : winners_in_force(dated_summaries(reader, filter))) {
    const cache::Record& record = line.summary.record;
    if (const std::string reason = reason_to_retime(line); !reason.empty())
      keys.try_emplace(cache::miss_key(record.key, record.narrowing), Wanted{{reason}});
  }
  return keys;
}

void print_miss_list(const WantedKeys& keys) {
  for (const auto& [key, wanted] : keys) {
    const std::string comment = miss_comment(wanted.miss.count, device_text(key.device), wanted.miss.reason);
    if (problem_of(split_miss_key(key).first)) {
      print_line(fmt::format("{}  # {}", key.problem, comment));
    } else {
      print_line(fmt::format("# {}  # {}; only its own program can tune it", key.problem, comment));
    }
  }
  if (keys.empty()) print_note("no misses are recorded");
}

int run_misses(const CommandLine& arguments) {
  const WantedKeys keys = open_misses(arguments);
  if (!arguments.json()) {
    print_miss_list(keys);
    return kDone;
  }
  for (const auto& [its_miss_key, wanted] : keys) {
    const auto [key, narrowing] = split_miss_key(its_miss_key);
    key_fields(key)
        .add("kind", key.kind)
        .add("narrowing", narrowing)
        .add("count", wanted.miss.count)
        .add("reason", wanted.miss.reason)
        .add("last_at", wanted.miss.last_at)
        .add("untuned_ms", wanted.untuned_ms)
        .print();
  }
  return kDone;
}

}  // namespace

Command misses_command() {
  return {
      .name = "misses",
      .summary = "What runs wanted and did not tune, and what is stale, as a list for 'fftune tune --file'",
      .flags = with_filter_flags({}),
      .run = run_misses};
}

}  // namespace fftune::cli::inspect
