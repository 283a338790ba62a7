// The supervisor's memory of the servers that have died. It decides who is to blame, what is done about that, and how
// long to wait before the next server. Not thread-safe.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "modules/host/process.hpp"
#include "server/containers/boundary/active_calls.hpp"
#include "server/deployment/lifecycle/previous_crash.hpp"
#include "server/deployment/store/domain_folder.hpp"

namespace reeve::daemon {

/// How a server has ended without being asked to.
struct ServerDeath {
  host::ProcessExit exit;
  std::vector<containers::ActiveVersion> active;  ///< the versions whose code was running
  TimePoint time;
};

class CrashHistory {
 public:
  explicit CrashHistory(deployment::DomainFolder folder) : folder_(std::move(folder)) {}

  /// Appends to logs/crashes.log, and stops or isolates the applications that have earned it. Returns whether any
  /// application is blamed or suspected. The caller holds the domain's lock, and no server runs. It goes on without
  /// whatever it cannot write.
  bool note(const ServerDeath& death);

  /// How long to wait before replacing a server that ran for `lifetime`. The pause grows while servers keep dying
  /// young, and starts again from nothing once note() has stopped or isolated an application.
  Duration next_pause(Duration lifetime);

  /// What the next server must know.
  const deployment::PreviousCrash& previous_crash() const { return previous_crash_; }

 private:
  using Times = std::map<std::string, std::vector<TimePoint>>;

  // Both return the end of the record's sentence, which says what was done.
  std::string stop_if_guilty(const containers::ActiveVersion& culprit, const std::string& summary, TimePoint now);
  std::string isolate_if_suspected(const std::vector<containers::ActiveVersion>& suspects, TimePoint now);

  bool is_redelivery(const std::string& application);

  const deployment::DomainFolder folder_;
  Times blamed_at_;
  Times suspected_at_;
  /// For each application, how often each message has crashed the server.
  std::map<std::string, std::map<std::string, int>> crashes_of_messages_;
  Duration pause_{};
  deployment::PreviousCrash previous_crash_;
};

}  // namespace reeve::daemon
