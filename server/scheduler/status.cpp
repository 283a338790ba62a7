#include "server/scheduler/status.hpp"

namespace reeve::scheduler {

std::string_view name_of(Limit limit) {
  switch (limit) {
    case Limit::stopped: return "stopped";
    case Limit::shut_down: return "shut-down";
    case Limit::capacity: return "capacity";
    case Limit::capacity_each: return "capacity-each";
    case Limit::key_reserve: return "key-reserve";
    case Limit::queue_size: return "queue-size";
    case Limit::shared_capacity: return "shared-capacity";
    case Limit::max_threads: return "max-threads";
    case Limit::max_threads_each: return "max-threads-each";
    case Limit::ceiling: return "ceiling";
    case Limit::reserve: return "reserve";
    case Limit::cpus: return "cpus";
    case Limit::memory: return "memory";
    case Limit::thread_failure: return "thread-failure";
    case Limit::data_source: return "data-source";
    case Limit::none: break;
  }
  return "none";
}

std::string_view describe(SizingDecision::Reason reason) {
  using Reason = SizingDecision::Reason;
  switch (reason) {
    case Reason::grew_for_work: return "grew: work could start and no thread was idle";
    case Reason::grew_to_minimum: return "grew: the pool was below its minimum";
    case Reason::shrank_idle: return "shrank: a thread had been idle for long";
    case Reason::retired: return "shrank: a thread ended so that a library can unload";
    case Reason::held_by_cpus: return "held: the CPUs are busy, so more threads would not help";
    case Reason::held_by_ceiling: return "held: the pool is at its maximum";
    case Reason::held_by_reserve: return "held: the last threads are kept for other applications";
    case Reason::held_by_memory: return "held: too little memory is free";
    case Reason::thread_failure: break;
  }
  return "held: the system would not give a thread";
}

}  // namespace reeve::scheduler
