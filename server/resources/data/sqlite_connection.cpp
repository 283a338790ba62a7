#include "server/resources/data/sqlite_connection.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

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

}  // namespace

SqliteConnection::SqliteConnection(const std::string& name, int flags) {
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  if (result != SQLITE_OK) throw DataError{fmt::format("{}: {}", name, sqlite3_errstr(result))};
}

SqlResult SqliteConnection::execute(std::string_view sql, std::span<const SqlValue> parameters) {
  SqlResult result;
  Statement statement = prepare_next(sql);
  if (!statement) check_parameter_count(0, parameters.size());
  if (!parameters.empty() && prepare_next(sql)) throw DataError{"parameters can be given to one statement only"};
  for (; statement; statement = prepare_next(sql)) result = run(statement.get(), parameters);
  return result;
}

// After a plain BEGIN, a transaction that reads and then writes fails at once if another connection wrote in between.
// BEGIN IMMEDIATE waits for the write lock at the start instead.
void SqliteConnection::begin() {
  execute(sqlite3_db_readonly(handle_.get(), "main") == 1 ? "BEGIN" : "BEGIN IMMEDIATE", {});
}

void SqliteConnection::commit() { execute("COMMIT", {}); }

bool SqliteConnection::in_transaction() const { return sqlite3_get_autocommit(handle_.get()) == 0; }

SqliteConnection::Statement SqliteConnection::prepare_next(std::string_view& sql) {
  sqlite3_stmt* statement = nullptr;
  while (statement == nullptr && !sql.empty()) {
    const char* rest = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, &rest) != SQLITE_OK) {
      fail();
    }
    sql.remove_prefix(rest - sql.data());
  }
  return Statement{statement};
}

SqlResult SqliteConnection::run(sqlite3_stmt* statement, std::span<const SqlValue> parameters) {
  check_parameter_count(sqlite3_bind_parameter_count(statement), parameters.size());
  int index = 0;
  for (const auto& parameter : parameters) {
    if (std::visit(SqliteBinder{statement, ++index}, parameter) != SQLITE_OK) fail();
  }

  SqlResult result;
  const auto changes_before = sqlite3_total_changes64(handle_.get());
  int step = sqlite3_step(statement);
  // Count the columns after the first step, because that step compiles the statement again if the schema has changed.
  const int columns = sqlite3_column_count(statement);
  for (; step == SQLITE_ROW; step = sqlite3_step(statement)) {
    auto& row = result.rows.emplace_back();
    row.reserve(columns);
    for (int column = 0; column < columns; ++column) row.push_back(sqlite_column(statement, column));
  }
  if (step != SQLITE_DONE) fail();
  for (int column = 0; column < columns; ++column) result.columns.emplace_back(sqlite3_column_name(statement, column));
  // sqlite3_changes keeps the count of the last INSERT, UPDATE or DELETE through statements of other kinds.
  if (sqlite3_total_changes64(handle_.get()) != changes_before) result.rows_changed = sqlite3_changes64(handle_.get());
  return result;
}

void SqliteConnection::fail() const { throw DataError{sqlite3_errmsg(handle_.get())}; }

}  // namespace reeve::resources
