// A server on loopback that answers one HTTP request on each connection, for tests of code that fetches.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <string>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "server/support/errors.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::testing {

class LoopbackServer {
 public:
  /// Takes the bytes of a request, and returns those of the reply. If it returns none, the client is left waiting.
  using Handler = std::function<std::string(const std::string& request)>;

  explicit LoopbackServer(Handler handler) : handler_(std::move(handler)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(listener_.get(), generic, size) != 0 || ::listen(listener_.get(), 8) != 0 ||
        ::getsockname(listener_.get(), generic, &size) != 0) {
      throw_errno("cannot listen");
    }
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread{[this] {
      while (const UniqueFd client{::accept(listener_.get(), nullptr, nullptr)}) serve(client.get());
    }};
  }
  ~LoopbackServer() { ::shutdown(listener_.get(), SHUT_RDWR); }
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;

  const std::string& url() const { return url_; }

  static std::string reply(int status, const std::string& body, const std::string& headers = "") {
    return fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", status, body.size(),
                       headers, body);
  }

 private:
  static bool is_complete(const std::string& request) {
    const auto head_end = request.find("\r\n\r\n");
    const auto length = request.find("Content-Length: ");
    return head_end != std::string::npos &&
           (length == std::string::npos || request.size() >= head_end + 4 + std::stoul(request.substr(length + 16)));
  }

  /// Returns when the client has closed the connection.
  void serve(int client) const {
    std::string request;
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = ::read(client, buffer.data(), buffer.size())) > 0;) {
      if (!is_complete(request.append(buffer.data(), size))) continue;
      const std::string bytes = handler_(request);
      ::send(client, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }
  }

  const Handler handler_;
  const UniqueFd listener_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::string url_;
  std::jthread thread_;
};

}  // namespace reeve::testing
