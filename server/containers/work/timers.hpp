// An application's timer managers. Thread-safe.
//
// The server holds a version's timers, which means that none fires, until the version has taken over from the older
// one, and again once it begins to stop. So the timers of two versions never fire side by side. The application cannot
// see this: a request that is draining can still schedule a timer.
//
// The exception is a timer that fires once and is scheduled while the version has a deferred reply open. It is never
// held, because the drain may be waiting for that reply.
#pragma once

#include <memory>
#include <vector>

#include "server/containers/application_context.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/containers/work/calendar_timers.hpp"
#include "server/containers/work/timer_report.hpp"
#include "server/support/weak_list.hpp"

namespace reeve::containers {

class TimerManagerHandle;

class Timers {
 public:
  struct Report {
    std::vector<TimerReport> timers;  ///< those with a name come first, in the order of their names
    std::size_t left_out = 0;
  };

  explicit Timers(ApplicationContext& context) : context_(context) {}

  /// What lookup<TimerManager>() gives. It lasts while the module holds it or any of its timers is pending.
  std::shared_ptr<HandleTarget> create_manager(const Binding& binding) EXCLUDES(mutex_);

  /// Timers are held at first, and release() lets them fire. hold() is final: a later release() does nothing.
  void release() EXCLUDES(mutex_);
  void hold() EXCLUDES(mutex_);

  /// After hold(): waits for the callbacks that still run.
  void wait_for_callbacks(TimePoint deadline) const EXCLUDES(mutex_);

  void follow_bindings() const EXCLUDES(mutex_);

  /// Moves the timers to ApplicationContext::notices, so that their stop listeners can still run after the work
  /// managers have been closed. Named timers that are still running no longer hold back other versions or members.
  void move_to_notices() EXCLUDES(mutex_);

  /// Stops them all for good, and waits for their listeners.
  void stop() EXCLUDES(mutex_);

  std::size_t pending() const EXCLUDES(mutex_);

  /// Every timer with a name, and at most `most_unnamed` of the others.
  Report report(std::size_t most_unnamed) const EXCLUDES(mutex_);

 private:
  enum class Phase : std::uint8_t { starting, running, draining, stopped };
  using Managers = std::vector<std::shared_ptr<TimerManagerHandle>>;

  Managers managers() const EXCLUDES(mutex_);
  void enter(Phase phase) EXCLUDES(mutex_);

  ApplicationContext& context_;
  CalendarTimers calendar_{context_};
  mutable Mutex mutex_;
  Phase phase_ GUARDED_BY(mutex_) = Phase::starting;
  WeakList<TimerManagerHandle> managers_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
