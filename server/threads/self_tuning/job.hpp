// A task that can be waited for, with SelfTuningPool::wait. Thread-safe. A job is submitted once.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/support/mutex.hpp"
#include "server/threads/executor.hpp"

namespace reeve::threads {

enum class WaitFor : std::uint8_t { all, any };

struct WaitResult {
  enum class Outcome : std::uint8_t {
    ended,
    timed_out,
    deadlock,  ///< the jobs stay queued, and run once the waiter lets go of its slots
  };

  Outcome outcome = Outcome::ended;
  std::string cycle;  ///< for a deadlock: who waits for what, all the way round
};

class Countdown;

class Job : public Task {
 public:
  virtual ~Job();

  /// Use this instead of Executor::submit. A job that is not admitted has ended, refused, when this returns, and
  /// on_end() is not called. `keep_alive`, which may own the job, is dropped once the job has ended.
  [[nodiscard]] std::optional<Refusal> submit_to(Executor& executor, std::shared_ptr<void> keep_alive = nullptr,
                                                 WhenFull when_full = WhenFull::leave_waiting);

  /// Use this instead of Executor::withdraw. If the job still waits, ends it as abandoned and returns true.
  bool cancel();

  /// True once it has run or been refused. It may then be destroyed.
  bool ended() const { return ended_.load(std::memory_order_acquire); }

  /// Why it never ran, if it has ended so.
  std::optional<Refusal> refusal() const { return ended() ? refusal_ : std::nullopt; }

  void run() noexcept final;
  void complete() noexcept final;
  void refuse(const Refusal& refusal) noexcept final;

 protected:
  Job() = default;

  /// The work, as Task::run.
  virtual void execute() noexcept = 0;

  /// Just before the job counts as ended. Must not block, run application code or destroy the job.
  virtual void on_end(std::optional<Refusal> /*refusal*/) noexcept {}

 private:
  friend class Countdown;
  friend class Waiter;

  /// Whether the calling thread is inside a job, so that someone may be waiting for it.
  static bool is_running_here();

  void end(std::optional<Refusal> refusal);

  std::atomic<Executor*> executor_{nullptr};
  std::atomic<std::thread::id> runner_;
  std::atomic<bool> ended_{false};
  std::optional<Refusal> refusal_;  ///< published by ended_
  std::shared_ptr<void> keep_alive_;

  Mutex mutex_;
  std::vector<Countdown*> countdowns_ GUARDED_BY(mutex_);
};

}  // namespace reeve::threads
