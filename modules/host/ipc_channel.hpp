// The socket between one thread of the server and one thread of an isolated application's process. Not thread-safe.
//
// Only one side runs at a time. A call is answered by a reply, and before that the other side may make calls of its
// own, which nest as they would on a single stack. Thread-local state on both sides therefore behaves as it does inside
// one process, and no operation needs special code for the isolated case.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "modules/base/unique_fd.hpp"
#include "modules/host/mailbox.hpp"

namespace reeve::host {

/// The other side has closed the channel, or has written something that is not a frame.
class ChannelBroken : public std::runtime_error {
 public:
  ChannelBroken(const char* reason, bool is_closed) : std::runtime_error{reason}, closed(is_closed) {}

  bool closed;
};

/// How long a thread has run on a CPU, and how long it has waited for one.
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

/// Holds a part of a limited resource until its last copy is destroyed. Null means that the request was refused.
using Permit = std::shared_ptr<void>;

struct Frame {
  FrameHead head;
  std::string component;
  std::string message;
  /// With a call: a list of operations that take no fields, each with the answer that it would get during this call.
  std::string known_answers{};
  bool is_dropped = false;  ///< there was no room for the message, so it was read and thrown away
  Permit memory{};          ///< for a large message
};

class IpcChannel {
 public:
  /// Answers a call by changing the frame: what it leaves in `head` and `message` is sent as the reply.
  using CallHandler = std::function<void(Frame&)>;

  using ReserveMemory = std::function<Permit(std::size_t bytes)>;

  /// A message of more than this many bytes is received only if `reserve` gives a permit for it.
  static constexpr std::size_t large_message = std::size_t{256} << 10U;

  /// Takes over a SOCK_SEQPACKET socket. With a stream socket, each read would needlessly wake the other side.
  explicit IpcChannel(int socket, ReserveMemory reserve = {}, Mailbox mailbox = {})
      : socket_(socket), reserve_(std::move(reserve)), mailbox_(std::move(mailbox)) {}

  int socket() const { return socket_.get(); }

  /// Allocates what receiving needs, which otherwise happens at the first receive(). Throws std::bad_alloc.
  void prepare_to_receive();

  /// All three throw ChannelBroken.
  void send(const FrameHead& head, std::string_view component, std::string_view message,
            std::string_view known_answers = {});
  Frame receive();
  /// Serves the other side's calls until a reply comes. A dropped call is answered with REEVE_REJECTED, and a dropped
  /// reply becomes REEVE_FAILED.
  Frame await_reply(const CallHandler& handler);

 private:
  using Packet = std::array<char, std::size_t{32} << 10U>;

  std::string_view read_some(std::size_t most);
  std::string read_text(std::size_t size);
  void read_message(Frame& frame, std::size_t size);

  const UniqueFd socket_;
  const ReserveMemory reserve_;
  Mailbox mailbox_;
  std::unique_ptr<Packet> packet_;
  std::string_view unread_;
};

/// The operation that opens a library: the message is its path, and the component its name. No ABI operation is this
/// high.
inline constexpr std::uint64_t open_library = std::uint64_t{1} << 32U;

}  // namespace reeve::host
