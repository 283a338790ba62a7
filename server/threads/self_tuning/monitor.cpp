#include "server/threads/self_tuning/monitor.hpp"

#include <exception>
#include <system_error>
#include <utility>

#include "server/threads/self_tuning/pool_core.hpp"
#include "server/threads/workers.hpp"

namespace reeve::threads {
namespace {

constexpr Duration cpus_reading_interval = std::chrono::seconds(1);
constexpr Duration memory_reading_interval = std::chrono::milliseconds(100);

/// The pool does not grow into the last of the memory.
constexpr std::uint64_t memory_kept_free = 32 << 20;
/// What each new thread is assumed to take, until the next reading.
constexpr std::uint64_t memory_per_thread = 256 << 10;

}  // namespace

Monitor::Monitor(PoolCore& core, Workers& workers, ThreadFactory& factory, Sensor sensor, Logger log)
    : core_(core), workers_(workers), factory_(factory), sensor_(std::move(sensor)), log_(std::move(log)) {
  thread_ = ThreadFactory{{.group = "monitor", .name_pattern = "pool-monitor"}}.start([this] { run(); });
}

Monitor::~Monitor() {
  core_.stop();
  thread_.join();
  core_.wait_until_no_threads();
}

void Monitor::run() {
  using Action = scheduler::MonitorStep::Action;
  for (Action action = core_.wait_for_monitor_step(); action != Action::exit; action = core_.wait_for_monitor_step()) {
    if (action == Action::grow) {
      grow();
    } else {
      tick();
    }
  }
}

void Monitor::tick() {
  const TimePoint now = Clock::now();
  {
    SchedulerLock lock{core_, now};
    lock.defer_wake_up();
    lock.wake_policy().begin_tick();
    sampler_.choose(lock.scheduler());
  }

  sampler_.read();
  std::optional<double> cpus;
  if (now >= cpus_read_at_ + cpus_reading_interval) {
    cpus_read_at_ = now;
    try {
      cpus = sensor_.usable_cpus();
    } catch (const std::system_error& error) {
      log_.debug("the last known number of CPUs stays in use: {}", error.what());
    }
  }

  SchedulerLock lock{core_};
  if (cpus) lock.scheduler().set_cpus(*cpus);
  lock.scheduler().observe(sampler_.samples());
  lock.scheduler().expire(lock.refused());
  lock.wait_graph().recheck(lock.scheduler());
  lock.wake_policy().end_tick();
}

void Monitor::grow() {
  const std::optional<scheduler::Growth> growth = SchedulerLock{core_}.wake_policy().begin_growth();
  if (!growth) return;
  const std::optional<scheduler::Limit> failure = try_to_spawn(*growth);

  const SchedulerLock lock{core_};
  lock.wake_policy().end_growth(*growth, failure);
  if (failure) lock.wait_graph().recheck(lock.scheduler());  // waiters may now have to run their jobs themselves
}

std::optional<scheduler::Limit> Monitor::try_to_spawn(const scheduler::Growth& growth) {
  if (!growth.is_essential && !has_memory_for_thread()) {
    warn_cannot_grow("too little memory is free");
    return scheduler::Limit::memory;
  }
  try {
    workers_.spawn(factory_, [&core = core_, growth](Worker& worker) { core.work(worker, growth.is_wake_up); });
  } catch (const std::exception& error) {
    warn_cannot_grow(error.what());
    return scheduler::Limit::thread_failure;
  }
  return std::nullopt;
}

bool Monitor::has_memory_for_thread() {
  if (const TimePoint now = Clock::now(); now >= memory_read_at_ + memory_reading_interval) {
    memory_read_at_ = now;
    try {
      free_memory_ = sensor_.free_memory();
    } catch (const std::system_error& error) {
      log_.debug("the last known amount of free memory stays in use: {}", error.what());
    }
  }
  if (!free_memory_) return true;
  if (*free_memory_ < memory_kept_free + memory_per_thread) return false;
  *free_memory_ -= memory_per_thread;
  return true;
}

void Monitor::warn_cannot_grow(std::string_view cause) {
  if (!growth_warnings_.allows(Clock::now())) return;
  log_.warn("the self-tuning pool cannot grow, and goes on with the threads that it has: {}", cause);
}

}  // namespace reeve::threads
