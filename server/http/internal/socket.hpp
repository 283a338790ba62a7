// All of a connection's reads and writes. send() is for any thread and the rest for the event thread.
//
// The descriptor stays open until destruction, so that a worker's send() can never hit a number that has been given
// to another client. After detach() the object no longer refers to its io_context and may be destroyed anywhere.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>

#include "server/support/unique_fd.hpp"

namespace reeve::http {

/// What one send() takes: a head or a chunk's size, the data, and a chunk's end.
using Pieces = std::array<std::string_view, 3>;

class Socket {
 public:
  enum class Input : std::uint8_t { data, ended, broken };

  /// `fd` must be non-blocking. Throws if it cannot be watched.
  Socket(boost::asio::io_context& context, UniqueFd fd, int family);
  ~Socket() { detach(); }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  /// Appends what comes next to `into` and calls `done(Input)`. Unlike waiting for readiness, this costs no epoll_ctl.
  template <typename Done>
  void receive(std::string& into, Done done) {
    if (!stream_) return;
    stream_->async_read_some(boost::asio::buffer(landing_),
                             [this, &into, done = std::move(done)](boost::system::error_code error, std::size_t size) {
                               if (!error) return done(collect(size, into));
                               return done(error == boost::asio::error::eof ? Input::ended : Input::broken);
                             });
  }

  /// Calls `done()` when there is room to send, or at detach().
  template <typename Done>
  void await_room(Done done) {
    await(Stream::wait_write, std::move(done));
  }

  /// Calls `done()` when the client resets the connection, or at detach(). Urgent data counts as a reset.
  template <typename Done>
  void await_reset(Done done) {
    await(Stream::wait_error, std::move(done));
  }

  /// One attempt that never blocks. Returns how many bytes were taken, or nothing if the client has gone.
  std::optional<std::size_t> send(const Pieces& pieces) const;

  void end_output() const;

  /// Resets the connection, so that the client cannot take it for an orderly end.
  void reset() const;

  void detach() noexcept;

 private:
  using Stream =
      boost::asio::basic_stream_socket<boost::asio::generic::stream_protocol, boost::asio::io_context::executor_type>;

  template <typename Done>
  void await(Stream::wait_type what, Done done) {
    if (stream_) stream_->async_wait(what, [done = std::move(done)](boost::system::error_code) { done(); });
  }

  Input collect(std::size_t landed, std::string& into) noexcept;

  UniqueFd fd_;
  std::optional<Stream> stream_;
  std::array<char, 1024> landing_{};  // every idle connection pays for this
};

}  // namespace reeve::http
