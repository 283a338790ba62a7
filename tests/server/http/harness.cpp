#include "tests/server/http/harness.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

#include "server/http/listener.hpp"
#include "server/support/errors.hpp"

namespace reeve::http {

bool eventually(const std::function<bool()>& holds) {
  const TimePoint deadline = Clock::now() + patience;
  while (!holds()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

WireClient::WireClient() : fd_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const timeval timeout{.tv_sec = patience.count()};
  const int on = 1;
  const int buffer = 65536;
  ::setsockopt(fd_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  ::setsockopt(fd_.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  ::setsockopt(fd_.get(), SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
  ::setsockopt(fd_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void WireClient::connect(std::uint16_t port) {
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (::connect(fd_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) throw_errno("connect");
}

void WireClient::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) throw_errno("send");
    bytes.remove_prefix(sent);
  }
}

void WireClient::half_close() { ::shutdown(fd_.get(), SHUT_WR); }

void WireClient::reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(fd_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  fd_ = {};
}

std::optional<WireClient::Ending> WireClient::fill() {
  std::array<char, 65536> buffer{};
  const ssize_t size = ::recv(fd_.get(), buffer.data(), buffer.size(), 0);
  if (size == 0) return Ending::orderly;
  if (size < 0 && errno == ECONNRESET) return Ending::reset;
  if (size < 0) throw_errno("recv");
  rest.append(buffer.data(), size);
  return std::nullopt;
}

std::string WireClient::read_exactly(std::size_t size) {
  while (rest.size() < size) {
    if (fill()) throw std::runtime_error{"the connection ended after: " + rest.substr(0, 200)};
  }
  std::string bytes = rest.substr(0, size);
  rest.erase(0, size);
  return bytes;
}

std::size_t WireClient::read_number(std::size_t bytes) {
  std::size_t number = 0;
  for (const unsigned char byte : read_exactly(bytes)) number = number * 256 + byte;
  return number;
}

std::string WireClient::read_until(std::string_view end) {
  while (rest.find(end) == std::string::npos) {
    if (fill()) throw std::runtime_error{"the connection ended after: " + rest.substr(0, 200)};
  }
  return read_exactly(rest.find(end) + end.size());
}

WireReply WireClient::read_head() {
  WireReply reply{.head = read_until("\r\n\r\n")};
  if (!reply.head.starts_with("HTTP/1.1 ")) throw std::runtime_error{"not a reply: " + reply.head};
  reply.status = std::stoi(reply.head.substr(9));
  return reply;
}

WireReply WireClient::read_reply() {
  WireReply reply = read_head();
  if (const std::size_t at = reply.head.find("Content-Length:"); at != std::string::npos) {
    reply.body = read_exactly(std::stoul(reply.head.substr(reply.head.find(' ', at))));
  } else if (reply.head.find("Transfer-Encoding: chunked") != std::string::npos) {
    for (std::size_t size = 1; size > 0;) {
      size = std::stoul(read_until("\r\n"), nullptr, 16);
      reply.body += read_exactly(size);
      EXPECT_EQ(read_exactly(2), "\r\n");
    }
  }
  return reply;
}

WireClient::Ending WireClient::read_to_end() {
  while (true) {
    if (const std::optional<Ending> ending = fill()) return *ending;
  }
}

std::string get(std::string_view target, std::string_view more_headers) {
  return fmt::format("GET {} HTTP/1.1\r\nHost: test\r\n{}\r\n", target, more_headers);
}

std::string big_endian(std::size_t number, unsigned bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

std::string patterned(std::size_t size) {
  std::string text;
  while (text.size() < size) text += std::to_string(text.size()) + std::string(100, '.');
  text.resize(size);
  return text;
}

void HttpTest::start(const Limits& limits, Handler handler) {
  if (!handler) {
    handler = [this](Exchange& exchange) {
      const Request& request = exchange.request();
      if (request.path == "/hold") {
        exchanges.put(&exchange);
      } else {
        exchange.reply(200, {}, fmt::format("{} {}?{} {}", request.method, request.path, request.query, request.body));
      }
    };
  }
  start_at_head(limits, after_whole_body(std::move(handler)));
}

void HttpTest::start_at_head(const Limits& limits, Handler handler) {
  UniqueFd listener = listen_tcp("", 0);
  port = bound_port(listener);
  server = std::make_unique<Server>(events, std::move(listener), limits, Logger{log}, std::move(handler));
}

void HttpTest::settle() {
  // A change passes through each loop's acceptor, the last first, on its way to every loop.
  for (const std::size_t index : {1, 0, 0, 1}) {
    const auto done = std::make_shared<Mailbox<bool>>();
    events.loop(index).post([done] { done->put(true); });
    done->take();
  }
}

}  // namespace reeve::http
