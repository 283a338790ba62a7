// The background work for one module's shared sessions. Thread-safe. An alarm starts one task at a time, which
//
// - refreshes the sessions that requests have named, many in one statement, so that no request waits for that;
// - sweeps, which means that it deletes expired rows. Every server does so, and none depends on another.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/containers/application_context.hpp"
#include "server/containers/web/sessions/session_database.hpp"
#include "server/io/alarm.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

class SessionUpkeep {
 public:
  struct Intervals {
    Duration refresh;  ///< the longest time from note_use() until the refresh begins
    Duration sweep;
  };

  SessionUpkeep(ApplicationContext& context, SessionDatabase& database, Intervals intervals)
      : context_(context), database_(database), intervals_(intervals) {}

  /// Begins the first sweep, which also creates the tables.
  void start() EXCLUDES(mutex_);
  /// Does the refreshes that are still due, on the calling thread. The version's gate for work must have drained.
  void stop() noexcept EXCLUDES(mutex_);

  /// Neither blocks.
  void note_use(const std::string& id) EXCLUDES(mutex_);
  void note_stored(const std::string& id) EXCLUDES(mutex_);

 private:
  void on_alarm() EXCLUDES(mutex_);
  void run(bool is_sweep_due) EXCLUDES(mutex_);
  void refresh() EXCLUDES(mutex_);
  void sweep() EXCLUDES(mutex_);
  /// `failure` is empty after a success.
  void end_task(const std::string& failure) EXCLUDES(mutex_);
  void set_alarm() REQUIRES(mutex_);

  ApplicationContext& context_;
  SessionDatabase& database_;
  const Intervals intervals_;

  Mutex mutex_;  ///< only the alarm clock's is taken under it
  std::set<std::string> to_refresh_ GUARDED_BY(mutex_);
  TimePoint refresh_at_ GUARDED_BY(mutex_) = never;
  TimePoint sweep_at_ GUARDED_BY(mutex_) = never;
  bool has_task_ GUARDED_BY(mutex_) = false;
  bool is_failing_ GUARDED_BY(mutex_) = false;

  io::Alarm alarm_{context_.services.alarms, [this] { on_alarm(); }};
};

}  // namespace reeve::containers
