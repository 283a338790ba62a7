#include "server/resources/data/data_source.hpp"

#include <utility>

#include <fmt/core.h>

#include "server/resources/data/connection_pool.hpp"
#include "server/resources/data/jdbc_url.hpp"
#include "server/resources/data/single_statement.hpp"
#include "server/resources/data/sql_state.hpp"
#include "server/resources/data/statement_kind.hpp"

namespace reeve::resources {
namespace {

/// Throws if the borrower is cancelled, which is the only case in which a lease loses its connection.
Connection& connection_of(Reservation& reservation) REQUIRES(reservation.mutex) {
  if (reservation.borrower.cancellation.stop_requested()) throw cancellation_error();
  return *reservation.connection;
}

/// SQLite and libpq both stop reading at a NUL byte, and would run only the text before it.
void refuse_nul_byte(std::string_view sql) {
  if (sql.find('\0') == std::string_view::npos) return;
  throw DataError{"the statement has a NUL byte in it", sql_state::invalid_character};
}

void check_batch(std::span<const SqlStatement> batch) {
  if (batch.size() > ConnectionLease::largest_batch) {
    throw DataError{fmt::format("a batch may have {} statements", ConnectionLease::largest_batch),
                    sql_state::too_large};
  }
  for (std::size_t index = 0; index < batch.size(); ++index) {
    refuse_nul_byte(batch[index].sql);
    if (kind_of(batch[index].sql) != StatementKind::transaction_control) continue;
    throw error_in_batch(
        DataError{"a batch runs as a whole, so it cannot begin or end a transaction", sql_state::not_supported}, index);
  }
}

/// As in JDBC, the statement timeout does not apply to the end of a transaction.
StatementLimits without_timeout(StatementLimits limits) {
  limits.timeout = Duration::max();
  return limits;
}

/// Makes `call`, which runs `sql`, and reports it to the metrics and the trace.
template <typename Call>
auto observe(ConnectionPool& pool, const Reservation& reservation, std::string_view sql, Call call,
             std::size_t batch_size = 1) {
  ObservedStatement statement{pool.statement_metrics(), *reservation.settings, reservation.borrower.owner.application,
                              sql};
  if (batch_size > 1) statement.note_batch(batch_size);
  try {
    return call();
  } catch (const DataError& error) {
    statement.note_failure(error);
    throw;
  }
}

}  // namespace

ConnectionLease::ConnectionLease(std::shared_ptr<ConnectionPool> pool, std::shared_ptr<Reservation> reservation)
    : pool_(std::move(pool)), reservation_(std::move(reservation)) {}

ConnectionLease& ConnectionLease::operator=(ConnectionLease other) noexcept {
  std::swap(pool_, other.pool_);
  std::swap(reservation_, other.reservation_);
  return *this;
}

ConnectionLease::~ConnectionLease() {
  if (pool_) pool_->release(*reservation_);
}

SqlResult ConnectionLease::execute(std::string_view sql, std::span<const SqlValue> parameters) {
  refuse_nul_byte(sql);
  Reservation& reservation = *reservation_;
  const Lock lock{reservation.mutex};
  Connection& connection = connection_of(reservation);
  return observe(*pool_, reservation, sql, [&] { return connection.execute(sql, parameters, reservation.limits()); });
}

std::vector<SqlResult> ConnectionLease::execute_batch(std::span<const SqlStatement> batch) {
  if (batch.empty()) return {};
  check_batch(batch);
  Reservation& reservation = *reservation_;
  const Lock lock{reservation.mutex};
  Connection& connection = connection_of(reservation);
  return observe(
      *pool_, reservation, batch.front().sql, [&] { return connection.execute_batch(batch, reservation.limits()); },
      batch.size());
}

void ConnectionLease::begin() {
  Reservation& reservation = *reservation_;
  const Lock lock{reservation.mutex};
  Connection& connection = connection_of(reservation);
  if (connection.in_transaction()) {
    throw DataError{"a transaction is already open on this connection", sql_state::transaction_already_open};
  }
  observe(*pool_, reservation, "BEGIN", [&] { connection.begin(reservation.limits()); });
}

void ConnectionLease::commit() {
  Reservation& reservation = *reservation_;
  const Lock lock{reservation.mutex};
  Connection& connection = connection_of(reservation);
  if (!connection.in_transaction()) {
    if (!connection.is_alive()) throw connection_closed_error();
    throw DataError{"nothing was committed: no transaction is open", sql_state::no_transaction};
  }
  observe(*pool_, reservation, "COMMIT", [&] { connection.commit(without_timeout(reservation.limits())); });
}

void ConnectionLease::rollback() {
  Reservation& reservation = *reservation_;
  const Lock lock{reservation.mutex};
  Connection& connection = connection_of(reservation);
  if (!connection.in_transaction()) return;
  observe(*pool_, reservation, "ROLLBACK",
          [&] { connection.execute("ROLLBACK", {}, without_timeout(reservation.limits())); });
}

bool ConnectionLease::in_transaction() const {
  Reservation& reservation = *reservation_;
  const Lock lock{reservation.mutex};
  return connection_of(reservation).in_transaction();
}

std::string_view ConnectionLease::product() const { return driver_name_of(reservation_->settings->connection.url); }

std::size_t ConnectionLease::max_result_size() const { return reservation_->settings->max_result_size; }

std::string_view name_of(DataSourceStatus::State state) {
  switch (state) {
    case DataSourceStatus::State::running: return "running";
    case DataSourceStatus::State::down: return "down";
    case DataSourceStatus::State::unavailable: break;
  }
  return "unavailable";
}

DataSource::DataSource(DataSourceSettings settings, std::shared_ptr<threads::Executor> background, Logger log)
    : pool_(std::make_shared<ConnectionPool>(settings.name, std::move(background), std::move(log))) {
  configure(std::move(settings));
}

DataSource::~DataSource() { close(); }

std::string DataSource::unavailable_reason(const ConnectionSettings& settings) {
  try {
    make_driver(settings);
    return "";
  } catch (const DataError& error) {
    return error.what();
  }
}

ConnectionLease DataSource::lease(std::string label, Borrower borrower) {
  return {pool_, pool_->reserve(std::move(borrower), std::move(label))};
}

SqlResult DataSource::execute(const std::string& label, const Borrower& borrower, const SqlStatement& statement) {
  refuse_nul_byte(statement.sql);
  return run_single_statement(pool_, borrower, label, statement);
}

void DataSource::revoke_cancelled() { pool_->revoke_cancelled(); }

void DataSource::configure(DataSourceSettings settings) { pool_->configure(std::move(settings)); }

void DataSource::close() { pool_->close(); }

DataSourceStatus DataSource::status() const { return pool_->status(); }

accounts::Statement DataSource::statement() const { return pool_->statement(); }

}  // namespace reeve::resources
