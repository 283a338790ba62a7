#include "server/containers/work/work.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "server/containers/boundary/library.hpp"
#include "server/containers/work/remote_work.hpp"
#include "server/containers/work/untaken_failure.hpp"
#include "server/threads/queue_span.hpp"
#include "server/threads/reported_wait.hpp"
#include "server/threads/self_tuning/pool.hpp"
#include "server/tracing/span.hpp"

namespace reeve::containers {
namespace {

class WorkItem final : public ModuleJob {
 public:
  WorkItem(const threads::Executor& executor, ObjectRef object, Gate::Pass pass, Quota::Permit daemon_permit)
      : ModuleJob{executor},
        application_(object->library().context()),
        object_(std::move(object)),
        pass_(std::move(pass)),
        daemon_permit_(std::move(daemon_permit)) {
    set_context(CallContext::current());
  }

  std::string describe() const override { return "work item"; }

  void note_result_taken() override {
    if (untaken_failure_) untaken_failure_->note_taken();
  }

 private:
  void execute() noexcept override {
    tracing::Span span{context().trace, tracing::SpanKind::internal, application_.application};
    if (span.is_recorded()) span.set_name("work " + executor_name_).set("reeve.work_manager", executor_name_);
    const CallScope scope{span.inside(context())};
    const ObjectRef object = std::move(object_);
    try {
      auto [if_dropped, if_held] = wire::Reader{object->call(REEVE_RUN_WORK)}.read<std::string, std::string>();
      failure_ = std::move(if_dropped);
      if (!if_held.empty()) {
        span.fail("_OTHER", if_held);
        untaken_failure_ =
            std::make_unique<UntakenFailure>(application_.services.alarms, application_.log, std::move(if_held));
      }
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
    if (failure_.empty()) return;
    span.fail("_OTHER", failure_);
    application_.log.error("work that nobody waits for threw: {}", failure_);
  }

  void on_end(std::optional<threads::Refusal> refusal) noexcept override {
    if (refusal) {
      threads::record_queue_span(*this, application_.application, executor_name_);
      auto reject = [object = std::move(object_), reason = refusal_text(executor_name_, *refusal),
                     pass = std::shared_ptr<Gate>{std::move(pass_)}] { object->call(REEVE_REJECT_WORK, reason); };
      application_.notify("reject a work item", std::move(reject), context());
    }
    daemon_permit_ = {};
    pass_.reset();
  }

  ApplicationContext& application_;
  ObjectRef object_;
  Gate::Pass pass_;
  Quota::Permit daemon_permit_;                      ///< empty unless it is daemon work
  std::unique_ptr<UntakenFailure> untaken_failure_;  ///< set, if at all, before the job ends
};

}  // namespace

void ModuleJob::pack_outcome(std::string& outcomes) const {
  if (!ended()) {
    wire::append(outcomes, REEVE_JOB_PENDING, "");
  } else if (const auto refused = refusal()) {
    wire::append(outcomes, REEVE_JOB_REJECTED, refusal_text(executor_name_, *refused));
  } else {
    wire::append(outcomes, failure_.empty() ? REEVE_JOB_DONE : REEVE_JOB_FAILED, failure_);
  }
}

std::string refusal_text(const std::string& executor, threads::Refusal refusal) {
  return fmt::format("'{}' refused the work: {}", executor, scheduler::describe(refusal));
}

bool WorkManagerHandle::receive(Call& call) {
  if (call.operation == REEVE_SCHEDULE_REMOTE) {
    remote_work_.schedule(call, module_, name_);
    return true;
  }
  if (call.operation != REEVE_SCHEDULE) return false;
  ObjectRef object = ModuleObject::adopt(call);
  ApplicationContext& context = call.library.context();
  const bool is_daemon = call.message.next<bool>();
  threads::Executor& executor = is_daemon ? *context.daemons : binding_.executor();

  Gate::Pass pass = context.work.try_enter();
  if (!pass) throw Failure{REEVE_REJECTED, refusal_text(executor.name(), threads::Refusal::stopped)};
  Quota::Permit handle = call.library.handles().reserve();
  Quota::Permit daemon = is_daemon ? context.quotas.daemon_work->take() : Quota::Permit{};
  const auto item = std::make_shared<WorkItem>(executor, std::move(object), std::move(pass), std::move(daemon));
  const threads::ReportedWait wait_for_room{executor};
  if (const auto refusal = item->submit_to(executor, item, threads::WhenFull::block)) {
    throw Failure{REEVE_REJECTED, refusal_text(executor.name(), *refusal)};
  }
  call.reply(call.library.handles().add(item, std::move(handle)));
  return true;
}

void wait_for_jobs(Call& call) {
  const auto mode = call.message.next<bool>() ? threads::WaitFor::all : threads::WaitFor::any;
  const TimePoint deadline = call.next_deadline();
  std::vector<std::shared_ptr<ModuleJob>> held;
  std::vector<threads::Job*> jobs;
  for (const wire::Number handle : call.message.next<std::vector<wire::Number>>()) {
    jobs.push_back(held.emplace_back(call.library.handles().get<ModuleJob>(handle)).get());
  }
  if (!jobs.empty()) {
    const auto unfinished = std::ranges::find(held, false, &ModuleJob::ended);
    const threads::ReportedWait wait{(unfinished != held.end() ? *unfinished : held.front())->executor()};
    const threads::WaitResult result = call.library.context().services.pool.wait(jobs, mode, deadline);
    if (result.outcome == threads::WaitResult::Outcome::deadlock) throw Failure{REEVE_DEADLOCK, result.cycle};
  }
  std::string outcomes;
  const bool takes_results = call.message.next<bool>();
  for (const auto& job : held) {
    if (takes_results && job->ended()) job->note_result_taken();
    job->pack_outcome(outcomes);
  }
  call.reply(outcomes);
}

}  // namespace reeve::containers
