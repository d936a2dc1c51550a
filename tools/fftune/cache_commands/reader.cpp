#include "cache_commands/reader.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "cache/merge.hpp"
#include "cache/paths.hpp"
#include "output.hpp"

namespace fftune::cli::inspect {
namespace {

std::unique_ptr<cache::Database> load_export(const std::string& path) {
  auto database = std::make_unique<cache::Database>(cache::kInMemory, cache::Access::write);
  database->write([&](cache::Rows& rows) {
    read_export_file(path, [&](const cache::Entry& entry) { add_joined(rows, entry); });
  });
  return database;
}

std::size_t digits_at(std::string_view text, std::size_t at) {
  std::size_t end = at;
  while (end < text.size() && text[end] >= '0' && text[end] <= '9') ++end;
  return end - at;
}

/// Compares runs of digits by their length first, and so by value.
bool reads_before(std::string_view a, std::string_view b) {
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  const std::size_t digits_a = digits_at(a, at);
  const std::size_t digits_b = digits_at(b, at);
  const bool in_number = (digits_a > 0 && digits_b > 0) || (at > 0 && digits_at(a, at - 1) > 0);
  return in_number && digits_a != digits_b ? digits_a < digits_b : a.substr(at) < b.substr(at);
}

bool is_listed_before(const cache::Record& a, const cache::Record& b) {
  if (!is_same_key(a.key, b.key)) return comes_before(a.key, b.key);
  return std::tie(a.narrowing, a.versions) < std::tie(b.narrowing, b.versions);
}

/// Gives all of one key's lines the pin in force: the newest of the user's own, or else of the sites'.
void share_pins(const std::vector<Listed*>& lines) {
  const auto rank = [](const Listed* line) {
    const std::optional<cache::Pin>& pin = line->summary.pin;
    return std::tuple(pin.has_value(), !line->is_site, pin ? pin->pinned_at : 0);
  };
  for (auto first = lines.begin(); first != lines.end();) {
    const auto last = std::find_if(first, lines.end(), [&](const Listed* line) {
      return !is_same_key(line->summary.record.key, (*first)->summary.record.key);
    });
    const std::optional<cache::Pin> pin = (*std::ranges::max_element(first, last, {}, rank))->summary.pin;
    for (; first != last; ++first) (*first)->summary.pin = pin;
  }
}

/// Of two lines for one key, narrowing and versions. As for a run, a site's wins only by being quiet.
bool supersedes(const Listed& later, const Listed& kept) {
  const cache::Record& theirs = later.summary.record;
  const cache::Record& ours = kept.summary.record;
  if (theirs.winners.empty() || ours.winners.empty()) return ours.winners.empty();
  if (later.is_site == kept.is_site) return cache::displaces(theirs, ours);
  return std::tuple(theirs.provisional, later.is_site) < std::tuple(ours.provisional, kept.is_site);
}

/// Of two neighbours in a listing, whether one makes the other needless.
bool overlap(const cache::Record& a, const cache::Record& b) {
  return is_same_key(a.key, b.key) && (a.winners.empty() || b.winners.empty() || !is_listed_before(a, b));
}

}  // namespace

bool is_same_key(const cache::Key& a, const cache::Key& b) {
  return a.problem == b.problem && a.device == b.device;
}

bool comes_before(const cache::Key& a, const cache::Key& b) {
  return a.device == b.device ? reads_before(a.problem, b.problem) : a.device < b.device;
}

CacheReader::CacheReader(const CommandLine& arguments) {
  if (!cache_files(arguments).empty()) add(cache_path(arguments));
}

CacheReader::CacheReader(const std::string& path) { add(path); }

CacheReader CacheReader::with_sites(const CommandLine& arguments) {
  const detail::Settings settings = cache_settings(arguments);
  // A deployed job need not have a cache of its own.
  const bool needs_own = settings.site_cache.empty() || arguments.has("cache");
  CacheReader reader =
      needs_own || !cache::files_of(settings.cache).empty() ? CacheReader(arguments) : CacheReader();
  reader.own_files_ = reader.files_.size();
  for (const std::string& site : settings.site_cache) {
    if (is_export(site) || !cache::files_of(site).empty()) {
      reader.add(site);
    } else {
      print_note("the site cache " + site + " does not exist");  // a run goes on without it too
    }
  }
  return reader;
}

void CacheReader::add(const std::string& path) {
  if (is_export(path)) {
    files_.push_back({path, load_export(path)});
    return;
  }
  const std::vector<std::string> names = cache::files_of(path);
  if (names.empty()) throw InputError(path + ": no such cache or export");
  for (const std::string& name : names) files_.push_back({name, nullptr});
}

bool CacheReader::is_site(const std::string& file) const {
  return own_files_ < files_.size() && static_cast<std::size_t>(std::ranges::find(files_, file, &File::name) -
                                                                files_.begin()) >= own_files_;
}

void CacheReader::read(const std::function<void(cache::Rows&, const std::string&)>& body) {
  for (File& file : files_) {
    if (!file.is_readable) continue;
    try {
      std::optional<cache::Database> opened;
      cache::Database& database =
          file.exported ? *file.exported : opened.emplace(file.name, cache::access_for_reading(file.name));
      database.on_bad_row([&](const std::string& row) {
        if (std::exchange(is_whole_, false))
          print_note(file.name + ": leaving out " + row + " (see 'fftune cache check')");
      });
      database.read([&](cache::Rows& rows) { body(rows, file.name); });
    } catch (const cache::FileError& error) {
      file.is_readable = is_whole_ = false;
      if (std::ranges::none_of(files_, &File::is_readable)) throw_about(file.name, error);
      print_note(file.name + ": " + error.what() + "; leaving it out");
    }
  }
}

std::vector<cache::Key> CacheReader::keys(const KeyFilter& wanted) {
  std::vector<cache::Key> keys;
  read([&](cache::Rows& rows, const std::string&) {
    rows.for_each_key([&](cache::Key key) {
      if (wanted(key)) keys.push_back(std::move(key));
    });
  });
  std::ranges::sort(keys, comes_before);
  keys.erase(std::ranges::unique(keys, is_same_key).begin(), keys.end());
  return keys;
}

std::vector<Listed> CacheReader::summaries(const KeyFilter& wanted) {
  std::deque<Listed> found;
  read([&](cache::Rows& rows, const std::string& file) {
    const bool from_site = is_site(file);
    rows.for_each_summary([&](cache::Summary summary) {
      if (!wanted(summary.record.key)) return;
      found.push_back({std::move(summary), &file, from_site});
    });
  });
  // Pointers are sorted, since the lines themselves are slow to move.
  std::vector<Listed*> order;
  order.reserve(found.size());
  for (Listed& line : found) order.push_back(&line);
  std::ranges::stable_sort(order, is_listed_before,
                           [](const Listed* line) -> const cache::Record& { return line->summary.record; });
  share_pins(order);
  std::vector<Listed> lines;
  lines.reserve(order.size());
  for (Listed* line : order) {
    const cache::Record& record = line->summary.record;
    if (lines.empty() || !overlap(lines.back().summary.record, record)) {
      lines.push_back(std::move(*line));
    } else if (supersedes(*line, lines.back())) {
      lines.back() = std::move(*line);
    }
  }
  return lines;
}

void CacheReader::for_each_entry(const KeyFilter& wanted, cache::Trials trials,
                                 const std::function<void(cache::Entry, const std::string&)>& visit) {
  read([&](cache::Rows& rows, const std::string& file) {
    rows.for_each_key([&](const cache::Key& key) {
      if (wanted(key)) visit(rows.entry(key, trials), file);
    });
  });
}

std::vector<cache::Entry> CacheReader::entries(const KeyFilter& wanted, cache::Trials trials) {
  std::map<cache::Key, cache::Entry, decltype(&comes_before)> joined(comes_before);
  for_each_entry(wanted, trials, [&](cache::Entry entry, const std::string& file) {
    const auto [place, is_new] = joined.try_emplace(entry.key);
    if (place->second.pin && is_site(file)) entry.pin.reset();  // the user's own overrides it
    place->second = is_new ? std::move(entry) : cache::join(std::move(place->second), entry);
  });
  std::vector<cache::Entry> entries;
  entries.reserve(joined.size());
  for (auto& [key, entry] : joined) {
    if (!cache::is_empty(entry)) entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace fftune::cli::inspect
