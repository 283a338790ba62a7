#include "server/http/server.hpp"

#include <functional>
#include <utility>
#include <vector>

#include "server/http/internal/acceptor.hpp"
#include "server/http/internal/shard.hpp"

namespace reeve::http {
namespace {

/// Asks the shards, one after another, to close an idle connection, until one has. Only one search runs at a time.
class RoomMaker : public std::enable_shared_from_this<RoomMaker> {
 public:
  RoomMaker(std::vector<std::shared_ptr<Shard>> shards, io::EventLoop& acceptor_loop)
      : shards_(std::move(shards)), acceptor_loop_(acceptor_loop) {}

  /// On the acceptor's thread.
  void start() {
    if (!std::exchange(is_searching_, true)) ask(++turn_, shards_.size());
  }

  std::weak_ptr<Acceptor> acceptor;

 private:
  void ask(std::size_t turn, std::size_t left) {
    Shard& shard = *shards_[turn % shards_.size()];
    shard.loop().post([self = shared_from_this(), &shard, turn, left] {
      const bool has_closed = shard.close_an_idle_connection();
      if (!has_closed && left > 1) {
        self->ask(turn + 1, left - 1);
      } else {
        self->acceptor_loop_.post([self, has_closed] { self->end(has_closed); });
      }
    });
  }

  void end(bool has_closed) {
    is_searching_ = false;
    if (const auto waiting = acceptor.lock(); waiting && has_closed) waiting->room_made();
  }

  const std::vector<std::shared_ptr<Shard>> shards_;
  io::EventLoop& acceptor_loop_;
  std::size_t turn_ = 0;
  bool is_searching_ = false;
};

}  // namespace

// Every change goes to the acceptor's thread and from there to the shards, behind the connections that were accepted
// before it. So a shard that has been closed is given no more.
class Server::Parts {
 public:
  Parts(io::EventPool& events, UniqueFd listener, const Limits& limits, Logger log, Handler handler,
        CertificateRef certificate)
      : shared(std::make_shared<ServerState>(std::move(log), std::move(handler))), acceptor_loop_(events.loop(0)) {
    for (std::size_t index = 0; index < events.size(); ++index) {
      shards.push_back(std::make_shared<Shard>(events.loop(index), shared, limits));
    }
    auto place = [all = shards, turn = std::size_t{0}](AcceptedSocket accepted) mutable {
      const std::shared_ptr<Shard>& shard = all[turn++ % all.size()];
      shard->loop().post(
          [shard, moved = std::make_shared<AcceptedSocket>(std::move(accepted))] { shard->adopt(std::move(*moved)); });
    };
    const auto room_maker = std::make_shared<RoomMaker>(shards, acceptor_loop_);
    acceptor_ = std::make_shared<Acceptor>(acceptor_loop_, std::move(listener), shared, limits.max_connections,
                                           std::move(certificate),
                                           Acceptor::Shards{place, std::bind_front(&RoomMaker::start, room_maker)});
    room_maker->acceptor = acceptor_;
    acceptor_loop_.post([acceptor = acceptor_] { acceptor->start(); });
  }

  void change(std::function<void(Acceptor&)> first, std::function<void(Shard&)> then) {
    acceptor_loop_.post([acceptor = acceptor_, all = shards, first = std::move(first), then = std::move(then)] {
      first(*acceptor);
      for (const auto& shard : all) shard->loop().post([shard, then] { then(*shard); });
    });
  }

  void renew(CertificateRef certificate) {
    acceptor_loop_.post([acceptor = acceptor_, certificate = std::move(certificate)] { acceptor->renew(certificate); });
  }

  void close() {
    const Lock lock{closing_};
    if (std::exchange(is_closed_, true)) return;
    // These uses end only when each shard has closed, and so has returned from any handler.
    for (std::size_t count = 0; count < shards.size(); ++count) shared->add_use();
    change(&Acceptor::close, [](Shard& shard) {
      shard.close();
      shard.shared().end_use();
    });
    shared->wait_until_unused(never);
    shared->handler = nullptr;
  }

  const std::shared_ptr<ServerState> shared;
  std::vector<std::shared_ptr<Shard>> shards;

 private:
  io::EventLoop& acceptor_loop_;
  std::shared_ptr<Acceptor> acceptor_;
  Mutex closing_;
  bool is_closed_ GUARDED_BY(closing_) = false;
};

Server::Server(io::EventPool& events, UniqueFd listener, const Limits& limits, Logger log, Handler handler,
               CertificateRef certificate)
    : parts_(std::make_unique<Parts>(events, std::move(listener), limits, std::move(log), std::move(handler),
                                     std::move(certificate))) {}

Server::~Server() { close(); }

void Server::set_limits(const Limits& limits) {
  parts_->change([limits](Acceptor& acceptor) { acceptor.set_max_connections(limits.max_connections); },
                 [limits](Shard& shard) { shard.set_limits(limits); });
}

void Server::renew(CertificateRef certificate) {
  if (certificate) parts_->renew(std::move(certificate));
}

Counters& Counters::operator+=(const Counters& other) {
  open_connections += other.open_connections;
  accepted_connections += other.accepted_connections;
  refused_connections += other.refused_connections;
  accept_failures += other.accept_failures;
  requests += other.requests;
  bad_requests += other.bad_requests;
  timeouts += other.timeouts;
  open_websockets += other.open_websockets;
  http2_connections += other.http2_connections;
  reset_streams += other.reset_streams;
  return *this;
}

Counters Server::counters() const {
  const ServerState& shared = *parts_->shared;
  Counters counters{.open_connections = shared.open_connections,
                    .accepted_connections = shared.accepted_connections,
                    .refused_connections = shared.refused_connections,
                    .accept_failures = shared.accept_failures,
                    .bad_requests = shared.bad_requests,
                    .timeouts = shared.timeouts,
                    .open_websockets = shared.open_websockets,
                    .http2_connections = shared.http2_connections,
                    .reset_streams = shared.reset_streams};
  for (const auto& shard : parts_->shards) counters.requests += shard->requests();
  return counters;
}

void Server::begin_shutdown() {
  parts_->shared->is_shutting_down = true;
  parts_->change(&Acceptor::finish, &Shard::begin_shutdown);
}

bool Server::wait_until_closed(TimePoint deadline) { return parts_->shared->wait_until_unused(deadline); }

void Server::close() { parts_->close(); }

}  // namespace reeve::http
