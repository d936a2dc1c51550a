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

bool is_locked(int descriptor, off_t first, off_t count) {
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = count, .l_pid = 0};
  return fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/// Who made a link that will never be removed. One whose maker cannot be seen is judged by its age.
std::optional<std::string> deserter_of(const std::string& link, const Owner& self) {
  constexpr std::time_t kLongestTransactionSeconds = 600;
  std::error_code error;
  const std::string holder = std::filesystem::read_symlink(link, error);
  struct stat status{};
  if (error || lstat(link.c_str(), &status) != 0) return std::nullopt;
  const Owner::State state = Owner::parse(holder).state_seen_by(self);
  const bool is_old = std::time(nullptr) - status.st_mtime > kLongestTransactionSeconds;
  if (state == Owner::State::ended || (state == Owner::State::out_of_sight && is_old)) return holder;
  return std::nullopt;
}

/// Makes FILE.lock, which names its owner. That is atomic on network filesystems too. Gives errno.
int take_link(const std::string& file, const Owner& self) {
  const std::string link = file + ".lock";
  if (symlink(self.text().c_str(), link.c_str()) == 0) return 0;
  if (errno != EEXIST) return errno;
  // Removing a deserted link is locked in turn, or two might do it, and the second remove the first's new
  // one.
  const std::optional<std::string> deserter = deserter_of(link, self);
  if (!deserter || take_link(link, self) != 0) return EEXIST;
  if (deserter_of(link, self) == deserter) unlink(link.c_str());
  unlink((link + ".lock").c_str());
  return symlink(self.text().c_str(), link.c_str()) == 0 ? 0 : errno;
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
    if (one.is_used || is_locked(one.number, 0, 0)) return false;
    close(one.number);
    return true;
  });
}

int LockedFile::descriptor() const { return descriptor_ == nullptr ? -1 : descriptor_->number; }

bool LockedFile::is_writable() const { return descriptor_->is_writable; }

int LockedFile::lock(int level, bool may_peek) {
  if (level <= level_) return SQLITE_OK;
  if (peeked_) return SQLITE_BUSY;
  int error = has_link_ ? 0 : lock_bytes(level);
  const bool lacks_locks = error == ENOSYS || error == ENOLCK || error == EOPNOTSUPP || error == EINVAL;
  if (lacks_locks && level_ == SQLITE_LOCK_NONE) {
    if (is_writable()) error = take_link(path_, Owner::fresh(machine_name()));
    has_link_ = error == 0;
    may_peek = may_peek || error != EEXIST;
  }
  if (error != 0 && may_peek && level == SQLITE_LOCK_SHARED) peeked_ = stamp();
  if (!is_unchanged()) peeked_.reset();  // a commit began as the stamp was taken
  if (error == 0 || peeked_) {
    level_ = level;
    return SQLITE_OK;
  }
  return lacks_locks || error == EAGAIN || error == EACCES || error == EINTR ? SQLITE_BUSY
                                                                             : SQLITE_IOERR_LOCK;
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
  if (level == SQLITE_LOCK_NONE) {
    peeked_.reset();
    if (std::exchange(has_link_, false)) unlink((path_ + ".lock").c_str());
    set_lock(descriptor(), F_UNLCK, kPendingByte, true);
  } else if (!has_link_) {
    if (set_lock(descriptor(), F_RDLCK, kSharedBytes, true) != 0) return SQLITE_IOERR_RDLOCK;
    for (const off_t byte : {kReservedByte, kPendingByte}) set_lock(descriptor(), F_UNLCK, byte, false);
  }
  return SQLITE_OK;
}

bool LockedFile::has_writer() const {
  return peeked_ || level_ > SQLITE_LOCK_SHARED || is_locked(descriptor(), kReservedByte, 1);
}

bool LockedFile::is_unchanged() const { return !peeked_ || peeked_ == stamp(); }

// Nothing in mid-commit. A writer gives its journal a header before it touches the file, and has raised the
// counter before it removes the journal. The time tells of a write that was undone.
std::optional<LockedFile::Stamp> LockedFile::stamp() const {
  if (std::ifstream(path_ + "-journal").get() > 0) return std::nullopt;
  std::uint32_t counter = 0;
  struct stat status{};
  if (pread(descriptor(), &counter, sizeof counter, kChangeCounter) < 0 || fstat(descriptor(), &status) != 0)
    return std::nullopt;
  return Stamp{counter, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace fftune::detail::cache
