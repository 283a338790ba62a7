#include "server/daemon/crash_history.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <optional>
#include <utility>

#include <fmt/chrono.h>

#include "descriptors/text.hpp"
#include "server/containers/boundary/crash_text.hpp"
#include "server/deployment/store/application_store.hpp"

namespace reeve::daemon {
namespace {

using namespace std::chrono_literals;
using containers::ActiveVersion;

constexpr std::size_t deaths_allowed = 3;
constexpr Duration deaths_count_for = 10min;

/// So that a message without a redelivery limit cannot crash the server for ever.
constexpr int redeliveries_forgiven = 10;
constexpr std::size_t most_messages_remembered = 100;

constexpr Duration first_pause = 250ms;
constexpr Duration longest_pause = 10s;
/// The death of a server that has run for this long is not part of a series.
constexpr Duration healthy_lifetime = 30s;

/// Adds a death to an application's, and returns whether it is the third in ten minutes.
bool is_one_too_many(std::vector<TimePoint>& times, TimePoint now) {
  std::erase_if(times, [now](TimePoint time) { return now - time > deaths_count_for; });
  times.push_back(now);
  return times.size() >= deaths_allowed;
}

/// The record names no application for a thread that a library has started itself, but the stack leads to the copy of
/// the library, whose folder has the application's name.
std::string application_in_stack(const host::Crash& crash, const deployment::DomainFolder& folder) {
  for (const auto& [file, offset] : crash.frames) {
    const std::filesystem::path own_folder = std::filesystem::path{file}.parent_path();
    if (own_folder.parent_path() == folder.library_copies()) return own_folder.filename();
  }
  return {};
}

/// Without a record, the evidence is enough only if code has called _exit() while one version alone was running. A
/// SIGKILL may have come from anywhere.
std::optional<ActiveVersion> find_culprit(const ServerDeath& death, const std::optional<host::Crash>& crash) {
  if (crash && !crash->application.empty())
    return ActiveVersion{crash->application, crash->version, crash->is_starting};
  if (!crash && WIFEXITED(death.exit.wait_status) && death.active.size() == 1) return death.active.front();
  return std::nullopt;
}

std::optional<deployment::Manifest> manifest_if_readable(const deployment::ApplicationStore& store,
                                                         const std::string& name) try {
  return store.find(name);
} catch (const std::exception&) {
  return std::nullopt;  // the next server reports it
}

}  // namespace

bool CrashHistory::note(const ServerDeath& death) {
  const std::string summary = containers::summary_of(death.exit);
  std::optional<host::Crash>& crash = previous_crash_.crash = death.exit.crash;
  if (crash && crash->application.empty()) crash->application = application_in_stack(*crash, folder_);
  previous_crash_.not_to_start.clear();
  ++previous_crash_.count;

  const std::optional<ActiveVersion> culprit = find_culprit(death, crash);
  std::string& record = previous_crash_.record = "the server " + summary;
  previous_crash_.culprit = culprit ? culprit->application : "";
  if (culprit) {
    record += fmt::format(", in application '{}'{}{}", culprit->application,
                          culprit->version > 0 ? fmt::format(" version {}", culprit->version) : "",
                          stop_if_guilty(*culprit, summary, death.time));
  } else if (!death.active.empty()) {
    record += isolate_if_suspected(death.active, death.time);
  }
  record += containers::stack_of(death.exit);

  std::error_code reported_by_the_next_server;
  create_directories(folder_.logs(), reported_by_the_next_server);
  std::ofstream{folder_.logs() / "crashes.log", std::ios::app}
      << fmt::format("{:%F %T} {}\n\n", fmt::localtime(std::time(nullptr)), record);
  return culprit || !death.active.empty();
}

std::string CrashHistory::stop_if_guilty(const ActiveVersion& culprit, const std::string& summary, TimePoint now) {
  const std::string& name = culprit.application;
  const std::string reason =
      fmt::format("{}, the server {}",
                  culprit.is_starting ? "while it was starting" : "for the third time in ten minutes", summary);
  const deployment::ApplicationStore store{folder_.applications()};
  std::optional<deployment::Manifest> manifest = manifest_if_readable(store, name);
  if (!manifest || !manifest->current || (culprit.version > 0 && manifest->current->number != culprit.version)) {
    // The version was being deployed, or was draining. The one that the manifest names is not to blame.
    if (culprit.is_starting) {
      previous_crash_.not_to_deploy[name] = reason;
      pause_ = {};
    }
    return {};
  }
  if (is_redelivery(name)) return ", on a message that has done so before";
  if (!is_one_too_many(blamed_at_[name], now) && !culprit.is_starting) return {};

  pause_ = {};
  manifest->started = false;
  manifest->stopped_because = reason;
  try {
    store.commit(*manifest);
    blamed_at_.erase(name);
  } catch (const std::exception& error) {
    previous_crash_.not_to_start[name] = reason;
    return fmt::format(", which is left stopped until the server next starts ({})", error.what());
  }
  return ", which is left stopped";
}

/// A message that crashes the server does so at each delivery, until its redelivery limit takes it out of the queue.
/// Only its first crash counts against the application.
bool CrashHistory::is_redelivery(const std::string& application) {
  const std::optional<host::Crash>& crash = previous_crash_.crash;
  if (!crash || crash->message_id.empty()) return false;
  std::map<std::string, int>& crashes = crashes_of_messages_[application];
  if (crashes.size() > most_messages_remembered) crashes.clear();
  const int earlier = crashes[crash->message_id]++;
  return earlier > 0 && earlier <= redeliveries_forgiven;
}

std::string CrashHistory::isolate_if_suspected(const std::vector<ActiveVersion>& suspects, TimePoint now) {
  std::vector<std::string> named;
  std::vector<std::string> isolated;
  for (const ActiveVersion& suspect : suspects) {
    const std::string name = descriptors::quote(suspect.application);
    if (descriptors::contains(named, name)) continue;  // another version of it
    named.push_back(name);
    if (!is_one_too_many(suspected_at_[suspect.application], now)) continue;
    suspected_at_.erase(suspect.application);
    previous_crash_.to_isolate[suspect.application] = suspect.version;
    isolated.push_back(name);
    pause_ = {};
  }
  std::string text = ", while code of " + descriptors::join(named) + " was running";
  if (isolated.empty()) return text;
  return text +
         "; suspected for the third time in ten minutes, and isolated from now on: " + descriptors::join(isolated);
}

Duration CrashHistory::next_pause(Duration lifetime) {
  if (lifetime >= healthy_lifetime) pause_ = {};
  return std::exchange(pause_, std::clamp(2 * pause_, first_pause, longest_pause));
}

}  // namespace reeve::daemon
