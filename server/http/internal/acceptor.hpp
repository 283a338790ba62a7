// Takes connections off a listener and applies the limit on their number. Only its event thread uses it.
#pragma once

#include <functional>
#include <memory>

#include "server/http/internal/server_state.hpp"
#include "server/io/event_pool.hpp"

namespace reeve::http {

class Acceptor final : private io::Watcher {
 public:
  /// Each accepted given to `place` has been counted as open and as a use of the shared.
  Acceptor(io::EventLoop& loop, UniqueFd listener, std::shared_ptr<ServerState> shared, std::size_t max_connections,
           CertificateRef certificate, std::function<void(AcceptedSocket)> place);

  void start();
  void set_max_connections(std::size_t count) { max_connections_ = count; }
  void renew(const CertificateRef& certificate) {
    if (certificate_) certificate_ = certificate;
  }

  /// Takes in the clients that have already connected, and closes the listener.
  void finish();
  void close();

 private:
  void on_ready(std::uint32_t events) override;
  /// Returns when to try again: `never` if no client is left.
  TimePoint accept_some(int most);
  void admit(AcceptedSocket accepted);

  io::EventLoop& loop_;
  const std::shared_ptr<ServerState> shared_;
  const std::function<void(AcceptedSocket)> place_;
  UniqueFd listener_;
  io::PollerTimer retry_;
  std::size_t max_connections_;
  CertificateRef certificate_;
};

}  // namespace reeve::http
