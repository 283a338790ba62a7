// The unit of work that executors run: a request, a work item, a timer's expiry, a housekeeping job.
#pragma once

#include <atomic>
#include <string>

#include "server/scheduler/refusal.hpp"
#include "server/scheduler/schedulable.hpp"
#include "server/scheduler/usage.hpp"

namespace reeve::threads {

using scheduler::Refusal;

/// An admitted task ends exactly once: with run() and then complete(), or with refuse(). The submitter owns it and
/// keeps it alive until then; complete() and refuse() may destroy it or submit it again. No lock is held in any of
/// the three. set_context(), `component`, `interest` and `queue_wait` come from the base.
class Task : public scheduler::Schedulable {
 public:
  /// Called on a worker, while the task counts against its work manager's limits. It may block.
  virtual void run() noexcept = 0;

  /// Called on the same worker once the task no longer counts against any limit, so that whoever hears of the result
  /// finds room for the next task. It must not block or run application code.
  virtual void complete() noexcept = 0;

  /// The task will never start. On any thread; must not block or run application code.
  virtual void refuse(const Refusal& refusal) noexcept = 0;

  /// For operators, such as "GET /shop/report". Called from other threads while the task runs.
  virtual std::string describe() const = 0;

  /// A task that hands its work to a thread of another process names that thread here while it does, and adds what
  /// the thread used before run() returns. Otherwise the pool would take work that computes for work that blocks.
  std::atomic<scheduler::ThreadId> runs_on{};
  scheduler::Usage used_elsewhere;
  bool is_measured = false;  ///< whether the pool will read `used_elsewhere`

 protected:
  Task() = default;
  ~Task() = default;
};

}  // namespace reeve::threads
