#include "server/resources/data/connection_pool.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "server/resources/data/sql_state.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::resources {

using PoolState = DataSourceStatus::State;

void ConnectionPool::configure(DataSourceSettings settings) {
  std::shared_ptr<Driver> driver;
  std::string reason;
  try {
    driver = make_driver(settings.connection);
  } catch (const DataError& error) {
    reason = error.what();
    log_.warn("data source {} is unavailable: {}", settings.name, reason);
  }

  std::string description = "connecting data source " + settings.name;
  std::vector<IdleConnection> surplus;
  std::stop_token cancellation;
  {
    const Lock lock{mutex_};
    if (!driver_ || settings.connection != settings_->connection) {
      driver_.swap(driver);
      surplus.swap(idle_);
      status_.state = driver_ ? PoolState::running : PoolState::unavailable;
      status_.reason = reason;
      std::exchange(filling_, std::stop_source{}).request_stop();
    }
    settings_ = std::make_shared<const DataSourceSettings>(std::move(settings));
    queue_.set_capacity(settings_->max_capacity);
    describe_to_scheduler(*settings_, *lease_source_);
    lease_source_->has_round_trips = driver_ && driver_->has_round_trips();
    while (!idle_.empty() && idle_.size() + queue_.granted() > settings_->max_capacity) {
      surplus.push_back(std::move(idle_.back()));
      idle_.pop_back();
    }
    cancellation = filling_.get_token();
    serve_waiters();
    if (!driver_) wake_waiters();
  }
  threads::submit_function(background_, log_, std::move(description),
                           [pool = shared_from_this(), cancellation] { pool->fill(cancellation); });
}

void ConnectionPool::close() {
  std::shared_ptr<Driver> driver;
  std::vector<IdleConnection> surplus;
  const Lock lock{mutex_};
  driver.swap(driver_);
  surplus.swap(idle_);
  status_.state = PoolState::unavailable;
  status_.reason = "it has been closed";
  filling_.request_stop();
  wake_waiters();
}

std::shared_ptr<Reservation> ConnectionPool::reserve(Borrower borrower, std::string label,
                                                     const SqlStatement* shareable) {
  auto shared = std::make_shared<Reservation>(std::move(borrower), std::move(label), shareable);
  Reservation& reservation = *shared;
  std::string failure;
  {
    const Lock lock{reservation.mutex};
    reservation.report.begin(lease_source_, reservation.since, shareable != nullptr);
    wait_for_grant(reservation);
    if (reservation.answer == Reservation::Answer::batch_ended) return shared;
    try {
      prepare_connection(reservation);
      return shared;
    } catch (const std::exception& error) {
      failure = error.what();
    }
  }
  release(reservation);
  if (reservation.borrower.cancellation.stop_requested()) throw cancellation_error();
  throw DataError{fmt::format("data source {} {}", reservation.settings->name, failure), sql_state::cannot_connect};
}

void ConnectionPool::wait_for_grant(Reservation& reservation) {
  using Answer = Reservation::Answer;
  const std::stop_token& cancellation = reservation.borrower.cancellation;
  const Lock lock{mutex_};
  const TimePoint deadline =
      after(reservation.since, reservation.report.has_used_up_wait() ? Duration{} : settings_->reserve_timeout);
  queue_.add(reservation);
  serve_waiters();
  const bool has_to_wait = reservation.answer == Answer::none && driver_;
  bool in_time = true;
  while (reservation.answer == Answer::none && in_time && driver_ && !cancellation.stop_requested()) {
    in_time = reservation.answered.wait(mutex_, deadline);
  }
  while (reservation.answer == Answer::in_batch) reservation.answered.wait(mutex_);
  const Duration waited = Clock::now() - reservation.since - reservation.shared_time;
  lease_waits_.add(waited);
  if (has_to_wait) {
    tracing::record_queue_wait(CallContext::current().trace,
                               {reservation.borrower.owner.application, settings_->name, waited, "max-capacity"});
  }
  if (reservation.answer == Answer::granted) return;
  reservation.report.end(waited, {});
  if (reservation.answer == Answer::batch_ended) return;

  if (reservation.answer == Answer::too_many_waiters) {
    throw DataError{fmt::format("data source {} has no free connection, and its highest-num-waiters is {}; {}",
                                settings_->name, settings_->max_waiters, describe_holders()),
                    sql_state::no_free_connection};
  }
  queue_.refuse(reservation);
  if (cancellation.stop_requested()) throw cancellation_error();
  if (!driver_) {
    throw DataError{fmt::format("data source {} is unavailable: {}", settings_->name, status_.reason),
                    sql_state::cannot_connect};
  }
  ++status_.timeouts;
  throw ReserveTimeout{fmt::format("data source {} had no free connection within {:g} s; {}", settings_->name,
                                   to_seconds(settings_->reserve_timeout), describe_holders()),
                       sql_state::no_free_connection};
}

void ConnectionPool::serve_waiters() {
  if (!driver_) return;
  while (auto* next = static_cast<Reservation*>(queue_.grant_next())) {
    record_grant(*next);
    if (!idle_.empty()) {
      next->offered = std::move(idle_.back());
      idle_.pop_back();
    }
    ++status_.leases;
    next->answered.notify_one();
  }
  while (queue_.waiting() > settings_->max_waiters) {
    auto* refused = static_cast<Reservation*>(queue_.first_to_refuse());
    queue_.refuse(*refused);
    refused->answer = Reservation::Answer::too_many_waiters;
    refused->answered.notify_one();
  }
}

void ConnectionPool::wake_waiters() {
  for (LeaseQueue::Request* waiter : queue_.waiters()) static_cast<Reservation*>(waiter)->answered.notify_one();
}

void ConnectionPool::record_grant(Reservation& reservation) {
  reservation.answer = Reservation::Answer::granted;
  reservation.granted_at = Clock::now();
  reservation.settings = settings_;
  reservation.driver = driver_;
  granted_.push_back(reservation.shared_from_this());
}

std::string ConnectionPool::describe_holders() const {
  constexpr std::size_t most_listed = 20;
  std::string text = fmt::format("its maximum is {}", settings_->max_capacity);
  if (granted_.size() < settings_->max_capacity) {
    text += fmt::format(" with {} kept for other applications", settings_->max_capacity - granted_.size());
  }
  const TimePoint now = Clock::now();
  std::size_t listed = 0;
  for (const auto& holder : granted_) {
    if (listed == most_listed) return text + fmt::format(" and {} more", granted_.size() - listed);
    text += fmt::format("{} {} for {:.1f} s", listed++ == 0 ? ", held by" : ",", holder->label,
                        to_seconds(now - holder->granted_at));
  }
  return text;
}

void ConnectionPool::prepare_connection(Reservation& reservation) {
  if (reservation.accept_offer()) return;
  connect(reservation);
  // Test the new connection too. Otherwise a test query that always fails would go unreported, and every lease would
  // open a new connection.
  if (reservation.settings->test_on_reserve) reservation.test();
}

void ConnectionPool::connect(Reservation& reservation) {
  try {
    reservation.connect();
  } catch (const std::exception& error) {
    if (!reservation.borrower.cancellation.stop_requested()) record_attempt(reservation, PoolState::down, error.what());
    throw DataError{fmt::format("cannot connect: {}", error.what())};
  }
  record_attempt(reservation, PoolState::running, "");
}

// Only a change of state is logged, so that an outage under load is two lines.
void ConnectionPool::record_attempt(const Reservation& reservation, PoolState state, const std::string& reason) {
  {
    const Lock lock{mutex_};
    ++(state == PoolState::running ? status_.connects : status_.failed_connects);
    if (reservation.driver != driver_) return;
    status_.reason = reason;
    if (std::exchange(status_.state, state) == state) return;
  }
  if (state == PoolState::running) log_.info("data source {} is connected again", reservation.settings->name);
  if (state == PoolState::down) log_.warn("data source {} cannot connect: {}", reservation.settings->name, reason);
}

void ConnectionPool::release(Reservation& reservation) noexcept {
  const Lock in_use{reservation.mutex};
  if (std::exchange(reservation.is_released, true)) return;
  std::unique_ptr<Connection> connection = reservation.take_for_reuse();
  const Duration held = Clock::now() - reservation.granted_at;
  lease_times_.add(held);
  reservation.report.end(reservation.granted_at - reservation.since, held);
  if (reservation.driver->loses_prepared_statements() && !has_warned_of_pooler_.exchange(true)) {
    log_.warn("data source {} prepares no more statements, because one has gone missing, as it does behind a pooler",
              reservation.settings->name);
  }

  const Lock lock{mutex_};
  granted_.remove_if([&](const auto& each) { return each.get() == &reservation; });
  queue_.give_back(reservation);
  if (connection && reservation.driver == driver_ && idle_.size() + queue_.granted() < settings_->max_capacity) {
    idle_.push_back({std::move(connection), Clock::now()});
  }
  serve_waiters();
}

ConnectionPool::Reservations ConnectionPool::begin_sharing(Reservation& holder, std::size_t most) {
  Reservations sharers{holder.shared_from_this()};
  sharers.reserve(most);
  const Lock lock{mutex_};
  for (LeaseQueue::Request* waiter : queue_.take_shareable(holder, most - 1)) {
    Reservation& sharer = *sharers.emplace_back(static_cast<Reservation*>(waiter)->shared_from_this());
    sharer.answer = Reservation::Answer::in_batch;
    sharer.settings = holder.settings;
  }
  return sharers;
}

void ConnectionPool::end_sharing(const Reservations& sharers) noexcept {
  {
    const Lock lock{mutex_};
    for (const auto& sharer : sharers) {
      sharer->answer = Reservation::Answer::batch_ended;
      if (sharer->shared_result) ++status_.shared_statements;
    }
  }
  for (const auto& sharer : sharers) sharer->answered.notify_one();
}

void ConnectionPool::revoke_cancelled() {
  std::vector<std::shared_ptr<Reservation>> revoked;
  {
    const Lock lock{mutex_};
    for (const auto& reservation : granted_) {
      if (reservation->borrower.cancellation.stop_requested()) revoked.push_back(reservation);
    }
    queue_.close_unused_accounts();
    serve_waiters();
    wake_waiters();
  }
  if (revoked.empty()) return;
  // Releasing waits for a running statement to notice that it is cancelled, and the caller must not block.
  threads::submit_function(background_, log_, "taking back the connections of a stopped application",
                           [pool = shared_from_this(), revoked = std::move(revoked)] {
                             for (const auto& reservation : revoked) pool->release(*reservation);
                           });
}

void ConnectionPool::fill(const std::stop_token& cancellation) {
  for (bool connected = true; connected;) {
    const auto shared = std::make_shared<Reservation>(Borrower{.cancellation = cancellation}, "(connecting)");
    Reservation& reservation = *shared;
    {
      const Lock in_use{reservation.mutex};
      {
        const Lock lock{mutex_};
        const auto wanted = std::min(settings_->initial_capacity, settings_->max_capacity);
        if (!driver_ || cancellation.stop_requested() || idle_.size() + queue_.granted() >= wanted) return;
        queue_.grant(reservation);
        record_grant(reservation);
      }
      try {
        connect(reservation);
      } catch (const std::exception&) {
        connected = false;
      }
    }
    release(reservation);
  }
}

DataSourceStatus ConnectionPool::status() const {
  const Lock lock{mutex_};
  const TimePoint now = Clock::now();
  DataSourceStatus status = status_;
  status.name = settings_->name;
  status.jndi_names = settings_->jndi_names;
  status.url = driver_ ? driver_->address() : "";
  status.max_capacity = settings_->max_capacity;
  status.idle = idle_.size();
  status.statement_cache_size = driver_ && driver_->loses_prepared_statements() ? 0 : settings_->statement_cache_size;
  status.failed_statements = statement_metrics_.failed;
  status.statement_times = statement_metrics_.times.read();
  status.lease_waits = lease_waits_.read();
  status.lease_times = lease_times_.read();
  status.waiting = queue_.waiting();
  status.clients = queue_.status(now);
  status.holders.reserve(granted_.size());
  for (const auto& holder : granted_) {
    status.holders.push_back({holder->label, now - holder->granted_at, holder->borrower.owner});
  }
  return status;
}

accounts::Statement ConnectionPool::statement() const {
  const Lock lock{mutex_};
  return queue_.statement();
}

}  // namespace reeve::resources
