// A request and a reply as they cross the module boundary. operations.h gives the fields, under REEVE_SERVE.
#pragma once

#include <string>
#include <string_view>

#include <reeve/detail/wire.hpp>

namespace reeve::containers {

class Reply;
class WebRequest;

/// Returns the message of REEVE_SERVE. It points into `storage` or, for a large body, into the request.
std::string_view pack_request(WebRequest& request, wire::Number servlet, wire::Number exchange, std::string& storage);

/// Reads the status and the headers into `reply`, which then points into the answer. Throws Failure if they are
/// invalid.
void unpack_reply_head(wire::Reader& answer, Reply& reply);
void skip_reply_head(wire::Reader& answer);

}  // namespace reeve::containers
