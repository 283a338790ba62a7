// The server's side of the test kit: it carries out the commands of reeve/testing/channel.hpp.
#pragma once

#include <string_view>

#include "server/domain/running_domain.hpp"

namespace reeve::daemon {

/// Where the log of a test's server is written, from the domain's folder.
inline constexpr std::string_view test_log_file = "logs/server.log";

/// Answers the test's `start` command, and then the others, until the test closes the socket.
void serve_test_channel(domain::RunningDomain& domain, int socket);

/// Answers the command that the test waits for, or else its next one, with an error.
void report_to_test(int socket, std::string_view failure);

}  // namespace reeve::daemon
