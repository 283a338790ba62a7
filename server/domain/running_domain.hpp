// A domain that is being served: from the first application's start to the last reply. Thread-safe.
//
// Once serve() has been called it must not be destroyed: a stuck thread may be inside any of its parts until the
// process ends.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/deployment/lifecycle/previous_crash.hpp"
#include "server/deployment/lifecycle/restore.hpp"
#include "server/deployment/reloader.hpp"
#include "server/domain/runtime.hpp"
#include "server/domain/state_saver.hpp"
#include "server/domain/web_listeners.hpp"

namespace reeve::domain {

struct ServeOptions {
  std::optional<std::string> server;  ///< which of config.xml's servers this is
  std::vector<std::string> trial_command;
  deployment::PreviousCrash previous_crash;
  std::optional<pid_t> supervisor;
  /// A service manager such as systemd takes any exit code but 0 as a reason to start the server again.
  bool under_service_manager = false;
};

struct ShutdownReport {
  bool failed = false;                 ///< the server-failure-trigger caused the shutdown
  std::vector<std::string> abandoned;  ///< what was still running at the deadline
};

enum class DomainState : std::uint8_t {
  starting,  ///< it accepts no connections yet
  running,
  failed,  ///< the server-failure-trigger has tripped
  admin,   ///< the same, and its failure-action makes the server refuse requests
  shutting_down,
};

/// The word that `status` and the health pages use. These words are released and must not change.
std::string_view to_string(DomainState state);

class RunningDomain {
 public:
  /// For the holder of the domain's lock. Connections wait at the listeners until serve(). `tls_listener` is
  /// open if config.xml asks for TLS beside plain HTTP.
  RunningDomain(const deployment::DomainFolder& folder, const deployment::ConfigurationRef& configuration,
                UniqueFd listener, UniqueFd tls_listener, const ServeOptions& options);

  Runtime& runtime() { return runtime_; }
  deployment::LifeCycle& life_cycle() { return life_cycle_; }
  deployment::Reloader& reloader() { return reloader_; }

  const std::string& address() const { return address_; }
  std::uint16_t port() const { return port_; }
  /// The scheme of port(): "https" if plain HTTP is switched off.
  std::string_view scheme() const { return scheme_; }
  std::optional<std::uint16_t> tls_port() const { return tls_port_; }
  Duration uptime() const { return Clock::now() - started_; }
  /// How many servers have died under the same supervisor before this one.
  int earlier_crashes() const { return earlier_crashes_; }
  http::Counters http_counters() const EXCLUDES(mutex_);

  DomainState state() const EXCLUDES(mutex_);

  /// Starts the applications, and begins to accept connections. If a start is slow, that is before it returns.
  void serve(const deployment::PreviousCrash& previous_crash, deployment::StartRule rule) EXCLUDES(mutex_);

  /// After serve(): waits for the slow starts too, or until a shutdown is requested. Returns a line for each
  /// application that has failed, or has been stopped for crashing the server.
  std::vector<std::string> wait_for_applications() EXCLUDES(mutex_);

  /// Without a timeout, the one in config.xml applies. A later call can only bring the deadline forward. Does not
  /// block.
  void request_shutdown(std::optional<Duration> timeout = std::nullopt) EXCLUDES(mutex_);

  /// Waits until a shutdown is requested, and carries it out. Before that it tells `on_request` whether the
  /// server-failure-trigger is the cause. Only one thread may call it.
  ShutdownReport run_until_shutdown(const std::function<void(bool failed)>& on_request) EXCLUDES(mutex_);

  /// Waits for the end of run_until_shutdown().
  ShutdownReport wait_for_shutdown() EXCLUDES(mutex_);

 private:
  enum class Until : std::uint8_t { half_time, deadline };

  void start_accepting() EXCLUDES(mutex_);
  TimePoint limit_of(Until until) const REQUIRES(mutex_);
  void wait_for_load_balancer() EXCLUDES(mutex_);
  bool wait(Until until, const std::function<bool(TimePoint)>& ended_by) EXCLUDES(mutex_);
  std::vector<std::string> drain(WebListeners& http, StateSaver& saver) EXCLUDES(mutex_);
  void finish_saving(StateSaver& saver);

  const TimePoint started_ = Clock::now();
  const int earlier_crashes_;
  const std::string address_;
  const std::uint16_t port_;
  const std::string_view scheme_;
  const std::optional<std::uint16_t> tls_port_;
  UniqueFd listener_;
  UniqueFd tls_listener_;
  deployment::Starts starts_;

  mutable Mutex mutex_;
  Condition changed_;
  std::optional<TimePoint> asked_at_ GUARDED_BY(mutex_);
  TimePoint deadline_ GUARDED_BY(mutex_) = never;
  std::optional<ShutdownReport> report_ GUARDED_BY(mutex_);
  std::atomic<bool> failed_{false};

  Runtime runtime_;
  deployment::LifeCycle life_cycle_;
  deployment::Reloader reloader_;
  std::unique_ptr<WebListeners> http_ GUARDED_BY(mutex_);
};

}  // namespace reeve::domain
