#include "cache/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "cache/locked_file.hpp"
#include "cache/paths.hpp"

namespace fftune::detail::cache {
namespace {

/// Beyond this, files are opened for each read, so that a thousand hosts cost no descriptors.
constexpr std::size_t kMaxOpenFiles = 8;
constexpr int kMaxSuccessors = 8;
/// Long enough for another process's commit, which is all that a reader waits for.
constexpr Seconds kStuckLockWait{0.02};

ino_t inode_of(const std::string& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

Files::Files(StoreOptions options) : options_(std::move(options)), pid_(getpid()) {
  if (options_.host.empty()) options_.host = host_name();
  if (options_.path.empty()) options_.path = default_path();
  for (std::string& site : options_.site_paths) site = absolute_path(site);
  if (options_.path.empty() || options_.path == kInMemory) return;
  options_.path = absolute_path(options_.path);
  const bool per_host = options_.layout == Layout::file_per_host ||
                        (options_.layout == Layout::automatic && on_network_filesystem(options_.path));
  own_file_ = per_host ? host_file(options_.path, options_.host) : options_.path;
}

Files::~Files() {
  const std::lock_guard lock(sqlite_mutex());
  open_.clear();
  memory_.reset();
}

std::string Files::write_path() {
  const std::lock_guard lock(sqlite_mutex());
  return own_file_.empty() ? kInMemory : own_file_;
}

void Files::read(Tier furthest, const Body& body) noexcept {
  const std::lock_guard lock(sqlite_mutex());
  try {
    abandon_if_forked();
    if (memory_) memory_->read([&](Rows& rows) { body(rows, {kInMemory, Tier::own}); });
    // Finding this host's file damaged makes its successor the next to read.
    for (std::string done; done != own_file_ && exists(own_file_);) {
      done = own_file_;
      read_source({done, Tier::own}, body);
    }
    for (const CacheFile& source : other_sources(furthest)) read_source(source, body);
  } catch (const std::exception& error) {
    warn_once(kInMemory, error.what());
  }
}

void Files::write(const Body& body) noexcept {
  const std::lock_guard lock(sqlite_mutex());
  try {
    abandon_if_forked();
    if (write_file(body)) return;
    if (options_.path.empty()) {
      warn_once("", "none of FFTUNE_CACHE, XDG_CACHE_HOME and HOME is set; results are kept in memory only");
    }
    if (!memory_) memory_ = std::make_unique<Database>(kInMemory, Access::write);
    memory_->write([&](Rows& rows) { body(rows, {kInMemory, Tier::own}); });
  } catch (const std::exception& error) {
    warn_once(kInMemory, error.what());
  }
}

void Files::write_if_idle(const Body& body) noexcept {
  const std::lock_guard lock(sqlite_mutex());
  try {
    abandon_if_forked();
    if (!exists(own_file_)) return;
    Database(own_file_, Access::write, Seconds{0}).write([&](Rows& rows) {
      body(rows, {own_file_, Tier::own});
    });
  } catch (const std::exception&) {
    return;
  }
}

std::vector<CacheFile> Files::other_sources(Tier furthest) {
  std::vector<CacheFile> found;
  std::set<std::string> seen{own_file_};
  const auto add = [&](const std::vector<std::string>& files, Tier tier) {
    for (const std::string& file : files) {
      if (seen.insert(file).second) found.push_back({file, tier});
    }
  };
  if (furthest >= Tier::sibling && !own_file_.empty()) add(files_of(options_.path), Tier::sibling);
  if (furthest < Tier::site) return found;
  for (const std::string& site : options_.site_paths) {
    const std::vector<std::string> files = files_of(site);
    if (files.empty()) warn_once(site, "the site cache does not exist; going on without it");
    add(files, Tier::site);
  }
  return found;
}

Database& Files::open(const std::string& file, Access access) {
  const Seconds wait =
      stuck_.contains(file) ? std::min(kStuckLockWait, options_.lock_wait) : options_.lock_wait;
  const ino_t inode = inode_of(file);
  Open& slot = open_[file];
  // A file that was deleted or replaced has another inode: ours is still in use.
  if (!slot.database || slot.inode != inode || slot.access < access) {
    slot.database.reset();
    slot = {std::make_unique<Database>(file, access, wait), access, inode_of(file)};
    slot.database->on_bad_row([this, file](const std::string& row) {
      warn_once(file, "ignoring " + row + " (see 'fftune cache check')");
    });
  }
  slot.database->set_lock_wait(wait);
  return *slot.database;
}

void Files::read_source(const CacheFile& source, const Body& body) {
  try {
    Database& database = open(source.file, source.tier == Tier::own ? Access::inspect : Access::foreign);
    database.read([&](Rows& rows) { body(rows, source); });
    if (database.is_snapshot() || (source.tier != Tier::own && open_.size() > kMaxOpenFiles)) {
      open_.erase(source.file);
    }
  } catch (const FileError& error) {
    give_up_on(source, error);
  }
}

bool Files::write_file(const Body& body) {
  while (!own_file_.empty()) {
    const CacheFile source{own_file_, Tier::own};
    try {
      open(source.file, Access::write).write([&](Rows& rows) { body(rows, source); });
      stuck_.erase(source.file);
      return true;
    } catch (const FileError& error) {
      give_up_on(source, error);
      if (own_file_ == source.file) break;
    }
  }
  return false;
}

void Files::give_up_on(const CacheFile& source, const FileError& error) {
  open_.erase(source.file);
  if (error.trouble() == Trouble::locked) stuck_.insert(source.file);
  std::string remedy = source.tier == Tier::own ? "carrying on in memory" : "going on without it";
  if (source.file == own_file_ && error.trouble() == Trouble::corrupt && successors_ < kMaxSuccessors) {
    ++successors_;
    own_file_ = successor_file(source.file);
    remedy = "it is left as it is, and new results go to " + own_file_ + " (see 'fftune cache check')";
  }
  warn_once(source.file, std::string(error.what()) + "; " + remedy);
}

void Files::warn_once(const std::string& subject, const std::string& message) noexcept {
  try {
    if (!options_.warn || !warned_.insert(subject).second) return;
    options_.warn("cache" + (subject.empty() ? "" : " " + subject) + ": " + message);
  } catch (const std::exception&) {
    return;  // a log that fails must not fail the transform either
  }
}

void Files::abandon_if_forked() {
  if (pid_ == getpid()) return;
  pid_ = getpid();
  // memory_ stays: it has no file, and was copied between transactions.
  open_.clear();
}

}  // namespace fftune::detail::cache
