// Ways to want too much for as long as the client stays.
#include <chrono>
#include <thread>

#include "tests/system/modules/probe.hpp"

namespace {

/// While it sleeps it looks as if it needed no CPU. With `yields` it still always wants one, but lets other threads go
/// first, so that a hundred such requests do not slow down the tests that run beside them.
std::string sleep_and_then_compute(const Exchange& exchange) {
  std::this_thread::sleep_for(std::chrono::milliseconds{exchange.number("ms")});
  const bool yields = exchange.number("yields") != 0;
  while (!exchange.request.cancelled()) {
    const auto next_look = std::chrono::steady_clock::now() + std::chrono::milliseconds{100};
    while (std::chrono::steady_clock::now() < next_look) {
      if (yields) std::this_thread::yield();
    }
  }
  return "computed";
}

std::string lease_again_and_again(const Exchange& exchange) {
  const auto source = reeve::lookup<reeve::DataSource>(exchange["source"]);
  while (!exchange.request.cancelled()) {
    try {
      const reeve::Lease lease = source.lease();
      std::this_thread::sleep_for(std::chrono::milliseconds{exchange.number("ms")});
    } catch (const reeve::Error&) {
      // It has waited too long behind its own other requests.
    }
  }
  return "leased";
}

/// Schedules work that hangs, until it is refused. It replies with the number of items.
std::string schedule_without_end(const Exchange& /*exchange*/) {
  const auto manager = reeve::lookup<reeve::WorkManager>("one");
  int count = 0;
  try {
    for (;; ++count) std::ignore = manager.schedule(wait_for_release);
  } catch (const reeve::Rejected&) {
    return std::to_string(count);
  }
}

}  // namespace

Actions greed_actions() {
  return {{"sleep-and-compute", sleep_and_then_compute},
          {"lease-again-and-again", lease_again_and_again},
          {"schedule-without-end", schedule_without_end}};
}
