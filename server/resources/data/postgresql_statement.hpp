// One statement or batch on a PostgreSQL connection, from preparing it until its last result. Its round trips share one
// set of limits. It uses only libpq's asynchronous calls, so that every wait can end at one of them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/resources/data/libpq.hpp"
#include "server/resources/data/postgresql_values.hpp"
#include "server/resources/data/statement_limits.hpp"

namespace reeve::resources {

/// The connection is lost, or is still in the middle of a statement. It must be closed.
class ConnectionUnusable : public DataError {
 public:
  explicit ConnectionUnusable(const DataError& error) : DataError{error} {}
};

/// The server has refused a prepared statement before running it. Its text might still work if it were parsed again.
class StalePreparedStatement : public DataError {
 public:
  explicit StalePreparedStatement(const DataError& error) : DataError{error} {}
};

struct PostgresqlCommand {
  std::string text;  ///< with $1, $2... for its parameters
  PostgresqlParameters parameters{{}};
  bool is_cacheable = false;
  std::string prepared_name;  ///< empty if the text is to be sent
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

  // These throw ConnectionUnusable. After any other DataError the connection is ready for the next statement.

  PostgresqlReply run(const PostgresqlCommand& command);
  /// Sends them all in libpq's pipeline mode before it waits. The server runs them as one transaction.
  std::vector<SqlResult> run_in_pipeline(std::span<const PostgresqlCommand> commands);

  /// These two return false if the server answers with an error. Call them only outside a transaction, which an error
  /// would end.
  bool try_prepare(const PostgresqlCommand& command, const std::string& name);
  bool try_run(const std::string& sql);

  /// Whether a statement has changed the schema, or has dropped prepared statements.
  bool has_outdated_prepared_statements() const { return has_outdated_prepared_statements_; }

 private:
  void send(const PostgresqlCommand& command, bool is_in_pipeline);
  /// `queued` is what one of libpq's functions for sending has returned.
  void check_queued(int queued) const;
  /// Reads the results of one command. A failure is only recorded.
  PostgresqlReply receive(bool is_prepared = false);
  void receive_end_of_pipeline();
  bool try_receive();

  /// Null after the last result of a command.
  PgResult next_result();
  void record_failure(const PGresult* result, bool is_prepared);
  /// Also forgets the failure, so that another command can follow.
  void throw_if_failed();

  /// Waits for the socket, sends what is still unsent, and reads whatever has arrived.
  void exchange_data();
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
  bool is_stale_ = false;                     ///< `failure_` is that of a StalePreparedStatement
  bool has_outdated_prepared_statements_ = false;
};

}  // namespace reeve::resources
