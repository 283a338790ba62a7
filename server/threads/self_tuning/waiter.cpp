#include "server/threads/self_tuning/waiter.hpp"

#include "server/support/errors.hpp"
#include "server/threads/self_tuning/crew.hpp"
#include "server/threads/self_tuning/work_manager.hpp"

namespace reeve::threads {

Waiter::Waiter(Crew& crew, std::span<Job* const> awaited, WaitFor wait_for, TimePoint until)
    : jobs(awaited),
      mode(wait_for),
      deadline(until),
      run(Crew::current_run()),
      countdown(awaited, wait_for),
      crew_(crew),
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
  Crew::Assignment own;
  {
    Crew::Turn turn{crew_};
    if (run != nullptr) crew_.scheduler.set_waiting(*run, true);
    if (Job* job = job_to_run(crew_.scheduler)) {
      own = Crew::Assignment{crew_.scheduler.start_for_waiter(*job, run, Crew::id_of(*worker_), turn.refused)};
      if (own.run == nullptr) countdown.nudge();  // it was refused; there may be another
    } else {
      crew_.waits.add(*this, crew_.scheduler);
    }
  }

  std::optional<scheduler::Usage> usage;
  if (own.run != nullptr) {
    usage = Crew::perform(*worker_, own);
  } else {
    countdown.sleep(deadline);
  }

  {
    const Crew::Turn turn{crew_};
    crew_.waits.remove(*this);
    if (run != nullptr) crew_.scheduler.set_waiting(*run, false);
    if (own.run != nullptr) {
      // No worker comes free with this slot, so only another waiter may be able to use it.
      const bool frees_slot = own.run->lender == nullptr && is_full(own.run->lane->queue->settings.max_threads);
      crew_.scheduler.finish(*own.run, usage);
      if (frees_slot) crew_.waits.offer_work(crew_.scheduler);
    }
  }
  if (own.task != nullptr) own.task->complete();
}

Job* Waiter::job_to_run(const scheduler::Scheduler& scheduler) {
  if (worker_ == nullptr) return nullptr;
  while (!maybe_queued_.empty() && maybe_queued_.front()->place.lane == nullptr) maybe_queued_.pop_front();
  for (Job* job : maybe_queued_) {
    if (job->place.lane != nullptr && scheduler.waiter_should_run(*job, run)) return job;
  }
  return nullptr;
}

const scheduler::Constraint* Waiter::maximum_before(const Job& job) {
  return job.place.lane != nullptr ? job.place.lane->queue->settings.max_threads.get() : nullptr;
}

std::string Waiter::executor_of(const Job& job) {
  const Executor& executor = *job.executor_.load(std::memory_order_relaxed);
  return executor.application().empty() ? executor.name() : executor.application() + '/' + executor.name();
}

}  // namespace reeve::threads
