#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

namespace fftune::detail::cache {

/// Held around a run's use of SQLite, and across fork, so that no child inherits a transaction.
std::mutex& sqlite_mutex();

/// A database's file and its locks, whose levels and results are SQLite's.
///
/// SQLite's own locks are the process's, and end when any part of it closes the file. These belong to the
/// open file instead. They lie on the same bytes, so the two kinds exclude each other. A filesystem may give
/// locks to no process or only to some, so writers also take the link FILE.lock, as do readers without locks.
class LockedFile {
 public:
  /// Falls back on reading. On failure descriptor() is negative, and errno says why.
  LockedFile(const char* path, int open_flags);
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile();

  /// Negative in a forked child.
  int descriptor() const;
  bool is_writable() const;

  /// Never waits. With `may_peek`, a reader that is shut out goes on while the holder has changed nothing.
  int lock(int level, bool may_peek);
  int unlock(int level);
  bool has_writer() const;
  /// Whether another program has a lock, or a process of ours that was stopped. Ours otherwise soon end.
  bool may_stay_locked() const;
  /// False if this reader may have seen a part of someone's commit.
  bool is_unchanged() const;

  struct Descriptor;

 private:
  using Stamp = std::array<std::int64_t, 3>;

  /// These give errno.
  int lock_for_reading(bool may_peek);
  int lock_for_writing(int level);
  int lock_bytes(int level);

  bool has_unseen_holder() const;
  std::uint32_t counter() const;
  std::optional<Stamp> stamp() const;

  std::string path_;
  Descriptor* descriptor_ = nullptr;
  int level_ = 0;
  bool has_bytes_ = false;
  bool has_link_ = false;
  std::optional<std::uint32_t> counter_;  ///< of a reader that a writer without locks would not wait for
  std::optional<Stamp> peeked_;
};

}  // namespace fftune::detail::cache
