// The task by which a request gets a worker. While it is submitted or waits for a restart, it keeps the request alive.
//
// It may be submitted more than once in a request's life, and the request may go on after it has ended.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/containers/restart_queue.hpp"
#include "server/containers/web/handler.hpp"
#include "server/threads/executor.hpp"

namespace reeve::containers {

class RequestTask final : public threads::Task, private RestartQueue::Waiter {
 public:
  explicit RequestTask(WebRequest& request) : request_(request) { is_request = true; }

  /// Answers the request, and returns true, if a limit that is full now would refuse the task. It takes no place.
  bool refuse_if_full(threads::Executor& executor);

  /// If the executor refuses the task, the request is answered: at once, or at the end of the event loop's pass.
  void submit_to(threads::Executor& executor);

  /// The same for the task that checks who the caller is. The request then goes on to check_and_submit().
  void submit_sign_in(threads::Executor& executor);

  /// While it runs: keeps its place in its executor's capacity for as long as the result lives.
  threads::CapacityHold hold_capacity() { return executor_.load()->hold_capacity(*this); }

  /// Forgets its executor, which may then be destroyed. Only once it has ended, and not while withdraw() runs.
  void forget_executor();

  /// Takes the task out of its executor's queue, or the restart queue, if `interest` says that it is no longer wanted.
  /// Returns its hold on the request, or null if it is not queued or is still wanted. May be called from any thread.
  std::shared_ptr<WebRequest> withdraw();

  /// The executor that it was last submitted to; null before that.
  const threads::Executor* executor() const { return executor_.load(std::memory_order_acquire); }

  /// Only measured for the access log.
  Duration thread_time() const { return thread_time_; }

  void run() noexcept override;
  void complete() noexcept override;
  void refuse(const threads::Refusal& refusal) noexcept override;
  std::string describe() const override;

 private:
  void submit(threads::Executor& executor);
  void answer_refusal(threads::Refusal refusal) noexcept;
  void wait_for_restart();
  void record_wait_for_restart() const;
  bool is_wanted() const noexcept override { return interest == Interest::wanted; }
  void resume(std::optional<threads::Refusal> refusal) noexcept override;

  WebRequest& request_;
  std::shared_ptr<WebRequest> hold_;  ///< on request_, while submitted
  std::atomic<threads::Executor*> executor_{nullptr};
  std::atomic<RestartQueue*> restart_queue_{nullptr};  ///< the last that it has waited in
  TimePoint restart_wait_began_;
  bool is_sign_in_ = false;
  HandlerResult result_ = HandlerResult::failed;
  Duration thread_time_{};
};

}  // namespace reeve::containers
