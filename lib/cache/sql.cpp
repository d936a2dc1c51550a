#include "cache/sql.hpp"

#include <sqlite3.h>

#include <system_error>
#include <thread>
#include <utility>

#include "cache/vfs.hpp"

namespace fftune::detail::cache {
namespace {

Trouble trouble_of(int code) {
  switch (code) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return Trouble::locked;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:  // our statements are sound, so a table or column is gone
    case SQLITE_CONSTRAINT:
      return Trouble::corrupt;
    default:
      return Trouble::unusable;
  }
}

/// SQLite would bind a null pointer as NULL.
const char* non_null(std::string_view text) { return text.empty() ? "" : text.data(); }

}  // namespace

void pause_for_lock() {
  // SQLite's own handler backs off to 100 ms, which starves the longest waiter. The clock supplies jitter.
  const auto ticks = std::chrono::steady_clock::now().time_since_epoch().count();
  std::this_thread::sleep_for(std::chrono::microseconds(1000 + ticks % 7001));
}

Statement::Statement(Connection& connection, std::string_view sql) : connection_(connection) {
  auto idle = connection.idle_statements_.find(sql);
  if (idle == connection.idle_statements_.end())
    idle = connection.idle_statements_.emplace(sql, nullptr).first;
  idle_slot_ = &idle->second;
  handle_ = std::exchange(*idle_slot_, nullptr);
  if (handle_ == nullptr) {
    connection.check(sqlite3_prepare_v2(connection.handle_, idle->first.c_str(), -1, &handle_, nullptr));
  }
}

Statement::~Statement() {
  sqlite3_reset(handle_);
  sqlite3_clear_bindings(handle_);
  sqlite3_finalize(std::exchange(*idle_slot_, handle_));
}

void Statement::bind(std::string_view text) {
  connection_.check(
      sqlite3_bind_text64(handle_, ++parameter_, non_null(text), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(Blob blob) {
  connection_.check(
      sqlite3_bind_blob64(handle_, ++parameter_, non_null(blob.bytes), blob.bytes.size(), SQLITE_TRANSIENT));
}

void Statement::bind(double value) { connection_.check(sqlite3_bind_double(handle_, ++parameter_, value)); }

void Statement::bind_integer(std::int64_t value) {
  connection_.check(sqlite3_bind_int64(handle_, ++parameter_, value));
}

void Statement::bind_row(const Statement& query) {
  for (int column = 0; column < query.columns(); ++column) {
    connection_.check(sqlite3_bind_value(handle_, ++parameter_, sqlite3_column_value(query.handle_, column)));
  }
}

bool Statement::step() {
  column_ = 0;
  const int code = sqlite3_step(handle_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) connection_.check(code);
  return code == SQLITE_ROW;
}

int Statement::take_column(int type, const char* type_name) {
  if (sqlite3_column_type(handle_, column_) != type) {
    throw BadRow(std::string(sqlite3_column_name(handle_, column_)) + " is not " + type_name);
  }
  return column_++;
}

std::int64_t Statement::integer() {
  return sqlite3_column_int64(handle_, take_column(SQLITE_INTEGER, "an integer"));
}

double Statement::real() { return sqlite3_column_double(handle_, take_column(SQLITE_FLOAT, "a number")); }

std::string Statement::text() {
  const int column = take_column(SQLITE_TEXT, "text");
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_, column));
  return {bytes, bytes + sqlite3_column_bytes(handle_, column)};
}

std::string Statement::blob() {
  const int column = take_column(SQLITE_BLOB, "a blob");
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_, column));
  return {bytes, bytes + sqlite3_column_bytes(handle_, column)};
}

int Statement::columns() const { return sqlite3_column_count(handle_); }

bool Statement::at_null() const { return sqlite3_column_type(handle_, column_) == SQLITE_NULL; }

Connection::Connection(const std::string& path, int sqlite_flags, bool may_peek) {
  if (sqlite3_open_v2(path.c_str(), &handle_, sqlite_flags | SQLITE_OPEN_NOMUTEX, vfs_name(may_peek)) !=
      SQLITE_OK) {
    const int cause = sqlite3_system_errno(handle_);
    sqlite3_close(handle_);
    throw FileError(Trouble::unusable, "cannot be opened: " + std::generic_category().message(cause));
  }
  sqlite3_busy_handler(handle_, wait_for_lock, this);
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_ENABLE_FKEY, 1, nullptr);
  // Caches are passed around, and opening one must not run what someone put in it.
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
}

Connection::~Connection() {
  for (const auto& [sql, statement] : idle_statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

int Connection::wait_for_lock(void* self, int /*attempts*/) {
  auto& connection = *static_cast<Connection*>(self);
  if (connection.waited_ >= connection.lock_wait_) return 0;
  const auto start = std::chrono::steady_clock::now();
  pause_for_lock();
  connection.waited_ += std::chrono::steady_clock::now() - start;
  return 1;
}

void Connection::check(int code) const {
  if (code == SQLITE_OK) return;
  if (sqlite3_extended_errcode(handle_) == SQLITE_READONLY_ROLLBACK) {
    throw FileError(Trouble::unusable,
                    "has an unfinished transaction, which the next run on its writer's host will undo");
  }
  throw FileError(trouble_of(code), sqlite3_errmsg(handle_));
}

void Connection::run_script(const std::string& sql) {
  check(sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Connection::last_id() const { return sqlite3_last_insert_rowid(handle_); }

void Connection::transact(std::string_view begin, const std::function<void()>& body) {
  waited_ = {};
  run(begin);
  try {
    body();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Connection::copy_from(Connection& source) {
  sqlite3_backup* backup = sqlite3_backup_init(handle_, "main", source.handle_, "main");
  if (backup == nullptr) check(sqlite3_errcode(handle_));
  const int code = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (code != SQLITE_DONE) throw FileError(trouble_of(code), sqlite3_errstr(code));
}

}  // namespace fftune::detail::cache
