#include "server/resources/data/sqlite_connection.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <map>
#include <thread>

#include <fmt/core.h>
#include <sqlite3.h>

#include "server/resources/data/sql_state.hpp"
#include "server/resources/data/sqlite_checkpoint.hpp"
#include "server/resources/data/statement_kind.hpp"

namespace reeve::resources {
namespace {

struct SqliteBinder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::monostate /*null*/) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t number) const { return sqlite3_bind_int64(statement, index, number); }
  int operator()(double number) const { return sqlite3_bind_double(statement, index, number); }
  int operator()(const std::string& text) const {
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  int operator()(const Blob& blob) const {
    return sqlite3_bind_blob64(statement, index, blob.bytes.data(), blob.bytes.size(), SQLITE_STATIC);
  }
};

/// Makes a statement give up its locks, and its pointers to the parameters.
struct Resetter {
  void operator()(sqlite3_stmt* statement) const {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  }
};

SqlValue sqlite_column(sqlite3_stmt* statement, int column) {
  const auto text_of = [&](const void* data) {
    const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement, column));
    return std::string{std::string_view{static_cast<const char*>(data), size}};
  };
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER: return std::int64_t{sqlite3_column_int64(statement, column)};
    case SQLITE_FLOAT: return sqlite3_column_double(statement, column);
    case SQLITE_TEXT: return text_of(sqlite3_column_text(statement, column));
    case SQLITE_BLOB: return Blob{text_of(sqlite3_column_blob(statement, column))};
    default: return {};
  }
}

/// The SQLSTATE that PostgreSQL gives to the same kind of failure.
const char* sql_state_of(int extended_code) {
  static const std::map<int, const char*> states{{SQLITE_CONSTRAINT_CHECK, "23514"},
                                                 {SQLITE_CONSTRAINT_FOREIGNKEY, "23503"},
                                                 {SQLITE_CONSTRAINT_NOTNULL, "23502"},
                                                 {SQLITE_CONSTRAINT_PRIMARYKEY, "23505"},
                                                 {SQLITE_CONSTRAINT_ROWID, "23505"},
                                                 {SQLITE_CONSTRAINT_UNIQUE, "23505"},
                                                 {SQLITE_CONSTRAINT, "23000"},
                                                 {SQLITE_BUSY_SNAPSHOT, "40001"},
                                                 {SQLITE_BUSY, "55P03"},
                                                 {SQLITE_LOCKED, "55P03"},
                                                 {SQLITE_CANTOPEN, "58030"},
                                                 {SQLITE_IOERR, "58030"},
                                                 {SQLITE_CORRUPT, "XX001"},
                                                 {SQLITE_NOTADB, "XX001"},
                                                 {SQLITE_ERROR, sql_state::invalid_statement},
                                                 {SQLITE_FULL, "53100"},
                                                 {SQLITE_INTERRUPT, sql_state::cancelled},
                                                 {SQLITE_MISMATCH, "42804"},
                                                 {SQLITE_NOMEM, "53200"},
                                                 {SQLITE_READONLY, "25006"},
                                                 {SQLITE_TOOBIG, sql_state::too_large}};
  constexpr int primary_code_mask = 0xff;
  for (const int code : {extended_code, extended_code & primary_code_mask}) {
    if (const auto found = states.find(code); found != states.end()) return found->second;
  }
  return "XX000";
}

DataError failed_transaction_error() {
  return DataError{
      "SQLite rolled the transaction back after an earlier error; statements are refused until you roll back too",
      sql_state::in_failed_transaction};
}

}  // namespace

SqliteConnection::SqliteConnection(const std::string& name, int flags, Duration busy_timeout)
    : busy_timeout_(busy_timeout) {
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  if (result != SQLITE_OK) throw DataError{fmt::format("{}: {}", name, sqlite3_errstr(result))};
  install_callbacks();
  use_safe_checkpoints(handle);
}

void SqliteConnection::install_callbacks() {
  const auto on_progress = [](void* self) { return static_cast<SqliteConnection*>(self)->meter_.must_end() ? 1 : 0; };
  constexpr int instructions_between_checks = 1000;
  sqlite3_progress_handler(handle_.get(), instructions_between_checks, on_progress, this);

  // SQLite's own busy timeout could not be cancelled.
  const auto on_busy = [](void* self, int attempts) {
    return static_cast<SqliteConnection*>(self)->keeps_waiting_for_lock(attempts) ? 1 : 0;
  };
  sqlite3_busy_handler(handle_.get(), on_busy, this);

  // The authorizer allows everything. It is how SQLite's parser tells us what kind of statement it has read.
  const auto on_parse = [](void* self, int action, const char* verb, const char*, const char*, const char*) {
    Kind& kind = static_cast<SqliteConnection*>(self)->kind_being_prepared_;
    if (action == SQLITE_TRANSACTION && std::string_view{verb} == "COMMIT") kind = Kind::commit;
    if (action == SQLITE_TRANSACTION && std::string_view{verb} == "ROLLBACK") kind = Kind::rollback;
    return SQLITE_OK;
  };
  sqlite3_set_authorizer(handle_.get(), on_parse, this);
}

bool SqliteConnection::keeps_waiting_for_lock(int attempts) {
  if (attempts == 0) busy_since_ = Clock::now();
  if (meter_.must_end() || Clock::now() - busy_since_ >= busy_timeout_) return false;
  std::this_thread::sleep_for(std::chrono::milliseconds{std::min(1 + attempts, 25)});
  return true;
}

void SqliteConnection::apply(const StatementLimits& limits) {
  meter_ = StatementMeter{limits};
  // SQLite builds a value whole before we can count it. The limit also applies to stored rows, so it is never small.
  const std::size_t largest_value =
      std::clamp<std::size_t>(limits.max_result_size, default_max_result_size, std::numeric_limits<int>::max());
  sqlite3_limit(handle_.get(), SQLITE_LIMIT_LENGTH, static_cast<int>(largest_value));
  while (cache_.size() > limits.statement_cache_size) cache_.take_oldest();
}

SqlResult SqliteConnection::execute(std::string_view sql, std::span<const SqlValue> parameters,
                                    const StatementLimits& limits) {
  apply(limits);
  return run_text(sql, parameters);
}

// SQLite compiles a cached statement again by itself when the schema has changed.
SqlResult SqliteConnection::run_text(std::string_view sql, std::span<const SqlValue> parameters, bool is_in_batch) {
  const std::size_t cache_size = meter_.limits().statement_cache_size;
  const std::string key{cache_size > 0 && is_cacheable(sql) ? sql : ""};
  if (const Statement* cached = cache_.find(key)) return run(*cached, parameters);

  Statement statement = prepare_next(sql);
  if (!statement.handle) check_parameter_count(0, parameters.size());
  if ((is_in_batch || !parameters.empty()) && prepare_next(sql).handle) {
    throw DataError{
        is_in_batch ? "each text in a batch is one statement" : "parameters can be given to one statement only",
        sql_state::invalid_statement};
  }
  if (!key.empty() && statement.handle && sql.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    if (cache_.size() == cache_size) cache_.take_oldest();
    return run(cache_.add(key, std::move(statement)), parameters);
  }
  SqlResult result;
  for (; statement.handle; statement = prepare_next(sql)) result = run(statement, parameters);
  return result;
}

std::vector<SqlResult> SqliteConnection::execute_batch(std::span<const SqlStatement> batch,
                                                       const StatementLimits& limits) {
  const auto only_reads = [](const SqlStatement& each) { return kind_of(each.sql) == StatementKind::plain_read; };
  const bool has_own_transaction = !in_transaction_;
  if (has_own_transaction && !std::ranges::all_of(batch, only_reads)) {
    begin(limits);
  } else {
    execute("SAVEPOINT reeve_batch", {}, limits);  // outside a transaction this begins one that takes no lock yet
  }
  std::vector<SqlResult> results;
  try {
    for (const auto& [sql, parameters] : batch) results.push_back(run_text(sql, parameters, true));
    run_text(has_own_transaction ? "COMMIT" : "RELEASE reeve_batch", {});
  } catch (const DataError& error) {
    undo_batch(has_own_transaction);
    throw results.size() < batch.size() ? error_in_batch(error, results.size()) : error;
  }
  return results;
}

void SqliteConnection::undo_batch(bool has_own_transaction) {
  // This must not end at the limit that has ended the batch.
  apply({.statement_cache_size = meter_.limits().statement_cache_size});
  if (has_own_transaction) {
    if (in_transaction_) run_text("ROLLBACK", {});
  } else if (!was_rolled_back()) {
    run_text("ROLLBACK TO reeve_batch; RELEASE reeve_batch", {});
  }
}

// After a plain BEGIN, a transaction that reads and then writes fails at once if another connection wrote in between.
// BEGIN IMMEDIATE waits for the write lock at the start instead.
void SqliteConnection::begin(const StatementLimits& limits) {
  execute(sqlite3_db_readonly(handle_.get(), "main") == 1 ? "BEGIN" : "BEGIN IMMEDIATE", {}, limits);
}

void SqliteConnection::commit(const StatementLimits& limits) { execute("COMMIT", {}, limits); }

bool SqliteConnection::was_rolled_back() const { return in_transaction_ && sqlite3_get_autocommit(handle_.get()) != 0; }

SqliteConnection::Statement SqliteConnection::prepare_next(std::string_view& sql) {
  sqlite3_stmt* statement = nullptr;
  kind_being_prepared_ = Kind::other;
  while (statement == nullptr && !sql.empty()) {
    const char* rest = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, &rest) != SQLITE_OK) {
      throw was_rolled_back() ? failed_transaction_error() : last_error();
    }
    sql.remove_prefix(rest - sql.data());
  }
  return {std::unique_ptr<sqlite3_stmt, sqlite::Closer>{statement}, kind_being_prepared_};
}

SqlResult SqliteConnection::run(const Statement& statement, std::span<const SqlValue> parameters) {
  if (was_rolled_back()) {
    if (statement.kind == Kind::other) throw failed_transaction_error();
    in_transaction_ = false;
    if (statement.kind == Kind::commit) throw rolled_back_error();
    return {};
  }
  if (meter_.must_end()) throw meter_.error();

  const std::unique_ptr<sqlite3_stmt, Resetter> reset_at_end{statement.handle.get()};
  check_parameter_count(sqlite3_bind_parameter_count(statement.handle.get()), parameters.size());
  int index = 0;
  for (const auto& parameter : parameters) {
    if (std::visit(SqliteBinder{statement.handle.get(), ++index}, parameter) != SQLITE_OK) throw last_error();
  }
  try {
    SqlResult result = read_result(statement.handle.get());
    in_transaction_ = sqlite3_get_autocommit(handle_.get()) == 0;
    return result;
  } catch (const DataError&) {
    // If a failed COMMIT has rolled back, the application knows that the transaction is over.
    if (statement.kind != Kind::other) in_transaction_ = sqlite3_get_autocommit(handle_.get()) == 0;
    throw;
  }
}

SqlResult SqliteConnection::read_result(sqlite3_stmt* statement) {
  SqlResult result;
  const auto changes_before = sqlite3_total_changes64(handle_.get());
  int step = sqlite3_step(statement);
  // Count the columns after the first step, because that step compiles the statement again if the schema has changed.
  const int columns = sqlite3_column_count(statement);
  for (; step == SQLITE_ROW; step = sqlite3_step(statement)) {
    auto& row = result.rows.emplace_back();
    row.reserve(columns);
    for (int column = 0; column < columns; ++column) row.push_back(sqlite_column(statement, column));
    meter_.count(row);
    // The next step then fails and undoes the statement. If we only stopped reading, an INSERT ... RETURNING would
    // commit.
    if (meter_.is_too_large()) sqlite3_interrupt(handle_.get());
  }
  if (step != SQLITE_DONE) throw last_error();
  for (int column = 0; column < columns; ++column) result.columns.emplace_back(sqlite3_column_name(statement, column));
  // sqlite3_changes keeps the count of the last INSERT, UPDATE or DELETE through statements of other kinds.
  if (sqlite3_total_changes64(handle_.get()) != changes_before) result.rows_changed = sqlite3_changes64(handle_.get());
  return result;
}

DataError SqliteConnection::last_error() const {
  const int code = sqlite3_errcode(handle_.get());
  if ((code == SQLITE_INTERRUPT || code == SQLITE_BUSY) && meter_.must_end()) return meter_.error();
  std::string text = sqlite3_errmsg(handle_.get());
  if (code == SQLITE_TOOBIG) {
    text += fmt::format(": a value or row may have {} bytes; raise the data source's max-result-size for more",
                        sqlite3_limit(handle_.get(), SQLITE_LIMIT_LENGTH, -1));
  }
  return DataError{text, sql_state_of(sqlite3_extended_errcode(handle_.get()))};
}

}  // namespace reeve::resources
