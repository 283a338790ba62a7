// What follows a crash: an isolated application is started again, and one that keeps crashing the server is not.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "modules/host/process.hpp"
#include "server/deployment/lifecycle/life_cycle.hpp"

namespace reeve::deployment {

/// Replaces a version whose process has ended, for as long as it is the one in service. It waits between attempts, so
/// it is for a thread of its own.
void restart_isolated(LifeCycle& life_cycle, const VersionRef& crashed);

/// The supervising parent's memory of who has crashed the server. Not thread-safe.
class CrashHistory {
 public:
  explicit CrashHistory(DomainFolder folder) : folder_(std::move(folder)) {}

  /// For the holder of the domain's lock, while no server runs. Writes the crash record, and marks as stopped an
  /// application that has crashed the server while starting, or three times in ten minutes. Returns whether an
  /// application was to blame.
  bool note(const host::ProcessExit& ending, TimePoint now);

  /// What the next server must know.
  const PreviousCrash& previous_crash() const { return previous_crash_; }

 private:
  std::string stop_if_guilty(const host::Crash& crash, const std::string& summary, TimePoint now);

  const DomainFolder folder_;
  std::map<std::string, std::vector<TimePoint>> times_;
  PreviousCrash previous_crash_;
};

}  // namespace reeve::deployment
