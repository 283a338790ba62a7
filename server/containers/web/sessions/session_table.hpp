// The SQL of shared sessions, for SQLite and PostgreSQL. Thread-safe. Every function blocks, and throws DataError.
//
// A session is one row, so each change is one statement. Times are read from the database's clock, so that the servers'
// clocks need not agree. A row whose time has passed counts as absent, whether or not it has been deleted yet.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/containers/web/sessions/session_store.hpp"
#include "server/resources/data/data_source.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

struct SessionRow {
  std::string id;
  std::int64_t version = 0;  ///< grows with each change
  SessionAttributes attributes;
};

class SessionTable {
 public:
  using Lease = resources::ConnectionLease;

  static constexpr std::int64_t format = 1;

  /// `name` has only lower-case letters, digits and underscores. Each write gives a row `lifetime` from then.
  SessionTable(std::string name, std::string application, std::string module, std::chrono::milliseconds lifetime);

  /// Whether the tables exist. Throws if they have another format. After the first true, it costs no statement.
  bool exists(Lease& lease);
  void create_if_absent(Lease& lease);
  /// Makes exists() ask the database again.
  void forget_check() { is_checked_ = false; }

  // The rest need the tables.

  std::optional<SessionRow> read(Lease& lease, const std::string& id) const { return select(lease, id, ""); }
  void insert(Lease& lease, const SessionRow& row) const;

  /// Stores `row` in place of the one at `id`, and counts up its version. Returns false, and changes nothing, unless
  /// the stored row still has `row.version`.
  bool replace(Lease& lease, const std::string& id, SessionRow& row) const;

  /// Locks the row, lets `change` alter it, and stores and returns the result. None if there is no such row.
  std::optional<SessionRow> update(Lease& lease, const std::string& id,
                                   const std::function<void(SessionRow&)>& change) const;

  void erase(Lease& lease, std::span<const std::string> ids) const;
  void refresh(Lease& lease, std::span<const std::string> ids) const;

  /// Deletes at most `most` expired rows, of any application, and returns their number.
  std::size_t erase_expired(Lease& lease, std::size_t most) const;
  std::int64_t count(Lease& lease) const;

 private:
  /// The name of the table of sessions, or of the one with this suffix, as a statement needs it.
  std::string qualified(std::string_view suffix = "") const EXCLUDES(mutex_);
  std::optional<SessionRow> select(Lease& lease, const std::string& id, std::string_view lock) const;

  const std::string name_;
  const std::string application_;
  const std::string module_;
  const std::int64_t lifetime_ms_;
  std::atomic<bool> is_checked_{false};
  mutable Mutex mutex_;
  std::string schema_ GUARDED_BY(mutex_);  ///< with its dot. Empty in SQLite, and until the tables have been found
};

}  // namespace reeve::containers
