// The unit of work that every invoker submits: a request, a work item, a timer's tick, a housekeeping job.
#pragma once

#include <atomic>
#include <string>
#include <utility>

#include "server/scheduler/refusal.hpp"
#include "server/scheduler/schedulable.hpp"
#include "server/scheduler/usage.hpp"
#include "server/support/call_context.hpp"

namespace reeve::threads {

using scheduler::Refusal;

/// An admitted task ends exactly once: with run() and then complete(), or with refuse(). The submitter owns it and
/// keeps it alive until then; complete() and refuse() may destroy it or submit it again. No lock is held in any of
/// the three. `component`, `interest` and `queue_wait` come from the base.
class Task : public scheduler::Schedulable {
 public:
  /// On a worker, holding the task's slots. May block.
  virtual void run() noexcept = 0;

  /// On the same worker once the slots are free and the counters are up to date, so whoever hears of the result
  /// finds room for the next task. Must not block or run application code.
  virtual void complete() noexcept = 0;

  /// The task will never start. On any thread; must not block or run application code.
  virtual void refuse(const Refusal& refusal) noexcept = 0;

  /// For operators, such as "GET /shop/report". Called from other threads while the task runs.
  virtual std::string describe() const = 0;

  /// For whom the task runs. It is CallContext::current() during run(), and its caller chooses the request class. Set
  /// it before submitting the task; to inherit, pass CallContext::current().
  void set_context(CallContext context) {
    caller = context.caller;
    context_ = std::move(context);
  }
  const CallContext& context() const { return context_; }

  /// A task that hands its work to a thread of another process names that thread here while it does, and adds what
  /// the thread used before run() returns. Otherwise the pool would take work that computes for work that blocks.
  std::atomic<scheduler::ThreadId> runs_on{};
  scheduler::Usage used_elsewhere;
  bool is_measured = false;  ///< whether the pool will look at that

 protected:
  Task() = default;
  ~Task() = default;

 private:
  CallContext context_;
};

}  // namespace reeve::threads
