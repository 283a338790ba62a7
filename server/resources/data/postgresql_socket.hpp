// The places where the PostgreSQL driver waits: for its socket, while connecting, and while cancelling. Each wait has a
// deadline.
#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>

#include "server/resources/data/libpq.hpp"
#include "server/support/clock.hpp"

namespace reeve::resources {

enum class SocketWait : std::uint8_t { ready, timed_out, cancelled };

/// `events` are those of poll(). A cancellation is noticed within a tenth of a second. A cancellation or a deadline
/// that has passed is reported even if the socket is ready, so that a flood of data cannot hide it.
SocketWait wait_for_socket(PGconn* connection, short events, TimePoint deadline, const std::stop_token& cancellation);

/// Returns a connection in non-blocking mode. Each address gets `connect_timeout` seconds to answer. Throws DataError.
PgConnection connect_to_postgresql(std::map<std::string, std::string> keywords, const std::stop_token& cancellation);

/// Asks the server to cancel the connection's statement. Returns whether the server took the request by the deadline.
bool request_cancel(PGconn* connection, TimePoint deadline);

/// libpq's latest error message, on one line.
std::string last_error_of(const PGconn* connection);

}  // namespace reeve::resources
