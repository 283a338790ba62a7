#include "server/deployment/lifecycle/recovery.hpp"

#include <algorithm>
#include <ctime>
#include <fstream>

#include <fmt/chrono.h>

#include "server/containers/boundary/crash_text.hpp"

namespace reeve::deployment {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_pause = 50ms;
constexpr Duration longest_pause = 10s;
constexpr std::size_t crashes_allowed = 3;
constexpr Duration crashes_count_for = 10min;

/// A thread that a library has started itself has no purpose on record, but its stack leads to the library's copy.
std::string application_in(const host::Crash& crash, const DomainFolder& folder) {
  for (const auto& [file, offset] : crash.frames) {
    const std::filesystem::path own_folder = std::filesystem::path{file}.parent_path();
    if (own_folder.parent_path() == folder.library_copies()) return own_folder.filename();
  }
  return {};
}

}  // namespace

void restart_isolated(LifeCycle& life_cycle, const VersionRef& crashed) {
  // Starting costs CPU that no work manager accounts for, so it is kept to a third of the time.
  Duration pause = std::max(shortest_pause, 2 * crashed->time_to_start());
  if (!crashed->has_answered()) {
    pause = std::max(pause, 2 * life_cycle.table().find(crashed->name()).value_or(Deployed{}).restart_pause);
  }
  pause = std::min(pause, longest_pause);
  for (Duration wait = pause; !crashed->wait_until_retired(Clock::now() + wait);) {
    bool was_locked = false;
    descriptors::Diagnostics diagnostics;
    try {
      const DeploymentLock lock =
          life_cycle.lock(crashed->name(), ApplicationState::restarting, DeploymentLock::Interrupt::nobody);
      was_locked = true;
      Deployed deployed = lock.get();
      if (deployed.running != crashed) return;
      deployed.restart_pause = pause;
      lock.set(deployed);
      life_cycle.apply(lock, deployed.manifest, {}, diagnostics);
      return;
    } catch (const std::exception& error) {
      wait = shortest_pause;
      if (!was_locked) continue;  // an operator is at work on it
      wait = pause = std::min(2 * pause, longest_pause);
      life_cycle.log().error("{} cannot be restarted, and is tried again in {:.1f} s: {}{}", crashed->name(),
                             to_seconds(pause), diagnostics.to_string(descriptors::Severity::error),
                             diagnostics.has_errors() ? "" : error.what());
      crashed->application().context().restart_queue.resume_all();
    }
  }
}

bool CrashHistory::note(const host::ProcessExit& ending, TimePoint now) {
  const std::string summary = containers::summary_of(ending);
  host::Crash crash = ending.crash.value_or(host::Crash{});
  if (crash.application.empty()) crash.application = application_in(crash, folder_);

  previous_crash_ = {.record = "the server " + summary, .not_to_deploy = std::move(previous_crash_.not_to_deploy)};
  if (!crash.application.empty()) {
    previous_crash_.record += fmt::format(", in application '{}'{}{}", crash.application,
                                          crash.version > 0 ? fmt::format(" version {}", crash.version) : "",
                                          stop_if_guilty(crash, summary, now));
  }
  previous_crash_.record += containers::stack_of(ending);

  std::error_code reported_by_the_next_server;
  create_directories(folder_.logs(), reported_by_the_next_server);
  std::ofstream{folder_.logs() / "crashes.log", std::ios::app}
      << fmt::format("{:%F %T} {}\n\n", fmt::localtime(std::time(nullptr)), previous_crash_.record);
  return !crash.application.empty();
}

/// Returns the end of a sentence that says what was done about it.
std::string CrashHistory::stop_if_guilty(const host::Crash& crash, const std::string& summary, TimePoint now) {
  const ApplicationStore store{folder_.applications()};
  const std::vector<Manifest> manifests = store.manifests();
  const auto manifest = std::ranges::find(manifests, crash.application, &Manifest::name);
  if (manifest == manifests.end() || (crash.version > 0 && manifest->current->number != crash.version)) {
    // A version that was on its way in, or out. The one on record is not to blame.
    if (crash.is_starting)
      previous_crash_.not_to_deploy[crash.application] = "while it was starting, the server " + summary;
    return {};
  }

  std::vector<TimePoint>& times = times_[crash.application];
  std::erase_if(times, [now](TimePoint time) { return now - time > crashes_count_for; });
  times.push_back(now);
  if (!crash.is_starting && times.size() < crashes_allowed) return {};
  times.clear();

  Manifest stopped = *manifest;
  stopped.started = false;
  stopped.stopped_because = fmt::format(
      "{}, the server {}", crash.is_starting ? "while it was starting" : "for the third time in ten minutes", summary);
  store.commit(stopped);
  return ", which is left stopped";
}

}  // namespace reeve::deployment
