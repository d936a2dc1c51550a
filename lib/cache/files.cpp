#include "cache/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <thread>
#include <utility>

#include "cache/locked_file.hpp"
#include "cache/paths.hpp"
#include "device/signals.hpp"

namespace fftune::detail::cache {
namespace {

/// Beyond this, files are opened for each read, so that a thousand hosts cost no descriptors.
constexpr std::size_t kMaxOpenFiles = 8;
constexpr int kMaxSuccessors = 8;
constexpr std::size_t kMaxBacklog = 4096;
constexpr std::chrono::milliseconds kRetryInterval{200};

ino_t inode_of(const std::string& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 ? status.st_ino : 0;
}

Seconds age_of(const std::string& file) {
  std::error_code error;
  const auto written = std::filesystem::last_write_time(file, error);
  return error ? Seconds::max() : Seconds(std::chrono::abs(std::chrono::file_clock::now() - written));
}

}  // namespace

Files::Files(StoreOptions options) : options_(std::move(options)), pid_(getpid()) {
  if (options_.host.empty()) options_.host = machine_name();
  if (options_.path.empty()) options_.path = default_path();
  for (std::string& site : options_.site_paths) site = absolute_path(site);
  if (options_.path.empty() || options_.path == kInMemory) return;
  options_.path = absolute_path(options_.path);
  const bool per_machine = options_.layout == Layout::file_per_machine ||
                           (options_.layout == Layout::automatic && on_network_filesystem(options_.path));
  own_file_ = per_machine ? machine_file(options_.path, options_.host) : options_.path;
}

Files::~Files() {
  wait_for_backlog();
  guarded([&] { spill_backlog(); });
  const std::lock_guard lock(sqlite_mutex());
  open_.clear();
  memory_.reset();
}

std::string Files::write_path() {
  const std::lock_guard lock(sqlite_mutex());
  return own_file_.empty() ? kInMemory : own_file_;
}

void Files::guarded(const std::function<void()>& work) noexcept {
  const std::lock_guard lock(sqlite_mutex());
  try {
    if (const pid_t own = getpid(); std::exchange(pid_, own) != own) {
      // After a fork. The backlog is the parent's to write. memory_ was copied between transactions, and
      // stays.
      open_.clear();
      backlog_.clear();
      is_retrying_ = false;
    }
    work();
  } catch (const std::exception& error) {
    warn_once(kInMemory, error.what());
  }
}

void Files::read(Tier furthest, const Body& body) noexcept {
  guarded([&] {
    if (memory_) memory_->read([&](Rows& rows) { body(rows, {kInMemory, Tier::own}); });
    // Finding this host's file damaged makes its successor the next to read.
    for (std::string done; done != own_file_ && exists(own_file_);) {
      done = own_file_;
      read_source({done, Tier::own}, body);
    }
    for (const CacheFile& source : other_sources(furthest)) read_source(source, body);
  });
}

void Files::write(Body body) noexcept {
  guarded([&] {
    backlog_.push_back(body);
    if (backlog_.size() == 1 && write_backlog()) return;
    write_memory(body);
    if (backlog_.size() == kMaxBacklog) spill_backlog();
    if (!backlog_.empty()) retry_later();
  });
}

void Files::write_patiently(Body body) noexcept {
  write(std::move(body));
  wait_for_backlog();
}

void Files::write_if_idle(const Body& body) noexcept {
  guarded([&] {
    try {
      if (!exists(own_file_)) return;
      open(own_file_, Access::write).write([&](Rows& rows) { body(rows, {own_file_, Tier::own}); });
    } catch (const FileError&) {
      return;
    }
  });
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

Database& Files::open(const std::string& file, Access access, Seconds wait) {
  const ino_t inode = inode_of(file);
  Open& slot = open_[file];
  // A file that was deleted or replaced has another inode: ours is still in use.
  if (!slot.database || slot.inode != inode || slot.access < access) {
    slot.database.reset();
    slot = {std::make_unique<Database>(file, access, wait, true), access, inode_of(file)};
    slot.database->on_bad_row([this, file](const std::string& row) {
      warn_once(file, "ignoring " + row + " (see 'fftune cache check')");
    });
  }
  slot.database->set_lock_wait(wait);
  return *slot.database;
}

bool Files::is_worth_waiting(const std::string& file, Time start) const {
  const Seconds waited = std::chrono::steady_clock::now() - start;
  if (waited < options_.lock_wait / 100) return true;
  // Another program, too, may be in the middle of a commit.
  const Seconds longest_commit = options_.lock_wait / 3;
  const bool is_changing =
      age_of(file + "-journal") < longest_commit || age_of(file) < std::min(waited, longest_commit);
  return waited < options_.lock_wait &&
         (is_changing || !LockedFile(file.c_str(), O_RDONLY).may_stay_locked());
}

void Files::read_source(const CacheFile& source, const Body& body) {
  for (const Time start = std::chrono::steady_clock::now();; pause_for_lock()) {
    try {
      Database& database = open(source.file, source.tier == Tier::own ? Access::inspect : Access::foreign);
      database.read([&](Rows& rows) { body(rows, source); });
      if (database.is_snapshot() || (source.tier != Tier::own && open_.size() > kMaxOpenFiles)) {
        open_.erase(source.file);
      }
      shut_to_reading_.erase(source.file);
      return;
    } catch (const FileError& error) {
      if (error.trouble() != Trouble::locked) return give_up_on(source, error);
      if (shut_to_reading_.contains(source.file) || !is_worth_waiting(source.file, start)) break;
    }
  }
  shut_to_reading_.insert(source.file);
  warn_once(source.file, "is locked in the middle of a write; going on without it until that ends");
}

void Files::write_memory(const Body& body) {
  if (options_.path.empty()) {
    warn_once("", "none of FFTUNE_CACHE, XDG_CACHE_HOME and HOME is set; results are kept in memory only");
  }
  if (!memory_) memory_ = std::make_unique<Database>(kInMemory, Access::write);
  memory_->write([&](Rows& rows) { body(rows, {kInMemory, Tier::own}); });
}

/// False if it was not written. Only a lock leaves it for another try.
bool Files::write_backlog(Seconds wait) {
  std::vector<Body> due = std::exchange(backlog_, {});
  for (CacheFile source; !own_file_.empty() && source.file != own_file_;) {
    source.file = own_file_;
    try {
      open(source.file, Access::write, wait).write([&](Rows& rows) {
        for (const Body& body : due) body(rows, source);
      });
      is_shut_to_writing_ = false;
      if (!memory_is_only_copy_) memory_.reset();
      return true;
    } catch (const FileError& error) {
      if (error.trouble() == Trouble::locked) {
        backlog_ = std::move(due);
        return false;
      }
      give_up_on(source, error);
    }
  }
  memory_is_only_copy_ = true;
  return false;
}

void Files::retry_later() {
  if (!std::exchange(has_exit_handler_, true)) {
    // A write from a later exit handler comes here again.
    const auto finish = [](int /*status*/, void* argument) {
      const auto files =
          std::unique_ptr<std::weak_ptr<Files>>(static_cast<std::weak_ptr<Files>*>(argument))->lock();
      if (!files) return;
      files->wait_for_backlog();
      files->guarded([&] {
        files->has_exit_handler_ = false;
        files->spill_backlog();
      });
    };
    on_exit(finish, new std::weak_ptr(weak_from_this()));
  }
  if (is_retrying_) return;
  std::thread([weak = weak_from_this(), start = std::chrono::steady_clock::now()] {
    block_signals();
    for (bool goes_on = true; goes_on;) {
      std::this_thread::sleep_for(kRetryInterval);
      const std::shared_ptr<Files> files = weak.lock();
      if (!files) return;
      files->guarded([&] {
        if (!files->backlog_.empty()) files->write_backlog();
        goes_on = files->is_retrying_ = !files->backlog_.empty();
        if (goes_on && std::chrono::steady_clock::now() - start > files->options_.lock_wait)
          files->warn_once(files->own_file_, "is locked; results will be stored when it is free");
      });
    }
  }).detach();
  is_retrying_ = true;
}

/// The mutex is free between tries, so that no lookup waits with it.
void Files::wait_for_backlog() noexcept {
  for (const Time start = std::chrono::steady_clock::now();; pause_for_lock()) {
    bool goes_on = false;
    guarded([&] {
      // On busy cores, readers take longer to leave.
      const Seconds wait =
          std::min<Seconds>(std::chrono::steady_clock::now() - start, options_.lock_wait / 30);
      if (backlog_.empty() || write_backlog(wait) || backlog_.empty() || is_shut_to_writing_) return;
      goes_on = is_worth_waiting(own_file_, start);
      is_shut_to_writing_ = !goes_on;
    });
    if (!goes_on) return;
  }
}

/// Into another file of the cache, for a lock that outlasts the process.
void Files::spill_backlog() {
  if (backlog_.empty()) return;
  const std::vector<Body> due = std::exchange(backlog_, {});
  memory_is_only_copy_ = true;
  const CacheFile spare{machine_file(options_.path, options_.host + ".spare"), Tier::sibling};
  warn_once(own_file_, "is locked; new results go to " + spare.file);
  Database(spare.file, Access::write, options_.lock_wait).write([&](Rows& rows) {
    for (const Body& body : due) body(rows, spare);
  });
}

void Files::give_up_on(const CacheFile& source, const FileError& error) {
  open_.erase(source.file);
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

}  // namespace fftune::detail::cache
