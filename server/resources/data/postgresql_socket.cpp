#include "server/resources/data/postgresql_socket.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <future>
#include <memory>
#include <sstream>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/core.h>
#include <openssl/ssl.h>

#include "server/resources/data/statement_limits.hpp"

namespace reeve::resources {
namespace {

using LibpqKeywords = std::map<std::string, std::string>;

/// libpq may read only a part of a TLS record. The rest then waits inside OpenSSL, where poll() cannot see it.
bool has_decrypted_input(PGconn* connection) {
  const auto* tls = static_cast<const SSL*>(libpq().PQsslStruct(connection, "OpenSSL"));
  return tls != nullptr && SSL_pending(tls) > 0;
}

PgConnection start_connecting(const LibpqKeywords& keywords) {
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  return PgConnection{libpq().PQconnectStartParams(names.data(), values.data(), 0)};
}

/// The value that libpq uses for a keyword, which may have come from a service file or the environment.
std::string effective_value(PGconn* connection, std::string_view keyword) {
  const PgOptions options{libpq().PQconninfo(connection)};
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (keyword == option->keyword && option->val != nullptr) return option->val;
  }
  return {};
}

Duration connect_timeout_of(PGconn* connection) {
  const std::string written = effective_value(connection, "connect_timeout");
  const long seconds = written.empty() ? 10 : std::strtol(written.c_str(), nullptr, 10);
  return seconds > 0 && seconds < 1'000'000 ? Duration{std::chrono::seconds{seconds}} : Duration::max();
}

std::string current_address(const PGconn* connection) {
  return fmt::format("{}:{}/{}", libpq().PQhost(connection), libpq().PQport(connection),
                     libpq().PQhostaddr(connection));
}

/// Returns false if a host accepted the connection and then did not answer in time. Throws for other failures.
bool finish_connecting(PGconn* connection, const std::stop_token& cancellation) {
  const Duration timeout = connect_timeout_of(connection);
  std::string address;
  TimePoint deadline = never;
  std::string unreachable;
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = libpq().PQconnectPoll(connection)) {
    if (step == PGRES_POLLING_FAILED || libpq().PQstatus(connection) == CONNECTION_BAD) {
      throw DataError{unreachable + last_error_of(connection)};
    }
    if (std::string current = current_address(connection); current != address) {
      address = std::move(current);
      deadline = after(Clock::now(), timeout);
    }
    const short events = step == PGRES_POLLING_READING ? POLLIN : POLLOUT;
    const SocketWait outcome = wait_for_socket(connection, events, deadline, cancellation);
    if (outcome == SocketWait::cancelled) throw cancellation_error();
    if (outcome == SocketWait::ready) continue;
    if (libpq().PQstatus(connection) != CONNECTION_STARTED) return false;
    // The TCP handshake had no answer. Making it fail has libpq go on to the next address.
    unreachable +=
        fmt::format("{} did not answer within {:g} s; ", libpq().PQhostaddr(connection), to_seconds(timeout));
    ::shutdown(libpq().PQsocket(connection), SHUT_RDWR);
    address.clear();
  }
  return true;
}

/// Takes the host that `connection` is trying out of the lists in `keywords`. Returns false if it is the only one.
bool remove_current_host(PGconn* connection, LibpqKeywords& keywords) {
  std::map<std::string, std::vector<std::string>> lists;
  for (const char* keyword : {"host", "hostaddr", "port"}) {
    boost::split(lists[keyword], effective_value(connection, keyword), [](char c) { return c == ','; });
  }
  const std::size_t count = std::max(lists["host"].size(), lists["hostaddr"].size());
  const auto item = [&](const char* keyword, std::size_t index) {
    const std::vector<std::string>& list = lists[keyword];
    return list.size() == count ? list[index] : list.front();
  };
  for (std::size_t index = 0; count > 1 && index < count; ++index) {
    const std::string host = item(item("host", index).empty() ? "hostaddr" : "host", index);
    if (host != libpq().PQhost(connection) || item("port", index) != libpq().PQport(connection)) continue;
    for (auto& [keyword, list] : lists) {
      if (list.size() == count) list.erase(list.begin() + static_cast<std::ptrdiff_t>(index));
      keywords[keyword] = boost::join(list, ",");
    }
    return true;
  }
  return false;
}

}  // namespace

SocketWait wait_for_socket(PGconn* connection, short events, TimePoint deadline, const std::stop_token& cancellation) {
  pollfd socket{.fd = libpq().PQsocket(connection), .events = events, .revents = 0};
  while (!cancellation.stop_requested()) {
    const Duration left = deadline - Clock::now();
    if (left <= Duration::zero()) return SocketWait::timed_out;
    // Without a socket there is nothing to wait for, and libpq's next call reports the error.
    if (socket.fd < 0 || ((events & POLLIN) != 0 && has_decrypted_input(connection))) return SocketWait::ready;
    const std::timespec slice = to_timespec(std::min<Duration>(left, std::chrono::milliseconds{100}));
    if (::ppoll(&socket, 1, &slice, nullptr) > 0) return SocketWait::ready;
  }
  return SocketWait::cancelled;
}

// libpq's asynchronous calls ignore connect_timeout, and cannot be told to give up on a host. So after a timeout we
// start again without that host.
PgConnection connect_to_postgresql(LibpqKeywords keywords, const std::stop_token& cancellation) {
  while (true) {
    PgConnection connection = start_connecting(keywords);
    if (finish_connecting(connection.get(), cancellation)) {
      libpq().PQsetnonblocking(connection.get(), 1);
      return connection;
    }
    if (!remove_current_host(connection.get(), keywords)) {
      throw DataError{fmt::format("the server at {}, port {}, did not answer within {:g} s",
                                  libpq().PQhost(connection.get()), libpq().PQport(connection.get()),
                                  to_seconds(connect_timeout_of(connection.get())))};
    }
  }
}

// Before version 17, libpq can only cancel with a call that blocks until the server answers. So a thread of its own
// makes the call, and is left behind at the deadline. Such threads do not pile up: the caller then closes the
// connection, and a server that does not answer lets no new one be opened.
bool request_cancel(PGconn* connection, TimePoint deadline) {
  const std::shared_ptr<PGcancel> request{libpq().PQgetCancel(connection), libpq().PQfreeCancel};
  if (!request) return false;
  std::packaged_task<bool()> send{[request] {
    std::array<char, 256> error{};
    return libpq().PQcancel(request.get(), error.data(), static_cast<int>(error.size())) == 1;
  }};
  std::future<bool> was_taken = send.get_future();
  try {
    std::thread{std::move(send)}.detach();
  } catch (const std::system_error&) {
    return false;
  }
  return was_taken.wait_until(deadline) == std::future_status::ready && was_taken.get();
}

std::string last_error_of(const PGconn* connection) {
  std::istringstream words{libpq().PQerrorMessage(connection)};
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

}  // namespace reeve::resources
