// An application's connection to an SQLite database.
//
// After some errors, such as a full disk or an ON CONFLICT ROLLBACK, SQLite rolls the transaction back by itself, and
// would then commit each later statement on its own. This class refuses those statements until the application ends the
// transaction, as PostgreSQL does.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "server/resources/data/driver.hpp"
#include "server/sqlite/sqlite.hpp"
#include "server/support/lru_map.hpp"

namespace reeve::resources {

class SqliteConnection final : public Connection {
 public:
  /// `name` and `flags` are those of sqlite3_open_v2. `busy_timeout` is the longest wait for another connection's lock.
  SqliteConnection(const std::string& name, int flags, Duration busy_timeout);
  SqliteConnection(const SqliteConnection&) = delete;
  SqliteConnection& operator=(const SqliteConnection&) = delete;

  SqlResult execute(std::string_view sql, std::span<const SqlValue> parameters, const StatementLimits& limits) override;
  std::vector<SqlResult> execute_batch(std::span<const SqlStatement> batch, const StatementLimits& limits) override;
  void begin(const StatementLimits& limits) override;
  void commit(const StatementLimits& limits) override;
  bool in_transaction() const override { return in_transaction_; }
  bool is_open() const override { return true; }
  bool is_alive() override { return true; }

 private:
  enum class Kind : std::uint8_t { other, commit, rollback };

  struct Statement {
    std::unique_ptr<sqlite3_stmt, sqlite::Closer> handle;
    Kind kind = Kind::other;
  };

  void install_callbacks();
  /// Sleeps briefly, unless the wait for a lock must end. `attempts` is 0 when a wait begins.
  bool keeps_waiting_for_lock(int attempts);

  void apply(const StatementLimits& limits);
  /// `is_in_batch` refuses a text with several statements, which is otherwise allowed if there are no parameters.
  SqlResult run_text(std::string_view sql, std::span<const SqlValue> parameters, bool is_in_batch = false);
  void undo_batch(bool has_own_transaction);

  /// Takes the first statement off `sql`. Its handle is null when only blanks and comments are left.
  Statement prepare_next(std::string_view& sql);
  SqlResult run(const Statement& statement, std::span<const SqlValue> parameters);
  SqlResult read_result(sqlite3_stmt* statement);
  bool was_rolled_back() const;
  DataError last_error() const;

  const Duration busy_timeout_;
  StatementMeter meter_{StatementLimits{}};  ///< of the latest call of execute()
  TimePoint busy_since_;
  Kind kind_being_prepared_ = Kind::other;
  bool in_transaction_ = false;  ///< as the application sees it, so also after SQLite has rolled back by itself
  std::unique_ptr<sqlite3, sqlite::Closer> handle_;  ///< its callbacks use the members above
  LruMap<std::string, Statement> cache_;             ///< by their text; they must be finalized before `handle_` closes
};

}  // namespace reeve::resources
