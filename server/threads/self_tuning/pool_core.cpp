#include "server/threads/self_tuning/pool_core.hpp"

#include <atomic>
#include <utility>

#include "server/io/event_loop.hpp"
#include "server/threads/self_tuning/started_task.hpp"

namespace reeve::threads {
namespace {

/// An event thread first reads the other requests of its pass, and one wake-up then serves them all. That keeps it
/// ahead of the workers. So a flood waits in the scheduler, which is fair, and not in the kernel's socket buffers,
/// which are served in order of arrival.
void wake_after_pass(const std::shared_ptr<Worker>& worker) {
  if (io::EventLoop* loop = io::EventLoop::current()) {
    loop->at_end_of_pass([worker] { worker->unpark(); });
  } else {
    worker->unpark();
  }
}

/// A worker that is running a pass of a leased loop asks for its next step right after that pass.
bool is_in_leased_pass() {
  const io::EventLoop* loop = io::EventLoop::current();
  return loop != nullptr && loop->is_leased();
}

}  // namespace

/// It lives on the worker's stack.
struct PoolCore::PoolWorker : scheduler::WorkerState {
  std::shared_ptr<Worker> worker;
  std::shared_ptr<io::LoopLease> lease;
};

SchedulerLock::SchedulerLock(PoolCore& core, TimePoint now) REEVE_ANALYSIS(no_thread_safety_analysis) : core_(core) {
  core_.mutex_.lock();
  core_.scheduler_.advance(now);
}

SchedulerLock::~SchedulerLock() {
  core_.mutex_.assume_held();
  const std::shared_ptr<Worker> worker =
      defers_wake_up_ || is_in_leased_pass() ? nullptr : core_.choose_worker_to_wake();
  // Notify under the mutex, because the pool may be destroyed as soon as that is released.
  if (core_.wake_policy_.should_wake_monitor()) core_.monitor_needed_.notify_one();
  core_.mutex_.unlock();

  if (worker) wake_after_pass(worker);
  for (const auto& [task, refusal] : refused_) static_cast<Task*>(task)->refuse(refusal);
}

std::shared_ptr<Worker> PoolCore::choose_worker_to_wake() {
  const scheduler::WakeUp wake_up = wake_policy_.choose_worker_to_wake();
  if (wake_up.worker == nullptr) return nullptr;
  auto& chosen = static_cast<PoolWorker&>(*wake_up.worker);
  return wake_up.may_lease && lease_loop_to(chosen) ? nullptr : chosen.worker;
}

/// If it returns true, the event loop wakes the worker when the lease begins.
bool PoolCore::lease_loop_to(PoolWorker& worker) {
  io::EventLoop* loop = io::EventLoop::current();
  if (loop == nullptr) return false;
  // A holder that is held up by a task may have left others queued, for which it woke nobody.
  const auto look_for_work = [weak = weak_from_this()] {
    if (const auto core = weak.lock()) const SchedulerLock lock{*core};
  };
  worker.lease = loop->request_lease(scheduler_.now(), [thread = worker.worker] { thread->unpark(); }, look_for_work);
  return worker.lease != nullptr;
}

void PoolCore::work(Worker& worker, bool is_wake_up) {
  using Action = scheduler::WorkerStep::Action;
  PoolWorker self{{.thread = thread_id_of(worker), .is_wake_up = is_wake_up}, worker.shared_from_this(), nullptr};
  StartedTask previous;
  std::optional<scheduler::Usage> usage;
  while (true) {
    // Finishing one task and starting the next share a lock, so a busy worker takes the mutex once for each task.
    scheduler::WorkerStep step;
    StartedTask next;
    {
      SchedulerLock lock{*this};
      const scheduler::ClassQueue* previous_queue = previous.run != nullptr ? previous.run->queue : nullptr;
      if (previous.run != nullptr) lock.scheduler().finish(*previous.run, usage);

      self.must_retire = worker.must_retire();
      if (self.lease && (self.lease->is_over() || !lock.wake_policy().may_keep_lease(self))) {
        std::exchange(self.lease, nullptr)->release();
      }
      self.has_lease = self.lease != nullptr;
      step = lock.wake_policy().next_step(self, lock.refused());

      next = StartedTask{step.run};
      if (next.run != nullptr && previous_queue != nullptr) {
        scheduler::Scheduler::note_late_start(*next.run, *previous_queue);
      }
      if (step.defers_wake_up) lock.defer_wake_up();
      if (step.action == Action::exit) thread_exited_.notify_all();
    }
    if (previous.task != nullptr) {
      previous.task->complete();
      if (next.task != nullptr) next.task->began.store(Clock::now(), std::memory_order_relaxed);
    }
    previous = next;

    switch (step.action) {
      case Action::run_task: usage = next.run_on(worker); break;
      case Action::run_pass: self.lease->run_pass(); break;
      case Action::sleep: worker.park(step.until); break;
      case Action::exit: return;
    }
  }
}

scheduler::MonitorStep::Action PoolCore::wait_for_monitor_step() {
  const Lock lock{mutex_};
  while (true) {
    scheduler_.advance(Clock::now());
    const scheduler::MonitorStep step = wake_policy_.next_monitor_step();
    if (step.action != scheduler::MonitorStep::Action::sleep) return step.action;
    monitor_needed_.wait(mutex_, step.until);
  }
}

void PoolCore::change(const scheduler::PoolSettings& settings) {
  const SchedulerLock lock{*this};
  mutex_.assume_held();
  scheduler_.change(settings);
  wake_idle_workers();
}

void PoolCore::stop() {
  const SchedulerLock lock{*this};
  mutex_.assume_held();
  wake_policy_.stop();
  wake_idle_workers();
}

void PoolCore::wait_until_no_threads() {
  const Lock lock{mutex_};
  while (wake_policy_.threads() > 0) thread_exited_.wait(mutex_);
}

void PoolCore::wake_idle_workers() {
  for (const auto& idle : wake_policy_.idle_workers()) static_cast<const PoolWorker&>(idle).worker->unpark();
}

}  // namespace reeve::threads
