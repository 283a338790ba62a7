// Connections that stay open and that the server holds: event streams, and the groups that they and WebSockets join.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

/// What a server-sent event has beside its data. Neither text may hold a line break.
struct EventOptions {
  std::string name{};               ///< what addEventListener() listens for; empty for "message"
  std::optional<std::string> id{};  ///< the browser sends the last one back when it connects again
};

/// Sends `data` to every event stream and WebSocket of this application that has joined `group`, on every member of the
/// cluster. It waits for no client. A WebSocket gets the data alone, as a text message.
inline void broadcast(std::string_view group, std::string_view data, const EventOptions& options = {}) {
  detail::call_server(REEVE_BROADCAST, group, data, options.name, options.id.has_value(), options.id.value_or(""));
}

namespace detail {

/// What an EventStream and a WebSocket share. Copies stand for the same connection, and any thread may use them.
class OpenConnection {
 public:
  explicit OpenConnection(Resource handle) : handle_(std::move(handle)) {}

  /// From now on it gets what is broadcast to `group`.
  void join(std::string_view group) const { handle_.call(REEVE_JOIN, group, true); }
  void leave(std::string_view group) const { handle_.call(REEVE_JOIN, group, false); }

  bool is_open() const { return !handle_.call(REEVE_IS_CANCELLED).first<bool>(); }

 protected:
  bool push(std::string_view data, const EventOptions& options, std::chrono::nanoseconds retry, bool binary) const {
    return handle_.call(REEVE_PUSH, data, options.name, options.id.has_value(), options.id.value_or(""), retry, binary)
        .first<bool>();
  }

  Resource handle_;
};

}  // namespace detail

/// A stream of server-sent events; Response::event_stream() gives it. It stays open while it is in a group or a copy of
/// this exists.
class EventStream : public detail::OpenConnection {
 public:
  EventStream(detail::Resource handle, std::string last_event_id)
      : OpenConnection{std::move(handle)}, last_event_id_(std::move(last_event_id)) {}

  /// Sends one event, however many lines `data` has, and does not wait for the client. False once it is closed.
  bool send(std::string_view data, const EventOptions& options = {}) const { return push(data, options, {}, false); }

  /// Tells the browser how long to wait before it connects again.
  void set_retry(std::chrono::milliseconds delay) const {
    push({}, {}, std::max(delay, std::chrono::milliseconds{1}), false);
  }

  /// The id of the last event that the client has seen; empty on its first connection.
  const std::string& last_event_id() const { return last_event_id_; }

  void close() const { handle_.call(REEVE_CLOSE, 1000); }

 private:
  std::string last_event_id_;
};

}  // namespace reeve::inline v1
