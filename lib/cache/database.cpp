#include "cache/database.hpp"

#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <utility>

#include "cache/embedded.hpp"
#include "cache/paths.hpp"

namespace fftune::detail::cache {
namespace {

constexpr std::int64_t kApplicationId = 0x66667475;  // "fftu"
constexpr std::int64_t kPageBytes = 4096;

int open_flags(Access access) {
  if (access == Access::foreign) return SQLITE_OPEN_READONLY;
  return access == Access::write ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READWRITE;
}

std::unique_ptr<Connection> connect(const std::string& path, Access access, bool may_peek = false) {
  if (path == kInMemory) return std::make_unique<Connection>(path, open_flags(Access::write));
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) throw FileError(Trouble::unusable, "is not a regular file");
    // SQLite takes a file of one byte for an empty one, and would overwrite it.
    if (status.st_size == 1) throw FileError(Trouble::corrupt, "file is not a database");
  } else if (access == Access::write) {
    make_parent_folders(path);
  }
  // An absolute path cannot be mistaken for a "file:" URI.
  return std::make_unique<Connection>(absolute_path(path), open_flags(access), may_peek);
}

/// 0 for an empty file.
std::int64_t version_of(Connection& connection) {
  const std::int64_t version = connection.scalar("PRAGMA user_version");
  const bool ours = version > 0
                        ? connection.scalar("PRAGMA application_id") == kApplicationId
                        : version == 0 && connection.scalar("SELECT count(*) FROM sqlite_master") == 0;
  if (!ours) throw FileError(Trouble::corrupt, "is a database, but not an fftune cache");
  if (version > schema_version()) {
    throw FileError(Trouble::newer, "is from a newer fftune (schema " + std::to_string(version) +
                                        "; this one reads up to " + std::to_string(schema_version()) + ")");
  }
  return version;
}

void upgrade(Connection& connection) {
  connection.transact("BEGIN IMMEDIATE", [&] {
    const auto scripts = migrations();
    // Read again under the lock: another process may have got here first.
    for (std::int64_t version = version_of(connection); version < schema_version(); ++version) {
      connection.run_script(std::string(scripts[static_cast<std::size_t>(version)]));
      connection.run_script("PRAGMA application_id = " + std::to_string(kApplicationId) +
                            "; PRAGMA user_version = " + std::to_string(version + 1));
    }
  });
}

/// A write past `ulimit -f` kills the process, so the file reports itself full first. Half the limit leaves
/// room for a journal of the whole file.
void keep_within_file_size_limit(Connection& connection) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  const auto pages = static_cast<std::int64_t>(limit.rlim_cur / 2 / kPageBytes);
  if (pages >= INT32_MAX) return;
  if (pages == 0 || connection.scalar("PRAGMA max_page_count = " + std::to_string(pages)) > pages) {
    throw FileError(Trouble::unusable, "is too large for this process's file size limit");
  }
}

}  // namespace

Access access_for_reading(const std::string& file) {
  const bool is_ours = file.find(machine_file("", machine_name())) != std::string::npos;
  return !is_ours && on_network_filesystem(file) ? Access::foreign : Access::inspect;
}

std::int64_t schema_version() { return std::ssize(migrations()); }

Database::Database(std::string path, Access access, std::chrono::duration<double> lock_wait, bool may_peek)
    : path_(std::move(path)), may_peek_(may_peek), connection_(connect(path_, access, may_peek)) {
  connection_->set_lock_wait(lock_wait);
  if (access == Access::salvage) connection_->run_script("PRAGMA writable_schema = ON");
  std::int64_t version = 0;
  connection_->transact("BEGIN", [&] { version = version_of(*connection_); });
  if (access == Access::write && path_ != kInMemory) keep_within_file_size_limit(*connection_);
  // A long write stays in memory until its commit, and so does not shut readers out.
  connection_->run_script("PRAGMA cache_spill = OFF");
  if (version == schema_version()) return;
  if (access != Access::write) {
    auto copy = connect(kInMemory, Access::write);
    copy->copy_from(*connection_);
    connection_ = std::move(copy);
    is_snapshot_ = true;
  }
  upgrade(*connection_);
}

void Database::read(const std::function<void(Rows&)>& body) { transact("BEGIN", body); }

void Database::write(const std::function<void(Rows&)>& body) {
  // Among those that peek, this shuts no one out, and no work is done before readers have made way.
  transact(may_peek_ ? "BEGIN EXCLUSIVE" : "BEGIN IMMEDIATE", body);
}

void Database::compact() { connection_->run_script("VACUUM"); }

void Database::transact(std::string_view begin, const std::function<void(Rows&)>& body) {
  connection_->transact(begin, [&] {
    version_of(*connection_);  // a newer program may have upgraded the file since it was opened
    Rows rows(*connection_, on_bad_row_);
    body(rows);
  });
}

}  // namespace fftune::detail::cache
