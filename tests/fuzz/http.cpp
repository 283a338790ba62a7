// The input is what one client sends to a real Server. Its first byte says what is sent before the rest: nothing, the
// start of an HTTP/2 connection, or a WebSocket handshake.
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <thread>

#include <openssl/crypto.h>

#include "server/http/budget.hpp"
#include "server/http/internal/transport/unix_address.hpp"
#include "server/http/listener.hpp"
#include "server/http/server.hpp"
#include "server/http/websocket.hpp"
#include "server/io/event_pool.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

using namespace std::string_view_literals;

constexpr http::Limits limits{.max_header_size = 400, .max_body_size = 200, .allows_http2 = true, .max_streams = 4};
constexpr http::WebSocketLimits socket_limits{.max_message_size = 200};

constexpr std::array openings{
    ""sv, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"sv,
    "GET / HTTP/1.1\r\nHost: h\r\nUpgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"sv};

struct EchoListener final : http::WebSocketListener {
  void message_received(std::string message, bool is_text) noexcept override {
    require(socket != nullptr, "no message follows closed()");
    require(message.size() <= socket_limits.max_message_size, "a message is within the limit");
    require(!is_text || http::is_utf8(message), "a text is UTF-8");
    socket->send(message, is_text);
    socket->resume();
  }

  void closed(std::uint16_t /*code*/, std::string_view /*reason*/) noexcept override {
    require(socket != nullptr, "closed() comes once");
    socket.reset();
  }

  std::shared_ptr<http::WebSocket> socket;
};

void check_request(const http::Request& request) {
  require(http::is_valid_header_name(request.method), "a method is a token");
  require(request.path.starts_with('/') && request.path.find("/../") == std::string_view::npos, "a path is normalised");
  require(request.body.size() <= limits.max_body_size, "a body is within the limit");
  require(http::declared_length(request.headers).value_or(request.body.size()) == request.body.size(),
          "a body has its declared length");
  for (const auto& [name, value] : request.headers) {
    require(http::is_valid_header_name(name) && http::is_valid_header_value(value), "a header could be sent on");
  }
  const auto is_host = [](const http::Header& header) { return http::same_name(header.name, "Host"); };
  require(request.protocol == "HTTP/1.0" || std::ranges::count_if(request.headers, is_host) == 1, "there is one Host");
}

void answer(http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  check_request(request);
  if (!http::check_websocket_handshake(request)) {
    const auto listener = std::make_shared<EchoListener>();
    listener->socket = exchange.accept_websocket({}, socket_limits, listener);
    listener->socket->resume();
  } else if (request.query.empty()) {
    exchange.reply(200, request.headers, request.body);
  } else {
    exchange.begin(200, {});
    exchange.send(request.query);
    request.path == "/abort" ? exchange.abort() : exchange.end();
  }
}

class Target {
 public:
  Target() = default;
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target() { ::unlink(path_.c_str()); }

  void converse(std::string_view bytes) {
    const UniqueFd client{::socket(AF_UNIX, SOCK_STREAM, 0)};
    const http::UnixAddress address{path_};
    require(::connect(client.get(), address.get(), address.size()) == 0, "the server accepts");
    ::send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    ::shutdown(client.get(), SHUT_WR);
    std::array<char, 4096> discarded{};
    while (::recv(client.get(), discarded.data(), discarded.size(), 0) > 0) {
    }
    // If a connection or a charge is leaked, libFuzzer's time-out reports it.
    while (server_.counters().open_connections > 0 || budget_->statements().at(0).used > 0) std::this_thread::yield();
  }

 private:
  const std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("reeve-fuzz-" + std::to_string(::getpid()));
  const std::shared_ptr<http::Budget> budget_ = std::make_shared<http::Budget>(http::Budget::Totals{}, Logger{});
  io::EventPool events_{{.size = 1}};
  http::Server server_{
      events_, http::listen_unix(path_), limits, Logger{},
      [accounts = budget_->open({"fuzz", 1}), next = http::after_whole_body(answer)](http::Exchange& exchange) {
        exchange.charge_to(accounts);
        next(exchange);
      }};
};

}  // namespace

void check(std::string_view input) {
  // OpenSSL's clean-up at exit would come before the target's thread ends, and leave that thread's state as a leak.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  static Target target;
  if (input.empty()) return;
  target.converse(
      std::string{openings.at(static_cast<unsigned char>(input[0]) % openings.size())}.append(input.substr(1)));
}

}  // namespace reeve::fuzz
