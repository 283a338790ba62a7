// Ends its process at the places that the context parameters `in_start`, `in_timer` and `in_stop` name. Each says how:
// `_exit` and `kill` give no signal handler a chance, and `abort` does.

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>

#include "tests/system/modules/latch.hpp"

namespace {

void end_process(const std::string& how) {
  if (how == "_exit") ::_exit(3);
  if (how == "kill") std::raise(SIGKILL);
  if (how == "abort") std::abort();
}

}  // namespace

REEVE_MODULE(registry) {
  registry.on_start([] {
    end_process(setting("in_start"));
    if (setting("in_timer").empty()) return;
    reeve::lookup<reeve::TimerManager>("default").schedule(std::chrono::milliseconds{0}, [] {
      hold_at_latch("timer");
      end_process(setting("in_timer"));
    });
  });
  registry.on_stop([] { end_process(setting("in_stop")); });
}
