#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "cache/export_format.hpp"
#include "cache/merge.hpp"
#include "cache/shipped.hpp"
#include "cache_commands/flaws.hpp"
#include "cache_commands/selection.hpp"
#include "cache_commands/text.hpp"

namespace fftune::cli::inspect {
namespace {

void print_export_line(const cache::Entry& entry) { std::puts(cache::export_line(entry).c_str()); }

/// Not those that a pin overrides, or that were tuned again under other versions.
std::int64_t provisional_winners(const cache::Entry& entry) {
  return std::ranges::count_if(entry.records, [&](const cache::Record& record) {
    const auto is_as_new = [&](const cache::Record& other) {
      return other.narrowing != record.narrowing || other.tuned_at <= record.tuned_at;
    };
    return record.provisional && !entry.pin && std::ranges::all_of(entry.records, is_as_new);
  });
}

int run_export(const CommandLine& arguments) {
  const KeyFilter wanted = filter_from(arguments);
  CacheReader reader(arguments);
  std::int64_t provisional = 0;
  for (const cache::Entry& entry : reader.entries(wanted, cache::Trials::load)) {
    provisional += provisional_winners(entry);
    if (!arguments.has("starting-points")) {
      print_export_line(entry);
    } else if (const auto shipped = cache::for_shipping(entry)) {
      print_export_line(*shipped);
    }
  }
  warn_of_provisional(provisional, "the export");
  if (reader.is_whole()) return kDone;
  print_note("the export lacks what could not be read");
  return kFailed;
}

/// Everything is read before the cache is opened, so that a bad source leaves no trace.
std::vector<cache::Entry> read_sources(const CommandLine& arguments) {
  const KeyFilter wanted = filter_from(arguments);
  std::vector<cache::Entry> entries;
  const auto take = [&](cache::Entry entry) {
    if (!wanted(entry.key)) return;
    if (const std::vector<std::string> flaws = drop_flaws(entry); !flaws.empty())
      throw InputError(flaws.front());
    entries.push_back(std::move(entry));
  };
  for (const std::string& source : arguments.operands()) {
    if (is_export(source)) {
      read_export_file(source, take);
      continue;
    }
    CacheReader reader(source);
    std::vector<cache::Entry> found = reader.entries(wanted, cache::Trials::load);
    try {
      for (cache::Entry& entry : found) take(std::move(entry));
    } catch (const InputError& error) {
      throw InputError(source + ": " + error.what() +
                       ", so nothing was imported (see 'fftune cache check --salvage')");
    }
    if (!reader.is_whole()) {
      throw InputError(source +
                       " cannot be read whole, so nothing was imported (see 'fftune cache check --salvage')");
    }
  }
  if (entries.empty()) print_note("there is nothing to import");
  return entries;
}

struct ImportCounts {
  std::int64_t added = 0;
  std::int64_t updated = 0;
  std::int64_t unchanged = 0;
  std::int64_t provisional = 0;  ///< winners of those problems, after the import
};

void import_entry(const cache::Entry& theirs, cache::Rows& rows, ImportCounts& counts) {
  const cache::Entry ours = rows.entry(theirs.key, cache::Trials::load);
  cache::Entry joined = cache::join(ours, theirs);
  // As when the problem is tuned here, a new winner answers its miss.
  const bool is_answer =
      joined.records != ours.records && cache::current_record(theirs.records, "") != nullptr;
  if (is_answer && !theirs.miss) joined.miss.reset();
  for (const cache::Record& record : theirs.records) {
    if (joined.records != ours.records && !record.narrowing.empty())
      rows.forget_miss(cache::miss_key(theirs.key, record.narrowing));
  }
  counts.provisional += provisional_winners(joined);
  if (joined == ours) {
    ++counts.unchanged;
    return;
  }
  ++(cache::is_empty(ours) ? counts.added : counts.updated);
  rows.replace(joined);
}

int run_import(const CommandLine& arguments) {
  const std::string file = file_for_additions(arguments);
  const std::vector<cache::Entry> entries = read_sources(arguments);
  ImportCounts counts;
  change_file(file, [&](cache::Rows& rows) {
    for (const cache::Entry& entry : entries) import_entry(entry, rows, counts);
  });
  if (arguments.json()) {
    JsonObject()
        .add("file", file)
        .add("added", counts.added)
        .add("updated", counts.updated)
        .add("unchanged", counts.unchanged)
        .add("provisional", counts.provisional)
        .print();
  } else {
    print_line(fmt::format("{}: {} added, {} updated, {} unchanged", file, counted(counts.added, "problem"),
                           counts.updated, counts.unchanged));
  }
  warn_of_provisional(counts.provisional, file);
  return kDone;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write the cache to stdout as JSON Lines",
          .flags = with_filter_flags(
              {{"starting-points", "",
                "Only the winners and closest finalists of FFTs, as shipped in the library"}}),
          .run = run_export};
}

Command import_command() {
  return {.name = "import",
          .summary = "Merge exports or other caches into the cache, all or nothing",
          .operands = {"SOURCE", "An export, a cache, or - for stdin", 1, Operands::kAny},
          .flags = with_filter_flags({}),
          .run = run_import};
}

}  // namespace fftune::cli::inspect
