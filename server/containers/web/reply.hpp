// The reply that a request will be finished with. A handler fills it in, and WebRequest::finish() sends it.
#pragma once

#include <forward_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/http/message.hpp"

namespace reeve::containers {

class Reply {
 public:
  Reply() = default;
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;

  /// Returns a copy of `text` that lives as long as the reply, for a header or the body to point into.
  std::string_view keep(std::string text) { return kept_.emplace_front(std::move(text)); }

  void remove_header(std::string_view name) {
    std::erase_if(headers, [name](const http::Header& header) { return http::same_name(header.name, name); });
  }

  int status = 0;
  std::vector<http::Header> headers;
  std::string_view body;

  /// What the handler produced last: a module's answer, or a piece of a file. The fields above may point into it.
  std::string buffer;

 private:
  std::forward_list<std::string> kept_;
};

}  // namespace reeve::containers
