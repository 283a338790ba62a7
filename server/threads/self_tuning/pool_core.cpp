#include "server/threads/self_tuning/pool_core.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "server/io/event_pool.hpp"
#include "server/threads/self_tuning/sensor.hpp"

namespace reeve::threads {
namespace {

/// Threads above the ceiling, made for a minimum or left by a lowered ceiling, go sooner than others.
constexpr Duration surplus_idle_timeout = std::chrono::seconds(1);

/// A borrower keeps the requests of a pass to itself for so long. After that, help is worth its wake-up.
constexpr Duration lease_holder_works_alone = std::chrono::microseconds(200);

thread_local scheduler::Run* innermost_run = nullptr;
thread_local const PoolCore* in_pass_for = nullptr;

/// An event thread first reads the other requests of its pass, and one wake-up then serves them all. That keeps it
/// ahead of the workers, so a flood waits in the scheduler, which is fair, and not in the kernel, which is first come,
/// first served.
void wake_soon(const std::shared_ptr<Worker>& worker) {
  if (io::EventLoop* loop = io::EventLoop::current()) {
    loop->post([worker] { worker->unpark(); });
  } else {
    worker->unpark();
  }
}

}  // namespace

PoolCore::SchedulerLock::SchedulerLock(PoolCore& core, TimePoint now) : core_(core) {
  core.mutex.lock();
  core.scheduler.advance(now);
}

PoolCore::SchedulerLock::~SchedulerLock() {
  core_.mutex.assume_held();
  const bool is_quiet = wakes_nobody || in_pass_for == &core_;  // a borrower looks for work after its pass
  const std::shared_ptr<Worker> worker = is_quiet ? nullptr : core_.choose_worker_to_wake();
  if (core_.monitor_due() < core_.monitor_sleeps_until) {
    core_.monitor_sleeps_until = TimePoint::min();
    core_.monitor_needed.notify_one();  // under the mutex, because the crew may be gone once that is released
  }
  core_.mutex.unlock();

  if (worker) wake_soon(worker);
  for (const auto& [task, refusal] : refused) static_cast<Task*>(task)->refuse(refusal);
}

PoolCore::Assignment::Assignment(scheduler::Run* started) : run(started) {
  if (run == nullptr) return;
  executor = static_cast<Executor*>(run->queue->manager->owner);
  task = static_cast<Task*>(run->task);
}

std::shared_ptr<Worker> PoolCore::choose_worker_to_wake() {
  const std::optional<scheduler::CostClass> cost_class = wake_up_in_flight ? std::nullopt : scheduler.next_cost_class();
  if (!cost_class) return nullptr;
  if (idle_.empty()) {
    const bool one_will_come = starting_threads > 0 || (lease_holders_in_pass_ > 0 && !can_spare_lease_holder());
    wake_up_in_flight = thread_wanted = !scheduler.has_shortage() && !one_will_come;
    return nullptr;
  }
  WorkerState& state = idle_.back();
  idle_.erase(state);
  wake_up_in_flight = state.is_wake_up = true;
  return cost_class == scheduler::CostClass::brief && lease_loop_to(state) ? nullptr : state.worker;
}

bool PoolCore::lease_loop_to(WorkerState& state) {
  io::EventLoop* loop = io::EventLoop::current();
  if (loop == nullptr || !can_spare_lease_holder()) return false;
  // A borrower that is held up may have left work behind, for which it woke nobody.
  const auto look_for_work = [weak = weak_from_this()] {
    if (const auto core = weak.lock()) const SchedulerLock lock{*core};
  };
  state.lease = loop->request_lease(scheduler.now(), [worker = state.worker] { worker->unpark(); }, look_for_work);
  state.alone_since = never;
  return state.lease != nullptr;
}

bool PoolCore::can_spare_lease_holder() const {
  return !stopping && !scheduler.has_shortage() && threads < scheduler.settings().max_threads;
}

TimePoint PoolCore::monitor_due() const {
  const bool below_minimum = threads < scheduler.settings().min_threads;
  if (stopping || thread_wanted || (below_minimum && !scheduler.has_shortage())) return scheduler.now();
  const auto interval = scheduler.tick_interval();
  return interval ? last_tick + *interval : never;
}

void PoolCore::work(Worker& worker, bool is_wake_up) {
  WorkerState state{.worker = worker.shared_from_this(), .is_wake_up = is_wake_up};
  const scheduler::ThreadId id = id_of(worker);
  Assignment last;
  std::optional<scheduler::Usage> usage;
  for (bool is_new = true;; is_new = false) {
    Assignment next;
    std::optional<TimePoint> sleep_until;
    {
      SchedulerLock lock{*this};
      if (is_new) --starting_threads;
      if (last.run != nullptr) scheduler.finish(*last.run, usage);
      if (std::exchange(state.is_wake_up, false)) wake_up_in_flight = false;
      next = take_next(state, id, lock);
      if (next.run == nullptr && !state.is_in_pass) {
        sleep_until = rest(state);
      } else {
        idle_.include(state, false);
        state.idle_since = never;
      }
    }
    if (last.task != nullptr) last.task->complete();
    last = next;

    if (next.run != nullptr) {
      usage = perform(worker, next);
    } else if (state.is_in_pass) {
      run_pass(state);
    } else if (sleep_until) {
      worker.park(*sleep_until);
    } else {
      return;
    }
  }
}

/// A borrower that gets nothing is due for another pass.
PoolCore::Assignment PoolCore::take_next(WorkerState& state, scheduler::ThreadId id, SchedulerLock& lock) {
  if (std::exchange(state.is_in_pass, false)) --lease_holders_in_pass_;
  const bool retires = state.worker->must_retire();
  if (state.lease && (state.lease->is_over() || retires || !can_spare_lease_holder())) {
    std::exchange(state.lease, nullptr)->release();
  }
  if (retires) return {};
  if (!state.lease) return Assignment{scheduler.start(id, lock.refused)};

  const Assignment next{scheduler.start(id, lock.refused, scheduler::CostClass::brief)};
  if (next.run == nullptr) {
    state.is_in_pass = true;
    ++lease_holders_in_pass_;
  } else {
    state.alone_since = std::min(state.alone_since, scheduler.now());
    lock.wakes_nobody = scheduler.now() - state.alone_since < lease_holder_works_alone;
  }
  return next;
}

void PoolCore::run_pass(WorkerState& state) {
  in_pass_for = this;
  state.lease->run_pass();
  in_pass_for = nullptr;
  state.alone_since = never;
}

/// Makes the worker idle and says until when, or takes it out of the pool.
std::optional<TimePoint> PoolCore::rest(WorkerState& state) {
  const scheduler::PoolSettings& settings = scheduler.settings();
  const Duration timeout =
      threads > settings.max_threads ? std::min(settings.idle_timeout, surplus_idle_timeout) : settings.idle_timeout;
  state.idle_since = std::min(state.idle_since, scheduler.now());
  const TimePoint deadline = threads > settings.min_threads ? after(state.idle_since, timeout) : never;

  const bool retires = state.worker->must_retire();
  const bool stays = !stopping && !retires && scheduler.now() < deadline;
  idle_.include(state, stays);
  if (stays) return deadline;

  --threads;
  note(retires ? scheduler::SizingDecision::Reason::retired : scheduler::SizingDecision::Reason::shrank_idle);
  thread_left.notify_all();
  return std::nullopt;
}

std::optional<scheduler::Usage> PoolCore::perform(Worker& worker, const Assignment& assignment) {
  const scheduler::Run& run = *assignment.run;  // what is read of it here is fixed at its start
  Task& task = *assignment.task;
  task.used_elsewhere = {};
  task.is_measured = run.measure;
  const scheduler::Usage before = run.measure ? Sensor::own_usage(run.thread) : scheduler::Usage{};

  scheduler::Run* outer = std::exchange(innermost_run, assignment.run);
  worker.run(*assignment.executor, task, run.started);
  innermost_run = outer;

  if (!run.measure) return std::nullopt;
  const Duration cpu = Sensor::own_cpu();  // first, since reading /proc can cost more than the task did
  return scheduler::Usage{cpu, Sensor::usage_of(run.thread).cpu_wait} - before + task.used_elsewhere;
}

scheduler::Run* PoolCore::current_run() { return innermost_run; }

scheduler::ThreadId PoolCore::id_of(const Worker& worker) { return {::getpid(), worker.thread_id()}; }

void PoolCore::note(scheduler::SizingDecision::Reason reason) {
  decisions.note(reason, scheduler.now(), threads, scheduler.load());
}

void PoolCore::wake_idle_workers() {
  for (const WorkerState& state : idle_) state.worker->unpark();
}

}  // namespace reeve::threads
