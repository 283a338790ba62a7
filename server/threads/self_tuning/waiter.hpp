// One call of SelfTuningPool::wait, on the stack of the thread that waits. Internal to this folder.
//
// While it sleeps it is in the pool's wait graph, and other threads use it under the pool's mutex.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <thread>

#include "server/scheduler/scheduler.hpp"
#include "server/threads/self_tuning/countdown.hpp"
#include "server/threads/self_tuning/job.hpp"

namespace reeve::threads {

class PoolCore;
class Worker;

class Waiter {
 public:
  Waiter(PoolCore& core, std::span<Job* const> jobs, WaitFor mode, TimePoint deadline);

  WaitResult wait();

  /// A queued job that this thread should run itself, if there is one.
  Job* job_to_run(const scheduler::Scheduler& scheduler);

  /// The maximum-threads constraint of a queued job. Null if the job is not queued, or has no maximum.
  static const scheduler::Constraint* maximum_before(const Job& job);
  static std::thread::id runner_of(const Job& job) { return job.runner_.load(std::memory_order_relaxed); }
  /// Such as "shop/reports".
  static std::string executor_of(const Job& job);

  const std::span<Job* const> jobs;
  const WaitFor mode;
  const TimePoint deadline;
  const std::thread::id thread = std::this_thread::get_id();
  scheduler::Run* const run;  ///< the task that is waiting, if it runs in the self-tuning pool
  const bool is_in_job = Job::is_running_here();

  Countdown countdown;
  std::optional<std::string> cycle;  ///< describes a deadlock; setting it fails the wait
  scheduler::ListHook<Waiter> hook;

 private:
  void run_jobs_of_other_pools();
  /// Runs one job, or sleeps once.
  void step();
  bool is_over() const { return countdown.is_done() || cycle || Clock::now() >= deadline; }

  PoolCore& core_;
  Worker* const worker_;
  std::deque<Job*> maybe_queued_;  ///< the jobs that may still be queued in the self-tuning pool
};

}  // namespace reeve::threads
