#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "fftune/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

/// Owners for SQLite's handles.
namespace fftune::detail::cache {

enum class Trouble {
  locked,
  corrupt,  ///< damaged, or never was a cache
  newer,
  unusable,  ///< missing, read-only, full...
};

class FileError : public Error {
 public:
  FileError(Trouble trouble, const std::string& message) : Error(message), trouble_(trouble) {}
  Trouble trouble() const noexcept { return trouble_; }

 private:
  Trouble trouble_;
};

/// A value of the wrong type or out of range, which spoils its row alone.
class BadRow : public InputError {
 public:
  using InputError::InputError;
};

struct Blob {
  std::string_view bytes;
};

/// A few milliseconds, before the next try.
void pause_for_lock();

class Connection;

/// Binds and reads from left to right.
class Statement {
 public:
  Statement(Connection& connection, std::string_view sql);
  template <class... Values>
  Statement(Connection& connection, std::string_view sql, const Values&... values)
      : Statement(connection, sql) {
    (bind(values), ...);
  }
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement();

  void bind(std::string_view text);
  void bind(Blob blob);
  void bind(double value);
  void bind(std::integral auto value) { bind_integer(static_cast<std::int64_t>(value)); }
  /// Binds each column of another statement's row, whatever its type.
  void bind_row(const Statement& query);

  /// Moves to the next row; false after the last.
  bool step();

  /// These throw BadRow if the column holds another type.
  std::int64_t integer();
  double real();
  std::string text();
  std::string blob();

  int columns() const;
  bool at_null() const;
  void skip(int count) { column_ += count; }

 private:
  void bind_integer(std::int64_t value);
  int take_column(int type, const char* type_name);

  Connection& connection_;
  sqlite3_stmt** idle_slot_;
  sqlite3_stmt* handle_;
  int parameter_ = 0;
  int column_ = 0;
};

/// For one thread at a time. Failures throw FileError.
class Connection {
 public:
  /// With `may_peek` it reads past others' locks, but a read may then fail as locked when it is half done.
  Connection(const std::string& path, int sqlite_flags, bool may_peek = false);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Bounds the total wait for locks within each transaction.
  void set_lock_wait(std::chrono::duration<double> wait) { lock_wait_ = wait; }

  void run_script(const std::string& sql);
  template <class... Values>
  void run(std::string_view sql, const Values&... values) {
    Statement(*this, sql, values...).step();
  }
  /// The first column of the first row; 0 if there is no row.
  template <class... Values>
  std::int64_t scalar(std::string_view sql, const Values&... values) {
    Statement query(*this, sql, values...);
    return query.step() ? query.integer() : 0;
  }
  std::int64_t last_id() const;

  /// Commits if `body` returns, and rolls back if anything throws.
  void transact(std::string_view begin, const std::function<void()>& body);
  void copy_from(Connection& source);

 private:
  friend class Statement;

  static int wait_for_lock(void* self, int attempts);
  void check(int code) const;

  sqlite3* handle_ = nullptr;
  std::map<std::string, sqlite3_stmt*, std::less<>> idle_statements_;
  std::chrono::duration<double> lock_wait_{0};
  std::chrono::duration<double> waited_{0};
};

}  // namespace fftune::detail::cache
