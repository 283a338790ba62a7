// One thread of the server talking to one thread of an isolated application. Not thread-safe.
//
// The two take turns. A call is answered by a reply, or first by calls the other way, which nest as they would on one
// stack. So each side's per-thread state holds as it does within one process, and no operation needs code of its own.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "modules/base/unique_fd.hpp"

namespace reeve::host {

/// The other side has closed the channel, or has written something that is no frame.
class ChannelBroken : public std::runtime_error {
 public:
  ChannelBroken(const char* reason, bool is_closed) : std::runtime_error{reason}, closed(is_closed) {}

  bool closed;
};

/// What a thread has had of the CPUs, and how long it has waited for one.
struct ThreadTimes {
  std::chrono::nanoseconds cpu{};
  std::chrono::nanoseconds cpu_wait{};
};

struct FrameHead {
  enum Kind : std::uint32_t { call = 0x52'56'43'31, measured_call, reply };

  std::uint32_t kind = call;
  std::uint32_t library = 0;
  std::uint64_t code = 0;  ///< a call's operation, or a reply's status
  ThreadTimes used{};      ///< in the reply to a measured call: the thread's totals
};

struct Frame {
  FrameHead head;
  std::string component;
  std::string message;
};

class IpcChannel {
 public:
  /// Answers a call. The frame is its own to change: what it leaves in `head` and `message` is the reply.
  using CallHandler = std::function<void(Frame&)>;

  /// `socket` keeps message boundaries. On a stream socket each read would also wake the other side, for nothing.
  explicit IpcChannel(int socket) : socket_(socket) {}

  int socket() const { return socket_.get(); }

  /// All three throw ChannelBroken.
  void send(const FrameHead& head, std::string_view component, std::string_view message);
  Frame receive();
  /// Serves the other side's calls until a reply comes.
  Frame await_reply(const CallHandler& handler);

 private:
  using Packet = std::array<char, std::size_t{32} << 10U>;

  void read_into(std::string& text, std::size_t size);

  const UniqueFd socket_;
  const std::unique_ptr<Packet> packet_ = std::make_unique_for_overwrite<Packet>();
  std::string_view unread_;
};

/// What the control socket carries beside crash records. Each is one byte.
enum class Control : char {
  channel_for_calls = 'c',   ///< from the server, with a socket: serve calls on it
  channel_for_thread = 't',  ///< from the application, which wants one for a thread of its own; and back, with a socket
  finish = 'f',              ///< from the server
};

/// `attached` is -1 for none. False if the other side has gone.
bool send_control(int socket, Control what, int attached = -1);

/// The operation that opens a library, with its path and its name. It is outside the ABI's numbers.
inline constexpr std::uint64_t open_library = std::uint64_t{1} << 32U;

}  // namespace reeve::host
