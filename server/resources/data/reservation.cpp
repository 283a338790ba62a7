#include "server/resources/data/reservation.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

/// Runs one of the pool's own statements: init-sql, the test query or ROLLBACK. These always have a timeout, so that a
/// frozen database cannot keep a connection reserved for ever.
void run_for_pool(Connection& connection, const std::string& sql, StatementLimits limits) {
  limits.timeout = std::min<Duration>(limits.timeout, std::chrono::seconds{10});
  connection.execute(sql, {}, limits);
  if (connection.in_transaction()) throw DataError{"it leaves a transaction open"};
}

bool is_test_due(Duration idle_for, const DataSourceSettings& settings) {
  return (settings.test_on_reserve && idle_for >= settings.trust_idle_for) || idle_for >= settings.test_idle_after;
}

}  // namespace

bool Reservation::accept_offer() {
  connection = std::move(offered.connection);
  try {
    if (connection && !connection->is_alive()) connection.reset();
    if (connection && is_test_due(Clock::now() - offered.since, *settings)) test();
  } catch (const DataError&) {
    connection.reset();
  }
  return connection != nullptr;
}

void Reservation::connect() {
  std::unique_ptr<Connection> opened = driver->connect(borrower.cancellation);
  try {
    if (!settings->connection.init_sql.empty()) run_for_pool(*opened, settings->connection.init_sql, limits());
  } catch (const DataError& error) {
    throw DataError{fmt::format("its init-sql fails: {}", error.what())};
  }
  connection = std::move(opened);
}

void Reservation::test() {
  try {
    run_for_pool(*connection, settings->test_query, limits());
  } catch (const DataError& error) {
    throw DataError{fmt::format("fails its test query: {}", error.what())};
  }
}

// Closing a connection also rolls back, so that is done whenever a ROLLBACK fails or would be cancelled.
std::unique_ptr<Connection> Reservation::take_for_reuse() noexcept {
  std::unique_ptr<Connection> taken = std::move(connection);
  try {
    if (taken && taken->in_transaction()) {
      if (borrower.cancellation.stop_requested()) return nullptr;
      run_for_pool(*taken, "ROLLBACK", limits());
    }
    if (taken && !taken->is_open()) return nullptr;
    return taken;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace reeve::resources
