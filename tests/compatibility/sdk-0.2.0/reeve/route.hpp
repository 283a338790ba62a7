// The options of what answers at a path: a route, a servlet or a WebSocket. Registry's functions return these.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reeve/detail/registrations.hpp>
#include <reeve/websocket.hpp>

namespace reeve::inline v1 {

namespace detail {

template <typename Self>
class Registration {
 public:
  /// The work manager or pool that it runs under, unless a descriptor or a plan names another for it.
  Self& dispatch_policy(std::string name) {
    component_.dispatch_policy = std::move(name);
    return self();
  }

 protected:
  Self& self() { return static_cast<Self&>(*this); }

  Component& component_;

 private:
  friend Self;
  explicit Registration(Component& component) : component_(component) {}
};

}  // namespace detail

class RouteRegistration : public detail::Registration<RouteRegistration> {
 public:
  explicit RouteRegistration(detail::Component& component) : Registration{component} {}

  /// The largest body that it takes, instead of the server's max-post-size. A larger one gets a 413.
  RouteRegistration& max_body(std::uint64_t bytes) {
    component_.max_size = std::min(bytes, UINT64_MAX - 1);
    return *this;
  }
};

class ServletRegistration : public RouteRegistration {
 public:
  using RouteRegistration::RouteRegistration;

  /// The URL pattern at which it answers when no descriptor maps it.
  ServletRegistration& at(std::string path) {
    component_.path = std::move(path);
    return *this;
  }
};

class AuthenticatorRegistration : public detail::Registration<AuthenticatorRegistration> {
 public:
  explicit AuthenticatorRegistration(detail::Component& component) : Registration{component} {}
};

class WebSocketRegistration : public detail::Registration<WebSocketRegistration> {
 public:
  WebSocketRegistration(detail::Component& component, std::shared_ptr<detail::SocketCallbacks> callbacks)
      : Registration{component}, callbacks_(std::move(callbacks)) {}

  /// Runs during the handshake, which it can refuse by throwing an HttpError.
  WebSocketRegistration& on_open(std::function<void(WebSocket&, Request& handshake)> callback) {
    callbacks_->on_open = std::move(callback);
    return *this;
  }

  /// Runs after the last message. The code is 1006 if the connection was lost.
  WebSocketRegistration& on_close(std::function<void(WebSocket&, int code, std::string_view reason)> callback) {
    callbacks_->on_close = std::move(callback);
    return *this;
  }

  /// The sub-protocols that it speaks, best first.
  WebSocketRegistration& protocols(std::vector<std::string> names) {
    component_.protocols = std::move(names);
    return *this;
  }

  /// Lets pages of another site connect, such as "https://shop.example"; "*" lets all.
  WebSocketRegistration& allow_origin(std::string origin) {
    component_.origins.push_back(std::move(origin));
    return *this;
  }

  /// The largest message that it takes; 1 MiB by default. A larger one closes the socket with 1009.
  WebSocketRegistration& max_message(std::uint64_t bytes) {
    component_.max_size = std::min(bytes, UINT64_MAX - 1);
    return *this;
  }

 private:
  std::shared_ptr<detail::SocketCallbacks> callbacks_;
};

}  // namespace reeve::inline v1
