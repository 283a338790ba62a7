// The state behind a DataSource, shared with its leases. Thread-safe.
//
// A reservation's mutex is taken before the pool's. The pool's mutex is never held across a call to the database,
// closing a connection included.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "server/resources/data/data_source.hpp"
#include "server/resources/data/driver.hpp"
#include "server/resources/data/lease_queue.hpp"
#include "server/resources/data/observed_statement.hpp"
#include "server/resources/data/quick_reads.hpp"
#include "server/resources/data/reservation.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class ConnectionPool : public std::enable_shared_from_this<ConnectionPool> {
 public:
  ConnectionPool(const std::string& name, std::shared_ptr<threads::Executor> background, Logger log)
      : background_(std::move(background)),
        log_(std::move(log)),
        lease_source_(std::make_shared<scheduler::LeaseSource>(name)),
        queue_(name) {}

  void configure(DataSourceSettings settings) EXCLUDES(mutex_);
  void close() EXCLUDES(mutex_);

  /// Waits for a connection that passes its tests. With `shareable`, the answer may instead be `shared`, and there is
  /// then nothing to release.
  std::shared_ptr<Reservation> reserve(Borrower borrower, std::string label, const SqlStatement* shareable = nullptr)
      EXCLUDES(mutex_);
  /// Does nothing if the reservation was already released.
  void release(Reservation& reservation) noexcept EXCLUDES(mutex_);

  using Reservations = std::vector<std::shared_ptr<Reservation>>;
  /// Returns `holder`, followed by the waiting reservations whose statements can run on its connection. If there are
  /// any, end_sharing() must follow.
  Reservations begin_sharing(Reservation& holder, std::size_t most) EXCLUDES(mutex_);
  void end_sharing(const Reservations& sharers) noexcept EXCLUDES(mutex_);

  void revoke_cancelled() EXCLUDES(mutex_);

  DataSourceStatus status() const EXCLUDES(mutex_);
  accounts::Statement statement() const EXCLUDES(mutex_);
  StatementMetrics& statement_metrics() { return statement_metrics_; }
  QuickReads& quick_reads() { return quick_reads_; }

 private:
  void wait_for_grant(Reservation& reservation) REQUIRES(reservation.mutex) EXCLUDES(mutex_);
  void serve_waiters() REQUIRES(mutex_);
  void wake_waiters() REQUIRES(mutex_);
  void record_grant(Reservation& reservation) REQUIRES(mutex_);
  std::string describe_holders() const REQUIRES(mutex_);

  void prepare_connection(Reservation& reservation) REQUIRES(reservation.mutex) EXCLUDES(mutex_);
  void connect(Reservation& reservation) REQUIRES(reservation.mutex) EXCLUDES(mutex_);
  void record_attempt(const Reservation& reservation, DataSourceStatus::State state, const std::string& reason)
      EXCLUDES(mutex_);

  /// Opens connections up to the initial capacity. Gives up at the first failure, which is logged.
  void fill(const std::stop_token& cancellation) EXCLUDES(mutex_);

  const std::shared_ptr<threads::Executor> background_;
  const Logger log_;
  const std::shared_ptr<scheduler::LeaseSource> lease_source_;
  QuickReads quick_reads_;
  std::atomic<bool> has_warned_of_pooler_{false};
  StatementMetrics statement_metrics_;
  metrics::TimeHistogram lease_waits_;
  metrics::TimeHistogram lease_times_;

  mutable Mutex mutex_;
  std::shared_ptr<const DataSourceSettings> settings_ GUARDED_BY(mutex_);
  std::shared_ptr<Driver> driver_ GUARDED_BY(mutex_);    ///< null while unavailable or closed
  std::stop_source filling_ GUARDED_BY(mutex_);          ///< ends fill() when `driver_` changes
  std::vector<IdleConnection> idle_ GUARDED_BY(mutex_);  ///< all from `driver_`
  LeaseQueue queue_ GUARDED_BY(mutex_);
  std::list<std::shared_ptr<Reservation>> granted_ GUARDED_BY(mutex_);  ///< oldest first
  DataSourceStatus status_ GUARDED_BY(mutex_);                          ///< only the state, the reason and the counters
};

}  // namespace reeve::resources
