// A JBoss thread pool, and the executors through which applications use it. Thread-safe.
//
// pool_policy.hpp says what the pool does with a task, and pool_queue.hpp how applications share it. A task that finds
// a blocking pool full is *blocked*: it waits outside the queue, and is admitted when there is room.
//
// A pool has no capacity constraint, but a bounded one takes no more tasks than it has threads and places in its queue.
// A version's deferred tasks count towards that number for that version alone, so they keep no other version out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/accounts/statement.hpp"
#include "server/support/log.hpp"
#include "server/support/thread_factory.hpp"
#include "server/threads/executor.hpp"
#include "server/threads/named/pool_policy.hpp"
#include "server/threads/workers.hpp"

namespace reeve::threads {

class PoolEngine;
struct PoolClient;

/// JBoss's metrics, and a few more.
struct NamedPoolStatus {
  NamedPoolSettings settings;
  std::size_t current_thread_count = 0;
  std::size_t largest_thread_count = 0;
  std::size_t active_count = 0;
  std::size_t queue_size = 0;
  std::size_t blocked_count = 0;  ///< tasks that wait for room in a blocking pool
  std::uint64_t task_count = 0;   ///< all that were admitted
  std::uint64_t completed_task_count = 0;
  std::uint64_t rejected_count = 0;  ///< tasks that found no room, including those handed off
  std::uint64_t handed_off_count = 0;
};

struct PoolWhy {
  struct Holder {
    std::string application;
    std::uint64_t executing = 0;
    std::uint64_t pending = 0;
  };

  PoolLimit limit = PoolLimit::none;
  PoolPolicy policy;            ///< the limits in effect
  std::vector<Holder> holders;  ///< most threads first
};

/// One version's access to a pool, with the pool's name. A task that it hands off is counted by the other executor, and
/// is refused when that one is closed.
class PoolExecutor final : public Executor {
 public:
  PoolExecutor(std::shared_ptr<PoolEngine> engine, const accounts::Owner& owner, bool ignore_stuck_threads);
  ~PoolExecutor() override;

  /// Where tasks go that a full, non-blocking pool turns away: an executor of the same application, or null.
  /// Hand-offs must not form a loop. Its key_source() becomes that of this executor too, so that a task which is
  /// handed off has its key.
  void set_hand_off(std::shared_ptr<Executor> hand_off);

  /// What holds back this version in particular.
  PoolWhy why() const;

  std::optional<Refusal> refusal_now(const Task& task) override;
  bool withdraw(Task& task) override;
  bool run_here(Task& task) override;
  CapacityHold hold_capacity(Task& running) override;
  void close() override;
  ExecutorCounters counters() const override;

 private:
  friend class PoolEngine;

  std::optional<Refusal> admit(Task& task, WhenFull when_full) override;
  void release(scheduler::HeldPlace& place) override;

  const std::shared_ptr<PoolEngine> engine_;

  // Guarded by the engine's mutex.
  PoolClient* client_ = nullptr;
  std::shared_ptr<Executor> hand_off_;
  ExecutorCounters counters_;
  bool closed_ = false;
};

class NamedPool {
 public:
  /// Without a factory, threads are named as default_factory_settings() says. None starts before there is work.
  NamedPool(Workers& workers, std::string name, const NamedPoolSettings& settings,
            std::shared_ptr<ThreadFactory> factory = nullptr, Logger log = {});
  /// Does not wait, and loses nothing: its executors go on working, and from now on a thread ends as soon as it is
  /// idle.
  ~NamedPool();
  NamedPool(const NamedPool&) = delete;
  NamedPool& operator=(const NamedPool&) = delete;

  const std::string& name() const;

  std::shared_ptr<PoolExecutor> open_executor(const accounts::Owner& owner, bool ignore_stuck_threads = false);

  /// Anything may change, even the kind. Lower limits let running and queued tasks finish. If the factory's settings
  /// differ, each thread is replaced at its next task boundary.
  void configure(const NamedPoolSettings& settings, std::shared_ptr<ThreadFactory> factory = nullptr);

  NamedPoolStatus status() const;
  /// Who uses the threads, and the queue if it is bounded.
  std::vector<accounts::Statement> statements() const;
  PoolWhy why() const;

 private:
  const std::shared_ptr<PoolEngine> engine_;
};

}  // namespace reeve::threads
