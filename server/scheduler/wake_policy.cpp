#include "server/scheduler/wake_policy.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace reeve::scheduler {
namespace {

using SizingReason = SizingDecision::Reason;

/// Threads above the ceiling time out sooner than others. A minimum or a lowered ceiling leaves such threads.
constexpr Duration surplus_idle_timeout = std::chrono::seconds(1);

/// A lease holder runs the tasks of one pass by itself for this long. After that, help is worth the cost of a wake-up.
constexpr Duration lease_holder_works_alone = std::chrono::microseconds(200);

constexpr Duration growth_retry_delay = std::chrono::milliseconds(100);

}  // namespace

WakeUp WakePolicy::choose_worker_to_wake() {
  const std::optional<CostClass> next = wake_up_in_flight_ ? std::nullopt : scheduler_.next_cost_class();
  if (!next) return {};
  if (idle_.empty()) {
    // A lease holder that the pool can no longer spare gives its lease up after this pass, and takes any task.
    const bool one_will_come = starting_threads_ > 0 || (lease_holders_in_pass_ > 0 && !can_spare_lease_holder());
    wake_up_in_flight_ = thread_wanted_ = !scheduler_.has_shortage() && !one_will_come;
    return {};
  }
  WorkerState& worker = idle_.back();
  idle_.erase(worker);
  wake_up_in_flight_ = worker.is_wake_up = true;
  return {.worker = &worker, .may_lease = next == CostClass::brief && can_spare_lease_holder()};
}

bool WakePolicy::should_wake_monitor() {
  if (monitor_due() >= monitor_sleeps_until_) return false;
  monitor_sleeps_until_ = TimePoint::min();
  monitor_was_woken_ = true;
  return true;
}

bool WakePolicy::can_spare_lease_holder() const {
  return !stopping_ && !scheduler_.has_shortage() && size() < scheduler_.settings().max_threads;
}

WorkerStep WakePolicy::next_step(WorkerState& worker, Refusals& refused) {
  if (std::exchange(worker.is_new, false)) --starting_threads_;
  if (std::exchange(worker.is_wake_up, false)) wake_up_in_flight_ = false;
  if (std::exchange(worker.is_in_pass, false)) --lease_holders_in_pass_;

  WorkerStep step;
  if (worker.has_lease) {
    step = next_step_of_lease_holder(worker, refused);
  } else {
    worker.alone_since = never;
    Run* run = worker.must_retire ? nullptr : scheduler_.start(worker.thread, refused);
    if (run == nullptr) return sleep_or_exit(worker);
    step = {.action = WorkerStep::Action::run_task, .run = run};
  }
  idle_.include(worker, false);
  worker.idle_since = never;
  return step;
}

WorkerStep WakePolicy::next_step_of_lease_holder(WorkerState& worker, Refusals& refused) {
  Run* run = scheduler_.start(worker.thread, refused, CostClass::brief);
  if (run == nullptr) {
    worker.is_in_pass = true;
    worker.alone_since = never;
    ++lease_holders_in_pass_;
    return {.action = WorkerStep::Action::run_pass};
  }
  worker.alone_since = std::min(worker.alone_since, scheduler_.now());
  return {.action = WorkerStep::Action::run_task,
          .run = run,
          .defers_wake_up = scheduler_.now() - worker.alone_since < lease_holder_works_alone};
}

WorkerStep WakePolicy::sleep_or_exit(WorkerState& worker) {
  const PoolSettings& settings = scheduler_.settings();
  const bool is_surplus = size() > settings.max_threads;
  const Duration timeout = is_surplus ? std::min(settings.idle_timeout, surplus_idle_timeout) : settings.idle_timeout;
  worker.idle_since = std::min(worker.idle_since, scheduler_.now());
  const TimePoint deadline = size() > settings.min_threads ? after(worker.idle_since, timeout) : never;

  const bool stays = !stopping_ && !worker.must_retire && scheduler_.now() < deadline;
  idle_.include(worker, stays);
  if (stays) return {.action = WorkerStep::Action::sleep, .until = deadline};

  --threads_;
  note(worker.must_retire ? SizingReason::retired : SizingReason::shrank_idle);
  return {.action = WorkerStep::Action::exit};
}

TimePoint WakePolicy::monitor_due() const {
  const bool below_minimum = size() < scheduler_.settings().min_threads;
  if (stopping_ || thread_wanted_ || (below_minimum && !scheduler_.has_shortage())) return scheduler_.now();
  const auto interval = scheduler_.tick_interval();
  return interval ? last_tick_ + *interval : never;
}

MonitorStep WakePolicy::next_monitor_step() {
  const TimePoint now = scheduler_.now();
  const bool was_woken = std::exchange(monitor_was_woken_, false);
  monitor_sleeps_until_ = TimePoint::min();
  if (stopping_) return {MonitorStep::Action::exit};

  // Ticks go first. Otherwise a long series of new threads would never be checked against samples.
  const auto interval = scheduler_.tick_interval();
  if (interval && now >= last_tick_ + *interval) return {MonitorStep::Action::tick};
  TimePoint due = monitor_due();
  if (due <= now || (scheduler_.has_shortage() && now >= retry_growth_at_)) return {MonitorStep::Action::grow};

  // Under steady load the queues keep emptying and filling. The monitor keeps a deadline for one more interval after
  // they empty, so that the next submitter need not wake it.
  if (due == never && was_woken) last_tick_ = now;
  if (const TimePoint next = last_tick_ + Scheduler::slow_tick; now < next) due = std::min(due, next);
  if (scheduler_.has_shortage()) due = std::min(due, retry_growth_at_);
  monitor_sleeps_until_ = due;
  return {MonitorStep::Action::sleep, due};
}

void WakePolicy::end_tick() {
  if (scheduler_.has_shortage() || !scheduler_.tick_interval() || scheduler_.can_start()) return;
  switch (scheduler_.last_hold()) {
    case Limit::cpus: note(SizingReason::held_by_cpus); break;
    case Limit::ceiling: note(SizingReason::held_by_ceiling); break;
    case Limit::reserve: note(SizingReason::held_by_reserve); break;
    default: break;
  }
}

std::optional<Growth> WakePolicy::begin_growth() {
  const PoolSettings& settings = scheduler_.settings();
  Growth growth{.is_wake_up = std::exchange(thread_wanted_, false), .below_minimum = size() < settings.min_threads};
  if (growth.is_wake_up && (idle_.size() + starting_threads_ > 0 || !scheduler_.can_start())) {
    wake_up_in_flight_ = growth.is_wake_up = false;  // a worker has become free in the meantime
  }
  // While tasks wait, a shortage ends only when a thread has really started. If we assumed that it had ended, the
  // ceiling would rise, and a flood could take the existing threads that are kept for other applications.
  const bool tests_shortage = scheduler_.has_shortage() && scheduler_.tick_interval() && size() < settings.max_threads;
  if (!growth.is_wake_up && !growth.below_minimum && !tests_shortage) {
    scheduler_.set_shortage(std::nullopt);
    return std::nullopt;
  }
  growth.is_essential = growth.below_minimum || static_cast<double>(size()) < scheduler_.cpus();
  ++threads_;
  ++starting_threads_;
  return growth;
}

void WakePolicy::end_growth(const Growth& growth, std::optional<Limit> failure) {
  if (!failure) {
    scheduler_.set_shortage(std::nullopt);
    note(growth.below_minimum ? SizingReason::grew_to_minimum : SizingReason::grew_for_work);
    return;
  }
  --threads_;
  --starting_threads_;
  if (std::exchange(thread_wanted_, false) || growth.is_wake_up) wake_up_in_flight_ = false;
  scheduler_.set_shortage(Shortage{*failure, threads_});
  note(failure == Limit::memory ? SizingReason::held_by_memory : SizingReason::thread_failure);
  retry_growth_at_ = scheduler_.now() + growth_retry_delay;
}

void WakePolicy::note(SizingDecision::Reason reason) {
  history_.note(reason, scheduler_.now(), threads_, scheduler_.load());
}

PoolStatus WakePolicy::status() const {
  PoolStatus status = scheduler_.status();
  status.threads = threads_;
  status.idle = threads_ - status.busy;
  status.decisions = history_.recent();
  return status;
}

}  // namespace reeve::scheduler
