#include <fmt/format.h>

#include "descriptors/explain.hpp"
#include "descriptors/explain/work_manager_usage.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors {

std::string describe(const ResolvedClass& request_class) {
  const std::string& name = request_class.id.name;
  if (!request_class.defined) return fmt::format("request class {} (undefined)", name);
  if (request_class.id.kind == Kind::context) return fmt::format("a class chosen by the caller ({})", name);
  if (request_class.goal) return fmt::format("a goal of {} ms ({})", request_class.goal->count(), name);
  return fmt::format("{}fair share {} ({})", request_class.id.kind == Kind::response_time ? "no goal, so " : "",
                     request_class.fair_share, name);
}

std::string describe(const ResolvedConstraint& constraint) {
  const Identity& id = constraint.id;
  if (!constraint.defined) return fmt::format("{} {} (undefined)", element_name(id.kind), id.name);
  const std::string name =
      constraint.pool.empty() ? id.name : fmt::format("{}, from the data source {}", id.name, constraint.pool);
  if (!constraint.count) {
    return fmt::format("{} {} ({})", constraint.pool.empty() ? "no" : "an unknown", element_name(id.kind), name);
  }
  const int count = *constraint.count;
  if (id.kind == Kind::capacity) return fmt::format("capacity {} ({})", count, name);
  const std::string waiting = constraint.queue_size ? fmt::format(" and {} waiting", *constraint.queue_size) : "";
  return fmt::format("at {} {} thread{}{} ({})", id.kind == Kind::min_threads ? "least" : "most", count,
                     count == 1 ? "" : "s", waiting, name);
}

std::string describe_location(const Location& location) {
  return location.to_string() + (location.from_plan() ? ", from the plan" : "");
}

std::string describe_policy(const Name& policy) {
  return fmt::format("dispatch policy {} ({}{})", policy.value, describe_location(policy.location),
                     is_from_code(policy) ? ", from the code" : "");
}

std::string describe_share_by(const ShareBy& share_by) {
  std::string text = "shared by " + share_by.key_text();
  if (const auto most = share_by.max_threads_each)
    text += fmt::format(", at most {} thread{} each", *most, most == 1 ? "" : "s");
  if (share_by.capacity_each) text += fmt::format(", capacity {} each", *share_by.capacity_each);
  return text;
}

std::string describe(const ResolvedWorkManager& work_manager) {
  std::vector<std::string> parts{work_manager.request_class
                                     ? describe(*work_manager.request_class)
                                     : fmt::format("its own fair share of {}", default_fair_share)};
  for (const auto* constraint : {&work_manager.min_threads, &work_manager.max_threads, &work_manager.capacity}) {
    if (*constraint) parts.push_back(describe(**constraint));
  }
  if (parts.size() == 1) parts.emplace_back("no constraints");
  if (work_manager.options.share_by) parts.push_back(describe_share_by(*work_manager.options.share_by));
  return join(parts, "; ");
}

std::string describe(const ThreadPool& pool) {
  std::string text = fmt::format("{}, ", to_string(pool.kind));
  if (pool.core_threads < pool.max_threads) text += fmt::format("{} to ", pool.core_threads);
  text += fmt::format("{} thread{}", pool.max_threads, pool.max_threads == 1 ? "" : "s");
  if (pool.queue_length) text += fmt::format(", a queue of {}", *pool.queue_length);
  if (pool.kind == PoolKind::unbounded || pool.kind == PoolKind::scheduled) return text;
  if (pool.handoff) return text + "; when full it hands off to " + pool.handoff->value;
  return text + (pool.blocking ? "; when full it blocks" : "; when full it rejects");
}

}  // namespace reeve::descriptors
