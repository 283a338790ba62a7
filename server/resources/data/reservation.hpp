#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/resources/data/driver.hpp"
#include "server/resources/data/lease_queue.hpp"
#include "server/support/mutex.hpp"
#include "server/threads/reported_lease.hpp"

namespace reeve::resources {

struct IdleConnection {
  std::unique_ptr<Connection> connection;
  TimePoint since;
};

/// One unit of a pool's capacity, from the wait for it until its connection is put back.
struct Reservation : LeaseQueue::Request, std::enable_shared_from_this<Reservation> {
  enum class Answer : std::uint8_t {
    none,
    granted,
    too_many_waiters,
    in_batch,     ///< another reservation has taken its statement, and is running it
    batch_ended,  ///< and has set `shared_result` if it succeeded
  };

  Reservation(Borrower by, std::string holder, const SqlStatement* statement = nullptr)
      : Request{std::move(by), Clock::now(), statement}, label(std::move(holder)) {}

  /// The limits for the statements of the lease.
  StatementLimits limits() const {
    return {borrower.cancellation, settings->statement_timeout, settings->max_result_size,
            settings->statement_cache_size};
  }

  /// Takes over the offered connection if it is alive and passes any test that is due. Otherwise closes it.
  bool accept_offer() REQUIRES(mutex);
  /// Opens a new connection and runs init-sql on it. Throws.
  void connect() REQUIRES(mutex);
  /// Throws DataError if the test query fails.
  void test() REQUIRES(mutex);
  /// Rolls back and gives up the connection. Returns null if it cannot be used again.
  std::unique_ptr<Connection> take_for_reuse() noexcept REQUIRES(mutex);

  const std::string label;

  // These are set under the pool's mutex while the request waits. After that, other threads only read `granted_at`.
  Answer answer = Answer::none;
  Condition answered;
  TimePoint granted_at;
  std::shared_ptr<const DataSourceSettings> settings;
  std::shared_ptr<Driver> driver;
  IdleConnection offered;  ///< without a connection if none was idle
  std::optional<SqlResult> shared_result;
  Duration shared_time{};      ///< how long the statements took that shared a connection
  std::size_t batch_size = 1;  ///< how many they were

  /// Held during each call to the database, so that a connection is never taken back in the middle of one.
  Mutex mutex;
  std::unique_ptr<Connection> connection GUARDED_BY(mutex);
  threads::ReportedLease report GUARDED_BY(mutex);
  bool is_released GUARDED_BY(mutex) = false;
};

}  // namespace reeve::resources
