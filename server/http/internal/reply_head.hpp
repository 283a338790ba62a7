// The parts of a reply that every protocol writes alike.
#pragma once

#include <string>
#include <string_view>

#include "server/http/message.hpp"

namespace reeve::http {

/// The value of the Date header. It is valid until the thread's next call.
std::string_view current_date();

/// Whether the layer writes this header itself, and so leaves out the one that an exchange's owner gives.
bool is_written_by_layer(std::string_view name);

constexpr bool status_has_body(int status) { return status != 204 && status != 304; }

/// The server's own reply, which gives a reason in one line of plain text.
struct ErrorReply {
  explicit ErrorReply(const Rejection& rejection);

  int status;
  Headers headers;
  std::string body;
};

}  // namespace reeve::http
