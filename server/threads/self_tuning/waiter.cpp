#include "server/threads/self_tuning/waiter.hpp"

#include "server/support/errors.hpp"
#include "server/threads/self_tuning/pool_core.hpp"
#include "server/threads/self_tuning/work_manager.hpp"

namespace reeve::threads {

Waiter::Waiter(PoolCore& core, std::span<Job* const> awaited, WaitFor wait_for, TimePoint until)
    : jobs(awaited),
      mode(wait_for),
      deadline(until),
      run(PoolCore::current_run()),
      countdown(awaited, wait_for),
      core_(core),
      worker_(Worker::current()) {
  for (Job* job : jobs) {
    if (job->ended()) continue;
    Executor* executor = job->executor_.load(std::memory_order_acquire);
    REEVE_INVARIANT(executor != nullptr);
    if (dynamic_cast<WorkManager*>(executor) != nullptr) {
      maybe_queued_.push_back(job);
    } else {
      elsewhere_.push_back(job);
    }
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
  for (Job* job : elsewhere_) {
    if (is_over()) return;
    if (!job->ended()) job->executor_.load(std::memory_order_relaxed)->run_here(*job);
  }
}

void Waiter::step() {
  PoolCore::Assignment own;
  {
    PoolCore::SchedulerLock lock{core_};
    if (run != nullptr) core_.scheduler.set_waiting(*run, true);
    if (Job* job = job_to_run(core_.scheduler)) {
      own = PoolCore::Assignment{core_.scheduler.start_for_waiter(*job, run, PoolCore::id_of(*worker_), lock.refused)};
      if (own.run == nullptr) countdown.nudge();  // it was refused; there may be another
    } else {
      core_.waits.add(*this, core_.scheduler);
    }
  }

  std::optional<scheduler::Usage> usage;
  if (own.run != nullptr) {
    usage = PoolCore::perform(*worker_, own);
  } else {
    countdown.sleep(deadline);
  }

  {
    const PoolCore::SchedulerLock lock{core_};
    core_.waits.remove(*this);
    if (run != nullptr) core_.scheduler.set_waiting(*run, false);
    if (own.run != nullptr) {
      // No worker comes free with this slot, so only another waiter may be able to use it.
      const bool frees_slot = own.run->slot_owner == nullptr && is_full(own.run->queue->manager->settings.max_threads);
      core_.scheduler.finish(*own.run, usage);
      if (frees_slot) core_.waits.offer_work(core_.scheduler);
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
