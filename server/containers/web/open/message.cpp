#include "server/containers/web/open/message.hpp"

#include <fmt/format.h>

#include "server/containers/boundary/call.hpp"
#include "server/http/websocket.hpp"

namespace reeve::containers {

PushedMessage PushedMessage::read(wire::Reader& fields, std::size_t largest) {
  constexpr std::size_t longest_field = 1024;
  const auto [data, name, has_id, id, retry, is_binary] =
      fields.read<wire::Text, wire::Text, bool, wire::Text, std::chrono::nanoseconds, bool>();
  if (data.size() > largest) {
    throw Failure{REEVE_FAILED, fmt::format("the message has {} bytes, and the limit is {}", data.size(), largest)};
  }
  if (!is_binary && !http::is_utf8(data)) throw Failure{REEVE_FAILED, "an event or a text message must be UTF-8"};
  for (const std::string_view field : {name, id}) {
    if (field.size() > longest_field || field.find_first_of(std::string_view{"\r\n\0", 3}) != std::string_view::npos) {
      throw Failure{REEVE_FAILED, "an event's name or id is one line of at most 1,024 bytes"};
    }
  }
  return {data, name, has_id ? std::optional{id} : std::nullopt, retry, is_binary};
}

std::string PushedMessage::as_event() const {
  if (retry.count() > 0)
    return fmt::format("retry: {}\n\n", std::chrono::ceil<std::chrono::milliseconds>(retry).count());
  std::string event;
  if (!event_name.empty()) event.append("event: ").append(event_name).append("\n");
  if (event_id) event.append("id: ").append(*event_id).append("\n");
  // A browser takes CR, LF and CRLF each as the end of a line.
  for (std::string_view rest = data;;) {
    const std::size_t end = rest.find_first_of("\r\n");
    event.append("data: ").append(rest.substr(0, end)).append("\n");
    if (end == std::string_view::npos) return event + "\n";
    rest.remove_prefix(end + (rest.substr(end).starts_with("\r\n") ? 2 : 1));
  }
}

}  // namespace reeve::containers
