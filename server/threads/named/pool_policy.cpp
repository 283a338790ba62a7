#include "server/threads/named/pool_policy.hpp"

#include <algorithm>

namespace reeve::threads {

PoolPolicy::PoolPolicy(const NamedPoolSettings& settings)
    : core_threads(settings.max_threads),
      max_threads(settings.max_threads),
      keep_alive(settings.keep_alive.value_or(Duration::max())),
      allow_core_timeout(settings.allow_core_timeout) {
  if (settings.kind == PoolKind::bounded) {
    core_threads = settings.core_threads.value_or(max_threads);
    max_threads = std::max(max_threads, core_threads);
    queue_length = settings.queue_length;
    blocking = settings.blocking;
  } else if (settings.kind == PoolKind::queueless) {
    core_threads = 0;
    queue_length = 0;
    blocking = settings.blocking;
  }
}

PoolDecision PoolPolicy::decide(const PoolLoad& load, const PoolAllowance& allowance) const {
  const PoolDecision when_full = blocking ? PoolDecision::block : PoolDecision::reject;
  if (!allowance.has_capacity) return when_full;
  const bool may_grow = allowance.has_thread && load.threads < max_threads;
  if (may_grow && load.threads < core_threads) return PoolDecision::start_thread;
  // Another application's tasks may hang on all the core threads, without ever filling the queue.
  if (may_grow && allowance.is_idle && !finds_free_thread(load, allowance)) return PoolDecision::start_thread;
  if (can_queue(load, allowance)) return PoolDecision::enqueue;
  if (may_grow) return PoolDecision::start_thread;
  return when_full;
}

bool PoolPolicy::finds_free_thread(const PoolLoad& load, const PoolAllowance& allowance) {
  return allowance.has_thread_to_spare && load.startable() < load.free();
}

bool PoolPolicy::can_queue(const PoolLoad& load, const PoolAllowance& allowance) const {
  if (load.threads == 0 || max_threads == 0) return false;
  // A task that a free thread will take needs no place in the queue, however slow that thread is to wake.
  return finds_free_thread(load, allowance) || (allowance.has_place_in_queue && load.backlog() < queue_length);
}

PoolLimit PoolPolicy::limit(const PoolLoad& load, const PoolAllowance& allowance) const {
  const PoolDecision decision = decide(load, allowance);
  if (decision == PoolDecision::block || decision == PoolDecision::reject) return PoolLimit::full;
  if (decision == PoolDecision::start_thread || finds_free_thread(load, allowance)) return PoolLimit::none;
  if (!allowance.has_thread && load.busy < max_threads) return PoolLimit::reserve;
  return load.threads < max_threads ? PoolLimit::core_threads : PoolLimit::max_threads;
}

bool PoolPolicy::is_short_of_threads(const PoolLoad& load) const {
  if (load.startable() <= load.free()) return false;
  if (load.threads == 0 || load.threads < core_threads) return true;
  return load.backlog() > queue_length && load.threads < max_threads;
}

bool PoolPolicy::has_surplus(const PoolLoad& load) const {
  // Under a maximum of 0 the last thread still finishes what was admitted.
  return load.threads > max_threads && (load.threads > 1 || load.queued == 0);
}

Duration PoolPolicy::idle_allowance(std::size_t threads) const {
  return threads > core_threads || allow_core_timeout ? keep_alive : Duration::max();
}

}  // namespace reeve::threads
