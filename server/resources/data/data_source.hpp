// A pool of connections to one database. Thread-safe. Leased, idle and opening connections together never pass the
// maximum capacity, except while leases from before it was lowered are still out. Waiters are served in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/resources/data/settings.hpp"
#include "server/resources/data/value.hpp"
#include "server/support/log.hpp"
#include "server/threads/executor.hpp"

namespace reeve::resources {

class ConnectionPool;
struct Reservation;

/// One connection, for one thread at a time. Every call blocks, the destructor too, which rolls back an open
/// transaction and returns the connection. It may outlive its data source. Failures throw DataError.
class ConnectionLease {
 public:
  ConnectionLease(std::shared_ptr<ConnectionPool> pool, Reservation& reservation);
  ConnectionLease(ConnectionLease&& other) noexcept = default;
  ConnectionLease& operator=(ConnectionLease other) noexcept;
  ~ConnectionLease();

  /// Each `?` takes the next parameter. Without parameters `sql` may hold several statements; the last gives the
  /// result.
  SqlResult execute(std::string_view sql, std::span<const SqlValue> parameters = {});

  void begin();
  /// Throws unless the transaction was committed.
  void commit();
  /// Does nothing outside a transaction.
  void rollback();

 private:
  std::shared_ptr<ConnectionPool> pool_;
  Reservation* reservation_;
};

struct DataSourceStatus {
  enum class State : std::uint8_t {
    running,
    down,         ///< the last attempt to connect failed; the next lease tries again
    unavailable,  ///< there is no driver for the URL, or it cannot be read
  };
  struct Holder {
    std::string label;
    Duration age{};
  };

  std::string name;
  std::vector<std::string> jndi_names;
  std::string url;  ///< without its parameters
  State state = State::running;
  std::string reason;  ///< why it is not running
  std::size_t max_capacity = 0;
  std::size_t idle = 0;
  std::size_t waiting = 0;
  std::vector<Holder> holders;  ///< oldest first
  std::uint64_t leases = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t connects = 0;
  std::uint64_t failed_connects = 0;
};

std::string_view name_of(DataSourceStatus::State state);

class DataSource {
 public:
  /// Returns at once, even if the database is down: the initial connections are opened on `background`.
  DataSource(DataSourceSettings settings, std::shared_ptr<threads::Executor> background, Logger log = {});
  /// Closes the pool.
  ~DataSource();
  DataSource(const DataSource&) = delete;
  DataSource& operator=(const DataSource&) = delete;

  /// Why a source with these settings would be unavailable; empty if it would not. Touches no file or network.
  static std::string unavailable_reason(const ConnectionSettings& settings);

  /// Blocks. `label` says who holds the connection, such as "shop GET /orders". Throws ReserveTimeout or DataError.
  ConnectionLease lease(std::string label);

  /// Existing leases stay valid. If `settings.connection` has changed, their connections are closed when they end.
  void configure(DataSourceSettings settings);

  /// Makes every waiting and every later call of lease() throw.
  void close();

  /// Never waits for the database.
  DataSourceStatus status() const;

 private:
  std::shared_ptr<ConnectionPool> pool_;
};

}  // namespace reeve::resources
