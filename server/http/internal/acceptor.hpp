// Takes connections off a listener and applies the limit on their number. Only its event thread uses it.
// Each of a server's loops has one, and the kernel tells one of them of each new client.
//
// At the limit it holds the next client back, leaves the rest in the listener's backlog, and has an idle connection
// closed. It refuses clients only when no room has appeared for a while.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "server/http/internal/server_state.hpp"
#include "server/io/event_pool.hpp"

namespace reeve::http {

class Acceptor final : private io::Watcher {
 public:
  struct Shards {
    /// Each socket has been counted as open or as a refusal, and as a use of `shared`.
    std::function<void(AcceptedSocket)> place;
    /// Has one idle connection closed, and then has room_made() called if there was one.
    std::function<void()> make_room;
  };

  Acceptor(io::EventLoop& loop, std::shared_ptr<const UniqueFd> listener, std::shared_ptr<ServerState> shared,
           std::size_t max_connections, CertificateRef certificate, Shards shards);

  io::EventLoop& loop() const { return loop_; }

  void room_made() { on_ready(0); }
  void start();
  void set_max_connections(std::size_t count) { max_connections_ = count; }
  void renew(const CertificateRef& certificate) {
    if (certificate_) certificate_ = certificate;
  }

  /// Takes in the clients that have already connected, and lets go of the listener. The last acceptor closes it.
  void finish();
  void close();

 private:
  void on_ready(std::uint32_t events) override;
  /// Returns when to try again: `never` if no client is left.
  TimePoint accept_some(int most);
  /// False if the client is to be held back.
  bool place_or_refuse(AcceptedSocket& accepted);

  io::EventLoop& loop_;
  const std::shared_ptr<ServerState> shared_;
  const Shards shards_;
  std::shared_ptr<const UniqueFd> listener_;
  io::PollerTimer retry_;
  std::size_t max_connections_;
  CertificateRef certificate_;
  std::optional<AcceptedSocket> held_back_;
  bool is_finishing_ = false;
  TimePoint refuses_from_ = never;  ///< `never` unless the last client found the connections at their limit
};

}  // namespace reeve::http
