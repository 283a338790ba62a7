// Makes the calendar timers of one version of an application, and keeps their names apart. Thread-safe.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include <reeve/detail/wire.hpp>

#include "server/containers/application_context.hpp"
#include "server/containers/work/timer_activity.hpp"
#include "server/support/mutex.hpp"
#include "server/support/weak_list.hpp"

namespace reeve::containers {

class CalendarTimers {
 public:
  /// Names that are no longer in use count too, since each has left a record behind.
  static constexpr std::size_t most_names = 1000;

  explicit CalendarTimers(const ApplicationContext& context) : context_(context) {}

  /// Reads the fields of REEVE_TIMER_SCHEDULE_CALENDAR that follow the timer's number, and throws if any is wrong.
  std::shared_ptr<CalendarActivity> create(wire::Reader& fields) EXCLUDES(mutex_);

  /// For a version that has crashed or been forced. Others no longer wait for its callbacks to return.
  void abandon() EXCLUDES(mutex_);

 private:
  const ApplicationContext& context_;
  Mutex mutex_;
  std::map<std::string, std::weak_ptr<CalendarActivity>> named_ GUARDED_BY(mutex_);
  /// Also those whose name has been used again, since a cancelled timer's callback may still be running.
  WeakList<CalendarActivity> ever_named_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
