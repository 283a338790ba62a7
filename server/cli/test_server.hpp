// The hidden verb with which the test kit starts a server.
#pragma once

namespace reeve::cli {

/// Serves what the test asks for on its socket, and ends the process when the test closes that. Returns an exit code
/// only if no server could be started.
int serve_test();

}  // namespace reeve::cli
