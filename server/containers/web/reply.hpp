// The reply that a request will be finished with. A handler fills it in, and WebRequest::finish() sends it.
#pragma once

#include <forward_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/http/message.hpp"

namespace reeve::containers {

/// Whether a header says something about the body, and so does not hold for an error page that replaces that body.
inline bool describes_body(std::string_view header) {
  return http::same_name(header, "Content-Type") || http::same_name(header, "Content-Length") ||
         http::same_name(header, "Content-Encoding");
}

class Reply {
 public:
  Reply() = default;
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;

  /// Returns a copy of `text` that lives as long as the reply, for a header or the body to point into.
  std::string_view keep(std::string text) { return kept_.emplace_front(std::move(text)); }

  int status = 0;
  std::vector<http::Header> headers;
  std::string_view body;

  /// What the handler produced last: a module's answer, or a piece of a file. The fields above may point into it.
  std::string buffer;

 private:
  std::forward_list<std::string> kept_;
};

}  // namespace reeve::containers
