// The pool's one helper thread. It starts workers. While tasks wait it also *ticks*: it samples the running threads,
// expires queued tasks and checks on waiters. scheduler::WakePolicy says when. Internal to this folder.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "server/scheduler/wake_policy.hpp"
#include "server/support/log.hpp"
#include "server/support/thread_factory.hpp"
#include "server/support/throttle.hpp"
#include "server/threads/self_tuning/sampler.hpp"
#include "server/threads/self_tuning/sensor.hpp"

namespace reeve::threads {

class PoolCore;
class Workers;

class Monitor {
 public:
  Monitor(PoolCore& core, Workers& workers, ThreadFactory& factory, Sensor sensor, Logger log);

  /// Also stops the pool's workers, and waits for them.
  ~Monitor();

 private:
  void run();
  void tick();
  void grow();
  /// Returns the reason if no thread could be started.
  std::optional<scheduler::Limit> try_to_spawn(const scheduler::Growth& growth);
  bool has_memory_for_thread();
  void warn_cannot_grow(std::string_view cause);

  PoolCore& core_;
  Workers& workers_;
  ThreadFactory& factory_;
  const Sensor sensor_;
  const Logger log_;

  // Only the monitor's thread uses these.
  Sampler sampler_;
  TimePoint cpus_read_at_;
  TimePoint memory_read_at_;
  std::optional<std::uint64_t> free_memory_;
  Throttle growth_warnings_{std::chrono::minutes(1)};

  Thread thread_;
};

}  // namespace reeve::threads
