#include "server/containers/web/request_task.hpp"

#include <utility>

#include "server/containers/web/admission.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {

void RequestTask::submit_to(threads::Executor& executor) {
  request_.move_to(WebRequest::State::queued);
  hold_ = request_.shared_from_this();
  executor_.store(&executor, std::memory_order_release);
  try {
    if (const auto refusal = executor.submit(*this)) refuse(*refusal);
  } catch (const std::bad_alloc&) {
    hold_.reset();  // the task was not admitted, and the caller still holds the request
    throw;
  }
}

std::shared_ptr<WebRequest> RequestTask::withdraw() {
  threads::Executor* executor = executor_.load(std::memory_order_acquire);
  return executor != nullptr && executor->withdraw(*this) ? std::move(hold_) : nullptr;
}

void RequestTask::run() noexcept {
  request_.move_to(WebRequest::State::running);
  const bool is_timed = request_.settings().access_log.enabled(LogLevel::info);
  const TimePoint started = is_timed ? Clock::now() : TimePoint{};
  result_ = run_handlers(request_);
  if (is_timed) thread_time_ = Clock::now() - started;
}

void RequestTask::complete() noexcept {
  const std::shared_ptr<WebRequest> request = std::move(hold_);
  if (result_ == HandlerResult::not_delivered) {
    wait_for_restart(request);
  } else {
    request->finish_after(result_);
  }
}

void RequestTask::refuse(const threads::Refusal& refusal) noexcept {
  const std::shared_ptr<WebRequest> request = std::move(hold_);
  if (refusal == threads::Refusal::stopped && request->module().context().crashed) {
    wait_for_restart(request);
  } else {
    request->refuse(refusal);
  }
}

std::string RequestTask::describe() const { return request_.describe(); }

}  // namespace reeve::containers
