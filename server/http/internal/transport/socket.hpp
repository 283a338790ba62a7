// All of a connection's reads and writes. send(), send_from_file() and push() are for any thread, and the rest for the
// event thread.
//
// The descriptor stays open until destruction, so that a worker's send() can never hit a number that has been given
// to another client.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "server/support/unique_fd.hpp"

namespace reeve::http {

/// What one send() takes: a head or a chunk's size, the data, and a chunk's end.
using Pieces = std::array<std::string_view, 3>;

/// Whether the kernel may hold back a part of a packet until the next write, or until Socket::push().
enum class More : std::uint8_t { no, follows };

class Socket {
 public:
  enum class Input : std::uint8_t { data, ended, broken };

  /// What note() needs to hear of.
  static const std::uint32_t events;

  /// `fd` must be non-blocking.
  explicit Socket(UniqueFd fd) : fd_(std::move(fd)) {}

  int fd() const { return fd_.get(); }

  /// Remembers what epoll has said, so that no call is made only to find nothing.
  void note(std::uint32_t ready);
  bool has_input() const { return has_input_; }
  /// Reset by the client, or closed in both directions.
  bool is_severed() const { return is_severed_; }

  /// Appends what has come, or a good part of it, to `into`. Throws std::bad_alloc.
  Input receive(std::string& into);

  /// One attempt that never blocks. Returns how many bytes were taken, or nothing if the client has gone.
  std::optional<std::size_t> send(const Pieces& pieces, More more = More::no) const;
  /// The same for a part of a file, except that it may wait for the disk, and that a failure counts as no bytes.
  std::size_t send_from_file(const UniqueFd& file, std::uint64_t offset, std::size_t size) const;
  /// Sends what the kernel has held back.
  void push() const;

  void end_output() const;

  /// Resets the connection, so that the client cannot take it for an orderly end.
  void reset() const;

 private:
  const UniqueFd fd_;
  bool has_input_ = false;
  bool short_read_means_drained_ = true;  ///< false once the end of input, or an urgent byte, is pending
  bool is_severed_ = false;
};

}  // namespace reeve::http
