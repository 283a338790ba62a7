#include "server/admin/why/executor_answers.hpp"

#include <chrono>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "descriptors/explain.hpp"

namespace reeve::admin {
namespace {

using scheduler::Limit;

/// The remedy for a constraint that is full.
std::string raise(const std::optional<descriptors::ResolvedConstraint>& constraint, std::string_view setting) {
  if (!constraint) return {};
  const descriptors::Identity& id = constraint->id;
  if (!constraint->data_source.empty() && setting == "count") {
    return fmt::format("raise the max-capacity of data source {}, and run 'reeve reload'", constraint->data_source);
  }
  const std::string change = fmt::format("raise the {} of {} ({})", setting, id.name, constraint->location.to_string());
  std::string command = fmt::format("{}: reeve config set {} {} {}=N", change, element_name(id.kind), id.name, setting);
  if (id.scope == descriptors::Scope::domain) return command;
  return fmt::format("{} --application {}", command, id.application);
}

/// The remedy for a limit of share-by.
std::string raise_each(const descriptors::ResolvedWorkManager& manager, std::string_view setting) {
  const std::string change =
      fmt::format("raise the {} of {} ({})", setting, manager.id.name, manager.location.to_string());
  if (manager.id.scope != descriptors::Scope::domain) return change + ", and redeploy";
  return fmt::format("{}: reeve config set work-manager {} share-by.{}=N", change, manager.id.name, setting);
}

std::string key_phrase(const std::string& key) { return key.empty() ? "no key" : fmt::format("key '{}'", key); }

/// Returns more lines for an answer's reason, or nothing if no key has work.
std::string heaviest_keys_text(const threads::ExecutorCounters& counters) {
  if (counters.active_keys == 0) return {};
  std::string text = fmt::format("\nKeys that have work: {}. The heaviest:", counters.active_keys);
  for (const scheduler::KeyStatus& key : counters.heaviest_keys) {
    if (key.pending + key.executing + key.deferred == 0) break;
    text += fmt::format("\n{}: {} running, {} waiting, {} deferred, {} refused.", key_phrase(key.key), key.executing,
                        key.pending, key.deferred, key.rejected);
  }
  return text;
}

/// Returns the reason and the remedy.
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
    case Limit::capacity_each:
      return {fmt::format("New work with {} is refused: it has {} places in use, its capacity-each.",
                          key_phrase(found.key), use),
              raise_each(manager, "capacity-each")};
    case Limit::key_reserve:
      return {fmt::format("New work with {} is refused: it has {} places of capacity {}, and the last ones are kept "
                          "for other keys.",
                          key_phrase(found.key), use, found.constraint),
              raise(manager.capacity, "count")};
    case Limit::max_threads_each:
      return {fmt::format("Work with {} waits: it has {} threads in use, its max-threads-each.", key_phrase(found.key),
                          use),
              raise_each(manager, "max-threads-each")};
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
    case Limit::data_source:
      return {
          fmt::format("Work waits: it needs data source {}, and {} running requests already keep its {} connections "
                      "busy.",
                      found.constraint, found.in_use, found.allowed),
          fmt::format("more threads would not help; raise the max-capacity of data source {}, or hold its "
                      "connections for less time",
                      found.constraint)};
    case Limit::memory:
      return {"Work waits: too little memory is free for another thread.", "free memory, or add some"};
    case Limit::thread_failure:
      return {"Work waits: the system would not give another thread.", "raise 'ulimit -u', or the unit's TasksMax"};
    case Limit::none: break;
  }
  return {std::string{nothing_holds_it_back}, ""};
}

/// The console can edit only what config.xml declares.
std::optional<RemedyAction> action_for(Limit limit, const descriptors::ResolvedWorkManager& manager) {
  if (limit == Limit::shut_down) return RemedyAction{"threads"};
  if ((limit == Limit::capacity_each || limit == Limit::max_threads_each) &&
      manager.id.scope == descriptors::Scope::domain) {
    return RemedyAction{"edit", manager.id.name, "work-manager"};
  }
  const bool is_capacity = limit == Limit::capacity || limit == Limit::key_reserve;
  if (!is_capacity && limit != Limit::queue_size && limit != Limit::max_threads) return std::nullopt;
  const auto& constraint = is_capacity ? manager.capacity : manager.max_threads;
  if (!constraint || constraint->id.scope != descriptors::Scope::domain) return std::nullopt;
  return RemedyAction{"edit", constraint->id.name, std::string{element_name(constraint->id.kind)}};
}

void diagnose(Answer& answer, const threads::WorkManager& instance, const descriptors::ResolvedWorkManager& manager,
              const void* component) {
  const threads::Diagnosis found = instance.why(component);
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
  answer.action = action_for(found.limit, manager);
  const bool is_full =
      found.limit == Limit::capacity || found.limit == Limit::queue_size || found.limit == Limit::shared_capacity;
  if (is_full && manager.options.share_by) {
    answer.reason += " A key that holds less still gets the place of a waiting request of the key that holds most.";
  }
  if (found.deferred > 0) {
    answer.reason += fmt::format(" Deferred requests hold {} of the places until they are answered.", found.deferred);
    answer.remedy = "answer the deferred requests sooner, or " + answer.remedy;
  }
}

void diagnose(Answer& answer, const threads::PoolExecutor& executor, const descriptors::ThreadPool& pool) {
  answer.kind = "pool";
  answer.location = pool.location;
  answer.subject = fmt::format("thread pool {} ({}): {}", pool.name, pool.location.to_string(), describe(pool));
  answer.reason = nothing_holds_it_back;
  const threads::PoolWhy found = executor.why();
  if (found.limit == threads::PoolLimit::none) return;

  if (found.limit == threads::PoolLimit::core_threads) {
    answer.limit = "core-threads";
    answer.reason =
        fmt::format("Work waits: the pool grows past its {} core threads only when its queue of {} is full.",
                    found.policy.core_threads, found.policy.queue_length);
    answer.remedy = "raise core-threads, or lower queue-length";
  } else if (found.limit == threads::PoolLimit::reserve) {
    answer.limit = "reserve";
    answer.reason = fmt::format("Work waits: the rest of the pool's {} threads are kept for other applications.",
                                found.policy.max_threads);
    answer.remedy = "raise max-threads, or give this application a pool of its own";
  } else if (found.limit == threads::PoolLimit::max_threads) {
    answer.limit = "max-threads";
    answer.reason = fmt::format("Work waits: all {} threads are in use.", found.policy.max_threads);
    answer.remedy = "raise max-threads";
  } else {
    const std::string without_blocking = pool.handoff ? "goes to " + pool.handoff->value : "is refused";
    answer.limit = "pool-full";
    answer.reason = fmt::format("New work {}: the pool is full.", pool.blocking ? "waits for room" : without_blocking);
    answer.remedy = pool.queue_length ? "raise max-threads or queue-length" : "raise max-threads";
    if (executor.counters().deferred > 0)
      answer.reason += " Deferred requests keep their places until they are answered.";
  }
  for (const auto& holder : found.holders) answer.holders.push_back({holder.application, pool.name, holder.executing});
}

}  // namespace

Answer executor_answer(const deployment::ExecutorInfo& info, const void* component) {
  Answer answer;
  if (info.pool) {
    diagnose(answer, static_cast<const threads::PoolExecutor&>(*info.executor), *info.pool);
  } else {
    diagnose(answer, *info.as_work_manager(), info.work_manager.value_or(descriptors::ResolvedWorkManager{}),
             component);
    if (!info.work_manager) answer.subject = "the built-in work manager " + info.executor->name();
  }
  answer.name = info.executor->name();
  answer.application = info.executor->application();
  const threads::ExecutorCounters counters = info.executor->counters();
  // Under load a limit is full at one moment and free at the next, so the diagnosis alone could miss a long queue.
  if (answer.is_clear() && counters.oldest_wait > std::chrono::seconds{1}) {
    answer.limit = "queued";
    answer.reason = fmt::format("Work waits for its turn, the oldest for {:.1f} s, though no limit is full just now.",
                                to_seconds(counters.oldest_wait));
    answer.remedy = "ask again, and look for the busiest work managers with 'reeve top'";
  }
  const std::string deferred = counters.deferred > 0 ? fmt::format(", {} deferred", counters.deferred) : "";
  answer.reason += fmt::format(" It has {} running{} and {} waiting.", counters.executing, deferred, counters.pending);
  answer.reason += heaviest_keys_text(counters);
  return answer;
}

std::optional<Answer> stuck_threads_answer(const threads::Executor& executor, const ThreadUse& threads) {
  if (threads.stuck == 0) return std::nullopt;
  const std::string& application = executor.application();
  return Answer{.kind = "work-manager",
                .name = executor.name(),
                .application = application,
                .subject = fmt::format("the threads of {} under {}", application.empty() ? "the server" : application,
                                       executor.name()),
                .limit = "stuck-threads",
                .reason = fmt::format("{} of {} are stuck, and a new request may get stuck in the same place.",
                                      threads.stuck, threads.busy),
                .remedy = "find what they wait for with 'reeve threads --stuck'",
                .action = RemedyAction{"threads"}};
}

}  // namespace reeve::admin
