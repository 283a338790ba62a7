#include "server/http/websocket.hpp"

#include <boost/locale/utf.hpp>

#include "server/http/internal/request_head.hpp"

namespace reeve::http {
namespace {

/// Sixteen bytes in Base64.
bool is_websocket_key(std::string_view key) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  return key.size() == 24 && key.find_first_not_of(alphabet) == 22 && key.ends_with("==");
}

}  // namespace

std::optional<Rejection> check_websocket_handshake(const Request& request) {
  if (request.protocol != "HTTP/1.1" || !lists_token(request.headers, "Upgrade", "websocket")) {
    return Rejection{426, "this path needs a WebSocket handshake over HTTP/1.1"};
  }
  if (request.method != "GET") return Rejection{400, "a WebSocket handshake must be a GET"};
  if (!lists_token(request.headers, "Connection", "upgrade")) {
    return Rejection{400, "the Connection header does not list Upgrade"};
  }
  if (request.header("Transfer-Encoding") || request.header("Content-Length").value_or("0") != "0") {
    return Rejection{400, "a WebSocket handshake has no body"};
  }
  if (request.header("Sec-WebSocket-Version") != "13") {
    return Rejection{426, "the only WebSocket version supported is 13"};
  }
  if (!is_websocket_key(request.header("Sec-WebSocket-Key").value_or(""))) {
    return Rejection{400, "the Sec-WebSocket-Key header is missing or invalid"};
  }
  return std::nullopt;
}

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (auto next = text.begin(); next != text.end();) {
    const utf::code_point character = utf::utf_traits<char>::decode(next, text.end());
    if (character == utf::illegal || character == utf::incomplete) return false;
  }
  return true;
}

}  // namespace reeve::http
