#include "server/containers/beans/session_bean.hpp"

#include <array>
#include <exception>

#include "server/containers/work/work.hpp"
#include "server/threads/reported_wait.hpp"
#include "server/threads/self_tuning/pool.hpp"
#include "server/tracing/span.hpp"
#include "server/tracing/tracer.hpp"

namespace reeve::containers {

/// One bean call in progress. Calls from bean to bean form a chain, which may cross threads.
struct SessionBean::Scope final : CallScope {
  Scope(const SessionBean& called, std::string_view called_instance, const Scope* from, const tracing::Span& span)
      : CallScope{span.inside(CallContext::current().with_naming(&called.bean_.naming))},
        bean(called),
        instance(called_instance),
        calling_bean(from) {
    confine_log_fields();  // as if the call ran on another thread, which it does under a dispatch policy
  }

  const SessionBean& bean;
  const std::string_view instance;
  const Scope* const calling_bean;  ///< the call that waits for this one; null unless that is a bean's
};

class SessionBean::Job final : public threads::Job {
 public:
  Job(SessionBean& bean, BeanRequest given, const Scope* calling_bean)
      : request(std::move(given)),
        bean_(bean),
        calling_bean_(calling_bean),
        pass_(bean.module_.context().work.enter()) {
    set_context(CallContext::current());
    component = &bean;
    component_name = bean.bean_.name;
  }

  std::string describe() const override { return fmt::format("bean {}.{}", bean_.bean_.name, request.method); }

  BeanRequest request;
  bool creates_instance = false;
  std::string result;
  std::exception_ptr failure;

 private:
  void execute() noexcept override {
    try {
      if (creates_instance) request.instance = bean_.create_instance();
      result = bean_.run(request, calling_bean_);
    } catch (...) {
      failure = std::current_exception();
    }
  }

  void on_end(std::optional<threads::Refusal> /*refusal*/) noexcept override { pass_.reset(); }

  SessionBean& bean_;
  const Scope* calling_bean_;
  Gate::Pass pass_;
};

SessionBean::SessionBean(const Module& module, const Registration& registration, descriptors::Bean bean, bool stateful)
    : module_(module), bean_(std::move(bean)), pool_(registration, bean_) {
  if (bean_.dispatch_policy) policy_ = &module.context().dispatcher.bind(module.name(), bean_.dispatch_policy->value);
  if (stateful) stateful_.emplace(module, registration, bean_);
}

void SessionBean::start() {
  if (!stateful_) pool_.fill();
}

void SessionBean::stop() {
  if (stateful_) stateful_->passivate_all();
  pool_.clear();
}

std::string SessionBean::call(BeanRequest request) {
  refuse_reentry(request.instance);
  if (policy_ == nullptr) return run(request, CallScope::current_as<Scope>());
  const auto job = std::make_shared<Job>(*this, std::move(request), CallScope::current_as<Scope>());
  await(job, *policy_, never);
  return std::move(job->result);
}

std::pair<std::string, std::string> SessionBean::call_from_outside(BeanRequest request, TimePoint deadline) {
  const auto job = std::make_shared<Job>(*this, std::move(request), nullptr);
  const TraceContext trace = module_.context().services.tracer.join();
  tracing::Span span{trace, tracing::SpanKind::server, module_.context().application};
  span.set_name("call " + bean_.name);
  job->set_context(span.inside({.trace = trace}));
  job->creates_instance = stateful_ && job->request.instance.empty();
  await(job, policy_ != nullptr ? *policy_ : module_.context().dispatcher.bind(module_.name(), {}), deadline);
  return {std::move(job->result), job->request.instance};
}

void SessionBean::await(const std::shared_ptr<Job>& job, const Binding& binding, TimePoint deadline) {
  using Outcome = threads::WaitResult::Outcome;
  threads::Executor& executor = binding.executor();
  const threads::ReportedWait wait{executor};
  if (!job->submit_to(executor, job, threads::WhenFull::block)) {
    const std::array<threads::Job*, 1> jobs{job.get()};
    threads::SelfTuningPool& pool = module_.context().services.pool;
    for (auto waited = pool.wait(jobs, threads::WaitFor::all, deadline); waited.outcome != Outcome::ended;
         waited = pool.wait(jobs, threads::WaitFor::all, deadline)) {
      const bool never_started = job->cancel();
      if (waited.outcome == Outcome::timed_out) {
        throw Failure{REEVE_FAILED, never_started ? "the call did not start in time" : "the call is still running"};
      }
      // If the call has started, it points to a Scope on this thread's stack, so this thread must go on waiting.
      if (never_started) throw Failure{REEVE_DEADLOCK, waited.cycle};
    }
  }
  if (const auto refusal = job->refusal()) throw Failure{REEVE_REJECTED, refusal_text(executor.name(), *refusal)};
  if (job->failure) std::rethrow_exception(std::exchange(job->failure, nullptr));
}

std::string SessionBean::run(const BeanRequest& request, const Scope* calling_bean) {
  tracing::Span span{CallContext::current().trace, tracing::SpanKind::internal, module_.context().application};
  if (span.is_recorded()) {
    const std::string function = fmt::format("{}.{}", bean_.name, request.method);
    span.set_name(function)
        .set("code.function.name", function)
        .set("reeve.work_manager", CallScope::current_work_manager());
  }
  const Scope scope{*this, request.instance, calling_bean, span};
  try {
    return invoke(request);
  } catch (const std::exception& error) {
    span.fail("_OTHER", error.what());
    throw;
  }
}

std::string SessionBean::invoke(const BeanRequest& request) {
  const auto call_method = [&](const ModuleObject& instance) {
    try {
      return wire::Reader{instance.call(REEVE_INVOKE, request.method, request.argument)}.next<std::string>();
    } catch (const Failure& failure) {
      throw Failure{failure.status(), fmt::format("{}.{}: {}", bean_.name, request.method, failure.what())};
    }
  };
  if (!stateful_ && request.instance.empty()) return pool_.use(call_method);
  if (request.instance.empty()) {
    throw Failure{REEVE_FAILED, fmt::format("bean '{}' is stateful: create() an instance and call that", bean_.name)};
  }
  return stateful().use(request.instance, call_method);
}

/// Throws if the current chain of bean calls already holds every instance that this call could use. The call would wait
/// for itself.
void SessionBean::refuse_reentry(const std::string& instance) const {
  std::size_t held = 0;
  for (const Scope* link = CallScope::current_as<Scope>(); link != nullptr; link = link->calling_bean) {
    if (&link->bean == this && link->instance == instance) ++held;
  }
  if (held >= (stateful_ ? 1 : pool_.limit())) {
    throw Failure{REEVE_DEADLOCK, fmt::format("bean '{0}' calls '{0}' again, and holds {1}", bean_.name,
                                              stateful_ ? "that same instance" : "every instance of its pool")};
  }
}

std::string SessionBean::create_instance() { return stateful().create(); }

void SessionBean::remove_instance(const std::string& id) {
  refuse_reentry(id);
  stateful().remove(id);
}

StatefulInstances& SessionBean::stateful() {
  if (!stateful_) throw Failure{REEVE_FAILED, fmt::format("bean '{}' is stateless: it has no instances", bean_.name)};
  return *stateful_;
}

}  // namespace reeve::containers
