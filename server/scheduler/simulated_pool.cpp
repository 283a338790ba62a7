#include "server/scheduler/simulated_pool.hpp"

#include <algorithm>
#include <chrono>

namespace reeve::scheduler {
namespace {

constexpr Duration wake_up_time = std::chrono::microseconds{50};

}  // namespace

SimulatedPool::SimulatedPool(const PoolSettings& settings, double cpus, TimePoint start)
    : scheduler_(settings, cpus), monitor_due_(start) {
  scheduler_.advance(start);
}

void SimulatedPool::at(TimePoint time, Event event) {
  events_.push_back({time, ++events_added_, std::move(event)});
  std::ranges::push_heap(events_, std::greater{});
}

double SimulatedPool::speed() const {
  return scheduler_.cpus() / std::max(scheduler_.cpus(), static_cast<double>(computing_.size()));
}

bool SimulatedPool::step(TimePoint limit) {
  TimePoint computing_ends = never;
  if (!computing_.empty()) {
    const std::chrono::duration<double> left{std::clamp((computing_.begin()->first - cpu_given_) / speed(), 0.0, 1e9)};
    computing_ends = after(now(), std::chrono::ceil<Duration>(left));
  }
  const TimePoint event_due = events_.empty() ? never : events_.front().time;
  const TimePoint time = std::max(now(), std::min({limit, computing_ends, event_due, monitor_due_}));
  // The count starts again whenever it can, so that it keeps its precision.
  cpu_given_ = computing_.empty() ? 0 : cpu_given_ + to_seconds(time - now()) * speed();
  scheduler_.advance(time);

  if (time >= computing_ends) {
    computing_.extract(computing_.begin()).mapped()();
  } else if (time >= event_due) {
    std::ranges::pop_heap(events_, std::greater{});
    const Event event = std::move(events_.back().event);
    events_.pop_back();
    event();
  } else if (time >= monitor_due_) {
    run_monitor();
  } else {
    return false;
  }
  wake();
  return true;
}

void SimulatedPool::submit(WorkManagerState& manager, SimulatedTask& task) {
  if (const auto refusal = scheduler_.admit(manager, task)) task.refuse(*refusal);
}

bool SimulatedPool::run_for_waiter(SimulatedTask& task, const SimulatedTask& waiter) {
  if (task.entry.queue == nullptr || !scheduler_.waiter_should_run(task, waiter.run_)) return false;
  Refusals refused;
  Run* run = scheduler_.start_for_waiter(task, waiter.run_, {}, refused);
  if (run != nullptr) begin(*run, nullptr);
  refuse(refused);
  return run != nullptr;
}

void SimulatedPool::use_cpu(Duration cpu, Event then) {
  computing_.emplace(cpu_given_ + to_seconds(cpu), std::move(then));
}

void SimulatedPool::compute(SimulatedTask& task, Duration cpu, Event then) {
  task.is_computing_ = true;
  use_cpu(cpu, [this, &task, cpu, began = now(), then = std::move(then)] {
    task.is_computing_ = false;
    task.usage_ = task.usage_ + Usage{cpu, now() - began - cpu};
    then();
  });
}

void SimulatedPool::finish(SimulatedTask& task, Duration afterwards) {
  Run& run = *std::exchange(task.run_, nullptr);
  scheduler_.finish(run, run.measure ? std::optional{task.usage_} : std::nullopt);
  if (task.worker_ != nullptr) run_worker(static_cast<Worker&>(*task.worker_), afterwards);
}

/// What the real pool does whenever it releases its mutex.
void SimulatedPool::wake() {
  if (auto* worker = static_cast<Worker*>(policy_.choose_worker_to_wake().worker)) {
    worker->sleeps_until = never;
    at(now() + wake_up_time, [this, worker] { run_worker(*worker); });
  }
  if (policy_.should_wake_monitor()) monitor_due_ = now();
}

void SimulatedPool::run_worker(Worker& worker, Duration delay) {
  Refusals refused;
  const WorkerStep next = policy_.next_step(worker, refused);
  refuse(refused);
  worker.sleeps_until = next.until;
  set_alarm(worker);
  const auto go_on = [this, &worker, run = next.run] {
    if (run == nullptr) return;
    run->task->began = now();
    begin(*run, &worker);
  };
  delay > Duration::zero() ? use_cpu(delay, go_on) : go_on();
}

/// A worker sleeps far more often than it times out, so it keeps an earlier alarm instead of setting one each time.
void SimulatedPool::set_alarm(Worker& worker) {
  if (worker.sleeps_until >= worker.alarm) return;
  worker.alarm = worker.sleeps_until;
  at(worker.alarm, [this, &worker] {
    worker.alarm = never;
    worker.sleeps_until <= now() ? run_worker(worker) : set_alarm(worker);
  });
}

void SimulatedPool::begin(Run& run, WorkerState* worker) {
  auto& task = static_cast<SimulatedTask&>(*run.task);
  task.run_ = &run;
  task.worker_ = worker;
  task.usage_ = {};
  task.start();
}

void SimulatedPool::refuse(const Refusals& refused) {
  for (const auto& [task, refusal] : refused) static_cast<SimulatedTask*>(task)->refuse(refusal);
}

void SimulatedPool::run_monitor() {
  const MonitorStep next = policy_.next_monitor_step();
  monitor_due_ = next.action == MonitorStep::Action::sleep ? next.until : now();
  if (next.action == MonitorStep::Action::tick) tick();
  if (next.action == MonitorStep::Action::grow) grow();
}

void SimulatedPool::tick() {
  policy_.begin_tick();
  scheduler_.choose_samples(samples_);
  for (Sample& sample : samples_) sample.runnable = static_cast<SimulatedTask*>(sample.run->task)->is_computing_;
  scheduler_.observe(samples_);
  Refusals refused;
  scheduler_.expire(refused);
  refuse(refused);
  policy_.end_tick();
}

void SimulatedPool::grow() {
  const std::optional<Growth> growth = policy_.begin_growth();
  if (!growth) return;
  Worker& worker = workers_.emplace_back();
  worker.is_wake_up = growth->is_wake_up;
  at(now() + wake_up_time, [this, &worker] { run_worker(worker); });
  policy_.end_growth(*growth, std::nullopt);
}

}  // namespace reeve::scheduler
