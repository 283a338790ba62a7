// The unit of work that every invoker submits: a request, a work item, a timer's tick, a housekeeping job.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "server/scheduler/refusal.hpp"
#include "server/support/caller.hpp"
#include "server/support/clock.hpp"

namespace reeve::threads {

using scheduler::Refusal;

/// An admitted task ends exactly once: with run() and then complete(), or with refuse(). The submitter owns it and
/// keeps it alive until then; complete() and refuse() may destroy it or submit it again. No lock is held in any of
/// the three.
class Task {
 public:
  /// Whether anyone still wants the result.
  enum class Interest : std::uint8_t {
    wanted,
    only_if_prompt,  ///< wanted unless the task has had to wait: its client has half-closed
    none,
  };

  /// On a worker, holding the task's slots. May block.
  virtual void run() noexcept = 0;

  /// On the same worker once the slots are free and the counters are up to date, so whoever hears of the result
  /// finds room for the next task. Must not block or run application code.
  virtual void complete() noexcept = 0;

  /// The task will never start. On any thread; must not block or run application code.
  virtual void refuse(const Refusal& refusal) noexcept = 0;

  /// For operators, such as "GET /shop/report". Called from other threads while the task runs.
  virtual std::string describe() const = 0;

  /// Chooses the class under a context request class. Set before submitting.
  CallerRef caller;

  /// Set by the submitter at any time. A task that is no longer wanted is refused instead of started.
  std::atomic<Interest> interest{Interest::wanted};

  /// Time in the queue. Set by the executor before run().
  Duration queue_wait{};

 protected:
  Task() = default;
  ~Task() = default;
};

}  // namespace reeve::threads
