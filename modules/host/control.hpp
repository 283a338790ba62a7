// The control socket between the server and an isolated application's process. Each message is one byte that says what
// it is, followed by fields as in wire.hpp. The process also sends its crash record here.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "modules/base/stack_capture.hpp"
#include "modules/base/unique_fd.hpp"

namespace reeve::host {

/// The host program's first argument. Raise the number when the control messages, the frames or the trial change, so
/// that a running server does not misread a host program that an upgrade has replaced.
inline constexpr std::string_view protocol_argument = "--protocol=2";

/// Any number of these may follow, each with a library to load before all others.
inline constexpr std::string_view preload_option = "--preload=";

/// Then comes the verb: loader::trial_verb, or this one with the application's name and its memory limit.
inline constexpr std::string_view run_verb = "run-application";

enum class Control : char {
  /// From the server, with a socket: start a thread that serves calls on it. The thread's first frame has its id, or 0
  /// if the process could not start one.
  channel_for_calls = 'c',
  /// From the process: a thread that the application started needs a channel. The answer carries the socket, and there
  /// is no answer if the server has no thread to spare.
  channel_for_thread = 't',
  /// From the server, as the first message on the socket of a channel: it carries the memory of the channel's Mailbox.
  mailbox = 'm',
  /// From the server, with a thread's id. The answer has the list of its StackFrames.
  stack = 's',
  /// From the process: the nanoseconds of CPU time that the application's own threads have used since the last report.
  cpu_used = 'u',
  /// From the server: run the static destructors and exit.
  finish = 'f',
};

struct ControlMessage {
  std::string bytes;  ///< empty if nothing had arrived
  UniqueFd attached;

  Control kind() const { return static_cast<Control>(bytes.at(0)); }
  std::string_view fields() const { return std::string_view{bytes}.substr(1); }
};

/// Both return false if the other side has gone. This one blocks while the socket is full, and `attached` is -1 for
/// none.
bool send_control(int socket, Control kind, std::string_view fields = {}, int attached = -1);
/// This one also returns false if the socket is full.
bool try_send_control(int socket, Control kind, std::string_view fields = {}, int attached = -1);

/// Does not block. Empty at the end of the socket.
std::optional<ControlMessage> receive_control(int socket);

/// Empty unless `message` is a well-formed answer to Control::stack.
std::optional<StackFrames> read_stack(const ControlMessage& message);

}  // namespace reeve::host
