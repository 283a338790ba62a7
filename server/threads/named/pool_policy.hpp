// What a named pool does with a task. The kinds of pool are settings of one algorithm, which sees only numbers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "server/support/clock.hpp"

namespace reeve::threads {

/// A scheduled pool runs tasks as an unbounded one does. Its timers are a TimerManager with TimerRules::jdk over a
/// PoolExecutor.
enum class PoolKind : std::uint8_t { bounded, unbounded, queueless, scheduled };

/// The settings as the operator wrote them. Some apply only to certain kinds.
struct NamedPoolSettings {
  PoolKind kind = PoolKind::bounded;
  std::size_t max_threads = 1;
  std::optional<std::size_t> core_threads;  ///< bounded; defaults to the maximum
  std::size_t queue_length = 1;             ///< bounded
  bool blocking = false;                    ///< bounded and queueless
  std::optional<Duration> keep_alive;       ///< none: threads stay
  bool allow_core_timeout = false;

  bool operator==(const NamedPoolSettings&) const = default;
};

struct PoolLoad {
  std::size_t threads = 0;
  std::size_t busy = 0;
  std::size_t queued = 0;  ///< including tasks that a free thread is on its way to

  std::size_t held = 0;  ///< of the queued tasks, those whose version may not have another thread

  std::size_t free() const { return threads - busy; }
  std::size_t startable() const { return queued - held; }
  /// Tasks that have to wait until a thread finishes.
  std::size_t backlog() const { return queued - std::min(startable(), free()); }
};

/// What the accounts allow the version that submits a task. The defaults are those of a pool that is not shared.
struct PoolAllowance {
  bool has_thread = true;           ///< it may have another thread
  bool has_thread_to_spare = true;  ///< even after the tasks that it has already queued
  bool has_place_in_queue = true;
  bool is_idle = false;      ///< the pool is shared, and the version has no task in it
  bool has_capacity = true;  ///< false if, with its deferred tasks, the version has as many as the pool can hold
};

enum class PoolDecision : std::uint8_t {
  start_thread,  ///< which runs the new task ahead of any that are queued
  enqueue,
  block,
  reject,  ///< to the hand-off executor if there is one; counted as rejected either way
};

/// Why a new task would not start at once.
enum class PoolLimit : std::uint8_t {
  none,
  core_threads,  ///< it would queue, since the pool grows no further until the queue is full
  max_threads,   ///< it would queue, behind all the threads that the pool may have
  reserve,       ///< it would queue, because the remaining threads are kept for other applications
  full,          ///< it would block, be handed off or be rejected
};

struct PoolPolicy {
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  explicit PoolPolicy(const NamedPoolSettings& settings);

  PoolDecision decide(const PoolLoad& load, const PoolAllowance& allowance = {}) const;
  bool can_queue(const PoolLoad& load, const PoolAllowance& allowance = {}) const;
  /// Whether an idle thread would take the task at once.
  static bool finds_free_thread(const PoolLoad& load, const PoolAllowance& allowance);
  PoolLimit limit(const PoolLoad& load, const PoolAllowance& allowance = {}) const;

  /// Whether tasks that are already queued call for another thread, as after a change of settings.
  bool is_short_of_threads(const PoolLoad& load) const;
  /// Whether a free thread should end because the maximum was lowered.
  bool has_surplus(const PoolLoad& load) const;
  /// How long one of `threads` may be idle before it ends; Duration::max() if it stays.
  Duration idle_allowance(std::size_t threads) const;

  std::size_t core_threads;
  std::size_t max_threads;
  std::size_t queue_length = unlimited;
  bool blocking = false;
  Duration keep_alive;
  bool allow_core_timeout;
};

}  // namespace reeve::threads
