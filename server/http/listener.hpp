// Opens the sockets that a Server accepts on. All are close-on-exec. Errors are exceptions whose text is fit for the
// operator.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "server/support/unique_fd.hpp"

namespace reeve::http {

/// `address` is a host name or a numeric address; an empty one is 127.0.0.1. Port 0 takes any free port.
UniqueFd listen_tcp(const std::string& address, std::uint16_t port);

/// The port that a TCP listener got.
std::uint16_t bound_port(const UniqueFd& listener);

/// A Unix socket of mode 0600, in a folder whose path may have any length. A socket that is already there is
/// replaced, so the caller must know that nobody serves it. The caller removes the file.
UniqueFd listen_unix(const std::filesystem::path& path);

}  // namespace reeve::http
