#include "cache/vfs.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <span>

#include "cache/locked_file.hpp"

namespace fftune::detail::cache {
namespace {

struct VfsFile : sqlite3_file {
  LockedFile file;
  bool may_peek;
};

LockedFile& file_of(sqlite3_file* handle) { return static_cast<VfsFile*>(handle)->file; }

/// Repeats pread or pwrite, and gives the bytes that are left at the file's end or after an error.
template <class Byte>
std::span<Byte> transfer(auto call, sqlite3_file* handle, std::span<Byte> bytes, off_t offset) {
  while (!bytes.empty()) {
    errno = 0;
    const ssize_t done =
        TEMP_FAILURE_RETRY(call(file_of(handle).descriptor(), bytes.data(), bytes.size(), offset));
    if (done <= 0) break;
    bytes = bytes.subspan(static_cast<std::size_t>(done));
    offset += done;
  }
  return bytes;
}

int read_bytes(sqlite3_file* handle, void* data, int size, sqlite3_int64 offset) {
  const auto left = transfer(pread, handle, std::span(static_cast<char*>(data), size), offset);
  if (!left.empty() && errno != 0) return SQLITE_IOERR_READ;
  std::ranges::fill(left, 0);
  if (!file_of(handle).is_unchanged()) return SQLITE_BUSY;
  return left.empty() ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int write_bytes(sqlite3_file* handle, const void* data, int size, sqlite3_int64 offset) {
  if (transfer(pwrite, handle, std::span(static_cast<const char*>(data), size), offset).empty())
    return SQLITE_OK;
  return errno == ENOSPC || errno == EDQUOT ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

int truncate_file(sqlite3_file* handle, sqlite3_int64 size) {
  return TEMP_FAILURE_RETRY(ftruncate(file_of(handle).descriptor(), size)) == 0 ? SQLITE_OK
                                                                                : SQLITE_IOERR_TRUNCATE;
}

int sync_file(sqlite3_file* handle, int /*flags*/) {
  return fdatasync(file_of(handle).descriptor()) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

int size_of_file(sqlite3_file* handle, sqlite3_int64* size) {
  struct stat status{};
  if (fstat(file_of(handle).descriptor(), &status) != 0) return SQLITE_IOERR_FSTAT;
  *size = status.st_size;
  return file_of(handle).is_unchanged() ? SQLITE_OK : SQLITE_BUSY;
}

const sqlite3_io_methods& file_methods() {
  static const sqlite3_io_methods methods = [] {
    sqlite3_io_methods made{};
    made.iVersion = 1;
    made.xClose = [](sqlite3_file* handle) {
      static_cast<VfsFile*>(handle)->~VfsFile();
      return SQLITE_OK;
    };
    made.xRead = read_bytes;
    made.xWrite = write_bytes;
    made.xTruncate = truncate_file;
    made.xSync = sync_file;
    made.xFileSize = size_of_file;
    made.xLock = [](sqlite3_file* handle, int level) {
      return file_of(handle).lock(level, static_cast<VfsFile*>(handle)->may_peek);
    };
    made.xUnlock = [](sqlite3_file* handle, int level) { return file_of(handle).unlock(level); };
    made.xCheckReservedLock = [](sqlite3_file* handle, int* is_reserved) {
      *is_reserved = file_of(handle).has_writer() ? 1 : 0;
      return SQLITE_OK;
    };
    made.xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; };
    made.xSectorSize = [](sqlite3_file*) { return 4096; };
    made.xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; };
    return made;
  }();
  return methods;
}

bool has_write_ahead_log(const LockedFile& file) {
  constexpr off_t kFormatByte = 18;
  char format = 0;
  return pread(file.descriptor(), &format, 1, kFormatByte) == 1 && format == 2;
}

template <bool kMayPeek>
int open_file(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* handle, int flags,
              int* granted) noexcept {
  if ((flags & SQLITE_OPEN_MAIN_DB) != 0) {
    const int access = (flags & SQLITE_OPEN_READWRITE) != 0 ? O_RDWR : O_RDONLY;
    const int creation = (flags & SQLITE_OPEN_CREATE) != 0 ? O_CREAT : 0;
    const auto* const opened = new (handle) VfsFile{{&file_methods()}, {path, access | creation}, kMayPeek};
    if (opened->file.descriptor() < 0) return SQLITE_CANTOPEN;  // SQLite closes it, since it has methods
    if (granted != nullptr) *granted = opened->file.is_writable() ? flags : SQLITE_OPEN_READONLY;
    if (!has_write_ahead_log(opened->file)) return SQLITE_OK;
    opened->~VfsFile();
  }
  // Journals have no locks. A database that someone gave a write-ahead log needs SQLite's shared memory.
  sqlite3_vfs* const plain = sqlite3_vfs_find("unix");
  return plain->xOpen(plain, path, handle, flags, granted);
}

const char* register_vfs(const char* name, decltype(sqlite3_vfs::xOpen) open) {
  auto* const vfs = new sqlite3_vfs(*sqlite3_vfs_find("unix"));
  vfs->zName = name;
  vfs->szOsFile = std::max<int>(vfs->szOsFile, sizeof(VfsFile));
  vfs->xOpen = open;
  sqlite3_vfs_register(vfs, 0);
  return name;
}

}  // namespace

const char* vfs_name(bool may_peek) {
  static const char* const waiting = register_vfs("fftune", open_file<false>);
  static const char* const peeking = register_vfs("fftune-peeking", open_file<true>);
  return may_peek ? peeking : waiting;
}

}  // namespace fftune::detail::cache
