#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <reeve/context.hpp>
#include <reeve/detail/boundary.hpp>
#include <reeve/event_stream.hpp>
#include <reeve/request.hpp>
#include <reeve/response.hpp>

namespace reeve::inline v1 {

namespace detail {
class SocketObject;
}

/// One client's WebSocket. Its callbacks run one at a time, and each is given the same object. A copy may be kept, for
/// sending from any thread.
class WebSocket : public detail::OpenConnection {
 public:
  WebSocket(detail::Resource handle, std::string protocol, const Request& handshake)
      : OpenConnection{std::move(handle)}, protocol_(std::move(protocol)), attributes_(handshake.attributes()) {}

  /// These two send one message, and do not wait for the client. False once it is closed. Text must be UTF-8.
  bool send(std::string_view text) const { return push(text, {}, {}, false); }
  bool send_binary(std::string_view bytes) const { return push(bytes, {}, {}, true); }

  /// `code` is one that RFC 6455 lets an endpoint send, and `reason` has at most 123 bytes.
  void close(int code = 1000, std::string_view reason = {}) const { handle_.call(REEVE_CLOSE, code, reason); }

  /// Whether the message that is being handled is binary rather than text.
  bool is_binary() const { return is_binary_; }

  /// The sub-protocol that was agreed on; empty if none was.
  const std::string& protocol() const { return protocol_; }

  /// Values that last from one callback to the next. At first they are the attributes of the handshake's request.
  std::optional<std::string_view> attribute(std::string_view name) const {
    return detail::find_value(attributes_, name);
  }
  void set_attribute(std::string_view name, std::string_view value) { detail::set_value(attributes_, name, value); }

 private:
  friend class detail::SocketObject;

  std::string protocol_;
  detail::Pairs attributes_;
  bool is_binary_ = false;
};

namespace detail {

struct SocketCallbacks {
  std::function<void(WebSocket&, std::string_view)> on_message;
  std::function<void(WebSocket&, Request&)> on_open{};
  std::function<void(WebSocket&, int, std::string_view)> on_close{};
};

/// Stands for one socket.
class SocketObject final : public Object {
 public:
  explicit SocketObject(std::shared_ptr<const SocketCallbacks> callbacks) : callbacks_(std::move(callbacks)) {}

  /// Serves the handshake.
  static void accept(const std::shared_ptr<const SocketCallbacks>& callbacks, Request& request) {
    auto object = std::make_unique<SocketObject>(callbacks);
    std::optional<WebSocket>& socket = object->socket_;  // the server keeps the object until the handler has returned
    const Answer answer = call_server(REEVE_ACCEPT_SOCKET, request.exchange(), hand_over(std::move(object)));
    auto [handle, protocol] = answer.reader().read<wire::Number, std::string>();
    socket.emplace(Resource{handle}, std::move(protocol), request);
    if (callbacks->on_open) callbacks->on_open(*socket, request);
  }

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& /*answer*/) override {
    if (operation == REEVE_SOCKET_MESSAGE) {
      const auto [bytes, is_text] = message.read<wire::Text, bool>();
      socket_->is_binary_ = !is_text;
      callbacks_->on_message(*socket_, bytes);
    } else if (operation == REEVE_SOCKET_CLOSED && callbacks_->on_close) {
      const auto [code, reason] = message.read<int, wire::Text>();
      callbacks_->on_close(*socket_, code, reason);
    }
    return operation == REEVE_SOCKET_MESSAGE || operation == REEVE_SOCKET_CLOSED;
  }

 private:
  std::shared_ptr<const SocketCallbacks> callbacks_;
  std::optional<WebSocket> socket_;
};

}  // namespace detail
}  // namespace reeve::inline v1
