// The self-tuning pool on a virtual clock, for rehearsals and tests. Not thread-safe.
//
// Its workers and its monitor follow the same Scheduler and WakePolicy as the real ones, so it has no rules of its own.
// It only stands in for the machine: threads that compute share the CPUs equally, and a wake-up takes 50 microseconds.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "server/scheduler/scheduler.hpp"
#include "server/scheduler/wake_policy.hpp"

namespace reeve::scheduler {

/// It counts as blocked whenever it is not in SimulatedPool::compute().
class SimulatedTask : public Schedulable {
 public:
  virtual ~SimulatedTask() = default;

  /// It has a thread now, and must call SimulatedPool::finish() at some later event.
  virtual void start() = 0;
  virtual void refuse(Refusal refusal) = 0;

  /// Null unless it is running.
  Run* run() const { return run_; }

 private:
  friend class SimulatedPool;

  Run* run_ = nullptr;
  WorkerState* worker_ = nullptr;  ///< null if it runs on the thread of a task that waits for it
  Usage usage_;
  bool is_computing_ = false;
};

class SimulatedPool {
 public:
  using Event = std::function<void()>;

  SimulatedPool(const PoolSettings& settings, double cpus, TimePoint start);

  Scheduler& scheduler() { return scheduler_; }
  TimePoint now() const { return scheduler_.now(); }

  /// Events that have the same time happen in the order in which they were added.
  void at(TimePoint time, Event event);

  /// Lets the next thing happen. Returns false, with the clock at `limit`, if nothing happens before that.
  bool step(TimePoint limit);

  void submit(WorkManagerState& manager, SimulatedTask& task);
  /// Starts a queued task on the thread of `waiter`, if the scheduler says that it should.
  bool run_for_waiter(SimulatedTask& task, const SimulatedTask& waiter);
  void compute(SimulatedTask& task, Duration cpu, Event then);
  /// Its worker computes for `afterwards`, as it does to send a reply, before its next task begins.
  void finish(SimulatedTask& task, Duration afterwards = {});

 private:
  struct Worker : WorkerState {
    TimePoint sleeps_until = never;  ///< `never` also while it is awake
    TimePoint alarm = never;         ///< of its earliest event that looks at `sleeps_until`
  };

  struct TimedEvent {
    TimePoint time;
    std::uint64_t serial;
    Event event;

    bool operator>(const TimedEvent& other) const {
      return std::pair{time, serial} > std::pair{other.time, other.serial};
    }
  };

  double speed() const;
  void use_cpu(Duration cpu, Event then);
  void wake();
  /// It takes its next task at once, and computes for `delay` before that begins.
  void run_worker(Worker& worker, Duration delay = {});
  void set_alarm(Worker& worker);
  static void begin(Run& run, WorkerState* worker);
  static void refuse(const Refusals& refused);
  void run_monitor();
  void tick();
  void grow();

  Scheduler scheduler_;
  WakePolicy policy_{scheduler_};
  std::vector<TimedEvent> events_;  ///< a heap
  std::uint64_t events_added_ = 0;
  double cpu_given_ = 0;                    ///< to a thread that had always been computing, in seconds
  std::multimap<double, Event> computing_;  ///< by the cpu_given_ at which each is done
  std::deque<Worker> workers_;
  std::vector<Sample> samples_;
  TimePoint monitor_due_;
};

}  // namespace reeve::scheduler
