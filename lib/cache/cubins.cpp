#include "cache/cubins.hpp"

#include <ctime>
#include <utility>

#include "cache/files.hpp"
#include "cache/paths.hpp"
#include "cache/store.hpp"

namespace fftune::detail::cache {
namespace {

/// A hit refreshes used_at at most this often, since a write costs far more than the lookup.
constexpr std::int64_t kUseResolutionSeconds = std::int64_t{24} * 3600;

/// FNV-1a. It finds damage; against tampering there are the file's permissions.
std::int64_t checksum(std::string_view name, std::string_view code) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::string_view part : {name, code}) {
    for (const char byte : part) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return static_cast<std::int64_t>(hash);
}

struct StoredCubin {
  std::int64_t used_at = 0;
  std::string code;
};

std::optional<StoredCubin> read_cubin(Connection& sql, const std::string& name) {
  Statement query(sql, "SELECT checksum, used_at, code FROM cubins WHERE name = ?", name);
  if (!query.step()) return std::nullopt;
  try {
    const std::int64_t expected = query.integer();
    StoredCubin cubin{query.integer(), query.blob()};
    if (checksum(name, cubin.code) != expected) return std::nullopt;
    return cubin;
  } catch (const BadRow&) {
    return std::nullopt;
  }
}

bool may_hold_code(const CacheFile& source) { return source.file == kInMemory || is_private(source.file); }

}  // namespace

std::optional<std::string> Store::find_cubin(const std::string& name) {
  std::optional<StoredCubin> cubin;
  files_->read(Tier::own, [&](Rows& rows, const CacheFile& source) {
    if (!cubin && may_hold_code(source)) cubin = read_cubin(rows.sql(), name);
  });
  if (!cubin) return std::nullopt;
  const std::int64_t now = std::time(nullptr);
  if (cubin->used_at < now - kUseResolutionSeconds) {
    files_->write_if_idle([&](Rows& rows, const CacheFile&) {
      rows.sql().run("UPDATE cubins SET used_at = ? WHERE name = ?", now, name);
    });
  }
  return std::move(cubin->code);
}

void Store::save_cubin(const std::string& name, const std::string& cubin) {
  const std::int64_t cap = files_->options().cubin_cap_bytes;
  if (std::ssize(cubin) > cap) return;
  files_->write([name, cubin, cap](Rows& rows, const CacheFile& source) {
    if (source.tier != Tier::own || !may_hold_code(source)) return;
    // Room is made first, so that the new code takes the freed pages and the file stays within the cap.
    rows.sql().run("DELETE FROM cubins WHERE name = ?", name);
    rows.sql().run(
        "DELETE FROM cubins WHERE rowid IN (SELECT rowid FROM ("
        "SELECT rowid, sum(length(code)) OVER (ORDER BY used_at DESC, rowid DESC) AS total FROM cubins"
        ") WHERE total > ?)",
        cap - std::ssize(cubin));
    rows.sql().run("INSERT INTO cubins (name, checksum, used_at, code) VALUES (?, ?, ?, ?)", name,
                   checksum(name, cubin), std::time(nullptr), Blob{cubin});
  });
}

std::vector<std::string> damaged_cubins(Connection& sql) {
  std::vector<std::string> damaged;
  for (Statement names(sql, "SELECT CAST(coalesce(name, '') AS TEXT) FROM cubins"); names.step();) {
    std::string name = names.text();
    if (!read_cubin(sql, name)) damaged.push_back(std::move(name));
  }
  return damaged;
}

std::int64_t count_cubins_unused_since(Connection& sql, std::int64_t time) {
  return sql.scalar("SELECT count(*) FROM cubins WHERE used_at <= ?", time);
}

void remove_cubins_unused_since(Connection& sql, std::int64_t time) {
  sql.run("DELETE FROM cubins WHERE used_at <= ?", time);
}

}  // namespace fftune::detail::cache
