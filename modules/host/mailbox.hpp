// Shared memory through which the two ends of a busy channel pass short frames without waking each other.
//
// Sleeping and being woken costs several times what a short call does. So when frames follow each other closely, the
// end that waits for one *polls* for a moment: it says so in the shared memory, and yields its CPU until the frame is
// there. A sender that finds no poller uses the socket. The socket also stays the only way to learn that the other end
// has gone.
//
// Each end is for one thread at a time. The other process can change the memory at any moment, so a frame is copied out
// before it is read, and nothing in the memory can make this end wait.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "modules/base/unique_fd.hpp"

namespace reeve::host {

class Mailbox {
 public:
  static constexpr std::size_t longest_frame = (std::size_t{16} << 10U) - 64;

  enum class End : std::uint8_t { server, application };

  /// A file for both ends to map, which neither can resize. Invalid if the system has no room for it.
  static UniqueFd make_memory();

  /// Without memory, or if it cannot be mapped, this end neither polls nor delivers.
  Mailbox() = default;
  Mailbox(const UniqueFd& memory, End end);

  /// Call it with each frame that is to be sent. Returns false if the frame must go through the socket.
  bool deliver(std::span<const std::string_view> parts);

  /// Call it at the start of each frame that is to be received. Copies the frame to `into`, and returns its size.
  /// Returns 0 if the frame will come through the socket.
  std::size_t collect(std::span<char, longest_frame> into);

 private:
  using Clock = std::chrono::steady_clock;
  struct Slot;
  struct Unmap {
    void operator()(Slot* slots) const;
  };

  bool note_send_and_should_poll();

  std::unique_ptr<Slot, Unmap> slots_;  ///< one for each direction
  Slot* incoming_ = nullptr;
  Slot* outgoing_ = nullptr;
  bool is_polling_ = false;
  Clock::time_point last_sent_;
  int close_frames_ = 0;  ///< how many in a row it has sent soon after the one before
};

}  // namespace reeve::host
