// The state behind a DataSource, shared with its leases. Thread-safe. The mutex is never held across a call to the
// database, closing a connection included.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "server/resources/data/data_source.hpp"
#include "server/resources/data/driver.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

/// One unit of a pool's capacity, from before its connection is opened until after it is put back.
struct Reservation {
  std::string label;
  TimePoint since;
  std::shared_ptr<Driver> driver;
  std::unique_ptr<Connection> connection;  ///< only the holder touches it
};

class ConnectionPool {
 public:
  ConnectionPool(std::shared_ptr<threads::Executor> background, Logger log)
      : background_(std::move(background)), log_(std::move(log)) {}

  void configure(DataSourceSettings settings) EXCLUDES(mutex_);
  void close() EXCLUDES(mutex_);

  /// Returns with a connection that passed its tests.
  Reservation& reserve(std::string label) EXCLUDES(mutex_);
  void release(Reservation& reservation) noexcept EXCLUDES(mutex_);

  /// Opens connections up to the initial capacity. Gives up at the first failure, which is logged.
  void fill() EXCLUDES(mutex_);

  const std::shared_ptr<threads::Executor>& background() const { return background_; }
  const Logger& log() const { return log_; }
  DataSourceStatus status() const EXCLUDES(mutex_);

 private:
  void wait_for_capacity() REQUIRES(mutex_);
  void wake_first_waiter() REQUIRES(mutex_);
  std::string describe_timeout() const REQUIRES(mutex_);
  void connect(Reservation& reservation) EXCLUDES(mutex_);

  const std::shared_ptr<threads::Executor> background_;
  const Logger log_;

  mutable Mutex mutex_;
  DataSourceSettings settings_ GUARDED_BY(mutex_);
  std::shared_ptr<Driver> driver_ GUARDED_BY(mutex_);                 ///< null while unavailable or closed
  std::vector<std::unique_ptr<Connection>> idle_ GUARDED_BY(mutex_);  ///< all from `driver_`
  std::list<Reservation> reservations_ GUARDED_BY(mutex_);            ///< oldest first
  std::list<Condition> waiters_ GUARDED_BY(mutex_);                   ///< oldest first
  DataSourceStatus status_ GUARDED_BY(mutex_);                        ///< only the state, the reason and the counters
};

}  // namespace reeve::resources
