// The cookie that carries a session's id: reading it from a request, and writing it for a reply. Immutable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "descriptors/model/web.hpp"
#include "server/http/message.hpp"

namespace reeve::containers {

class SessionCookie {
 public:
  SessionCookie(const descriptors::SessionCookie& settings, const std::string& context_root);

  /// The values of the request's cookies of this name, in the order sent, up to a limit. A browser sends several if
  /// they were set for different paths or domains, perhaps by another server.
  std::vector<std::string> ids_in(const http::Request& request) const;

  /// Values for a Set-Cookie header. `is_secure` says that the request came over TLS.
  std::string to_set(std::string_view id, bool is_secure) const;
  std::string to_delete(bool is_secure) const;

 private:
  std::string header_value(std::string_view id, std::string_view max_age, bool is_secure) const;

  std::string name_;
  std::string max_age_;     ///< the attribute, or empty
  std::string attributes_;  ///< all but Max-Age and Secure
  bool always_secure_;
};

}  // namespace reeve::containers
