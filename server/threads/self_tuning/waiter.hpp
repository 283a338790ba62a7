// One call of SelfTuningPool::wait, on the stack of the thread that waits. Internal to this folder.
//
// While it sleeps it is in the crew's wait graph, and other threads use it under the crew's mutex.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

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

  /// The maximum under which the job is queued; null if it is not, or has none.
  static const scheduler::Constraint* maximum_before(const Job& job);
  static std::thread::id runner_of(const Job& job) { return job.runner_.load(std::memory_order_relaxed); }
  /// Such as "shop/reports".
  static std::string executor_of(const Job& job);

  const std::span<Job* const> jobs;
  const WaitFor mode;
  const TimePoint deadline;
  const std::thread::id thread = std::this_thread::get_id();
  scheduler::Run* const run;  ///< the innermost that the thread has in this pool; may be null
  const bool is_in_job = Job::is_running_here();

  Countdown countdown;
  std::optional<std::string> cycle;  ///< set to fail the wait
  scheduler::ListHook<Waiter> hook;

 private:
  void run_jobs_of_other_pools();
  /// Runs one job, or sleeps once.
  void step();
  bool is_over() const { return countdown.is_done() || cycle || Clock::now() >= deadline; }

  PoolCore& core_;
  Worker* const worker_;
  std::deque<Job*> maybe_queued_;  ///< of this pool
  std::vector<Job*> elsewhere_;
};

}  // namespace reeve::threads
