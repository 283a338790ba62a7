// The bytes of RFC 6455 that a server writes. Nothing here does I/O.
#pragma once

#include <wslay/wslay.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace reeve::http {

/// RFC 6455 leaves this code to the registry, so wslay has no name for it.
inline constexpr std::uint16_t close_try_again_later = 1013;

/// Why a socket closes.
struct CloseStatus {
  std::uint16_t code = 0;
  std::string reason;
};

/// The Sec-WebSocket-Accept that answers a client's key.
std::string websocket_accept(std::string_view key);

/// What precedes the payload of a frame that is whole and not masked.
std::string frame_header(wslay_opcode opcode, std::size_t payload_size);

bool may_be_sent(std::uint16_t close_code);

/// Empty if the code may not be sent. The reason is cut to what fits and is UTF-8.
std::string close_payload(const CloseStatus& status);

}  // namespace reeve::http
