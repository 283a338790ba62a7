// The field tables of the pools, the work managers, the request classes and the constraints.

#include "server/admin/api/replies.hpp"
#include "server/admin/reports/status_fields.hpp"

namespace reeve::admin {
namespace {

std::string_view word_for(ExecutorStatus::Kind kind) {
  if (kind == ExecutorStatus::Kind::daemon) return "daemon";
  return kind == ExecutorStatus::Kind::pool ? "pool" : "work-manager";
}

std::string_view word_for(ExecutorStatus::State state) {
  if (state == ExecutorStatus::State::removed) return "removed";
  return state == ExecutorStatus::State::shut_down ? "shut-down" : "running";
}

std::string_view word_for(scheduler::ConstraintKind kind) {
  if (kind == scheduler::ConstraintKind::capacity) return "capacity";
  return kind == scheduler::ConstraintKind::min_threads ? "min-threads" : "max-threads";
}

std::string_view kind_of(const scheduler::ClassStatus& request_class) {
  if (request_class.goal) return "response-time";
  return request_class.share ? "fair-share" : "context";
}

void decision_fields(FieldWriter& fields, const scheduler::SizingDecision& decision) {
  fields.plain("reason", describe(decision.reason));
  fields.plain("times", decision.times);
  fields.plain("ago_ms", milliseconds_of(Clock::now() - decision.last));
  fields.plain("threads", decision.threads);
  fields.plain("load", decision.load);
}

/// Clients choose the keys, so these fields have no metrics.
void key_fields(FieldWriter& fields, const scheduler::KeyStatus& key) {
  fields.plain("key", key.key);
  fields.plain("pending", key.pending);
  fields.plain("executing", key.executing);
  fields.plain("deferred", key.deferred);
  fields.plain("rejected", key.rejected);
  fields.plain("thread_ms", milliseconds_of(key.thread_time));
}

}  // namespace

void self_tuning_fields(FieldWriter& fields, const SelfTuningStatus& status) {
  const threads::PoolStatus& pool = status.pool;
  fields.gauge("threads", pool.threads, "Threads of the self-tuning pool");
  fields.gauge({"idle", "idle_threads"}, pool.idle, "Threads without work");
  fields.gauge({"busy", "busy_threads"}, pool.busy, "Threads with work");
  fields.gauge({"hogging", "hogging_threads"}, status.threads.hogging, "Threads that have held one request for long");
  fields.gauge({"stuck", "stuck_threads"}, status.threads.stuck, "Threads past stuck-thread-max-time");
  fields.gauge("queued", pool.queued, "Requests that wait for a thread");
  fields.counter("completed", pool.completed, "Requests completed");
  fields.setting({"min", "min_threads"}, pool.settings.min_threads, "Fewest threads that the pool keeps");
  fields.setting({"max", "max_threads"}, pool.settings.max_threads, "Most threads that the pool may have");
  fields.setting("shared_capacity", pool.settings.shared_capacity, "Most requests that all work managers may hold");
  fields.gauge("cpus", pool.cpus, "CPUs that the server may use");
  fields.gauge("load", pool.load, "CPUs that the running work wants");
  fields.array("decisions", "", pool.decisions, decision_fields);
}

void executor_fields(FieldWriter& fields, const ExecutorStatus& executor) {
  fields.label("application", executor.application);
  if (executor.declaration) {
    fields.label("module", executor.declaration->module);
    fields.plain("scope", executor.declaration->scope);
    fields.plain("settings", executor.declaration->settings);
    fields.plain("request_class", or_null(executor.declaration->request_class));
  }
  fields.label({"name", "work_manager"}, executor.name);
  fields.label("version", executor.version);
  fields.plain("kind", word_for(executor.kind));
  fields.state(word_for(executor.state), "1 for the state that the instance is in");

  const threads::ExecutorCounters& counters = executor.counters;
  fields.gauge("pending", counters.pending, "Requests that wait");
  fields.gauge("executing", counters.executing, "Requests that run");
  fields.gauge("deferred", counters.deferred, "Requests that hold no thread and have yet to be answered");
  fields.gauge({"stuck", "stuck_threads"}, executor.threads.stuck, "Stuck threads");
  fields.counter("completed", counters.completed, "Requests completed");
  fields.counter("rejected", counters.rejected, "Requests refused");
  fields.counter("abandoned", counters.abandoned, "Requests whose client left while they waited");
  fields.counter("expired", counters.expired, "Requests past max-queue-wait-millis");
  fields.setting("longest_wait_ms", counters.longest_wait, "The longest wait for a thread");
  fields.setting("oldest_wait_ms", counters.oldest_wait, "How long the oldest waiting request has waited so far");
  fields.gauge("running_ms", executor.threads.running_time, "Time so far of the requests that run, in all");
  fields.histogram({"wait_ms", "queue_wait_seconds"}, counters.wait_time, counters.waits,
                   "Time from admission to a thread");
  fields.histogram({"thread_ms", "thread_time_seconds"}, counters.thread_time, counters.thread_times,
                   "Time on a thread");
  fields.gauge("active_keys", counters.active_keys, "Keys of share-by that have requests");
  fields.array("heaviest_keys", "", counters.heaviest_keys, key_fields);
}

void request_class_fields(FieldWriter& fields, const scheduler::ClassStatus& request_class) {
  fields.label("application", request_class.application);
  fields.label({"name", "request_class"}, request_class.name);
  fields.label("kind", kind_of(request_class));
  fields.setting("share", request_class.share, "The configured fair share");
  fields.setting("goal_ms", request_class.goal, "The configured response time");
  fields.setting("mean_response_ms", request_class.mean_response, "Recent response time, wait included");
  fields.counter("completed", request_class.completed, "Requests completed");
  fields.counter({"thread_ms", "thread_time_seconds"}, request_class.thread_time, "Time on threads");
}

void constraint_fields(FieldWriter& fields, const scheduler::ConstraintStatus& constraint) {
  fields.label("application", constraint.application);
  fields.label({"name", "constraint"}, constraint.name);
  fields.label("kind", word_for(constraint.kind));
  fields.gauge({"count", "limit"}, constraint.count, "The count that holds now");
  fields.gauge("in_use", constraint.in_use, "Requests that run, and for a capacity those that wait or are deferred");
  fields.gauge("waiting", constraint.waiting, "Requests that wait");
}

void thread_pool_fields(FieldWriter& fields, const ThreadPoolStatus& status) {
  const threads::NamedPoolStatus& pool = status.pool;
  fields.label({"name", "thread_pool"}, status.name);
  fields.plain("kind", to_string(static_cast<descriptors::PoolKind>(pool.settings.kind)));
  fields.setting("max_threads", pool.settings.max_threads, "Most threads that the pool may have");
  fields.gauge({"current_thread_count", "threads"}, pool.current_thread_count, "Threads");
  fields.gauge({"largest_thread_count", "largest_threads"}, pool.largest_thread_count, "Most threads that it has had");
  fields.gauge({"active_count", "active_threads"}, pool.active_count, "Threads with work");
  fields.gauge({"stuck", "stuck_threads"}, status.threads.stuck, "Threads past stuck-thread-max-time");
  fields.gauge({"queue_size", "queued"}, pool.queue_size, "Tasks in the queue");
  fields.gauge({"blocked_count", "blocked"}, pool.blocked_count, "Tasks that wait for room");
  fields.counter({"task_count", "tasks"}, pool.task_count, "Tasks accepted");
  fields.counter({"completed_task_count", "completed"}, pool.completed_task_count, "Tasks completed");
  fields.counter({"rejected_count", "rejected"}, pool.rejected_count, "Tasks refused");
  fields.counter({"handed_off_count", "handed_off"}, pool.handed_off_count, "Tasks handed off");
}

}  // namespace reeve::admin
