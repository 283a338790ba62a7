// The one way to have work run. Work managers and named pools both implement it.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "server/scheduler/status.hpp"
#include "server/threads/capacity_hold.hpp"
#include "server/threads/task.hpp"

namespace reeve::threads {

using ExecutorCounters = scheduler::Counters;

/// What a submitter does at a blocking pool that is full. Other executors ignore it.
enum class WhenFull : std::uint8_t {
  leave_waiting,  ///< return at once; the task goes in when there is room. For event threads
  block,          ///< return when the task has gone in
};

/// One version's instance of a work manager, or its access to a named pool. Thread-safe. It may be destroyed as
/// soon as complete() or refuse() has been entered for each task that it admitted, also from within them, and
/// each CapacityHold that it gave has been destroyed.
class Executor {
 public:
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  const std::string& name() const { return name_; }
  /// Empty for the server's own work.
  const std::string& application() const { return application_; }
  /// Tells apart the versions of an application that run side by side. Set before the first task, if at all.
  const void* owner() const { return owner_; }
  void set_owner(const void* owner) { owner_ = owner; }
  bool ignores_stuck_threads() const { return ignore_stuck_threads_.load(std::memory_order_relaxed); }
  void ignore_stuck_threads(bool ignore) { ignore_stuck_threads_.store(ignore, std::memory_order_relaxed); }

  /// What it shares by, so that a submitter can give its task a key. Null without share-by. The value never changes,
  /// and lives as long as the executor.
  const scheduler::KeySource* key_source() const { return key_source_.load(std::memory_order_acquire); }

  /// Admits the task, or says why not and leaves it untouched.
  [[nodiscard]] std::optional<Refusal> submit(Task& task, WhenFull when_full = WhenFull::leave_waiting) {
    return admit(task, when_full);
  }

  /// For an event thread. Has the task admitted at the end of the loop's pass, under one lock with the others of that
  /// pass. A refusal then goes to Task::refuse(). Returns false, and does nothing, if submit() must be used instead.
  [[nodiscard]] virtual bool submit_after_pass(Task& /*task*/) { return false; }

  /// Says whether a limit that is full at this moment would refuse the task, and counts a rejection if so. It reserves
  /// nothing, so submit() may still refuse. It lets a request be refused before its body has been read.
  [[nodiscard]] virtual std::optional<Refusal> refusal_now(const Task& /*task*/) { return std::nullopt; }

  /// Takes back a task that still waits and whose `interest` says that it is no longer wanted, and counts it as
  /// abandoned. On true the task is the submitter's again and none of its functions will be called. Harmless for a
  /// task that has started or ended but is still alive.
  virtual bool withdraw(Task& task) = 0;

  /// For a thread that is about to wait for `task`. If that thread belongs to this executor's named pool and the task
  /// is still queued, runs and completes the task on it, and returns true. Harmless for a task that has started or
  /// ended but is still alive. Work managers do nothing here: SelfTuningPool::wait decides when a waiter runs their
  /// tasks.
  virtual bool run_here(Task& /*task*/) { return false; }

  /// Keeps the task's place taken for as long as the result lives. Call it from within the task's run(), on the
  /// executor that the task was submitted to. The result is empty if the place is already held, or if there is no
  /// capacity to hold.
  [[nodiscard]] virtual CapacityHold hold_capacity(Task& /*running*/) { return {}; }

  /// Refuses what waits, and all that comes later, as `stopped`. Running tasks go on, but they no longer count
  /// against any limit of a pool, so that a version which hangs does not keep threads from its successor.
  virtual void close() = 0;

  /// While shut down, new tasks are refused as `stuck_threads`; those that wait still run.
  void set_shut_down(bool shut_down) { shut_down_.store(shut_down, std::memory_order_relaxed); }
  bool is_shut_down() const { return shut_down_.load(std::memory_order_relaxed); }

  virtual ExecutorCounters counters() const = 0;

 protected:
  Executor(std::string name, std::string application, bool ignore_stuck_threads)
      : name_(std::move(name)), application_(std::move(application)), ignore_stuck_threads_(ignore_stuck_threads) {}

  void set_key_source(const scheduler::KeySource* source) { key_source_.store(source, std::memory_order_release); }

 private:
  friend class CapacityHold;

  virtual std::optional<Refusal> admit(Task& task, WhenFull when_full) = 0;
  virtual void release(scheduler::HeldPlace& /*place*/) {}

  const std::string name_;
  const std::string application_;
  const void* owner_ = nullptr;
  std::atomic<const scheduler::KeySource*> key_source_{nullptr};
  std::atomic<bool> ignore_stuck_threads_;
  std::atomic<bool> shut_down_{false};
};

}  // namespace reeve::threads
