// The pool's one helper thread. It makes workers, and while work waits it ticks: it samples the running threads,
// expires work and looks after waiters. Otherwise it sleeps without a deadline. Internal to this folder.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "server/scheduler/scheduler.hpp"
#include "server/support/log.hpp"
#include "server/support/thread_factory.hpp"
#include "server/threads/self_tuning/sensor.hpp"

namespace reeve::threads {

class PoolCore;
class Workers;

class Monitor {
 public:
  Monitor(PoolCore& core, Workers& workers, ThreadFactory& factory, Sensor sensor, Logger log);

  /// Stops the crew too, and waits for it.
  ~Monitor();

 private:
  enum class Step : std::uint8_t { grow, tick, stop };

  void run();
  Step await_step();
  void tick();
  void grow();
  std::optional<scheduler::Limit> try_to_spawn(bool is_wake_up, bool is_essential);
  bool has_memory_for_thread();

  PoolCore& core_;
  Workers& workers_;
  ThreadFactory& factory_;
  const Sensor sensor_;
  const Logger log_;

  // The monitor's thread alone uses these.
  std::vector<scheduler::Sample> samples_;
  TimePoint cpus_read_at_;
  TimePoint memory_read_at_;
  std::optional<std::uint64_t> free_memory_;
  TimePoint retry_growth_at_;
  TimePoint next_warning_at_;

  Thread thread_;
};

}  // namespace reeve::threads
