// Ways to want too much for as long as the client stays.
#include <thread>

#include "tests/system/modules/probe.hpp"

namespace {

/// While it sleeps it looks as if it needed no CPU.
std::string sleep_and_then_compute(const Exchange& exchange) {
  std::this_thread::sleep_for(std::chrono::milliseconds{exchange.number("ms")});
  for (volatile unsigned step = 1; step % (1U << 20U) != 0 || !exchange.request.cancelled();) step = step + 1;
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
