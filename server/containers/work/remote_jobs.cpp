#include "server/containers/work/remote_jobs.hpp"

#include <utility>

#include "server/threads/submit_function.hpp"
#include "server/tracing/span.hpp"

namespace reeve::containers {
namespace {

using resources::WorkOutcome;

reeve_job_state job_state_of(const WorkOutcome& outcome) {
  if (outcome.end == WorkOutcome::End::rejected) return REEVE_JOB_REJECTED;
  return outcome.end == WorkOutcome::End::done ? REEVE_JOB_DONE : REEVE_JOB_FAILED;
}

/// A job must have been submitted before it can be waited for. A ForwardedJob is submitted to this executor, which does
/// nothing with it.
class OtherMembers final : public threads::Executor {
 public:
  OtherMembers() : Executor{"another member", "", true} {}

  bool withdraw(threads::Task& /*task*/) override { return false; }
  void close() override {}
  threads::ExecutorCounters counters() const override { return {}; }

 private:
  std::optional<threads::Refusal> admit(threads::Task& /*task*/, threads::WhenFull /*when_full*/) override {
    return std::nullopt;
  }
};

OtherMembers& other_members() {
  static OtherMembers stateless;
  return stateless;
}

}  // namespace

void RemoteItem::call_started_listener() const {
  const CallScope scope{call_context_};
  object_->call(REEVE_REMOTE_STARTED);
}

void RemoteItem::call_ended_listener(const WorkOutcome& outcome) const {
  const CallScope scope{call_context_};
  object_->call(REEVE_REMOTE_ENDED, job_state_of(outcome), outcome.text);
}

void notify_started(const RemoteItemRef& item) {
  item->context().notify("start of remote work", [item] { item->call_started_listener(); });
}

void notify_ended(const RemoteItemRef& item, WorkOutcome outcome) {
  item->context().notify("end of remote work",
                         [item, outcome = std::move(outcome)] { item->call_ended_listener(outcome); });
}

bool RemoteJob::receive(Call& call) {
  if (call.operation != REEVE_RELEASE_REMOTE) return false;
  release();
  return true;
}

void RemoteJob::pack_outcome(std::string& outcomes) const {
  if (ended()) {
    wire::append(outcomes, job_state_of(outcome_), outcome_.text);
  } else {
    wire::append(outcomes, REEVE_JOB_PENDING, "");
  }
}

LocalJob::LocalJob(const threads::Executor& executor, const Registration& kind, const resources::WorkOrder& order,
                   resources::WorkProgress progress, Gate::Pass pass)
    : RemoteJob{executor},
      kind_(kind),
      argument_(order.argument),
      progress_(std::move(progress)),
      pass_(std::move(pass)),
      description_("remote work " + order.kind) {
  set_context(order.context);
  component = &kind;
  component_name = "(remote work)";
}

void LocalJob::execute() noexcept {
  tracing::Span span{context().trace, tracing::SpanKind::internal, kind_.library->context().application};
  span.set_name(description_).set("reeve.work_manager", executor_name_);
  const CallScope scope{span.inside(context())};
  try {
    if (progress_.may_start()) {
      outcome_ = {WorkOutcome::End::done, run_kind()};
    } else {
      outcome_ = {WorkOutcome::End::rejected, "it could not get the word to start"};
    }
  } catch (const std::exception& error) {
    outcome_ = {WorkOutcome::End::failed, error.what()};
  }
  if (outcome_.end != WorkOutcome::End::done) span.fail("_OTHER", outcome_.text);
  span.end();
  ObjectRef ran;
  {
    const Lock lock{mutex_};
    ran.swap(running_);
  }
  try {
    progress_.ran(outcome_);
  } catch (const std::exception& error) {
    kind_.library->context().log.error("the end of {} could not be told: {}", description_, error.what());
  }
}

std::string LocalJob::run_kind() {
  const ObjectRef object = kind_.create(kind_.class_name, {}, CallContext::current());
  bool released = false;
  {
    const Lock lock{mutex_};
    running_ = object;
    released = released_;
  }
  return wire::Reader{object->call(REEVE_RUN_KIND, std::exchange(argument_, {}), released)}.next<std::string>();
}

void LocalJob::on_end(std::optional<threads::Refusal> refusal) noexcept {
  if (refusal) outcome_ = {WorkOutcome::End::rejected, refusal_text(executor_name_, *refusal)};
  std::exchange(progress_, {}).left(outcome_);
  pass_.reset();
}

void LocalJob::release() {
  ObjectRef object;
  {
    const Lock lock{mutex_};
    if (!std::exchange(released_, true)) object = running_;
  }
  if (!object) return;
  // The work's stop callbacks are application code, so they need a worker. They get a thread of their own, because
  // every worker of the pool may be running work that waits to be released.
  const ApplicationContext& context = object->library().context();
  threads::submit_function(context.daemons, context.log, "release " + description_,
                           [object] { object->call(REEVE_RELEASE_KIND); });
}

ForwardedJob::ForwardedJob(const std::string& kind) : RemoteJob{other_members()}, description_("remote work " + kind) {
  std::ignore = submit_to(other_members());
}

void ForwardedJob::finish(const WorkOutcome& outcome) {
  outcome_ = outcome;
  complete();
}

void ForwardedJob::set_controls(std::function<void()> release, std::function<void()> abandon) {
  release_ = std::move(release);
  abandon_ = std::move(abandon);
}

}  // namespace reeve::containers
