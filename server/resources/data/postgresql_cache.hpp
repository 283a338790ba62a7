// The statements that one PostgreSQL connection keeps prepared. For one thread at a time.
//
// A statement is prepared at its second use, so that one with its values written into the text costs no more round
// trips. The cache is for use outside transactions only: a statement that has gone stale fails, and although it can
// then be sent again as text, the failure would end a transaction.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "server/resources/data/postgresql_statement.hpp"
#include "server/support/lru_map.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {

/// What the caches of one driver's connections learn together. Thread-safe.
struct PostgresqlCacheState {
  std::atomic<std::uint64_t> schema_changes{0};
  std::atomic<bool> loses_prepared_statements{false};
};

class PostgresqlCache {
 public:
  explicit PostgresqlCache(std::shared_ptr<PostgresqlCacheState> shared) : shared_(std::move(shared)) {}

  /// Sets the `prepared_name` of those commands that are prepared, or that it prepares now through `statement`.
  /// Afterwards it keeps at most `size`. `time_zone` is the session's, by which PostgreSQL parses times in the text.
  void prepare(std::span<PostgresqlCommand> commands, std::size_t size, const char* time_zone,
               PostgresqlStatement& statement);

  /// Empties the caches of all the driver's connections, each at its next use.
  void note_schema_change() { ++shared_->schema_changes; }
  /// Turns them all off, for when the server has not had a statement that was prepared.
  void note_loss() { shared_->loses_prepared_statements = true; }
  void clear();

 private:
  bool is_second_use(const std::string& key, std::size_t size);
  void shrink_to(std::size_t size);

  const std::shared_ptr<PostgresqlCacheState> shared_;
  /// Behind a pooler, other clients use the same session of the server. So no name may be like one of theirs.
  const std::string name_prefix_ = "reeve_" + random_hex(8) + "_";
  std::uint64_t names_made_ = 0;
  std::uint64_t schema_changes_seen_ = 0;
  LruMap<std::string, std::string> names_;  ///< by the command's text, its parameters' types and the time zone
  LruMap<std::size_t, bool> missed_;        ///< the hashes of the keys that were last not found
  std::string deallocations_;               ///< the SQL that frees those that have left the cache
};

}  // namespace reeve::resources
