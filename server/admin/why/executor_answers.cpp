#include <fmt/format.h>

#include "descriptors/explain.hpp"
#include "server/admin/why/answer.hpp"

namespace reeve::admin {
namespace {

using scheduler::Limit;

std::string raise(const std::optional<descriptors::ResolvedConstraint>& constraint, std::string_view setting) {
  if (!constraint) return {};
  const descriptors::Identity& id = constraint->id;
  if (!constraint->data_source.empty() && setting == "count") {
    return fmt::format("raise the max-capacity of data source {}, and run 'reeve reload'", constraint->data_source);
  }
  const std::string change = fmt::format("raise the {} of {} ({})", setting, id.name, constraint->location.to_string());
  if (id.scope != descriptors::Scope::domain) return change + ", and redeploy";
  return fmt::format("{}: reeve config set {} {} {}=N", change, element_name(id.kind), id.name, setting);
}

/// The reason and the remedy.
std::pair<std::string, std::string> words_for(const threads::Diagnosis& found,
                                              const descriptors::ResolvedWorkManager& manager) {
  const std::string use = fmt::format("{} of {}", found.in_use, found.allowed);
  const std::string minimum_or_ceiling =
      "if those threads wait for this work, give its work manager a min-threads-constraint; else raise "
      "self-tuning-thread-pool-size-max, or give the holders a max-threads-constraint";
  switch (found.limit) {
    case Limit::stopped: return {"New work is refused: its application is stopping.", ""};
    case Limit::shut_down:
      return {"New work is refused: stuck threads have tripped its work-manager-shutdown-trigger.",
              manager.options.shutdown_trigger && !manager.options.shutdown_trigger->resume_when_unstuck
                  ? "resume-when-unstuck is false, so stop and start the application"
                  : "find what they wait for with 'reeve threads --stuck'"};
    case Limit::capacity:
      return {fmt::format("New work is refused: capacity {} is full, at {}.", found.constraint, use),
              raise(manager.capacity, "count")};
    case Limit::queue_size:
      return {fmt::format("New work is refused: the queue behind {} is full, at {}.", found.constraint, use),
              raise(manager.max_threads, "queue-size")};
    case Limit::shared_capacity:
      return {fmt::format("New work is refused: the server's shared capacity is full, at {}.", use),
              "raise shared-capacity-for-work-managers, or give this work manager a higher share than the holders'"};
    case Limit::max_threads:
      return {fmt::format("Work waits: max-threads-constraint {} has {} threads in use.", found.constraint, use),
              raise(manager.max_threads, "count")};
    case Limit::ceiling:
      return {fmt::format("Work waits: the pool has {} threads in use, its maximum.", use), minimum_or_ceiling};
    case Limit::reserve:
      return {
          fmt::format("Work waits: the pool has {} threads in use, and keeps the rest for other applications.", use),
          minimum_or_ceiling};
    case Limit::cpus:
      return {fmt::format("Work waits: the running work wants {} CPUs, and there are {}.", found.in_use, found.allowed),
              "more threads would not help; a higher fair-share gives it more of the CPUs"};
    case Limit::memory:
      return {"Work waits: too little memory is free for another thread.", "free memory, or add some"};
    case Limit::thread_failure:
      return {"Work waits: the system would not give another thread.", "raise 'ulimit -u', or the unit's TasksMax"};
    case Limit::none: break;
  }
  return {"Nothing holds it back.", ""};
}

void diagnose(Answer& answer, const threads::WorkManager& instance, const descriptors::ResolvedWorkManager& manager) {
  const threads::Diagnosis found = instance.why();
  answer.kind = "work-manager";
  answer.location = manager.location;
  answer.subject = manager.id.scope == descriptors::Scope::built_in
                       ? "the built-in default work manager"
                       : fmt::format("work manager {} of the {} ({})", manager.id.name, to_string(manager.id.scope),
                                     manager.location.to_string());
  answer.subject += ": " + describe(manager);
  answer.limit = name_of(found.limit);
  answer.constraint = found.constraint;
  answer.holders = found.holders;
  std::tie(answer.reason, answer.remedy) = words_for(found, manager);
}

void diagnose(Answer& answer, const threads::NamedPool* running, const descriptors::ThreadPool& pool) {
  answer.kind = "pool";
  answer.location = pool.location;
  answer.subject = fmt::format("thread pool {} ({}): {}", pool.name, pool.location.to_string(), describe(pool));
  answer.reason = "Nothing holds it back.";
  const threads::PoolWhy found =
      running != nullptr ? running->why() : threads::PoolWhy{.policy = threads::PoolPolicy{{}}};
  if (found.limit == threads::PoolLimit::none) return;

  if (found.limit == threads::PoolLimit::core_threads) {
    answer.limit = "core-threads";
    answer.reason =
        fmt::format("Work waits: the pool grows past its {} core threads only when its queue of {} is full.",
                    found.policy.core_threads, found.policy.queue_length);
    answer.remedy = "raise core-threads, or lower queue-length";
  } else if (found.limit == threads::PoolLimit::max_threads) {
    answer.limit = "max-threads";
    answer.reason = fmt::format("Work waits: all {} threads are in use.", found.policy.max_threads);
    answer.remedy = "raise max-threads";
  } else {
    const std::string without_blocking = pool.handoff ? "goes to " + pool.handoff->value : "is refused";
    answer.limit = "pool-full";
    answer.reason = fmt::format("New work {}: the pool is full.", pool.blocking ? "waits for room" : without_blocking);
    answer.remedy = pool.queue_length ? "raise max-threads or queue-length" : "raise max-threads";
  }
  for (const auto& holder : found.holders) answer.holders.push_back({holder.application, pool.name, holder.executing});
}

}  // namespace

Answer answer_for(const deployment::ExecutorInfo& instance, const deployment::SharedLimits& limits) {
  Answer answer;
  if (instance.pool) {
    diagnose(answer, limits.find_pool(instance.pool->name).get(), *instance.pool);
  } else {
    diagnose(answer, *instance.as_work_manager(), *instance.work_manager);
  }
  answer.name = instance.executor->name();
  answer.application = instance.executor->application();
  const threads::ExecutorCounters counters = instance.executor->counters();
  answer.reason += fmt::format(" It has {} running and {} waiting.", counters.executing, counters.pending);
  return answer;
}

Answer answer_for(const resources::DataSourceStatus& source) {
  Answer answer{.kind = "data-source",
                .name = source.name,
                .subject = "data source " + source.name + (source.url.empty() ? "" : " (" + source.url + ")"),
                .reason = fmt::format("{} of {} connections are in use, and {} wait for one.", source.holders.size(),
                                      source.max_capacity, source.waiting)};
  if (source.state != resources::DataSourceStatus::State::running) {
    answer.limit = name_of(source.state);
    answer.reason = fmt::format("It is {}: {}", answer.limit, source.reason);
  } else if (source.holders.size() >= source.max_capacity) {
    answer.limit = "max-capacity";
    answer.remedy = "raise its max-capacity; a max-threads-constraint that names it keeps the waiters off the threads";
    for (const auto& holder : source.holders) {
      answer.reason += fmt::format("\nHeld for {:.1f} s by {}.", to_seconds(holder.age), holder.label);
    }
  }
  return answer;
}

Answer answer_for(const resources::DestinationStatus& destination, const containers::ConsumerReport* consumer) {
  Answer answer{.kind = "queue",
                .name = destination.name,
                .subject = fmt::format("{}, with {} waiting and {} being handled", destination.name,
                                       destination.backlog.depth, destination.backlog.in_flight),
                .reason = "Nothing holds it back."};
  if (!destination.trouble.empty()) {
    answer.limit = "broker";
    answer.reason = "The cluster's broker fails it: " + destination.trouble;
    answer.remedy = "bring the NATS servers back; the consumers then resume by themselves";
  } else if (destination.paused) {
    answer.limit = "paused";
    answer.reason = "Delivery is paused.";
    answer.remedy = "reeve queue resume " + destination.name;
  } else if (consumer == nullptr) {
    answer.limit = "no-consumer";
    answer.reason = "Nothing consumes it.";
    answer.remedy = "start an application with a message-driven bean or a listener for it";
  } else if (const resources::ConsumerStatus& status = consumer->status; status.consuming >= status.limit) {
    const bool by_default = consumer->limited_by == "default";
    answer.limit = "consumers";
    answer.constraint = consumer->limited_by;
    answer.reason =
        fmt::format("{} handles {} at once under {}, {}.", status.label, status.limit, consumer->work_manager,
                    by_default ? "the default for a work manager without a max-threads-constraint"
                               : fmt::format("as its {} says", consumer->limited_by));
    answer.remedy = by_default ? "give that work manager a max-threads-constraint" : "raise its " + answer.constraint;
  } else if (status.waiting > 0 || !status.held_back.empty()) {
    answer.limit = "work-manager";
    answer.reason = fmt::format("{} is held back under {}{}{}.", status.label, consumer->work_manager,
                                status.held_back.empty() ? "" : ": ", status.held_back);
    answer.remedy = "ask 'reeve why " + consumer->work_manager + "'";
  }
  return answer;
}

}  // namespace reeve::admin
