// Takes connections off a listener and applies the limit on their number. Only its event thread uses it.
#pragma once

#include <functional>
#include <memory>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include "server/http/internal/service.hpp"
#include "server/threads/event_pool.hpp"

namespace reeve::http {

class Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  /// Each arrival given to `place` has been counted as open and as a use of the service.
  Acceptor(threads::EventLoop& loop, UniqueFd listener, std::shared_ptr<Service> service, std::size_t max_connections,
           CertificateRef certificate, std::function<void(Arrival)> place);

  void start() { await_clients(); }
  void set_max_connections(std::size_t count) { max_connections_ = count; }
  void renew(const CertificateRef& certificate) {
    if (certificate_) certificate_ = certificate;
  }

  /// Takes in the clients that have already connected, and closes the listener.
  void finish();
  void close();

 private:
  void await_clients();
  void on_clients();
  /// False if accepting must pause.
  bool accept_some(int most);
  void admit(Arrival arrival);
  void warn(std::string_view message);

  threads::EventLoop& loop_;
  const std::shared_ptr<Service> service_;
  const std::function<void(Arrival)> place_;
  boost::asio::posix::stream_descriptor listener_;
  boost::asio::steady_timer pause_;
  std::size_t max_connections_;
  CertificateRef certificate_;
  TimePoint quiet_until_{};
};

}  // namespace reeve::http
