#include "server/containers/web/request_task.hpp"

#include <utility>

#include "server/containers/web/admission.hpp"
#include "server/containers/web/sign_in.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/threads/queue_span.hpp"
#include "server/tracing/span.hpp"

namespace reeve::containers {

bool RequestTask::refuse_if_full(threads::Executor& executor) {
  const auto refusal = executor.refusal_now(*this);
  // The executors of a crashed version are closed, but the request will wait for the next one.
  if (!refusal || request_.module().context().state.has_crashed()) return false;
  executor_.store(&executor, std::memory_order_release);
  request_.refuse(*refusal);
  return true;
}

void RequestTask::submit_to(threads::Executor& executor) {
  is_sign_in_ = false;
  submit(executor);
}

void RequestTask::submit_sign_in(threads::Executor& executor) {
  is_sign_in_ = true;
  component = request_.module().authenticator();
  component_name = "(authenticator)";
  submit(executor);
}

void RequestTask::forget_executor() {
  executor_ = nullptr;
  restart_queue_ = nullptr;
}

void RequestTask::submit(threads::Executor& executor) {
  request_.move_to(WebRequest::State::queued);
  hold_ = request_.shared_from_this();
  queue_wait = {};
  executor_.store(&executor, std::memory_order_release);
  try {
    // The watcher is about to hear of a client that has left, and must find the task in its queue.
    if (request_.exchange().client_state() == http::ClientState::connected && executor.submit_after_pass(*this)) return;
    if (const auto refusal = executor.submit(*this)) answer_refusal(*refusal);
  } catch (const std::exception&) {
    hold_.reset();  // the task was not admitted, and the caller still holds the request
    throw;
  }
}

std::shared_ptr<WebRequest> RequestTask::withdraw() {
  threads::Executor* executor = executor_.load(std::memory_order_acquire);
  RestartQueue* restart_queue = restart_queue_;
  if (executor != nullptr && executor->withdraw(*this)) {
    threads::record_queue_span(*this, executor->application(), executor->name());
  } else if (restart_queue != nullptr && restart_queue->withdraw(*this)) {
    record_wait_for_restart();
  } else {
    return nullptr;
  }
  return std::move(hold_);
}

void RequestTask::run() noexcept {
  request_.move_to(WebRequest::State::running);
  if (is_sign_in_) {
    result_ = run_sign_in(request_);
    request_.telemetry().keep_log_fields();
    return;
  }
  if (!request_.exchange().mark_started()) {
    result_ = HandlerResult::rejected;
    return;
  }
  const bool is_timed = request_.settings().telemetry.access_log.is_on();
  const TimePoint started = is_timed ? Clock::now() : TimePoint{};
  result_ = run_handlers(request_);
  request_.telemetry().keep_log_fields();
  if (is_timed) thread_time_ = Clock::now() - started;
}

void RequestTask::complete() noexcept {
  if (result_ == HandlerResult::not_delivered) {
    wait_for_restart();
    return;
  }
  const std::shared_ptr<WebRequest> request = std::move(hold_);
  if (result_ == HandlerResult::signed_in) {
    request->move_to(WebRequest::State::admitting);
    set_context(request->telemetry().context_for(request->caller()));
    check_and_submit(request);
  } else if (const auto continuation = std::exchange(request->reply().continuation, nullptr)) {
    request->move_to(WebRequest::State::sending);
    continuation->take_over(request);
  } else {
    request->finish_after(result_);
  }
}

void RequestTask::refuse(const threads::Refusal& refusal) noexcept {
  if (queue_wait > Duration::zero()) threads::record_queue_span(*this, executor()->application(), executor()->name());
  answer_refusal(refusal);
}

void RequestTask::answer_refusal(threads::Refusal refusal) noexcept {
  if (refusal == threads::Refusal::stopped && request_.module().context().state.has_crashed()) {
    wait_for_restart();
  } else {
    std::exchange(hold_, nullptr)->refuse(refusal);
  }
}

// The application's process has ended, and no handler has run.
void RequestTask::wait_for_restart() {
  request_.move_to(WebRequest::State::waiting_for_restart);
  const WebModule& module = request_.module();
  RestartQueue& queue = module.context().restart_queue;
  restart_wait_began_ = Clock::now();
  restart_queue_ = &queue;
  const std::shared_ptr<WebRequest> request = hold_;  // the queue must outlive the call, which may end the request
  queue.wait(*this, module.binding_of(request_.target())->target().queue_limits);
}

void RequestTask::record_wait_for_restart() const {
  const std::string& application = request_.module().context().application;
  tracing::record_queue_wait(context().trace,
                             {application, application, Clock::now() - restart_wait_began_, "restart"});
}

void RequestTask::resume(std::optional<threads::Refusal> refusal) noexcept {
  record_wait_for_restart();
  const std::shared_ptr<WebRequest> request = std::move(hold_);
  if (refusal) {
    request->refuse(*refusal);
  } else {
    submit_after_restart(request);
  }
}

std::string RequestTask::describe() const { return request_.describe(); }

}  // namespace reeve::containers
