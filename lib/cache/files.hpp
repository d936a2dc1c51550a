#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cache/database.hpp"
#include "cache/store.hpp"

namespace fftune::detail::cache {

/// Whose file it is, nearest first.
enum class Tier {
  own,      ///< the one this machine writes, or the memory that stands in for it
  sibling,  ///< another file of the same cache
  site,
};

struct CacheFile {
  std::string file;
  Tier tier = Tier::own;
};

/// The files behind a Store, and what to do when they fail. Calls are serialised and never throw; a body
/// that fails may run again, and must not call back. No call waits for a lock that is merely held.
class Files : public std::enable_shared_from_this<Files> {
 public:
  using Body = std::function<void(Rows&, const CacheFile&)>;

  explicit Files(StoreOptions options);
  Files(const Files&) = delete;
  Files& operator=(const Files&) = delete;
  ~Files();

  const StoreOptions& options() const noexcept { return options_; }
  std::string write_path();

  /// Runs `body` on each readable file up to the given tier, nearest first.
  void read(Tier furthest, const Body& body) noexcept;
  /// Runs `body` on this machine's file, or failing that on its successor or in memory. If the file is
  /// locked, `body` runs on it later too, so it must own what it uses.
  void write(Body body) noexcept;
  /// The same, after other processes' commits. It is for a sweep, which takes far longer than those.
  void write_patiently(Body body) noexcept;
  /// For upkeep that may be left undone: no warning and no stand-in.
  void write_if_idle(const Body& body) noexcept;

 private:
  struct Open {
    std::unique_ptr<Database> database;
    Access access = Access::foreign;
    ino_t inode = 0;
  };
  using Time = std::chrono::steady_clock::time_point;

  void guarded(const std::function<void()>& work) noexcept;
  std::vector<CacheFile> other_sources(Tier furthest);
  Database& open(const std::string& file, Access access, Seconds wait = {});
  bool is_worth_waiting(const std::string& file, Time start) const;
  void read_source(const CacheFile& source, const Body& body);
  void write_memory(const Body& body);
  /// Readers leave within moments, and a writer that never waited for them might never commit.
  bool write_backlog(Seconds wait = std::chrono::milliseconds(1));
  void retry_later();
  void wait_for_backlog() noexcept;
  void spill_backlog();
  void give_up_on(const CacheFile& source, const FileError& error);
  void warn_once(const std::string& subject, const std::string& message) noexcept;

  StoreOptions options_;
  std::string own_file_;  ///< empty if there is none
  std::map<std::string, Open> open_;
  std::unique_ptr<Database> memory_;
  bool memory_is_only_copy_ = false;
  std::vector<Body> backlog_;  ///< writes that met a lock; memory_ has them too
  bool is_retrying_ = false;
  bool has_exit_handler_ = false;
  int successors_ = 0;
  /// Locks that were waited for in vain, and are not waited for again until they have been had.
  std::set<std::string> shut_to_reading_;
  bool is_shut_to_writing_ = false;
  std::set<std::string> warned_;
  pid_t pid_;
};

}  // namespace fftune::detail::cache
