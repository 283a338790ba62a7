// The task by which a request gets a worker. While it is submitted, it keeps the request alive.
//
// It may be submitted more than once in a request's life, and the request may go on after it has ended.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "server/containers/web/handler.hpp"
#include "server/threads/executor.hpp"

namespace reeve::containers {

class RequestTask final : public threads::Task {
 public:
  explicit RequestTask(WebRequest& request) : request_(request) {}

  /// If the executor refuses the task, the request is answered before this returns.
  void submit_to(threads::Executor& executor);

  /// Takes the task out of its queue if `interest` says that it is no longer wanted. Returns its hold on the request,
  /// or null if it is not queued or is still wanted. May be called from any thread.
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
  WebRequest& request_;
  std::shared_ptr<WebRequest> hold_;  ///< on request_, while submitted
  std::atomic<threads::Executor*> executor_{nullptr};
  HandlerResult result_ = HandlerResult::failed;
  Duration thread_time_{};
};

}  // namespace reeve::containers
