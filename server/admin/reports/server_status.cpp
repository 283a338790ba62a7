#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "descriptors/explain.hpp"
#include "server/admin/reports/reports.hpp"
#include "server/threads/stuck/thread_stack.hpp"

namespace reeve::admin {
namespace {

using threads::ThreadSnapshot;
using threads::ThreadState;

double milliseconds_of(Duration span) { return std::round(to_milliseconds(span) * 1000) / 1000; }

json::object executor_json(const threads::Executor& executor, const std::vector<ThreadSnapshot>& threads,
                           Histograms histograms) {
  const threads::ExecutorCounters counters = executor.counters();
  const auto is_stuck_here = [&](const ThreadSnapshot& thread) {
    return thread.state == ThreadState::stuck && thread.task.executor == &executor;
  };
  json::object row{{"application", executor.application()},
                   {"name", executor.name()},
                   {"state", executor.is_shut_down() ? "shut-down" : "running"},
                   {"pending", counters.pending},
                   {"executing", counters.executing},
                   {"completed", counters.completed},
                   {"rejected", counters.rejected},
                   {"abandoned", counters.abandoned},
                   {"expired", counters.expired},
                   {"stuck", std::ranges::count_if(threads, is_stuck_here)},
                   {"wait_ms", milliseconds_of(counters.wait_time)},
                   {"longest_wait_ms", milliseconds_of(counters.longest_wait)},
                   {"thread_ms", milliseconds_of(counters.thread_time)}};
  if (histograms == Histograms::included) {
    const auto buckets = [](const scheduler::Histogram& each) {
      return json::array(each.counts.begin(), each.counts.end());
    };
    row["histograms"] =
        json::object{{"wait_ms", buckets(counters.waits)}, {"thread_ms", buckets(counters.thread_times)}};
  }
  return row;
}

json::array work_managers_json(domain::RunningDomain& domain, const std::vector<ThreadSnapshot>& threads,
                               Histograms histograms) {
  json::array all;
  const auto add_if_used = [&](const threads::Executor& executor, std::string_view kind, const json::value& version) {
    const threads::ExecutorCounters counters = executor.counters();
    if (counters.pending + counters.executing + counters.completed + counters.rejected == 0) return;
    json::object row = executor_json(executor, threads, histograms);
    row.insert({{"kind", kind}, {"version", version}});
    all.push_back(std::move(row));
  };
  const auto add_instances = [&](const deployment::Executors& executors, const json::value& version) {
    for (const deployment::ExecutorInfo& instance : executors.list()) {
      json::object row = executor_json(*instance.executor, threads, histograms);
      if (!instance.in_use && row["pending"] == 0 && row["executing"] == 0) continue;
      if (!instance.in_use) row["state"] = "removed";
      row.insert({{"kind", instance.pool ? "pool" : "work-manager"},
                  {"version", version},
                  {"scope", instance.pool ? "domain" : to_string(instance.work_manager->id.scope)},
                  {"module", instance.pool ? "" : instance.work_manager->id.module},
                  {"settings", instance.pool ? describe(*instance.pool) : describe(*instance.work_manager)}});
      const bool has_class = !instance.pool && instance.work_manager->request_class;
      row["request_class"] = has_class ? json::value(instance.work_manager->request_class->id.name) : json::value();
      all.push_back(std::move(row));
    }
  };
  for (const deployment::VersionRef& version : domain.life_cycle().table().versions()) {
    add_instances(version->executors(), version->number());
    add_if_used(*version->application().context().daemons, "daemon", version->number());
  }
  add_instances(domain.runtime().own_executors, nullptr);
  add_if_used(*domain.runtime().background, "work-manager", nullptr);
  return all;
}

json::object pool_json(const threads::PoolStatus& pool, const std::vector<ThreadSnapshot>& threads) {
  const TimePoint now = Clock::now();
  const auto decision_json = [now](const scheduler::SizingDecision& decision) {
    return json::object{{"reason", describe(decision.reason)},
                        {"times", decision.times},
                        {"ago_ms", milliseconds_of(now - decision.last)},
                        {"threads", decision.threads},
                        {"load", decision.load}};
  };
  return {{"threads", pool.threads},
          {"idle", pool.idle},
          {"busy", pool.busy},
          {"queued", pool.queued},
          {"completed", pool.completed},
          {"hogging", std::ranges::count(threads, ThreadState::hogging, &ThreadSnapshot::state)},
          {"stuck", std::ranges::count(threads, ThreadState::stuck, &ThreadSnapshot::state)},
          {"min", pool.settings.min_threads},
          {"max", pool.settings.max_threads},
          {"shared_capacity", pool.settings.shared_capacity},
          {"cpus", pool.cpus},
          {"load", pool.load},
          {"decisions", array_of(pool.decisions, decision_json)}};
}

json::object class_json(const scheduler::ClassStatus& status) {
  const std::string_view without_goal = status.share ? "fair-share" : "context";
  return {{"application", status.application},
          {"name", status.name},
          {"kind", status.goal ? "response-time" : without_goal},
          {"share", or_null(status.share)},
          {"goal_ms", status.goal ? json::value(milliseconds_of(*status.goal)) : json::value()},
          {"mean_response_ms", milliseconds_of(status.mean_response)},
          {"completed", status.completed},
          {"thread_ms", milliseconds_of(status.thread_time)}};
}

json::object constraint_json(const scheduler::ConstraintStatus& status) {
  using Kind = scheduler::ConstraintKind;
  const std::string_view of_threads = status.kind == Kind::min_threads ? "min-threads" : "max-threads";
  return {{"application", status.application},
          {"name", status.name},
          {"kind", status.kind == Kind::capacity ? "capacity" : of_threads},
          {"count", or_null(status.count)},
          {"in_use", status.in_use},
          {"waiting", status.waiting}};
}

json::object named_pool_json(const std::shared_ptr<threads::NamedPool>& pool) {
  const threads::NamedPoolStatus status = pool->status();
  return {{"name", pool->name()},
          {"kind", to_string(static_cast<descriptors::PoolKind>(status.settings.kind))},
          {"max_threads", status.settings.max_threads},
          {"current_thread_count", status.current_thread_count},
          {"largest_thread_count", status.largest_thread_count},
          {"active_count", status.active_count},
          {"queue_size", status.queue_size},
          {"blocked_count", status.blocked_count},
          {"task_count", status.task_count},
          {"completed_task_count", status.completed_task_count},
          {"rejected_count", status.rejected_count},
          {"handed_off_count", status.handed_off_count}};
}

json::object event_thread_json(const io::EventLoopStatus& status) {
  return {{"events", status.events},
          {"overstays", status.overstays},
          {"longest_event_ms", milliseconds_of(status.longest_event)},
          {"lag_ms", milliseconds_of(status.last_lag)},
          {"longest_lag_ms", milliseconds_of(status.longest_lag)}};
}

json::object http_json(const http::Counters& counters) {
  return {{"open_connections", counters.open_connections},
          {"accepted_connections", counters.accepted_connections},
          {"refused_connections", counters.refused_connections},
          {"accept_failures", counters.accept_failures},
          {"requests", counters.requests},
          {"bad_requests", counters.bad_requests},
          {"timeouts", counters.timeouts}};
}

json::object library_json(const containers::MappedLibrary& library) {
  return {{"application", library.application},
          {"version", library.version},
          {"file", library.file},
          {"state", library.pinned != nullptr ? "unloading" : "stays-mapped"}};
}

json::object task_json(const threads::TaskSnapshot& task) {
  return {{"application", task.application},
          {"work_manager", task.work_manager},
          {"request", task.request},
          {"age_ms", milliseconds_of(task.age)}};
}

}  // namespace

json::object status_report(domain::RunningDomain& domain, Histograms histograms) {
  domain::Runtime& runtime = domain.runtime();
  const threads::PoolStatus pool = runtime.pool.status();
  const std::vector<ThreadSnapshot> threads = runtime.workers.snapshot();
  const resources::AuthenticatorCounters sign_ins = runtime.authenticator.counters();

  json::object report;
  report["server"] = {{"name", domain.life_cycle().configuration()->domain.server.name},
                      {"version", REEVE_VERSION},
                      {"state", to_string(domain.state())},
                      {"pid", ::getpid()},
                      {"address", domain.address()},
                      {"port", domain.port()},
                      {"scheme", domain.scheme()},
                      {"tls_port", or_null(domain.tls_port())},
                      {"uptime_ms", milliseconds_of(domain.uptime())}};
  report["http"] = http_json(domain.http_counters());
  report["sign_ins"] = {{"users", sign_ins.users},
                        {"waiting", sign_ins.waiting},
                        {"hashed", sign_ins.hashed},
                        {"wrong", sign_ins.wrong},
                        {"too_busy", sign_ins.too_busy}};
  report["pool"] = pool_json(pool, threads);
  report["event_threads"] = array_of(runtime.events.status(), event_thread_json);
  report["work_managers"] = work_managers_json(domain, threads, histograms);
  report["request_classes"] = array_of(pool.classes, class_json);
  report["constraints"] = array_of(pool.constraints, constraint_json);
  report["thread_pools"] = array_of(runtime.limits.pools(), named_pool_json);
  report["data_sources"] = data_sources_report(domain);
  report["queues"] = queues_report(domain);
  report["cluster"] = cluster_report(domain);
  report["applications"] = applications_report(domain);
  report["libraries"] = array_of(runtime.mapped_libraries.entries(), library_json);
  return report;
}

json::array threads_report(domain::RunningDomain& domain, bool only_stuck, bool stacks) {
  json::array all;
  for (const ThreadSnapshot& thread : domain.runtime().workers.snapshot()) {
    const bool is_stuck = thread.state == ThreadState::stuck;
    if ((only_stuck && !is_stuck) || thread.thread_id == ::gettid()) continue;
    json::object row{
        {"name", thread.name}, {"id", thread.thread_id}, {"pool", thread.pool}, {"state", name_of(thread.state)}};
    if (thread.state != ThreadState::idle) {
      for (const auto& field : task_json(thread.task)) row.insert(field);
      row["nested"] = array_of(thread.nested, task_json);
      if (is_stuck || stacks) row["stack"] = array_of(threads::stack_of(thread.thread_id));
    }
    all.push_back(std::move(row));
  }
  return all;
}

}  // namespace reeve::admin
