#include "server/containers/web/open/socket_handshake.hpp"

#include <reeve/detail/http_text.hpp>

#include "descriptors/text.hpp"
#include "server/containers/web/cors.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {
namespace {

/// A browser lets any page open a WebSocket, with the user's cookies, so the server must refuse other sites. For that
/// reason a CORS rule for "*", which is safe only because it excludes cookies, does not count here.
bool is_origin_allowed(const WebRequest& request) {
  const auto origin = request.head().header("Origin");
  if (!origin) return true;  // it is not a browser
  const std::size_t scheme_end = origin->find("://");
  if (scheme_end != std::string_view::npos &&
      http::same_name(origin->substr(scheme_end + 3), request.head().header("Host").value_or(""))) {
    return true;
  }
  const std::vector<std::string>& allowed = request.target().found_servlet()->registered->origins;
  return descriptors::contains(allowed, "*") || names_origin(allowed, *origin) ||
         (request.cors() != nullptr && names_origin(request.cors()->origins, *origin));
}

bool offers_protocol(const http::Request& head, std::string_view protocol) {
  for (auto [name, list] : head.headers) {
    while (http::same_name(name, "Sec-WebSocket-Protocol") && !list.empty()) {
      if (http_text::trim(http_text::take_until(list, ',')) == protocol) return true;
    }
  }
  return false;
}

}  // namespace

bool check_handshake(WebRequest& request) {
  if (const auto rejection = http::check_websocket_handshake(request.head())) {
    request.reply().carried_headers.push_back({{"Upgrade", "websocket"}, {"Sec-WebSocket-Version", "13"}});
    request.answer(rejection->status, rejection->reason);
  } else if (!is_origin_allowed(request)) {
    request.answer(403, "pages of that origin may not open this WebSocket");
  } else {
    return true;
  }
  return false;
}

std::string_view choose_protocol(const WebRequest& request) {
  for (const std::string& protocol : request.target().found_servlet()->registered->protocols) {
    if (offers_protocol(request.head(), protocol)) return protocol;
  }
  return {};
}

}  // namespace reeve::containers
