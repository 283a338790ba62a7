// Finds a connection for the statements of one module's shared sessions. Thread-safe.
//
// A handler may hold a connection of the same data source, perhaps the pool's last. If its session then waited for
// another, it would wait for itself. So the handler's own connection is used where that is safe.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "descriptors/model/application.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/web/sessions/session_table.hpp"
#include "server/support/throttle.hpp"

namespace reeve::containers {

/// Its functions block. When the database fails, they throw a Failure that gives a request a 503.
class SessionDatabase {
 public:
  using Statements = std::function<void(const SessionTable&, resources::ConnectionLease&)>;

  /// `module` has a shared store. `lifetime` is as for SessionTable.
  SessionDatabase(const ApplicationContext& context, const descriptors::Module& module,
                  std::chrono::milliseconds lifetime);

  /// Does nothing if the tables do not exist yet. It may run inside the handler's transaction.
  void read(const Statements& statements);

  /// Creates the tables if need be. It never runs inside the handler's transaction, which might be rolled back.
  void write(const Statements& statements);

  /// Stores a new session, unless the module has as many as it may.
  void insert(const SessionRow& row);

  /// Deletes up to `most` expired rows, and returns whether more may be left. It also learns what other servers have
  /// done: it checks the format first, and counts the module's sessions after the last batch.
  bool sweep(std::size_t most);

 private:
  enum class Access : std::uint8_t { read, write };

  void run(Access access, const Statements& statements);
  bool run_on_handlers_lease(resources::ConnectionLease& lease, Access access, const Statements& statements);
  void run_on(resources::ConnectionLease& lease, Access access, const Statements& statements);
  void recount(resources::ConnectionLease& lease);
  bool is_full() const { return created_ + counted_minus_created_ >= max_sessions_; }

  const ApplicationContext& context_;
  const std::string data_source_;
  const std::string holder_;  ///< what the data source lists as the holder of a connection
  const std::int64_t max_sessions_;
  SessionTable table_;
  std::atomic<std::int64_t> created_{0};                ///< by this version
  std::atomic<std::int64_t> counted_minus_created_{0};  ///< what the last count found, less `created_` at that time
  Throttle recounts_{std::chrono::seconds{1}};
};

}  // namespace reeve::containers
