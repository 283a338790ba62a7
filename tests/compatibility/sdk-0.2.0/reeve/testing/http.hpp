// One HTTP request from a test to its server, and the reply.
#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reeve/detail/http_text.hpp>
#include <reeve/testing/server_process.hpp>

namespace reeve::testing {

/// Names and values, in order. A name may repeat.
using Headers = std::vector<std::pair<std::string, std::string>>;

/// The first value under that name, whatever its case. Null if there is none.
inline const std::string* find_header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (http_text::equal_ignoring_case(key, name)) return &value;
  }
  return nullptr;
}

struct Response {
  /// Empty if there is no such header.
  std::string header(std::string_view name) const {
    const std::string* value = find_header(headers, name);
    return value != nullptr ? *value : "";
  }

  /// For a test's messages, as in `EXPECT_EQ(response.status, 200) << response`.
  friend std::ostream& operator<<(std::ostream& stream, const Response& response) {
    return stream << response.status << ' ' << response.body;
  }

  int status = 0;
  Headers headers;
  std::string body;
};

namespace detail {

/// Writes each byte that `is_plain` refuses as %XX.
template <typename Predicate>
std::string percent_encode(std::string_view text, const Predicate& is_plain) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string encoded;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    encoded += is_plain(byte) ? std::string{character} : std::string{'%', digits[byte >> 4U], digits[byte & 15U]};
  }
  return encoded;
}

/// Removes a line from `text`, and returns it without its CRLF.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = http_text::take_until(text, '\n');
  return line.substr(0, line.find('\r'));
}

inline std::optional<std::size_t> parse_size(std::string_view digits, int base) {
  std::size_t size = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), size, base).ec != std::errc{}) return std::nullopt;
  return size;
}

/// Empty if the last chunk is missing.
inline std::optional<std::string> join_chunks(std::string_view rest) {
  std::string body;
  for (;;) {
    const std::optional<std::size_t> size = parse_size(take_line(rest), 16);
    if (!size || *size > rest.size()) return std::nullopt;
    if (*size == 0) return body;
    body += rest.substr(0, *size);
    rest.remove_prefix(*size);
    take_line(rest);
  }
}

/// Reads all that the server sent on a connection. Empty if that is not a whole reply.
inline std::optional<Response> parse_response(std::string_view rest, bool is_to_head) {
  Response response;
  while (response.status < 200) {  // skips "100 Continue"
    std::string_view status_line = take_line(rest);
    http_text::take_until(status_line, ' ');
    const std::optional<std::size_t> status = parse_size(status_line.substr(0, 3), 10);
    if (!status || rest.find("\r\n\r\n") == std::string_view::npos) return std::nullopt;
    response = {static_cast<int>(*status), {}, {}};
    for (std::string_view line = take_line(rest); !line.empty(); line = take_line(rest)) {
      const std::string_view name = http_text::take_until(line, ':');
      response.headers.emplace_back(name, http_text::trim(line));
    }
  }
  if (is_to_head || response.status == 204 || response.status == 304) return response;
  std::optional<std::string> body =
      response.header("Transfer-Encoding") == "chunked" ? join_chunks(rest) : std::optional{std::string{rest}};
  if (!body || parse_size(response.header("Content-Length"), 10).value_or(body->size()) != body->size()) {
    return std::nullopt;
  }
  response.body = std::move(*body);
  return response;
}

/// Sends a request on a new connection to the loopback address, and returns what arrives until that is closed. Throws
/// if the server stays silent for `timeout`.
inline std::string exchange_bytes(std::uint16_t port, std::string_view head, std::string_view body,
                                  std::chrono::milliseconds timeout) {
  const Socket socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(socket.fd(), SOL_SOCKET, option, &limit, sizeof limit);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (::connect(socket.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};

  // The server may refuse the request without reading all of it, so a failure to send is no error.
  if (channel::send_all(socket.fd(), head)) channel::send_all(socket.fd(), body);
  std::string received;
  for (std::array<char, 16384> buffer{};;) {
    const ssize_t size = ::recv(socket.fd(), buffer.data(), buffer.size(), 0);
    if (size < 0 && errno == EAGAIN) {
      throw Error{std::string{take_line(head)} + ": no reply within " + std::to_string(timeout.count()) + " ms"};
    }
    if (size == 0 || (size < 0 && errno != EINTR)) return received;
    if (size > 0) received.append(buffer.data(), static_cast<std::size_t>(size));
  }
}

}  // namespace detail
}  // namespace reeve::testing
