// Looks at the workers at intervals, logs each stuck task once, and trips triggers. Thread-safe.
//
// It has a thread of its own, because reading a stack blocks, and that thread sleeps without a deadline while no task
// runs. The end of a stuck task is noticed at once.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "server/support/log.hpp"
#include "server/support/mutex.hpp"
#include "server/support/thread_factory.hpp"
#include "server/threads/stuck/stuck_rules.hpp"
#include "server/threads/workers.hpp"

namespace reeve::threads {

struct StuckSettings {
  Duration max_time = std::chrono::seconds(600);
  Duration interval = std::chrono::seconds(60);
  Duration hogging_time = std::chrono::seconds(5);  ///< when a thread dump starts to call a task hogging
};

class StuckTrigger;

/// One for each Workers, which outlives it. It outlives its triggers.
class StuckWatch {
 public:
  StuckWatch(Workers& workers, const StuckSettings& settings, Logger log);
  ~StuckWatch();

  void configure(const StuckSettings& settings);

 private:
  friend class StuckTrigger;

  void watch();
  bool sleep_until(TimePoint deadline);
  void wake();
  StuckSettings settings() const;
  std::vector<TriggerRule> trigger_rules();
  bool scan();
  void report_stuck(const ThreadSnapshot& thread, const TaskSnapshot& task, TimePoint now);
  void report_recovered(const std::vector<ThreadSnapshot>& threads, TimePoint now);
  void update_triggers(const std::vector<ThreadSnapshot>& threads, Duration max_time);

  struct StuckReport {
    std::uint64_t serial;
    std::string thread;
    std::string subject;
    TimePoint began;
  };

  Workers& workers_;
  const Logger log_;
  std::map<pid_t, StuckReport> reports_;  ///< the watch's thread only

  Mutex triggers_mutex_;  ///< held in the triggers' callbacks
  std::vector<StuckTrigger*> triggers_ GUARDED_BY(triggers_mutex_);

  mutable Mutex mutex_;  ///< a leaf
  Condition woken_;
  StuckSettings settings_ GUARDED_BY(mutex_);
  bool wake_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;

  Thread thread_;
};

/// A trigger, for as long as it lives. Hold no lock that any trigger's callback takes while making or destroying
/// one: both wait for callbacks that run.
class StuckTrigger {
 public:
  /// `on_change` hears true when the rule trips and false when it clears, on the watch's thread. It must not block
  /// or touch a trigger, and is not called on destruction.
  StuckTrigger(StuckWatch& watch, TriggerRule rule, std::function<void(bool tripped)> on_change);
  ~StuckTrigger();
  StuckTrigger(const StuckTrigger&) = delete;
  StuckTrigger& operator=(const StuckTrigger&) = delete;

 private:
  friend class StuckWatch;

  StuckWatch& watch_;
  const std::function<void(bool)> on_change_;
  const TriggerRule rule_;
  bool tripped_ = false;  ///< guarded by the watch's triggers_mutex_
};

}  // namespace reeve::threads
