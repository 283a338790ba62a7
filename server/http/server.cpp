#include "server/http/server.hpp"

#include <vector>

#include "server/http/internal/acceptor.hpp"
#include "server/http/internal/shard.hpp"

namespace reeve::http {

// Every change goes to the acceptor's thread and from there to the shards, behind the connections that were accepted
// before it. So a shard that has been closed is given no more.
class Server::State {
 public:
  State(io::EventPool& events, UniqueFd listener, const Limits& limits, Logger log, Handler handler,
        CertificateRef certificate)
      : service(std::make_shared<Service>(std::move(log), std::move(handler))), front_(events.loop(0)) {
    for (std::size_t index = 0; index < events.size(); ++index) {
      shards.push_back(std::make_shared<Shard>(events.loop(index), service, limits));
    }
    auto place = [all = shards, turn = std::size_t{0}](Arrival arrival) mutable {
      const std::shared_ptr<Shard>& shard = all[turn++ % all.size()];
      shard->loop().post(
          [shard, moved = std::make_shared<Arrival>(std::move(arrival))] { shard->adopt(std::move(*moved)); });
    };
    acceptor_ = std::make_shared<Acceptor>(front_, std::move(listener), service, limits.max_connections,
                                           std::move(certificate), place);
    front_.post([acceptor = acceptor_] { acceptor->start(); });
  }

  void change(std::function<void(Acceptor&)> first, std::function<void(Shard&)> then) {
    front_.post([acceptor = acceptor_, all = shards, first = std::move(first), then = std::move(then)] {
      first(*acceptor);
      for (const auto& shard : all) shard->loop().post([shard, then] { then(*shard); });
    });
  }

  void renew(CertificateRef certificate) {
    front_.post([acceptor = acceptor_, certificate = std::move(certificate)] { acceptor->renew(certificate); });
  }

  void close() {
    const Lock lock{closing_};
    if (std::exchange(is_closed_, true)) return;
    // These uses end only when each shard has closed, and so has returned from any handler.
    for (std::size_t count = 0; count < shards.size(); ++count) service->add_use();
    change(&Acceptor::close, [](Shard& shard) {
      shard.close();
      shard.service().end_use();
    });
    service->wait_until_unused(never);
    service->handler = nullptr;
  }

  const std::shared_ptr<Service> service;
  std::vector<std::shared_ptr<Shard>> shards;

 private:
  io::EventLoop& front_;
  std::shared_ptr<Acceptor> acceptor_;
  Mutex closing_;
  bool is_closed_ GUARDED_BY(closing_) = false;
};

Server::Server(io::EventPool& events, UniqueFd listener, const Limits& limits, Logger log, Handler handler,
               CertificateRef certificate)
    : state_(std::make_unique<State>(events, std::move(listener), limits, std::move(log), std::move(handler),
                                     std::move(certificate))) {}

Server::~Server() { close(); }

void Server::set_limits(const Limits& limits) {
  state_->change([limits](Acceptor& acceptor) { acceptor.set_max_connections(limits.max_connections); },
                 [limits](Shard& shard) { shard.set_limits(limits); });
}

void Server::renew(CertificateRef certificate) {
  if (certificate) state_->renew(std::move(certificate));
}

Counters& Counters::operator+=(const Counters& other) {
  open_connections += other.open_connections;
  accepted_connections += other.accepted_connections;
  refused_connections += other.refused_connections;
  accept_failures += other.accept_failures;
  requests += other.requests;
  bad_requests += other.bad_requests;
  timeouts += other.timeouts;
  return *this;
}

Counters Server::counters() const {
  const Service& service = *state_->service;
  Counters counters{.open_connections = service.open_connections,
                    .accepted_connections = service.accepted_connections,
                    .refused_connections = service.refused_connections,
                    .accept_failures = service.accept_failures,
                    .bad_requests = service.bad_requests,
                    .timeouts = service.timeouts};
  for (const auto& shard : state_->shards) counters.requests += shard->requests();
  return counters;
}

void Server::begin_shutdown() { state_->change(&Acceptor::finish, &Shard::begin_shutdown); }

bool Server::wait_until_closed(TimePoint deadline) { return state_->service->wait_until_unused(deadline); }

void Server::close() { state_->close(); }

}  // namespace reeve::http
