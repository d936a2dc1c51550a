#pragma once

#include <gmock/gmock.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cache/damage.hpp"
#include "cache/database.hpp"
#include "cache/store.hpp"

namespace fftune::detail::cache {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

inline Key key_of(std::int64_t length, std::int64_t batch = 1) {
  const std::string family = "c2c f32 " + std::to_string(length);
  return {{"Test GPU", "sm_90", 132, 80896, ""},
          family + (batch == 1 ? "" : " batch=" + std::to_string(batch)),
          kFftKind,
          family,
          batch};
}

inline Record record_of(const Key& key, const std::string& recipe = "tile=8", double time_ms = 1,
                        std::int64_t workspace = 100) {
  Record record;
  record.key = key;
  record.versions = "driver=13.0";
  record.winners = {{recipe, time_ms, 0.01, workspace}};
  record.baseline_ms = 2;
  record.budget_bytes = 1000;
  record.trials = {{recipe, Status::finalist, "", time_ms, 0.01, 9, workspace}};
  return record;
}

/// The winners of the best record.
inline std::vector<std::string> recipes_in(Store& store, const Key& key) {
  std::vector<std::string> recipes;
  const Lookup lookup = store.find(key);
  if (lookup.records.empty()) return recipes;
  for (const Winner& winner : lookup.records.front().record.winners) recipes.push_back(winner.recipe);
  return recipes;
}

inline std::string bytes_of(const std::string& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void write_bytes(const std::string& file, const std::string& bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
}

inline void run_sql(const std::string& file, const std::string& sql) {
  Connection(file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE).run_script(sql);
}

/// SQLite as any other program has it, and as release 0.1 did.
class PlainSqlite {
 public:
  explicit PlainSqlite(const std::string& file) { sqlite3_open(file.c_str(), &handle_); }
  PlainSqlite(const PlainSqlite&) = delete;
  PlainSqlite& operator=(const PlainSqlite&) = delete;
  ~PlainSqlite() { sqlite3_close(handle_); }

  int run(const char* sql) { return sqlite3_exec(handle_, sql, nullptr, nullptr, nullptr); }

 private:
  sqlite3* handle_ = nullptr;
};

inline double seconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return Seconds(std::chrono::steady_clock::now() - start).count();
}

/// Fails the test after half a minute.
inline void wait_until(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!holds()) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    std::this_thread::sleep_for(200us);
  }
}

/// A forked process. Its failed expectations fail the parent's `succeeds`.
class Child {
 public:
  explicit Child(const std::function<void()>& body) {
    std::fflush(nullptr);
    pid_ = fork();
    if (pid_ < 0) throw std::runtime_error("fork failed");
    if (pid_ > 0) return;
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)) {}
  ~Child() {
    kill();
    succeeds();
  }

  /// Leaves a zombie until `succeeds`.
  void kill() const {
    if (pid_ > 0) ::kill(pid_, SIGKILL);
  }
  bool succeeds() {
    int status = -1;
    return pid_ > 0 && waitpid(std::exchange(pid_, 0), &status, 0) > 0 && status == 0;
  }

 private:
  pid_t pid_ = 0;
};

/// A value that forked processes share.
template <class Value>
std::shared_ptr<Value> shared_with_children() {
  void* memory = mmap(nullptr, sizeof(Value), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return {new (memory) Value{}, [](Value* value) { munmap(value, sizeof(Value)); }};
}

/// A folder of its own, and stores that collect their warnings.
class CacheTest : public testing::Test {
 protected:
  CacheTest() {
    if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("mkdtemp failed");
    file = folder + "/tunecache.db";
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  StoreOptions options_for(const std::string& path) {
    StoreOptions options;
    options.path = path;
    options.warn = [this](const std::string& message) { warnings.push_back(message); };
    options.layout = Layout::single_file;
    return options;
  }
  StoreOptions options() { return options_for(file); }

  void fill(std::int64_t count) const {
    Database(file, Access::write).write([&](Rows& rows) {
      for (std::int64_t length = 1; length <= count; ++length) rows.put(record_of(key_of(length)));
    });
  }

  std::string folder = testing::TempDir() + "fftune-XXXXXX";
  std::string file;
  std::vector<std::string> warnings;
};

}  // namespace fftune::detail::cache
