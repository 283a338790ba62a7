#include "server/resources/data/connection_pool.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

bool passes_test(Connection& connection, const std::string& query) {
  try {
    if (!connection.is_alive()) return false;
    if (!query.empty()) connection.execute(query, {});
    return true;
  } catch (const DataError&) {
    return false;
  }
}

bool reset_for_reuse(Connection& connection) noexcept {
  try {
    if (connection.in_transaction()) connection.execute("ROLLBACK", {});
    return connection.is_alive();
  } catch (const std::exception&) {
    return false;  // the caller closes the connection, which also rolls back
  }
}

}  // namespace

void ConnectionPool::configure(DataSourceSettings settings) {
  std::shared_ptr<Driver> driver;
  std::string reason;
  try {
    driver = make_driver(settings.connection);
  } catch (const DataError& error) {
    reason = error.what();
    log_.warn("data source {} is unavailable: {}", settings.name, reason);
  }

  std::vector<std::unique_ptr<Connection>> surplus;
  const Lock lock{mutex_};
  if (!driver_ || settings.connection != settings_.connection) {
    driver_.swap(driver);
    surplus.swap(idle_);
    status_.state = driver_ ? DataSourceStatus::State::running : DataSourceStatus::State::unavailable;
    status_.reason = reason;
  }
  settings_ = std::move(settings);
  while (!idle_.empty() && idle_.size() + reservations_.size() > settings_.max_capacity) {
    surplus.push_back(std::move(idle_.back()));
    idle_.pop_back();
  }
  wake_first_waiter();
}

void ConnectionPool::close() {
  std::shared_ptr<Driver> driver;
  std::vector<std::unique_ptr<Connection>> surplus;
  const Lock lock{mutex_};
  driver.swap(driver_);
  surplus.swap(idle_);
  status_.state = DataSourceStatus::State::unavailable;
  status_.reason = "it has been closed";
  wake_first_waiter();
}

Reservation& ConnectionPool::reserve(std::string label) {
  Reservation* reservation = nullptr;
  std::string name;
  std::string test;
  {
    const Lock lock{mutex_};
    wait_for_capacity();
    reservation = &reservations_.emplace_back(Reservation{std::move(label), Clock::now(), driver_, nullptr});
    if (!idle_.empty()) {
      reservation->connection = std::move(idle_.back());
      idle_.pop_back();
    }
    ++status_.leases;
    name = settings_.name;
    if (settings_.test_on_reserve) test = settings_.test_query;
  }
  try {
    if (reservation->connection && passes_test(*reservation->connection, test)) return *reservation;
    reservation->connection.reset();
    connect(*reservation);
    // Test the new connection too. Otherwise a test query that always fails would go unreported, and every lease would
    // open a new connection.
    if (!test.empty()) reservation->connection->execute(test, {});
    return *reservation;
  } catch (const std::exception& error) {
    const bool connected = reservation->connection != nullptr;
    release(*reservation);
    throw DataError{fmt::format("data source {} {}: {}", name, connected ? "fails its test query" : "cannot connect",
                                error.what())};
  }
}

void ConnectionPool::wait_for_capacity() {
  const TimePoint deadline = after(Clock::now(), settings_.reserve_timeout);
  const auto place = waiters_.emplace(waiters_.end());
  const auto may_lease = [&] {
    mutex_.assume_held();
    return place == waiters_.begin() && reservations_.size() < settings_.max_capacity;
  };
  for (bool in_time = true; driver_ && !may_lease() && in_time;) in_time = place->wait(mutex_, deadline);
  const bool served = may_lease();
  waiters_.erase(place);
  wake_first_waiter();
  if (!driver_) throw DataError{fmt::format("data source {} is unavailable: {}", settings_.name, status_.reason)};
  if (served) return;
  ++status_.timeouts;
  throw ReserveTimeout{describe_timeout()};
}

void ConnectionPool::wake_first_waiter() {
  if (!waiters_.empty()) waiters_.front().notify_one();
}

std::string ConnectionPool::describe_timeout() const {
  constexpr std::size_t most_listed = 20;
  std::string text = fmt::format("data source {} had no free connection within {:g} s; its maximum is {}",
                                 settings_.name, to_seconds(settings_.reserve_timeout), settings_.max_capacity);
  const TimePoint now = Clock::now();
  std::size_t listed = 0;
  for (const auto& holder : reservations_) {
    if (listed == most_listed) return text + fmt::format(" and {} more", reservations_.size() - listed);
    text += fmt::format("{} {} for {:.1f} s", listed++ == 0 ? ", held by" : ",", holder.label,
                        to_seconds(now - holder.since));
  }
  return text;
}

void ConnectionPool::connect(Reservation& reservation) {
  using State = DataSourceStatus::State;
  // Only a change of state is logged, so that an outage under load is two lines.
  const auto record = [&](State state, const std::string& reason) {
    std::string name;
    {
      const Lock lock{mutex_};
      ++(state == State::running ? status_.connects : status_.failed_connects);
      if (reservation.driver != driver_) return;
      status_.reason = reason;
      if (std::exchange(status_.state, state) == state) return;
      name = settings_.name;
    }
    if (state == State::running) log_.info("data source {} is connected again", name);
    if (state == State::down) log_.warn("data source {} cannot connect: {}", name, reason);
  };
  try {
    reservation.connection = reservation.driver->connect();
  } catch (const std::exception& error) {
    record(State::down, error.what());
    throw;
  }
  record(State::running, "");
}

void ConnectionPool::release(Reservation& reservation) noexcept {
  if (reservation.connection && !reset_for_reuse(*reservation.connection)) reservation.connection.reset();

  std::list<Reservation> ended;
  const Lock lock{mutex_};
  const auto place = std::ranges::find_if(reservations_, [&](const auto& each) { return &each == &reservation; });
  ended.splice(ended.end(), reservations_, place);
  if (reservation.connection && reservation.driver == driver_ &&
      idle_.size() + reservations_.size() < settings_.max_capacity) {
    idle_.push_back(std::move(reservation.connection));
  }
  wake_first_waiter();
}

void ConnectionPool::fill() {
  for (bool connected = true; connected;) {
    Reservation* reservation = nullptr;
    {
      const Lock lock{mutex_};
      const auto wanted = std::min(settings_.initial_capacity, settings_.max_capacity);
      if (!driver_ || idle_.size() + reservations_.size() >= wanted) return;
      reservation = &reservations_.emplace_back(Reservation{"(connecting)", Clock::now(), driver_, nullptr});
    }
    try {
      connect(*reservation);
    } catch (const std::exception&) {
      connected = false;
    }
    release(*reservation);
  }
}

DataSourceStatus ConnectionPool::status() const {
  const Lock lock{mutex_};
  DataSourceStatus status = status_;
  status.name = settings_.name;
  status.jndi_names = settings_.jndi_names;
  status.url = driver_ ? driver_->address() : "";
  status.max_capacity = settings_.max_capacity;
  status.idle = idle_.size();
  status.waiting = waiters_.size();
  const TimePoint now = Clock::now();
  for (const auto& holder : reservations_) status.holders.push_back({holder.label, now - holder.since});
  return status;
}

}  // namespace reeve::resources
