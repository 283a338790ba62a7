#include "server/threads/self_tuning/monitor.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "server/threads/self_tuning/pool_core.hpp"
#include "server/threads/workers.hpp"

namespace reeve::threads {
namespace {

using namespace std::chrono_literals;
using SizingReason = scheduler::SizingDecision::Reason;

constexpr Duration cpus_reading_life = 1s;
constexpr Duration memory_reading_life = 100ms;
constexpr Duration growth_retry_delay = 100ms;
constexpr Duration growth_warning_interval = 60s;

/// The pool does not grow into the last of the memory. Between readings, each new thread is assumed to take so much.
constexpr std::uint64_t memory_kept_free = 32 << 20;
constexpr std::uint64_t memory_per_thread = 256 << 10;

}  // namespace

Monitor::Monitor(PoolCore& core, Workers& workers, ThreadFactory& factory, Sensor sensor, Logger log)
    : core_(core), workers_(workers), factory_(factory), sensor_(std::move(sensor)), log_(std::move(log)) {
  thread_ = ThreadFactory{{.group = "monitor", .name_pattern = "pool-monitor"}}.start([this] { run(); });
}

Monitor::~Monitor() {
  {
    const PoolCore::SchedulerLock lock{core_};
    core_.stopping = true;
    core_.wake_idle_workers();
  }
  thread_.join();
  const Lock lock{core_.mutex};
  while (core_.threads > 0) core_.thread_left.wait(core_.mutex);
}

void Monitor::run() {
  for (Step step = await_step(); step != Step::stop; step = await_step()) {
    if (step == Step::grow) {
      grow();
    } else {
      tick();
    }
  }
}

Monitor::Step Monitor::await_step() {
  const Lock lock{core_.mutex};
  for (bool was_called = false;;) {
    if (core_.stopping) return Step::stop;
    const TimePoint now = Clock::now();
    core_.scheduler.advance(now);

    // Ticks go first, or a long run of growth would go unchecked by samples.
    const auto interval = core_.scheduler.tick_interval();
    if (interval && now >= core_.last_tick + *interval) return Step::tick;
    if (core_.scheduler.has_shortage() && now >= retry_growth_at_) return Step::grow;
    TimePoint due = core_.monitor_due();
    if (due <= now) return Step::grow;

    // Under steady load the queue keeps emptying and filling. Ticking on through that spares submitters a wake-up.
    if (due == never && was_called) core_.last_tick = now;
    if (const TimePoint next = core_.last_tick + scheduler::Scheduler::slow_tick; now < next) due = std::min(due, next);
    if (core_.scheduler.has_shortage()) due = std::min(due, retry_growth_at_);
    core_.monitor_sleeps_until = due;
    core_.monitor_needed.wait(core_.mutex, due);
    was_called = std::exchange(core_.monitor_sleeps_until, TimePoint::min()) == TimePoint::min();
  }
}

void Monitor::tick() {
  const TimePoint now = Clock::now();
  std::vector<scheduler::ThreadId> partners;
  {
    const Lock lock{core_.mutex};
    core_.scheduler.advance(now);
    core_.last_tick = now;
    core_.scheduler.choose_samples(samples_);
    for (const scheduler::Sample& sample : samples_) {
      partners.push_back(static_cast<const Task*>(sample.run->task)->runs_on.load(std::memory_order_relaxed));
    }
  }

  // A worker and its partner in another process take turns, and the work is blocked only if both are.
  for (std::size_t index = 0; index < samples_.size(); ++index) {
    samples_[index].runnable = (partners[index].thread != 0 && Sensor::is_runnable(partners[index])) ||
                               Sensor::is_runnable(samples_[index].thread);
  }
  std::optional<double> cpus;
  if (now >= cpus_read_at_ + cpus_reading_life) {
    cpus = sensor_.usable_cpus();
    cpus_read_at_ = now;
  }

  PoolCore::SchedulerLock lock{core_};
  if (cpus) core_.scheduler.set_cpus(*cpus);
  core_.scheduler.observe(samples_);
  core_.scheduler.expire(lock.refused);
  core_.waits.review(core_.scheduler);

  if (core_.scheduler.has_shortage() || !core_.scheduler.tick_interval() || core_.scheduler.can_start()) return;
  switch (core_.scheduler.last_hold()) {
    case scheduler::Limit::cpus: core_.note(SizingReason::held_by_cpus); break;
    case scheduler::Limit::ceiling: core_.note(SizingReason::held_by_ceiling); break;
    case scheduler::Limit::reserve: core_.note(SizingReason::held_by_reserve); break;
    default: break;
  }
}

void Monitor::grow() {
  bool is_wake_up = false;
  bool below_minimum = false;
  bool is_essential = false;
  {
    const PoolCore::SchedulerLock lock{core_};
    is_wake_up = std::exchange(core_.thread_wanted, false);
    below_minimum = core_.threads < core_.scheduler.settings().min_threads;
    if (is_wake_up && (core_.idle() + core_.starting_threads > 0 || !core_.scheduler.can_start())) {
      // A worker has come free in the meantime.
      core_.wake_up_in_flight = is_wake_up = false;
    }
    // A shortage is tested with a thread. To lift it untested would hand the reserve to whoever floods the pool.
    const bool is_trial = core_.scheduler.has_shortage() && core_.scheduler.tick_interval() &&
                          core_.threads < core_.scheduler.settings().max_threads;
    if (!is_wake_up && !below_minimum && !is_trial) {
      core_.scheduler.set_shortage(std::nullopt);
      return;
    }
    is_essential = below_minimum || static_cast<double>(core_.threads) < core_.scheduler.cpus();
    ++core_.threads;
    ++core_.starting_threads;
  }

  const std::optional<scheduler::Limit> shortage = try_to_spawn(is_wake_up, is_essential);

  const PoolCore::SchedulerLock lock{core_};
  if (!shortage) {
    core_.scheduler.set_shortage(std::nullopt);
    core_.note(below_minimum ? SizingReason::grew_to_minimum : SizingReason::grew_for_work);
    return;
  }
  --core_.threads;
  --core_.starting_threads;
  if (std::exchange(core_.thread_wanted, false) || is_wake_up) core_.wake_up_in_flight = false;
  core_.scheduler.set_shortage(scheduler::Shortage{*shortage, core_.threads});
  core_.note(shortage == scheduler::Limit::memory ? SizingReason::held_by_memory : SizingReason::thread_failure);
  core_.waits.review(core_.scheduler);
  retry_growth_at_ = core_.scheduler.now() + growth_retry_delay;
}

std::optional<scheduler::Limit> Monitor::try_to_spawn(bool is_wake_up, bool is_essential) {
  const auto warn = [this](const char* cause) {
    if (Clock::now() < next_warning_at_) return;
    next_warning_at_ = Clock::now() + growth_warning_interval;
    log_.warn("the self-tuning pool cannot grow, and goes on with the threads that it has: {}", cause);
  };

  if (!is_essential && !has_memory_for_thread()) {
    warn("too little memory is free");
    return scheduler::Limit::memory;
  }
  try {
    workers_.spawn(factory_, [&core = core_, is_wake_up](Worker& worker) { core.work(worker, is_wake_up); });
  } catch (const std::exception& error) {
    warn(error.what());
    return scheduler::Limit::thread_failure;
  }
  return std::nullopt;
}

bool Monitor::has_memory_for_thread() {
  if (const TimePoint now = Clock::now(); now >= memory_read_at_ + memory_reading_life) {
    free_memory_ = sensor_.free_memory();
    memory_read_at_ = now;
  }
  if (!free_memory_) return true;
  if (*free_memory_ < memory_kept_free + memory_per_thread) return false;
  *free_memory_ -= memory_per_thread;
  return true;
}

}  // namespace reeve::threads
