#include "server/resources/data/sqlite_checkpoint.hpp"

#include <memory>
#include <string_view>

#include <sqlite3.h>

#include "server/sqlite/sqlite.hpp"

namespace reeve::resources {
namespace {

/// The size of the log at which SQLite itself would checkpoint.
constexpr int pages_per_checkpoint = 1000;

/// With this locking mode no other connection can open the file at all.
bool has_exclusive_lock(sqlite3* connection, const char* schema) {
  const std::unique_ptr<char, void (*)(void*)> sql{sqlite3_mprintf("PRAGMA \"%w\".locking_mode", schema), sqlite3_free};
  bool is_exclusive = false;
  const auto read_mode = [](void* answer, int /*columns*/, char** values, char** /*names*/) {
    *static_cast<bool*>(answer) = std::string_view{values[0]} == "exclusive";
    return SQLITE_OK;
  };
  sqlite3_exec(connection, sql.get(), read_mode, &is_exclusive, nullptr);
  return is_exclusive;
}

}  // namespace

void use_safe_checkpoints(sqlite3* connection) {
  const auto after_commit = [](void* /*state*/, sqlite3* committer, const char* schema, int pages) {
    if (pages >= pages_per_checkpoint) checkpoint_without_writers(committer, schema);
    return SQLITE_OK;  // the commit has succeeded, whatever became of the checkpoint
  };
  sqlite3_wal_hook(connection, after_commit, nullptr);
}

// A connection cannot checkpoint inside a transaction, so a second one holds the write lock. SQLITE_CHECKPOINT_FULL
// would not do: if it cannot get the lock, it goes on without it.
bool checkpoint_without_writers(sqlite3* connection, const char* schema) {
  std::unique_ptr<sqlite3, sqlite::Closer> lock_holder;
  if (!has_exclusive_lock(connection, schema)) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(sqlite3_db_filename(connection, schema), &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    lock_holder.reset(opened);
    if (result != SQLITE_OK || sqlite3_exec(opened, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr) != SQLITE_OK) {
      return false;
    }
  }
  return sqlite3_wal_checkpoint_v2(connection, schema, SQLITE_CHECKPOINT_PASSIVE, nullptr, nullptr) == SQLITE_OK;
}

}  // namespace reeve::resources
