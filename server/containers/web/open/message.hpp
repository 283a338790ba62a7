// What an application sends on an event stream or a WebSocket, or broadcasts to a group of them.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <reeve/detail/wire.hpp>

namespace reeve::containers {

/// A client that has more than this waiting for it when another message comes is dropped.
inline constexpr std::size_t most_unsent_bytes = std::size_t{1} << 20U;

/// Its texts point into the module's call.
struct PushedMessage {
  std::string_view data;
  std::string_view event_name;
  std::optional<std::string_view> event_id;
  std::chrono::nanoseconds retry{};  ///< if it is set, the message is only that
  bool is_binary = false;

  /// Reads the fields of REEVE_PUSH, or those of REEVE_BROADCAST that follow the group. Throws Failure for text that is
  /// not UTF-8, for a name or id that would not stay on its line, and for data larger than `largest`.
  static PushedMessage read(wire::Reader& fields, std::size_t largest);

  /// As a server-sent event. Every line of the data gets a `data:` of its own, so it stays one event.
  std::string as_event() const;
};

}  // namespace reeve::containers
