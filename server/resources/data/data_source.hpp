// A pool of connections to one database. Thread-safe. Leased, idle and opening connections together never pass the
// maximum capacity, except while leases from before it was lowered are still out. lease_queue.hpp says how
// applications share them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "server/accounts/statement.hpp"
#include "server/metrics/time_histogram.hpp"
#include "server/resources/data/settings.hpp"
#include "server/resources/data/value.hpp"
#include "server/support/log.hpp"
#include "server/threads/executor.hpp"

namespace reeve::resources {

class ConnectionPool;
struct Reservation;

/// Who a lease is for. The default is the server itself.
struct Borrower {
  accounts::Owner owner;
  std::stop_token cancellation;  ///< see DataSource::revoke_cancelled()

  bool operator==(const Borrower&) const = default;
};

/// One connection. Calls from several threads run one after another. Every call blocks, the destructor too, which rolls
/// back an open transaction and returns the connection. It may outlive its data source. Failures throw DataError.
class ConnectionLease {
 public:
  static constexpr std::size_t largest_batch = 10'000;

  /// Holds no connection, and may only be assigned or destroyed.
  ConnectionLease() = default;
  ConnectionLease(std::shared_ptr<ConnectionPool> pool, std::shared_ptr<Reservation> reservation);
  ConnectionLease(ConnectionLease&& other) noexcept = default;
  ConnectionLease& operator=(ConnectionLease other) noexcept;
  ~ConnectionLease();

  /// Each `?` takes the next parameter. Without parameters `sql` may hold several statements; the last gives the
  /// result.
  SqlResult execute(std::string_view sql, std::span<const SqlValue> parameters = {});
  /// Runs all the statements or none, in one round trip. None of them may begin or end a transaction.
  std::vector<SqlResult> execute_batch(std::span<const SqlStatement> batch);

  void begin();
  /// Throws unless the transaction was committed.
  void commit();
  /// Does nothing outside a transaction.
  void rollback();
  bool in_transaction() const;

  /// "sqlite" or "postgresql".
  std::string_view product() const;
  std::size_t max_result_size() const;

 private:
  std::shared_ptr<ConnectionPool> pool_;
  std::shared_ptr<Reservation> reservation_;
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
    accounts::Owner owner;
  };
  /// A running version that has asked for a connection.
  struct Client {
    accounts::Owner owner;
    std::size_t held = 0;
    std::size_t waiting = 0;
    Duration longest_wait{};
  };

  std::string name;
  std::vector<std::string> jndi_names;
  std::string url;  ///< without its parameters
  State state = State::running;
  std::string reason;  ///< why it is not running
  std::size_t max_capacity = 0;
  std::size_t statement_cache_size = 0;  ///< 0 also if a pooler has turned the cache off
  std::size_t idle = 0;
  std::size_t waiting = 0;
  std::vector<Holder> holders;  ///< oldest first
  std::vector<Client> clients;
  std::uint64_t leases = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t connects = 0;
  std::uint64_t failed_connects = 0;
  std::uint64_t failed_statements = 0;
  std::uint64_t shared_statements = 0;
  metrics::Times statement_times;
  metrics::Times lease_waits;  ///< from asking for a connection to being granted or refused one
  metrics::Times lease_times;  ///< from the grant to the connection's return
};

std::string_view name_of(DataSourceStatus::State state);

class DataSource {
 public:
  /// Returns at once, even if the database is down: the initial connections are opened on `background`. Its tasks
  /// wait for the database, so it should give each a thread of its own.
  DataSource(DataSourceSettings settings, std::shared_ptr<threads::Executor> background, Logger log = {});
  /// Closes the pool.
  ~DataSource();
  DataSource(const DataSource&) = delete;
  DataSource& operator=(const DataSource&) = delete;

  /// Why a source with these settings would be unavailable; empty if it would not. Touches no file or network.
  static std::string unavailable_reason(const ConnectionSettings& settings);

  /// Blocks. `label` says who holds the connection, such as "shop GET /orders". Throws ReserveTimeout or DataError.
  ConnectionLease lease(std::string label, Borrower borrower = {});
  /// Runs one statement without a lease. single_statement.hpp says how.
  SqlResult execute(const std::string& label, const Borrower& borrower, const SqlStatement& statement);

  /// Call this after requesting a stop on a borrower's `cancellation`. That request alone ends its running statements.
  /// This also ends its waits for a connection, and takes back the leases that it still holds. Does not block.
  void revoke_cancelled();

  /// Existing leases stay valid. If `settings.connection` has changed, their connections are closed when they end.
  void configure(DataSourceSettings settings);

  /// Makes every waiting and every later call of lease() throw.
  void close();

  /// Never waits for the database.
  DataSourceStatus status() const;
  accounts::Statement statement() const;

 private:
  std::shared_ptr<ConnectionPool> pool_;
};

}  // namespace reeve::resources
