#include "server/deployment/lifecycle/isolated_restart.hpp"

#include <algorithm>
#include <stop_token>

namespace reeve::deployment {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_pause = 50ms;
constexpr Duration longest_pause = 10s;

}  // namespace

void restart_isolated(LifeCycle& life_cycle, const VersionRef& crashed) {
  // Starting costs CPU that no work manager accounts for, so the pause is at least twice as long as a start.
  Duration pause = std::max(shortest_pause, 2 * crashed->time_to_start());
  if (!crashed->has_answered()) {
    pause = std::max(pause, 2 * life_cycle.table().find(crashed->name()).value_or(Deployed{}).restart_pause);
  }
  pause = std::min(pause, longest_pause);
  for (Duration wait = pause; !crashed->wait_until_retired(Clock::now() + wait);) {
    bool was_locked = false;
    std::stop_token interruption;
    descriptors::Diagnostics diagnostics;
    try {
      const DeploymentLock lock =
          life_cycle.lock(crashed->name(), ApplicationState::restarting, DeploymentLock::Interrupt::nobody);
      was_locked = true;
      interruption = lock.interruption();
      Deployed deployed = lock.get();
      if (deployed.running != crashed) return;
      deployed.restart_pause = pause;
      lock.set(deployed);
      life_cycle.apply(lock, deployed.manifest, {}, diagnostics);
      return;
    } catch (const std::exception& error) {
      wait = shortest_pause;
      if (!was_locked || interruption.stop_requested()) continue;  // an operator's command has the lock
      wait = pause = std::min(2 * pause, longest_pause);
      const ApplicationLogScope scope{crashed->name()};
      life_cycle.log().error("{} cannot be restarted, and is tried again in {:.1f} s: {}{}", crashed->name(),
                             to_seconds(pause), diagnostics.to_string(descriptors::Severity::error),
                             diagnostics.has_errors() ? "" : error.what());
      crashed->application().context().restart_queue.resume_all();
    }
  }
}

}  // namespace reeve::deployment
