// Compresses whole replies with gzip, in the modules that ask for it.
#pragma once

#include <cstdint>
#include <string_view>

#include "server/http/message.hpp"

namespace reeve::containers {

class WebRequest;

/// Whether the request's Accept-Encoding takes a coding, such as "gzip".
bool accepts_coding(const http::Request& head, std::string_view coding);

/// Whether compress_reply() would compress a body of this size, with the reply's present status and headers.
bool would_compress(WebRequest& request, std::uint64_t size);

/// Compresses the reply's body if the module and the client both want that. It computes, so it is not for event
/// threads.
void compress_reply(WebRequest& request);

}  // namespace reeve::containers
