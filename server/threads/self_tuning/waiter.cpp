#include "server/threads/self_tuning/waiter.hpp"

#include "server/support/errors.hpp"
#include "server/threads/self_tuning/pool_core.hpp"
#include "server/threads/self_tuning/started_task.hpp"

namespace reeve::threads {

Waiter::Waiter(PoolCore& core, std::span<Job* const> awaited, WaitFor wait_for, TimePoint until)
    : jobs(awaited),
      mode(wait_for),
      deadline(until),
      run(Worker::current_run()),
      countdown(awaited, wait_for),
      core_(core),
      worker_(Worker::current()) {
  for (Job* job : jobs) {
    if (job->ended()) continue;
    REEVE_INVARIANT(job->executor_.load(std::memory_order_acquire) != nullptr);
    maybe_queued_.push_back(job);
  }
}

WaitResult Waiter::wait() {
  run_jobs_of_other_pools();
  while (!is_over()) step();
  if (countdown.is_done()) return {};
  if (cycle) return {WaitResult::Outcome::deadlock, *cycle};
  return {WaitResult::Outcome::timed_out};
}

void Waiter::run_jobs_of_other_pools() {
  for (Job* job : jobs) {
    if (is_over()) return;
    if (!job->ended()) job->executor_.load(std::memory_order_relaxed)->run_here(*job);
  }
}

void Waiter::step() {
  StartedTask own;
  {
    SchedulerLock lock{core_};
    if (run != nullptr) lock.scheduler().set_waiting(*run, true);
    if (Job* job = job_to_run(lock.scheduler())) {
      own = StartedTask{lock.scheduler().start_for_waiter(*job, run, thread_id_of(*worker_), lock.refused())};
      if (own.run == nullptr) countdown.interrupt();  // the job was refused, so look for another instead of sleeping
    } else {
      lock.wait_graph().add(*this, lock.scheduler());
    }
  }

  std::optional<scheduler::Usage> usage;
  if (own.run != nullptr) {
    usage = own.run_on(*worker_);
  } else {
    countdown.sleep(deadline);
  }

  {
    const SchedulerLock lock{core_};
    lock.wait_graph().remove(*this);
    if (run != nullptr) lock.scheduler().set_waiting(*run, false);
    if (own.run != nullptr) {
      // This frees a slot but no thread. If the pool has none to spare, only another waiter can use the slot.
      const bool frees_slot = own.run->slot_owner == nullptr && is_full(own.run->queue->manager->settings.max_threads);
      lock.scheduler().finish(*own.run, usage);
      if (frees_slot) lock.wait_graph().offer_work(lock.scheduler());
    }
  }
  if (own.task != nullptr) own.task->complete();
}

Job* Waiter::job_to_run(const scheduler::Scheduler& scheduler) {
  if (worker_ == nullptr) return nullptr;
  while (!maybe_queued_.empty() && maybe_queued_.front()->entry.queue == nullptr) maybe_queued_.pop_front();
  for (Job* job : maybe_queued_) {
    if (job->entry.queue != nullptr && scheduler.waiter_should_run(*job, run)) return job;
  }
  return nullptr;
}

const scheduler::Constraint* Waiter::maximum_before(const Job& job) {
  return job.entry.queue != nullptr ? job.entry.queue->manager->settings.max_threads.get() : nullptr;
}

std::string Waiter::executor_of(const Job& job) {
  const Executor& executor = *job.executor_.load(std::memory_order_relaxed);
  return executor.application().empty() ? executor.name() : executor.application() + '/' + executor.name();
}

}  // namespace reeve::threads
