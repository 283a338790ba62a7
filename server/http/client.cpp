#include "server/http/client.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include <boost/beast/http/basic_parser.hpp>
#include <fmt/core.h>

#include "server/http/internal/transport/unix_address.hpp"
#include "server/http/message.hpp"
#include "server/support/errors.hpp"

namespace reeve::http {
namespace {

class ReplyParser final : public boost::beast::http::basic_parser<false> {
 public:
  explicit ReplyParser(const ClientRequest& request) : request_(request) {
    body_limit(boost::none);
    skip(request.method == "HEAD");
    eager(true);
  }

  ClientReply reply;

 private:
  using Error = boost::beast::error_code;
  using Text = boost::beast::string_view;

  void on_response_impl(int status, Text /*reason*/, int /*version*/, Error& /*error*/) override {
    reply.status = status;
  }
  std::size_t on_body_impl(Text piece, Error& /*error*/) override {
    if (request_.on_piece && reply.status / 100 == 2) {
      request_.on_piece(piece);
    } else {
      reply.body.append(piece);
    }
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*remain*/, Text piece, Error& error) override {
    return on_body_impl(piece, error);
  }
  void on_request_impl(boost::beast::http::verb /*verb*/, Text /*method*/, Text /*target*/, int /*version*/,
                       Error& /*error*/) override {}
  void on_field_impl(boost::beast::http::field /*field*/, Text /*name*/, Text /*value*/, Error& /*error*/) override {}
  void on_header_impl(Error& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Error& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Error& /*error*/) override {}
  void on_finish_impl(Error& /*error*/) override {}

  const ClientRequest& request_;
};

UniqueFd connect_unix(const std::filesystem::path& path) {
  try {
    const UnixAddress address{path};
    UniqueFd fd{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (!fd || ::connect(fd.get(), address.get(), address.size()) != 0) {
      throw_errno("cannot connect to " + path.string());
    }
    return fd;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory && error.code() != std::errc::connection_refused) throw;
    throw NoServer{"no server listens on " + path.string()};
  }
}

void await_server(const UniqueFd& fd, short events, Duration timeout) {
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(timeout).count();
  pollfd waited{.fd = fd.get(), .events = events};
  int ready = 0;
  do {
    ready = ::poll(&waited, 1, milliseconds > INT_MAX ? -1 : static_cast<int>(milliseconds));
  } while (ready < 0 && errno == EINTR);
  if (ready < 0) throw_errno("cannot wait for the server");
  if (ready == 0) throw std::runtime_error{fmt::format("the server did not answer in {:g} s", to_seconds(timeout))};
}

void send_request(const UniqueFd& fd, const ClientRequest& request) {
  const std::string text =
      fmt::format("{} {} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
                  request.method, request.target, request.body.size(), request.body);
  for (std::string_view rest = text; !rest.empty();) {
    await_server(fd, POLLOUT, request.timeout);
    const ssize_t sent = ::send(fd.get(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) return;  // the server has stopped reading, and its reply will say why
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

}  // namespace

ClientReply call(const std::filesystem::path& socket, const ClientRequest& request) {
  if (!is_valid_header_name(request.method) || request.target.find_first_of(" \r\n") != std::string::npos) {
    throw std::runtime_error{"a request's method and target cannot hold spaces or line breaks"};
  }
  const UniqueFd fd = connect_unix(socket);
  send_request(fd, request);

  ReplyParser parser{request};
  std::string input;
  std::array<char, 16384> buffer{};
  while (!parser.is_done()) {
    await_server(fd, POLLIN, request.timeout);
    const ssize_t size = ::recv(fd.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) throw std::runtime_error{"the server closed the connection before it had answered in full"};
    input.append(buffer.data(), size);
    boost::beast::error_code error;
    input.erase(0, parser.put(boost::asio::buffer(input), error));
    if (error && error != boost::beast::http::error::need_more) {
      throw std::runtime_error{"the server's reply is malformed: " + error.message()};
    }
  }
  return std::move(parser.reply);
}

}  // namespace reeve::http
