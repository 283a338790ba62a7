// The interface that each kind of database implements. Failures throw DataError, whose text never holds a password.
#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "server/resources/data/settings.hpp"
#include "server/resources/data/statement_limits.hpp"
#include "server/resources/data/value.hpp"

namespace reeve::resources {

/// For one thread at a time.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual SqlResult execute(std::string_view sql, std::span<const SqlValue> parameters,
                            const StatementLimits& limits) = 0;
  /// Runs all the statements or none. The limits apply to them together.
  virtual std::vector<SqlResult> execute_batch(std::span<const SqlStatement> batch, const StatementLimits& limits) = 0;
  virtual void begin(const StatementLimits& limits) = 0;
  virtual void commit(const StatementLimits& limits) = 0;
  virtual bool in_transaction() const = 0;

  /// False if an error has closed the connection.
  virtual bool is_open() const = 0;
  /// Also false if the database has closed it since its last use. Sends nothing, and does not wait.
  virtual bool is_alive() = 0;
};

/// Opens connections to one database. Thread-safe.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual std::unique_ptr<Connection> connect(const std::stop_token& cancellation) = 0;

  /// The URL without its parameters.
  virtual std::string address() const = 0;

  /// Whether a statement costs a round trip to a server, which a batch saves.
  virtual bool has_round_trips() const = 0;
  /// True once a prepared statement has gone missing, as happens behind a pooler. No more are prepared then.
  virtual bool loses_prepared_statements() const = 0;
};

/// Reads the settings, and touches no file or network. Throws if there is no driver for the URL, or it is malformed.
std::unique_ptr<Driver> make_driver(const ConnectionSettings& settings);

std::unique_ptr<Driver> make_sqlite_driver(const ConnectionSettings& settings);
std::unique_ptr<Driver> make_postgresql_driver(const ConnectionSettings& settings);

/// Throws unless a statement with `wanted` placeholders was given as many parameters.
void check_parameter_count(std::size_t wanted, std::size_t given);

/// `error`, with the place in its batch of the statement that failed. `index` counts from 0.
DataError error_in_batch(const DataError& error, std::size_t index);

/// For the commit of a transaction that an earlier error has ended.
DataError rolled_back_error();

/// For any use of a connection that an earlier error has closed.
DataError connection_closed_error();

}  // namespace reeve::resources
