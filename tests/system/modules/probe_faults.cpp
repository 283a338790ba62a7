// Ways to go wrong.

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include <reeve/operations.h>

#include "tests/system/modules/probe.hpp"

namespace {

[[gnu::noinline]] __attribute__((no_sanitize("address", "thread", "undefined"))) void write_through_null() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference): that is the point
}

int overflow_the_stack(int depth) {
  const volatile std::array<char, 4096> filler{};
  return depth < 0 ? 0 : overflow_the_stack(depth + 1) + *reinterpret_cast<const volatile char*>(&filler);
}

std::string random_bytes(std::mt19937& chance, std::size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(chance());
  return bytes;
}

/// Only for an isolated probe, whose sockets are all channels to its server.
std::string scribble_on_channels(const Exchange& exchange) {
  std::mt19937 chance{static_cast<unsigned>(exchange.number("seed"))};
  for (int descriptor = exchange.number("from"); descriptor < 16; ++descriptor) {
    struct stat status{};
    if (::fstat(descriptor, &status) != 0 || !S_ISSOCK(status.st_mode)) continue;
    const std::string bytes = random_bytes(chance, 64 + chance() % 5000);
    ::send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  hold_at_latch("scribbled");
  return "survived";
}

/// Well-framed calls whose fields are nonsense. Small numbers find the handles that exist.
std::string call_with_nonsense(const Exchange& exchange) {
  std::mt19937 chance{static_cast<unsigned>(exchange.number("seed"))};
  const auto held =
      std::pair{reeve::lookup<reeve::WorkManager>("default"), reeve::lookup<reeve::TimerManager>("default")};
  const reeve_host& server = *reeve::detail::host;
  // These take an object of the module's, which the server would later ask it to destroy, or drop what is held here.
  constexpr std::array harmful_to_caller{REEVE_SCHEDULE, REEVE_SCHEDULE_REMOTE, REEVE_TIMER_SCHEDULE, REEVE_LISTEN,
                                         REEVE_FORGET};
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    const auto operation = static_cast<std::uint32_t>(REEVE_DESCRIBE_CALL + chance() % 80);
    if (std::ranges::find(harmful_to_caller, operation) != harmful_to_caller.end()) continue;
    std::string message = reeve::wire::pack(chance() % 4);
    for (auto fields = chance() % 5; fields > 0; --fields) {
      message += chance() % 2 == 0 ? reeve::wire::pack(chance() % 9) : random_bytes(chance, chance() % 12);
    }
    std::string answer;
    if (server.call(server.context, operation, reeve::wire::bytes_of(message), reeve::wire::sink_into(answer)) !=
        REEVE_OK)
      ++refused;
  }
  return std::to_string(refused);
}

std::string allocate(const Exchange& exchange) {
  const std::vector<char> block(static_cast<std::size_t>(exchange.number("mib")) << 20U, 'x');
  return std::to_string(block.size() >> 20U);
}

}  // namespace

void crash(const std::string& how) {
  if (how == "null") write_through_null();
  if (how == "abort") std::abort();
  if (how == "exit") std::exit(0);
  if (how == "stack") overflow_the_stack(0);
}

Actions fault_actions() {
  const auto crash_now = [](const Exchange& exchange) {
    crash(exchange["how"]);
    return "survived";
  };
  return {{"crash", crash_now},
          {"scribble", scribble_on_channels},
          {"nonsense", call_with_nonsense},
          {"allocate", allocate}};
}
