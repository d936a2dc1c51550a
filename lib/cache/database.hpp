#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "cache/rows.hpp"
#include "cache/sql.hpp"

namespace fftune::detail::cache {

inline constexpr const char* kInMemory = ":memory:";

enum class Access {
  foreign,  ///< another host's or a site's file: not even crash recovery, which trusts locks
  inspect,  ///< reads, after recovering from a crash if need be
  salvage,  ///< as inspect, but goes on although the file is shorter than its header says
  write,    ///< creates the file and its folder, and upgrades the schema
};

/// One cache file, seen at the current schema version whatever its own. Failures throw FileError, whose
/// message leaves out the path.
class Database {
 public:
  /// With `may_peek` it reads past others' locks, but a read may then fail as locked when it is half done.
  Database(std::string path, Access access,
           std::chrono::duration<double> lock_wait = std::chrono::seconds(10), bool may_peek = false);

  const std::string& path() const noexcept { return path_; }
  /// True if this is an upgraded copy of an older or empty file, which will not see later writes.
  bool is_snapshot() const noexcept { return is_snapshot_; }
  void set_lock_wait(std::chrono::duration<double> wait) { connection_->set_lock_wait(wait); }
  /// Told of each row that a read leaves out.
  void on_bad_row(BadRowHandler handler) { on_bad_row_ = std::move(handler); }

  /// Each is one transaction.
  void read(const std::function<void(Rows&)>& body);
  void write(const std::function<void(Rows&)>& body);

  /// Returns free pages to the filesystem.
  void compact();

 private:
  void transact(std::string_view begin, const std::function<void(Rows&)>& body);

  std::string path_;
  bool may_peek_;
  std::unique_ptr<Connection> connection_;
  BadRowHandler on_bad_row_;
  bool is_snapshot_ = false;
};

/// `foreign` on a network filesystem, where a journal may belong to a writer whose lock cannot be seen,
/// unless the file is this host's own.
Access access_for_reading(const std::string& file);

std::int64_t schema_version();

}  // namespace fftune::detail::cache
