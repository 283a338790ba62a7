#include "server/threads/self_tuning/monitor.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "server/threads/self_tuning/crew.hpp"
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

Monitor::Monitor(Crew& crew, Workers& workers, ThreadFactory& factory, Sensor sensor, Logger log)
    : crew_(crew), workers_(workers), factory_(factory), sensor_(std::move(sensor)), log_(std::move(log)) {
  thread_ = ThreadFactory{{.group = "monitor", .name_pattern = "pool-monitor"}}.start([this] { run(); });
}

Monitor::~Monitor() {
  {
    const Crew::Turn turn{crew_};
    crew_.stopping = true;
    crew_.rouse_idle();
  }
  thread_.join();
  const Lock lock{crew_.mutex};
  while (crew_.threads > 0) crew_.thread_left.wait(crew_.mutex);
}

void Monitor::run() {
  for (Chore chore = await_chore(); chore != Chore::stop; chore = await_chore()) {
    if (chore == Chore::grow) {
      grow();
    } else {
      tick();
    }
  }
}

Monitor::Chore Monitor::await_chore() {
  const Lock lock{crew_.mutex};
  for (bool was_called = false;;) {
    if (crew_.stopping) return Chore::stop;
    const TimePoint now = Clock::now();
    crew_.scheduler.advance(now);

    // Ticks go first, or a long run of growth would go unchecked by samples.
    const auto interval = crew_.scheduler.tick_interval();
    if (interval && now >= crew_.last_tick + *interval) return Chore::tick;
    if (crew_.scheduler.has_shortage() && now >= retry_growth_at_) return Chore::grow;
    TimePoint due = crew_.monitor_due();
    if (due <= now) return Chore::grow;

    // Under steady load the queue keeps emptying and filling. Ticking on through that spares submitters a wake-up.
    if (due == never && was_called) crew_.last_tick = now;
    if (const TimePoint next = crew_.last_tick + scheduler::Scheduler::slow_tick; now < next) due = std::min(due, next);
    if (crew_.scheduler.has_shortage()) due = std::min(due, retry_growth_at_);
    crew_.monitor_sleeps_until = due;
    crew_.monitor_needed.wait(crew_.mutex, due);
    was_called = std::exchange(crew_.monitor_sleeps_until, TimePoint::min()) == TimePoint::min();
  }
}

void Monitor::tick() {
  const TimePoint now = Clock::now();
  std::vector<scheduler::ThreadId> partners;
  {
    const Lock lock{crew_.mutex};
    crew_.scheduler.advance(now);
    crew_.last_tick = now;
    crew_.scheduler.choose_samples(samples_);
    for (const scheduler::Sample& sample : samples_) {
      partners.push_back(static_cast<const Task*>(sample.run->request)->runs_on.load(std::memory_order_relaxed));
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

  Crew::Turn turn{crew_};
  if (cpus) crew_.scheduler.set_cpus(*cpus);
  crew_.scheduler.observe(samples_);
  crew_.scheduler.expire(turn.refused);
  crew_.waits.review(crew_.scheduler);

  if (crew_.scheduler.has_shortage() || !crew_.scheduler.tick_interval() || crew_.scheduler.can_start()) return;
  switch (crew_.scheduler.last_hold()) {
    case scheduler::Limit::cpus: crew_.note(SizingReason::held_by_cpus); break;
    case scheduler::Limit::ceiling: crew_.note(SizingReason::held_by_ceiling); break;
    case scheduler::Limit::reserve: crew_.note(SizingReason::held_by_reserve); break;
    default: break;
  }
}

void Monitor::grow() {
  bool is_wake_up = false;
  bool below_minimum = false;
  bool is_essential = false;
  {
    const Crew::Turn turn{crew_};
    is_wake_up = std::exchange(crew_.thread_wanted, false);
    below_minimum = crew_.threads < crew_.scheduler.settings().min_threads;
    if (is_wake_up && (crew_.idle() + crew_.newcomers > 0 || !crew_.scheduler.can_start())) {
      // A worker has come free in the meantime.
      crew_.wake_up_in_flight = is_wake_up = false;
    }
    // A shortage is tested with a thread. To lift it untested would hand the reserve to whoever floods the pool.
    const bool is_trial = crew_.scheduler.has_shortage() && crew_.scheduler.tick_interval() &&
                          crew_.threads < crew_.scheduler.settings().max_threads;
    if (!is_wake_up && !below_minimum && !is_trial) {
      crew_.scheduler.set_shortage(std::nullopt);
      return;
    }
    is_essential = below_minimum || static_cast<double>(crew_.threads) < crew_.scheduler.cpus();
    ++crew_.threads;
    ++crew_.newcomers;
  }

  const std::optional<scheduler::Limit> shortage = try_to_spawn(is_wake_up, is_essential);

  const Crew::Turn turn{crew_};
  if (!shortage) {
    crew_.scheduler.set_shortage(std::nullopt);
    crew_.note(below_minimum ? SizingReason::grew_to_minimum : SizingReason::grew_for_work);
    return;
  }
  --crew_.threads;
  --crew_.newcomers;
  if (std::exchange(crew_.thread_wanted, false) || is_wake_up) crew_.wake_up_in_flight = false;
  crew_.scheduler.set_shortage(scheduler::Shortage{*shortage, crew_.threads});
  crew_.note(shortage == scheduler::Limit::memory ? SizingReason::held_by_memory : SizingReason::thread_failure);
  crew_.waits.review(crew_.scheduler);
  retry_growth_at_ = crew_.scheduler.now() + growth_retry_delay;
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
    workers_.spawn(factory_, [&crew = crew_, is_wake_up](Worker& worker) { crew.work(worker, is_wake_up); });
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
