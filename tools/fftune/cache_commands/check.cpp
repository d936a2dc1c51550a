#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cache/damage.hpp"
#include "cache/paths.hpp"
#include "cache_commands/flaws.hpp"
#include "cache_commands/storage.hpp"
#include "cache_commands/text.hpp"
#include "cache_commands/versions.hpp"

namespace fftune::cli::inspect {
namespace {

struct Health {
  std::string status = "ok";
  std::int64_t problems = 0;
  std::vector<std::string> findings;
  // Of the winners in force. Neither is damage.
  std::int64_t provisional = 0;
  std::int64_t stale = 0;
};

/// Reads the files as one, since a winner in one may replace that in another.
void count_doubtful_winners(const CommandLine& arguments, std::map<std::string, Health>& files) {
  CacheReader reader(arguments);
  for (const Listed& line : winners_in_force(dated_summaries(reader, any_key))) {
    Health& health = files[*line.file];
    if (line.summary.record.provisional) ++health.provisional;
    if (line.is_stale) ++health.stale;
  }
}

std::string counts_text(const Health& health) {
  std::string text = ", " + counted(health.problems, "problem");
  if (health.provisional > 0) text += ", " + counted(health.provisional, "provisional winner");
  if (health.stale > 0) text += ", " + counted(health.stale, "stale winner");
  return text;
}

Health health_of(const std::string& file) {
  try {
    auto [entries, damage] = cache::examine(file);
    for (cache::Entry& entry : entries) std::ranges::move(drop_flaws(entry), std::back_inserter(damage));
    return {damage.empty() ? "ok" : "damaged", std::ssize(entries), std::move(damage)};
  } catch (const cache::FileError& error) {
    return {"unchecked", 0, {error.what()}};
  }
}

void print_health(const std::string& file, const Health& health, bool as_json) {
  if (as_json) {
    std::vector<JsonObject> findings;
    findings.reserve(health.findings.size());
    for (const std::string& finding : health.findings)
      findings.push_back(JsonObject().add("message", finding));
    JsonObject()
        .add("file", file)
        .add("status", health.status)
        .add("problems", health.problems)
        .add("findings", findings)
        .add("provisional", health.provisional)
        .add("stale", health.stale)
        .print();
    return;
  }
  constexpr std::size_t kMostShown = 20;
  print_line(file + ": " + health.status + (health.findings.empty() ? counts_text(health) : ""));
  if (health.stale > 0)
    print_line("  'fftune cache misses | fftune tune --file -' tunes stale winners again");
  for (std::size_t i = 0; i < std::min(health.findings.size(), kMostShown); ++i)
    print_line("  " + health.findings[i]);
  if (health.findings.size() > kMostShown)
    print_line(fmt::format("  and {} more", health.findings.size() - kMostShown));
}

void salvage_into(const std::string& target, const std::vector<std::string>& files, bool as_json) {
  std::vector<cache::Entry> entries;
  for (const std::string& file : files) {
    try {
      std::ranges::move(cache::salvage(file), std::back_inserter(entries));
    } catch (const cache::FileError& error) {
      throw Error(file + ": " + error.what() + "; nothing was salvaged");
    }
  }
  for (cache::Entry& entry : entries) drop_flaws(entry);
  std::erase_if(entries, cache::is_empty);
  if (entries.empty()) throw Error("no row can be read, so " + target + " was not made");
  std::int64_t saved = 0;
  change_file(target, [&](cache::Rows& rows) {
    for (const cache::Entry& entry : entries) add_joined(rows, entry);
    rows.for_each_key([&](const cache::Key&) { ++saved; });
  });
  if (as_json) {
    JsonObject().add("file", target).add("status", "salvaged").add("problems", saved).print();
  } else {
    print_line(target + ": salvaged " + counted(saved, "problem"));
  }
}

int run_check(const CommandLine& arguments) {
  const std::vector<std::string> files = cache_files(arguments);
  const auto target = arguments.text("salvage");
  if (target && (target->empty() || *target == cache::kInMemory || cache::exists(*target))) {
    throw InputError("--salvage takes the name of a file that does not exist yet, not '" + *target + "'");
  }
  std::map<std::string, Health> healths;
  for (const std::string& file : files) healths[file] = health_of(file);
  const bool is_sound =
      std::ranges::all_of(healths, [](const auto& item) { return item.second.findings.empty(); });
  if (is_sound && !files.empty()) count_doubtful_winners(arguments, healths);
  for (const std::string& file : files) {
    const Health& health = healths[file];
    print_health(file, health, arguments.json());
    warn_of_provisional(health.provisional, file);
  }
  if (target) salvage_into(*target, files, arguments.json());
  return is_sound || target ? kDone : kFailed;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .summary = "Look for damage; exit status 1 if there is any",
          .flags = {{"salvage", "NEW_FILE",
                     "Copy every readable row into a new cache; exit status 0 if that works"}},
          .unused_flags = {"device"},
          .run = run_check};
}

}  // namespace fftune::cli::inspect
