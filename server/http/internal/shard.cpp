#include "server/http/internal/shard.hpp"

#include <algorithm>
#include <exception>
#include <functional>

#include "server/http/internal/http1/http1_connection.hpp"

namespace reeve::http {

void Shard::adopt(AcceptedSocket accepted) {
  const bool is_refused = accepted.is_refused;
  std::shared_ptr<Connection> connection;
  try {
    auto transport = std::make_shared<Transport>(std::move(accepted.fd), std::move(accepted.peer),
                                                 accepted.certificate.get(), limits_.allows_http2);
    connection = std::make_shared<Http1Connection>(Connection::Parts{loop_, shared_, std::move(transport), is_refused},
                                                   limits_.allows_http2);
    connections_.insert(connection);
  } catch (const std::exception& error) {
    ++shared_->accept_failures;
    shared_->log.error("dropped a new connection: {}", error.what());
    count_closed(is_refused);
    return;
  }
  if (!is_sweep_due_) schedule_sweep();
  connection->start(*this);
}

bool Shard::close_an_idle_connection() {
  if (idle_.empty()) find_idle_connections();
  while (!idle_.empty()) {
    const auto [since, candidate] = std::move(idle_.back());
    idle_.pop_back();
    if (const auto connection = candidate.lock(); connection && connection->close_if_idle(since)) return true;
  }
  return false;
}

void Shard::find_idle_connections() {
  const TimePoint now = Clock::now();
  for (auto next = connections_.begin(); next != connections_.end();) {
    const std::shared_ptr<Connection> connection = *next++;  // it may remove itself
    if (const TimePoint since = connection->idle_since(); since <= now) idle_.emplace_back(since, connection);
  }
  std::ranges::sort(idle_, std::greater{}, &decltype(idle_)::value_type::first);
}

void Shard::set_limits(const Limits& limits) {
  limits_ = limits;
  sweep();
}

void Shard::begin_shutdown() {
  shutdown_began_ = std::min(shutdown_began_, Clock::now());
  sweep();
}

void Shard::close() {
  for (const auto& connection : std::exchange(connections_, {})) connection->close();
  timer_.close();
  push_timer_.close();
}

TimePoint Shard::push_soon(const std::shared_ptr<Transport>& transport, TimePoint now) {
  if (to_push_.empty()) {
    push_due_ = now + std::chrono::milliseconds(1);
    push_timer_.set(push_due_);
  }
  to_push_.push_back(transport);
  return push_due_;
}

void Shard::push() {
  for (const auto& each : std::exchange(to_push_, {})) {
    if (const auto transport = each.lock()) transport->socket().push();
  }
}

// The set does not grow, so a sweep that is under way keeps its place in it.
void Shard::replace(const std::shared_ptr<Connection>& connection, std::shared_ptr<Connection> next) {
  auto node = connections_.extract(connection);
  node.value() = std::move(next);
  connections_.insert(std::move(node));
}

void Shard::remove(const std::shared_ptr<Connection>& connection, bool is_refused) {
  connections_.erase(connection);
  count_closed(is_refused);
}

void Shard::count_closed(bool is_refused) {
  --(is_refused ? shared_->open_refusals : shared_->open_connections);
  shared_->end_use();
}

void Shard::sweep() {
  is_sweep_due_ = false;
  idle_.clear();
  const TimePoint now = Clock::now();
  const io::EventLoop::Event event{loop_, "checking connections for time-outs", now};
  for (auto next = connections_.begin(); next != connections_.end();) {
    const std::shared_ptr<Connection> connection = *next++;  // it may remove itself
    connection->tick(now);
  }
  if (!connections_.empty()) schedule_sweep();
}

void Shard::schedule_sweep() {
  using namespace std::chrono_literals;
  const Duration shortest = std::min({limits_.idle_timeout, limits_.header_timeout, limits_.body_timeout,
                                      limits_.write_timeout, shutdown_began_ == never ? 1h : limits_.shutdown_grace});
  is_sweep_due_ = true;
  timer_.set(Clock::now() + std::clamp<Duration>(shortest / 8, 5ms, 1s));
}

}  // namespace reeve::http
