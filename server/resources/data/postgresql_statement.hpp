// One statement on a PostgreSQL connection, from sending it until its last result. It uses only libpq's asynchronous
// calls, so that every wait can end at a limit.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "server/resources/data/libpq.hpp"
#include "server/resources/data/statement_limits.hpp"

namespace reeve::resources {

/// The connection is lost, or is still in the middle of a statement. It must be closed.
class ConnectionUnusable : public DataError {
 public:
  explicit ConnectionUnusable(const DataError& error) : DataError{error} {}
};

struct PostgresqlReply {
  SqlResult result;
  std::string command;  ///< what the server says that it did, such as "COMMIT" or "INSERT 0 1"
};

class PostgresqlStatement {
 public:
  /// `socket_timeout` is the longest that the server may send nothing, or accept nothing.
  PostgresqlStatement(PGconn* connection, const StatementLimits& limits, Duration socket_timeout)
      : connection_(connection), socket_timeout_(socket_timeout), meter_(limits) {}

  /// These throw ConnectionUnusable. After any other DataError the connection is ready for the next statement.
  void send(const std::string& sql, std::span<const SqlValue> parameters);
  PostgresqlReply receive();

 private:
  /// Null after the last result.
  PgResult next_result();
  void record_failure(const PGresult* result);
  void throw_if_failed() const;

  /// Waits for the socket, and reads whatever has arrived.
  void exchange_data(short events);
  /// Asks the server to end the statement, and gives it a short time to do so. The connection stays usable, unless
  /// the request fails or this is called again because that time has passed.
  void cancel();
  /// Asks the server to end the statement, and gives up the connection.
  [[noreturn]] void abandon(const DataError& error) const;
  [[noreturn]] void throw_connection_lost() const;

  PGconn* const connection_;
  const Duration socket_timeout_;
  StatementMeter meter_;
  std::optional<TimePoint> cancel_deadline_;  ///< set by cancel()
  std::optional<DataError> failure_;          ///< the first error that the server reported
};

}  // namespace reeve::resources
