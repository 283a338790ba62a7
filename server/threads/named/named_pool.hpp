// A JBoss thread pool, and each application's lane into it. Thread-safe.
//
// Lanes share the pool's threads and its one first-in, first-out queue. A task that finds a blocking pool full waits
// at the door, outside the queue, and goes in when there is room, in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/support/log.hpp"
#include "server/support/thread_factory.hpp"
#include "server/threads/executor.hpp"
#include "server/threads/named/pool_policy.hpp"
#include "server/threads/workers.hpp"

namespace reeve::threads {

class PoolEngine;

/// JBoss's metrics, and a few more.
struct NamedPoolStatus {
  NamedPoolSettings settings;
  std::size_t current_thread_count = 0;
  std::size_t largest_thread_count = 0;
  std::size_t active_count = 0;
  std::size_t queue_size = 0;
  std::size_t blocked_count = 0;  ///< tasks at the door
  std::uint64_t task_count = 0;   ///< all that were admitted
  std::uint64_t completed_task_count = 0;
  std::uint64_t rejected_count = 0;  ///< turned away for want of room, handed off or not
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

/// Its name is the pool's. Tasks that it hands off are the other executor's to count and to close.
class PoolExecutor final : public Executor {
 public:
  PoolExecutor(std::shared_ptr<PoolEngine> engine, std::string application, bool ignore_stuck_threads);
  ~PoolExecutor() override;

  /// Where tasks go that a full, non-blocking pool turns away: an executor of the same application, or null.
  /// Hand-offs must not form a loop.
  void set_hand_off(std::shared_ptr<Executor> hand_off);

  bool withdraw(Task& task) override;
  bool run_here(Task& task) override;
  void close() override;
  ExecutorCounters counters() const override;

 private:
  friend class PoolEngine;

  std::optional<Refusal> admit(Task& task, WhenFull when_full) override;

  const std::shared_ptr<PoolEngine> engine_;

  // Guarded by the engine's mutex.
  std::shared_ptr<Executor> hand_off_;
  ExecutorCounters counters_;
  bool closed_ = false;
};

class NamedPool {
 public:
  /// Without a factory, threads are named as default_factory_settings() says. None starts before there is work.
  NamedPool(Workers& workers, std::string name, const NamedPoolSettings& settings,
            std::shared_ptr<ThreadFactory> factory = nullptr, Logger log = {});
  /// Does not wait, and loses nothing: lanes go on working, and from now on a thread ends as soon as it is idle.
  ~NamedPool();
  NamedPool(const NamedPool&) = delete;
  NamedPool& operator=(const NamedPool&) = delete;

  const std::string& name() const;

  /// `application` is empty for the server's own work.
  std::shared_ptr<PoolExecutor> open_lane(std::string application, bool ignore_stuck_threads = false);

  /// Anything may change, even the kind. Lower limits let running and queued tasks finish. If the factory's settings
  /// differ, each thread is replaced at its next task boundary.
  void configure(const NamedPoolSettings& settings, std::shared_ptr<ThreadFactory> factory = nullptr);

  NamedPoolStatus status() const;
  PoolWhy why() const;

 private:
  const std::shared_ptr<PoolEngine> engine_;
};

}  // namespace reeve::threads
