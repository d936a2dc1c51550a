#include "cache/locked_file.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <list>
#include <utility>

#include "cache/owner.hpp"
#include "cache/paths.hpp"

namespace fftune::detail::cache {

struct LockedFile::Descriptor {
  int number;
  std::pair<dev_t, ino_t> file;
  bool is_writable;
  bool is_used = true;
};

namespace {

// SQLite's file format fixes these.
constexpr off_t kPendingByte = 0x40000000;
constexpr off_t kReservedByte = kPendingByte + 1;
constexpr off_t kSharedBytes = kPendingByte + 2;
constexpr off_t kChangeCounter = 24;

/// Closing a file ends the locks that the program's own SQLite has on it. So a descriptor stays here, for the
/// next to open that file, until no one has a lock.
struct Descriptors {
  std::mutex sqlite;
  std::mutex mutex;  ///< guards `open`
  std::list<LockedFile::Descriptor> open;
};

Descriptors& descriptors() {
  static auto& all = *new Descriptors;
  static constexpr auto kResume = [] {
    all.mutex.unlock();
    all.sqlite.unlock();
  };
  // A child's copies would keep the locks of a parent that is killed.
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { std::lock(all.sqlite, all.mutex); }, kResume,
                     [] {
                       for (LockedFile::Descriptor& one : all.open) close(std::exchange(one.number, -1));
                       kResume();
                     });
  return all;
}

/// From `first` to the last of the locked bytes, or that byte alone. Gives errno.
int set_lock(int descriptor, short type, off_t first, bool to_end) {
  constexpr off_t kEnd = kSharedBytes + 510;
  struct flock range{
      .l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = to_end ? kEnd - first : 1, .l_pid = 0};
  return fcntl(descriptor, F_OFD_SETLK, &range) == 0 ? 0 : errno;
}

/// The process that has a lock there, or -1 if that is an open file, as with ours.
std::optional<pid_t> locker_of(int descriptor, off_t first = 0, off_t count = 0) {
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = count, .l_pid = 0};
  if (fcntl(descriptor, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return range.l_pid;
}

bool lacks_locks(int error) {
  return error == ENOSYS || error == ENOLCK || error == EOPNOTSUPP || error == EINVAL;
}

/// Starts the link of a writer that has locked the bytes too.
constexpr char kHasBytes = '+';

/// Empty if there is no such link.
std::string holder_of(const std::string& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

/// Whether a link says nothing to a process that has locked the bytes, or else will never be removed. One
/// whose maker cannot be seen is judged by its age.
bool is_void(const std::string& link, const std::string& holder, bool has_bytes) {
  constexpr std::time_t kLongestTransactionSeconds = 600;
  if (has_bytes && holder.starts_with(kHasBytes) && !on_network_filesystem(link)) return true;
  const Owner::State state = Owner::parse(holder).state_seen_by(Owner::fresh(machine_name()));
  struct stat status{};
  const bool is_old =
      lstat(link.c_str(), &status) == 0 && std::time(nullptr) - status.st_mtime > kLongestTransactionSeconds;
  return state == Owner::State::ended || (state == Owner::State::out_of_sight && is_old);
}

/// Makes FILE.lock, which names its owner. That is atomic on network filesystems too. Gives errno.
int take_link(const std::string& file, bool has_bytes) {
  const std::string link = file + ".lock";
  const std::string self = std::string(has_bytes ? 1 : 0, kHasBytes) + Owner::fresh(machine_name()).text();
  if (symlink(self.c_str(), link.c_str()) == 0) return 0;
  if (errno != EEXIST) return errno;
  // Removing a void link is locked in turn, or two might do it, and the second remove the first's new one.
  const std::string holder = holder_of(link);
  if (holder.empty() || !is_void(link, holder, has_bytes) || take_link(link, has_bytes) != 0) return EEXIST;
  if (holder_of(link) == holder) unlink(link.c_str());
  unlink((link + ".lock").c_str());
  return symlink(self.c_str(), link.c_str()) == 0 ? 0 : errno;
}

/// Never 0, 1 or 2, to which the program may print although they were closed.
int open_above_stdio(const char* path, int flags) {
  const int low = open(path, flags | O_CLOEXEC, 0644);
  if (low < 0 || low > STDERR_FILENO) return low;
  const int high = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(low);
  return high;
}

}  // namespace

std::mutex& sqlite_mutex() { return descriptors().sqlite; }

LockedFile::LockedFile(const char* path, int open_flags) : path_(path) {
  Descriptors& all = descriptors();
  const std::lock_guard guard(all.mutex);
  struct stat status{};
  stat(path, &status);
  for (const int flags : {open_flags, O_RDONLY}) {
    const auto idle = std::ranges::find_if(all.open, [&](const Descriptor& one) {
      return !one.is_used && one.number >= 0 && one.is_writable == (flags != O_RDONLY) &&
             one.file == std::pair(status.st_dev, status.st_ino);
    });
    if (idle != all.open.end()) {
      descriptor_ = &*idle;
      idle->is_used = true;
    } else if (const int number = open_above_stdio(path, flags); number >= 0) {
      fstat(number, &status);
      descriptor_ =
          &all.open.emplace_back(Descriptor{number, {status.st_dev, status.st_ino}, flags != O_RDONLY});
    }
    if (descriptor_ != nullptr || status.st_ino == 0) return;
  }
}

LockedFile::~LockedFile() {
  if (descriptor_ == nullptr) return;
  unlock(SQLITE_LOCK_NONE);
  Descriptors& all = descriptors();
  const std::lock_guard guard(all.mutex);
  descriptor_->is_used = false;
  all.open.remove_if([](const Descriptor& one) {
    if (one.is_used || locker_of(one.number)) return false;
    close(one.number);
    return true;
  });
}

int LockedFile::descriptor() const { return descriptor_ == nullptr ? -1 : descriptor_->number; }

bool LockedFile::is_writable() const { return descriptor_->is_writable; }

int LockedFile::lock(int level, bool may_peek) {
  if (level <= level_) return SQLITE_OK;
  if (peeked_) return SQLITE_BUSY;
  const int error = level == SQLITE_LOCK_SHARED ? lock_for_reading(may_peek) : lock_for_writing(level);
  if (error == 0) {
    level_ = level;
    return SQLITE_OK;
  }
  const bool is_busy = error == EAGAIN || error == EACCES || error == EEXIST || error == EINTR;
  return is_busy || lacks_locks(error) ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

int LockedFile::lock_for_reading(bool may_peek) {
  int error = lock_bytes(SQLITE_LOCK_SHARED);
  if (error == 0) {
    const std::uint32_t before = counter();
    has_bytes_ = !has_unseen_holder();
    if (has_bytes_) {
      counter_ = before;
      return 0;
    }
    set_lock(descriptor(), F_UNLCK, kPendingByte, true);
    error = EEXIST;
  } else if (lacks_locks(error)) {
    if (is_writable()) error = take_link(path_, false);
    has_link_ = error == 0;
    if (has_link_) return 0;
    may_peek = may_peek || error != EEXIST;
  }
  if (may_peek) peeked_ = stamp();
  if (!is_unchanged()) peeked_.reset();  // a commit began as the stamp was taken
  return peeked_ ? 0 : error;
}

int LockedFile::lock_for_writing(int level) {
  if (!has_bytes_) return 0;
  if (const int error = lock_bytes(level)) return error;
  // Where no link can be made, no one relies on it.
  const int error = has_link_ ? 0 : take_link(path_, true);
  has_link_ = error == 0;
  if (error == EEXIST || !is_unchanged()) return EEXIST;
  counter_.reset();
  return 0;
}

int LockedFile::lock_bytes(int level) {
  if (level == SQLITE_LOCK_RESERVED) return set_lock(descriptor(), F_WRLCK, kReservedByte, false);
  // A writer keeps the pending byte while it waits for readers, so that no new ones come.
  const short type = level == SQLITE_LOCK_SHARED ? F_RDLCK : F_WRLCK;
  if (const int error = set_lock(descriptor(), type, kPendingByte, false)) return error;
  const int error = set_lock(descriptor(), type, kSharedBytes, true);
  if (level == SQLITE_LOCK_SHARED) {
    set_lock(descriptor(), F_UNLCK, kPendingByte, false);
  } else {
    level_ = SQLITE_LOCK_PENDING;
  }
  return error;
}

int LockedFile::unlock(int level) {
  if (level >= level_) return SQLITE_OK;
  level_ = level;
  const bool reads_on = level == SQLITE_LOCK_SHARED;
  if (reads_on && !has_bytes_) return SQLITE_OK;
  peeked_.reset();
  counter_ = reads_on ? std::optional(counter()) : std::nullopt;
  if (std::exchange(has_link_, false)) unlink((path_ + ".lock").c_str());
  if (reads_on) {
    if (set_lock(descriptor(), F_RDLCK, kSharedBytes, true) != 0) return SQLITE_IOERR_RDLOCK;
    for (const off_t byte : {kReservedByte, kPendingByte}) set_lock(descriptor(), F_UNLCK, byte, false);
  } else if (std::exchange(has_bytes_, false)) {
    set_lock(descriptor(), F_UNLCK, kPendingByte, true);
  }
  return SQLITE_OK;
}

bool LockedFile::has_writer() const {
  return peeked_ || level_ > SQLITE_LOCK_SHARED || locker_of(descriptor(), kReservedByte, 1) ||
         (has_bytes_ && has_unseen_holder());
}

bool LockedFile::may_stay_locked() const {
  const Owner writer = Owner::parse(holder_of(path_ + ".lock"));
  return locker_of(descriptor()).value_or(-1) != -1 ||
         writer.state_seen_by(Owner::fresh(machine_name())) == Owner::State::stopped;
}

/// Someone whose use of the file the locked bytes do not show.
bool LockedFile::has_unseen_holder() const {
  const std::string link = path_ + ".lock";
  const std::string holder = holder_of(link);
  return !holder.empty() && !is_void(link, holder, true);
}

// A writer without locks is one of ours, which write nothing before they commit, and then the counter first.
bool LockedFile::is_unchanged() const {
  return peeked_ ? peeked_ == stamp() : !counter_ || counter_ == counter();
}

/// Of commits; 0 in an empty file.
std::uint32_t LockedFile::counter() const {
  std::uint32_t commits = 0;
  return pread(descriptor(), &commits, sizeof commits, kChangeCounter) > 0 ? commits : 0;
}

// Nothing in mid-commit. A writer gives its journal a header before it touches the file, and has raised the
// counter before it removes the journal. The time tells of a write that was undone.
std::optional<LockedFile::Stamp> LockedFile::stamp() const {
  if (std::ifstream(path_ + "-journal").get() > 0) return std::nullopt;
  const std::uint32_t commits = counter();
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) return std::nullopt;
  return Stamp{commits, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace fftune::detail::cache
