// A request and a reply as they cross the module boundary. operations.h gives the fields, under REEVE_SERVE.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <reeve/detail/wire.hpp>

#include "server/containers/web/reply.hpp"

namespace reeve::containers {

/// How the module gets a request's body.
enum class BodyAccess : std::uint8_t {
  in_message,  ///< unless it is in a file, and the module can read it from there
  on_demand,   ///< by REEVE_READ_BODY, so that a chain of filters does not copy it again and again
  none,        ///< it has not been read yet
};

/// Returns the message of REEVE_SERVE. It points into `storage` or, for a large body, into the request.
std::string_view pack_request(WebRequest& request, wire::Number object, wire::Number exchange, BodyAccess access,
                              std::string& storage);

/// Appends a list of headers as one field.
void append_headers(std::string& message, http::Headers headers);

/// These two throw Failure for a status or a header that cannot be sent. The headers point into the message.
void unpack_headers(wire::Reader list, Reply::Headers& headers);
void unpack_reply_head(wire::Reader& answer, Reply& reply);

void skip_reply_head(wire::Reader& answer);

}  // namespace reeve::containers
