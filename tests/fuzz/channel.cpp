// The input is what an isolated application's process sends: as frames on a channel, as one message, and as a crash
// record.
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include <reeve/detail/wire.hpp>

#include "modules/host/control.hpp"
#include "modules/host/crash.hpp"
#include "modules/host/ipc_channel.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

using host::Frame;
using host::FrameHead;

/// One thread works both ends, so all that is sent must fit into the sockets' buffers.
constexpr std::size_t longest_input = 2048;
constexpr std::size_t most_packets = 32;

std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()) == 0, "there are sockets");
  return ends;
}

bool same(const Frame& a, const Frame& b) {
  return a.head.kind == b.head.kind && a.head.library == b.head.library && a.head.code == b.head.code &&
         a.head.used.cpu == b.head.used.cpu && a.head.used.cpu_wait == b.head.used.cpu_wait &&
         a.component == b.component && a.known_answers == b.known_answers && a.message == b.message;
}

/// The whole frames at the start of `bytes`, up to the first reply, read without IpcChannel.
std::vector<Frame> frames_in(std::string_view bytes) {
  using std::chrono::nanoseconds;
  constexpr std::size_t head_size = 6 * sizeof(wire::Number);
  std::vector<Frame> frames;
  while (bytes.size() >= head_size && (frames.empty() || frames.back().head.kind != FrameHead::reply)) {
    const auto [kind_and_library, code, cpu, cpu_wait, short_sizes, message] =
        wire::Reader{bytes}.read<wire::Number, wire::Number, nanoseconds, nanoseconds, std::size_t, std::size_t>();
    bytes.remove_prefix(head_size);
    const auto kind = static_cast<std::uint32_t>(kind_and_library);
    const bool is_known = kind == FrameHead::call || kind == FrameHead::measured_call || kind == FrameHead::reply;
    const std::size_t component = short_sizes & 0xffff'ffffU;
    const std::size_t before_message = component + (short_sizes >> 32U);
    if (!is_known || before_message > bytes.size() || message > bytes.size() - before_message) break;
    frames.push_back({{kind, static_cast<std::uint32_t>(kind_and_library >> 32U), code, {cpu, cpu_wait}},
                      std::string{bytes.substr(0, component)},
                      std::string{bytes.substr(before_message, message)},
                      std::string{bytes.substr(component, before_message - component)}});
    bytes.remove_prefix(before_message + message);
  }
  return frames;
}

void check_channel(std::string_view input, std::size_t packet_size) {
  const auto [ours, theirs] = socket_pair();
  host::IpcChannel server{ours};
  host::IpcChannel application{theirs};
  for (std::size_t at = 0; at < input.size(); at += packet_size) {
    const std::string_view packet = input.substr(at, packet_size);
    require(::send(theirs, packet.data(), packet.size(), 0) > 0, "the socket takes the input");
  }
  ::shutdown(theirs, SHUT_WR);

  std::vector<Frame> received;
  try {
    Frame reply = server.await_reply([&](Frame& call) { received.push_back(call); });
    received.push_back(std::move(reply));
  } catch (const host::ChannelBroken&) {
  }
  require(std::ranges::equal(received, frames_in(input), same), "whole frames arrive, however packets cut them");
  for (const Frame& call : received) {
    if (call.head.kind == FrameHead::reply) continue;
    const Frame answer = application.receive();
    require(answer.head.kind == FrameHead::reply && answer.message == call.message, "each call gets its reply");
  }
}

/// The longest inputs make frames of several packets.
void check_long_frame(std::string_view input) {
  const auto [ours, theirs] = socket_pair();
  host::IpcChannel server{ours};
  host::IpcChannel application{theirs};
  Frame frame{.component = std::string{input}};
  for (int copy = 0; copy < 64; ++copy) frame.message += input.substr(0, longest_input / 2);
  application.send(frame.head, frame.component, frame.message);
  require(same(server.receive(), frame), "a frame arrives as it was sent");
}

template <typename... Fields>
void check_message(std::string_view input) {
  std::tuple<Fields...> fields;
  try {
    fields = wire::Reader{input}.read<Fields...>();
  } catch (const std::runtime_error&) {
    return;
  }
  const std::string packed = std::apply(wire::pack<Fields...>, fields);
  wire::Reader again{packed};
  require(again.read<Fields...>() == fields && again.at_end(), "a message that is written out reads back the same");
  require(wire::Reader{packed + std::string{input}}.read<Fields...>() == fields, "a newer SDK's fields are ignored");
}

void check_crash_record(std::string_view input) {
  const auto crash = host::read_crash(input);
  if (!crash) return;
  require(input.starts_with(wire::pack("crash")), "only what is marked so is a crash record");
  std::size_t text = crash->application.size() + crash->component.size() + crash->request.size();
  for (const auto& [file, offset] : crash->frames) text += file.size();
  require(text < input.size(), "a crash record holds no more than was sent");
}

}  // namespace

void check(std::string_view input) {
  input = input.substr(0, longest_input);
  check_channel(input, longest_input);
  check_channel(input, input.size() / most_packets + 1);
  check_long_frame(input);

  // The shapes of a reply to a request, a send, a wait, a timer and a registration.
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  check_message<int, Pairs, wire::Text>(input);
  check_message<wire::Number, std::string, std::map<std::string, std::string>>(input);
  check_message<wire::Number, bool, std::chrono::nanoseconds, std::vector<wire::Number>>(input);
  check_message<wire::Number, wire::Number, std::chrono::nanoseconds, std::chrono::nanoseconds, bool>(input);
  check_message<std::vector<std::vector<wire::Text>>>(input);
  check_crash_record(input);
  if (const auto stack = host::read_stack({"s" + std::string{input}, {}})) {
    require(stack->size() <= input.size(), "a stack holds no more than was sent");
  }
}

}  // namespace reeve::fuzz
