// One version of an application in the server: its executors, its containers, and the threads that start and unload it.
// Thread-safe. Its mutex is a leaf.
//
// Application code may hang, so it never runs on the caller's thread, and a caller's every wait has a deadline. A
// version keeps itself alive from start() until it has been unloaded.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "server/containers/application.hpp"
#include "server/deployment/dispatch/executors.hpp"
#include "server/deployment/lifecycle/server_parts.hpp"
#include "server/io/alarm.hpp"

namespace reeve::deployment {

/// Why a start, or the copy before it, was given up.
inline constexpr std::string_view interrupted_by_command = "an operator's command came first";

class Version : public std::enable_shared_from_this<Version> {
 public:
  /// `recover` runs on a thread of its own if the version is isolated and its process ends unasked.
  Version(const VersionServices& services, descriptors::Application descriptor, descriptors::Resolution resolution,
          int number, std::function<void(const std::shared_ptr<Version>&)> recover);

  const std::string& name() const { return application_.descriptor().name; }
  int number() const { return application_.context().version; }
  containers::Application& application() { return application_; }
  Executors& executors() { return executors_; }

  /// Loads the libraries and runs the start hooks. It has failed if `diagnostics` has errors, as it does after the
  /// timeout or an `interruption`. Either way retire() must follow, sooner or later.
  void start(const std::filesystem::path& folder, const ConfigurationRef& configuration, Duration timeout,
             const std::stop_token& interruption, descriptors::Diagnostics& diagnostics) EXCLUDES(mutex_);

  bool has_crashed() const { return application_.context().state.has_crashed(); }
  bool has_answered() const { return application_.context().state.has_answered(); }
  Duration time_to_start() const { return time_to_start_; }

  /// Binds its dispatch policies again, after the domain's configuration has changed.
  void follow(descriptors::Resolution resolution);

  /// Takes no more calls, and unloads once what it had accepted has ended. Its work items are asked to end no later
  /// than `release_by`. Does not block, and does nothing the second time.
  void retire(TimePoint release_by) EXCLUDES(mutex_);

  /// Returns false if retire() has not been called by the deadline.
  bool wait_until_retired(TimePoint deadline) EXCLUDES(mutex_);

  /// For a version that is out of service: refuses what is queued, and asks what runs to end.
  void force() EXCLUDES(mutex_);

  /// Returns false if it is still loaded at the deadline, or at an `interruption`.
  bool wait_until_unloaded(TimePoint deadline, const std::stop_token& interruption = {}) EXCLUDES(mutex_);

  /// What still runs in it, such as "GET /shop/report under 'default' on thread 'worker-3' for 31 s". More than five
  /// are summed up, so the result has at most six lines.
  std::vector<std::string> holders() const;

 private:
  enum class Phase : std::uint8_t { starting, started, unloaded };

  /// A step of the life cycle, which runs on a thread of its own.
  struct Step {
    std::string_view verb;
    std::function<void()> function;
  };

  void run_on_own_thread(const Step& step, std::function<void(threads::Refusal)> refused);
  /// If the system has no thread to give, it tries again until it has.
  void run_eventually(const Step& step) EXCLUDES(mutex_);
  void retry_refused_steps() EXCLUDES(mutex_);
  void enter(Phase phase) EXCLUDES(mutex_);
  bool wait_for(Phase phase, TimePoint deadline, const std::stop_token& interruption = {}) EXCLUDES(mutex_);
  void arm_admin_mode();
  void end_stuck_process();

  const VersionServices services_;
  Executors executors_;
  containers::Application application_;
  const std::shared_ptr<threads::Executor> life_cycle_;  ///< starts a thread for each step
  std::unique_ptr<threads::StuckTrigger> admin_mode_trigger_;
  std::atomic<Duration> time_to_start_{};

  Mutex mutex_;
  Condition changed_;
  Phase phase_ GUARDED_BY(mutex_) = Phase::starting;
  bool retiring_ GUARDED_BY(mutex_) = false;
  std::shared_ptr<Version> self_ GUARDED_BY(mutex_);
  std::vector<Step> refused_steps_ GUARDED_BY(mutex_);
  std::atomic<bool> has_logged_refusal_{false};

  io::Alarm retry_{services_.containers.alarms, [this] { retry_refused_steps(); }};
};

using VersionRef = std::shared_ptr<Version>;

}  // namespace reeve::deployment
