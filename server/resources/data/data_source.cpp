#include "server/resources/data/data_source.hpp"

#include <utility>

#include "server/resources/data/connection_pool.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::resources {

ConnectionLease::ConnectionLease(std::shared_ptr<ConnectionPool> pool, Reservation& reservation)
    : pool_(std::move(pool)), reservation_(&reservation) {}

ConnectionLease& ConnectionLease::operator=(ConnectionLease other) noexcept {
  std::swap(pool_, other.pool_);
  std::swap(reservation_, other.reservation_);
  return *this;
}

ConnectionLease::~ConnectionLease() {
  if (pool_) pool_->release(*reservation_);
}

SqlResult ConnectionLease::execute(std::string_view sql, std::span<const SqlValue> parameters) {
  // SQLite and libpq both stop reading at a NUL byte, and would run only the text before it.
  if (sql.find('\0') != std::string_view::npos) throw DataError{"the statement has a NUL byte in it"};
  return reservation_->connection->execute(sql, parameters);
}

void ConnectionLease::begin() {
  if (reservation_->connection->in_transaction()) throw DataError{"a transaction is already open on this connection"};
  reservation_->connection->begin();
}

void ConnectionLease::commit() {
  if (!reservation_->connection->in_transaction()) {
    throw DataError{"nothing was committed: no transaction is open, or a failure has ended it"};
  }
  reservation_->connection->commit();
}

void ConnectionLease::rollback() {
  if (reservation_->connection->in_transaction()) execute("ROLLBACK");
}

std::string_view name_of(DataSourceStatus::State state) {
  switch (state) {
    case DataSourceStatus::State::running: return "running";
    case DataSourceStatus::State::down: return "down";
    case DataSourceStatus::State::unavailable: break;
  }
  return "unavailable";
}

DataSource::DataSource(DataSourceSettings settings, std::shared_ptr<threads::Executor> background, Logger log)
    : pool_(std::make_shared<ConnectionPool>(std::move(background), std::move(log))) {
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

ConnectionLease DataSource::lease(std::string label) { return {pool_, pool_->reserve(std::move(label))}; }

void DataSource::configure(DataSourceSettings settings) {
  std::string description = "connecting data source " + settings.name;
  pool_->configure(std::move(settings));
  threads::submit_function(pool_->background(), pool_->log(), std::move(description), [pool = pool_] { pool->fill(); });
}

void DataSource::close() { pool_->close(); }

DataSourceStatus DataSource::status() const { return pool_->status(); }

}  // namespace reeve::resources
