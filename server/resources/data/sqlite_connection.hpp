// An application's connection to an SQLite database.
#pragma once

#include <memory>
#include <string>

#include "server/resources/data/driver.hpp"
#include "server/sqlite/sqlite.hpp"

namespace reeve::resources {

class SqliteConnection final : public Connection {
 public:
  /// `name` and `flags` are those of sqlite3_open_v2.
  SqliteConnection(const std::string& name, int flags);

  SqlResult execute(std::string_view sql, std::span<const SqlValue> parameters) override;
  void begin() override;
  void commit() override;
  bool in_transaction() const override;
  bool is_alive() override { return true; }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, sqlite::Closer>;

  /// Takes the first statement off `sql`. Null when only blanks and comments are left.
  Statement prepare_next(std::string_view& sql);
  SqlResult run(sqlite3_stmt* statement, std::span<const SqlValue> parameters);
  [[noreturn]] void fail() const;

  std::unique_ptr<sqlite3, sqlite::Closer> handle_;
};

}  // namespace reeve::resources
