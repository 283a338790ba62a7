#include "server/http/server.hpp"

#include <atomic>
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

// Each loop has an acceptor and a shard. A change goes to the acceptors, one after another, and then to the shards,
// behind the connections that were accepted before it. So a shard that has been closed is given no more.
class Server::Parts {
 public:
  Parts(io::EventPool& events, UniqueFd listener, const Limits& limits, Logger log, Handler handler,
        const CertificateRef& certificate)
      : shared(std::make_shared<ServerState>(std::move(log), std::move(handler))) {
    for (std::size_t index = 0; index < events.size(); ++index) {
      shards.push_back(std::make_shared<Shard>(events.loop(index), shared, limits));
    }
    // The kernel prefers the same loop for as long as that is idle, so connections are still dealt out in turn.
    const auto place = [all = shards, turn = std::make_shared<std::atomic<std::size_t>>()](AcceptedSocket accepted) {
      const std::shared_ptr<Shard>& shard = all[(*turn)++ % all.size()];
      shard->loop().post(
          [shard, moved = std::make_shared<AcceptedSocket>(std::move(accepted))] { shard->adopt(std::move(*moved)); });
    };
    const auto shared_listener = std::make_shared<const UniqueFd>(std::move(listener));
    for (const auto& shard : shards) {
      const auto room_maker = std::make_shared<RoomMaker>(shards, shard->loop());
      room_maker->acceptor = acceptors_.emplace_back(
          std::make_shared<Acceptor>(shard->loop(), shared_listener, shared, limits.max_connections, certificate,
                                     Acceptor::Shards{place, std::bind_front(&RoomMaker::start, room_maker)}));
    }
    change(&Acceptor::start, [](Shard&) {});
  }

  void change(const std::function<void(Acceptor&)>& first, const std::function<void(Shard&)>& then) {
    std::function<void()> next_step = [all = shards, then] {
      for (const auto& shard : all) shard->loop().post([shard, then] { then(*shard); });
    };
    for (const std::shared_ptr<Acceptor>& acceptor : acceptors_) {
      next_step = [acceptor, first, rest = std::make_shared<std::function<void()>>(std::move(next_step))] {
        acceptor->loop().post([acceptor, first, rest] {
          first(*acceptor);
          (*rest)();
        });
      };
    }
    next_step();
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
  std::vector<std::shared_ptr<Acceptor>> acceptors_;
  Mutex closing_;
  bool is_closed_ GUARDED_BY(closing_) = false;
};

Server::Server(io::EventPool& events, UniqueFd listener, const Limits& limits, Logger log, Handler handler,
               const CertificateRef& certificate)
    : parts_(std::make_unique<Parts>(events, std::move(listener), limits, std::move(log), std::move(handler),
                                     certificate)) {}

Server::~Server() { close(); }

void Server::set_limits(const Limits& limits) {
  parts_->change([limits](Acceptor& acceptor) { acceptor.set_max_connections(limits.max_connections); },
                 [limits](Shard& shard) { shard.set_limits(limits); });
}

void Server::renew(const CertificateRef& certificate) {
  if (certificate) parts_->change([certificate](Acceptor& acceptor) { acceptor.renew(certificate); }, [](Shard&) {});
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
