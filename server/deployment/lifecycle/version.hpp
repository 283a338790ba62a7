// One version of an application in the server: its executors, its containers, and the threads that start and unload it.
// Thread-safe.
//
// Application code may hang, so it never runs on a caller's thread, and every wait here has a deadline. A version keeps
// itself alive from start() until it has been unloaded.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/containers/application.hpp"
#include "server/deployment/dispatch/executors.hpp"
#include "server/deployment/lifecycle/server_parts.hpp"

namespace reeve::deployment {

class Version : public std::enable_shared_from_this<Version> {
 public:
  /// `recover` runs on a thread of its own if the version is isolated and its process ends unasked.
  Version(const VersionServices& services, descriptors::Application descriptor, descriptors::Resolution resolution,
          int number, std::function<void(const std::shared_ptr<Version>&)> recover);

  const std::string& name() const { return application_.descriptor().name; }
  int number() const { return application_.context().version; }
  containers::Application& application() { return application_; }
  Executors& executors() { return executors_; }

  /// It has failed if `diagnostics` has errors. Either way retire() must follow, sooner or later.
  void start(const std::filesystem::path& folder, const ConfigurationRef& configuration, Duration timeout,
             descriptors::Diagnostics& diagnostics) EXCLUDES(mutex_);

  /// Makes start() fail now, and kills the process of an isolated version. Does nothing once the start has ended.
  void abandon_start() EXCLUDES(mutex_);

  bool has_crashed() const { return application_.context().state.has_crashed(); }
  bool has_answered() const { return application_.context().state.has_answered(); }
  Duration time_to_start() const { return time_to_start_; }

  /// After the domain has changed.
  void follow(descriptors::Resolution resolution);

  /// Takes no more calls, and unloads once what was accepted has ended. Work is released no later than `release_by`.
  /// Does not block, and does nothing the second time.
  void retire(TimePoint release_by) EXCLUDES(mutex_);

  /// False at the deadline.
  bool wait_until_retired(TimePoint deadline) EXCLUDES(mutex_);

  /// Once it is out of service: refuses what is queued and asks what runs to end.
  void force() EXCLUDES(mutex_);

  /// False at the deadline.
  bool wait_until_unloaded(TimePoint deadline) EXCLUDES(mutex_);

  /// What still runs in it, such as "GET /shop/report on 'worker-3' for 31 s".
  std::vector<std::string> holders() const;

 private:
  enum class Phase : std::uint8_t { starting, started, unloaded };

  void run_on_own_thread(std::string_view verb, std::function<void()> function,
                         std::function<void(threads::Refusal)> refused);
  void enter(Phase phase) EXCLUDES(mutex_);
  bool wait_for(Phase phase, TimePoint deadline) EXCLUDES(mutex_);
  void arm_admin_mode();
  void end_stuck_process();

  const VersionServices services_;
  Executors executors_;
  containers::Application application_;
  const std::shared_ptr<threads::Executor> life_cycle_;
  std::unique_ptr<threads::StuckTrigger> admin_mode_trigger_;
  std::atomic<Duration> time_to_start_{};

  Mutex mutex_;
  Condition changed_;
  Phase phase_ GUARDED_BY(mutex_) = Phase::starting;
  bool start_abandoned_ GUARDED_BY(mutex_) = false;
  bool retiring_ GUARDED_BY(mutex_) = false;
  std::shared_ptr<Version> self_ GUARDED_BY(mutex_);
};

using VersionRef = std::shared_ptr<Version>;

}  // namespace reeve::deployment
