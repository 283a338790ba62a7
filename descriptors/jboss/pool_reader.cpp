#include "descriptors/jboss/pool_reader.hpp"

#include <cmath>
#include <map>

#include <fmt/format.h>

#include "descriptors/jboss/thread_factories.hpp"
#include "descriptors/spelling.hpp"

namespace reeve::descriptors::jboss {

using xml::Element;

namespace {

constexpr int most_threads_in_a_pool = 65'534;

// An attribute in version 2.0, and an element before it.
Element pool_setting(const Element& pool, std::string_view name) {
  const Element attribute = pool.attribute(name);
  const Element element = pool.child(name);
  if (attribute && element) {
    pool.diagnostics().error(element.location(),
                             fmt::format("{} is given both as an attribute and as an element", name));
    element.ignore();
  }
  return attribute.otherwise(element);
}

Element required_pool_setting(const Element& pool, std::string_view name) {
  const Element setting = pool_setting(pool, name);
  if (!setting) pool.diagnostics().error(pool.location(), fmt::format("{} needs {}", pool.label(), name));
  return setting;
}

Element pool_reference(const Element& pool, std::string_view name) {
  const Element setting = pool_setting(pool, name);
  return setting.attribute("name").otherwise(setting);
}

std::optional<std::chrono::nanoseconds> read_keepalive(const Element& element) {
  using namespace std::chrono_literals;
  const auto unit = element.required_attribute("unit").choice<std::chrono::nanoseconds>({{"nanoseconds", 1ns},
                                                                                         {"microseconds", 1us},
                                                                                         {"milliseconds", 1ms},
                                                                                         {"seconds", 1s},
                                                                                         {"minutes", 1min},
                                                                                         {"hours", 1h},
                                                                                         {"days", 24h}});
  // Far enough from overflow to be added to a time point.
  constexpr std::chrono::nanoseconds longest = 100 * 365 * 24h;
  const auto time = element.required_attribute("time").integer(-1, longest / unit.value_or(1ns));
  if (!unit || !time || *time < 0) return std::nullopt;
  return *time * *unit;
}

PoolKind pool_kind(std::string_view element) {
  if (element.starts_with("unbounded")) return PoolKind::unbounded;
  if (element.starts_with("scheduled")) return PoolKind::scheduled;
  return element.ends_with("queueless-thread-pool") ? PoolKind::queueless : PoolKind::bounded;
}

// Follows each chain of hand-offs once, and cuts any that comes back on itself.
void check_handoffs(std::vector<ThreadPool>& pools, const std::vector<WorkManager>& managers,
                    Diagnostics& diagnostics) {
  std::map<std::string_view, ThreadPool*> targets;  // null for a work manager
  for (const WorkManager& manager : managers) targets.emplace(manager.name, nullptr);
  for (ThreadPool& pool : pools) targets.emplace(pool.name, &pool);

  std::map<const ThreadPool*, const ThreadPool*> reached_from;
  for (ThreadPool& start : pools) {
    std::vector<std::string> chain;
    for (ThreadPool* pool = &start; pool != nullptr && reached_from.emplace(pool, &start).second;) {
      std::optional<Name>& handoff = pool->handoff;
      if (!handoff) break;
      chain.push_back(pool->name);
      const auto target = targets.find(handoff->value);
      pool = target == targets.end() ? nullptr : target->second;
      if (target == targets.end()) {
        if (diagnostics.full(Severity::error)) break;
        Nearest nearest{handoff->value};
        for (const auto& [name, known] : targets) nearest.consider(name);
        diagnostics.error(
            handoff->location,
            fmt::format("there is no thread pool or work manager {} to hand off to", quote(handoff->value)),
            nearest.suggestion());
      } else if (const auto seen = reached_from.find(pool); seen != reached_from.end() && seen->second == &start) {
        diagnostics.error(handoff->location,
                          fmt::format("the hand-offs form a loop: {} -> {}", join(chain, " -> "), handoff->value));
        handoff.reset();
      }
    }
  }
}

}  // namespace

void PoolReader::read_factories(const Element& subsystem) {
  for (const Element& element : subsystem.children("thread-factory")) {
    const auto name = factory_names_.admit(element.required_attribute("name").nonempty());
    ThreadFactory factory = read_thread_factory(element);
    if (!name) continue;
    factory.name = name->value;
    factories_.push_back(std::move(factory));
  }
}

void PoolReader::read_threads(const Element& subsystem) {
  const std::string_view uri = subsystem.strict().namespace_uri();
  if (!uri.ends_with(":1.0") && !uri.ends_with(":1.1") && !uri.ends_with(":2.0")) {
    diagnostics_.error(subsystem.location(),
                       fmt::format("{} is an unknown version of the threads subsystem", quote(uri)),
                       "the versions are 1.0, 1.1 and 2.0");
  }
  subsystem.child("properties").leave_unused();
  for (const Element& element : subsystem.children({"bounded-queue-thread-pool", "blocking-bounded-queue-thread-pool",
                                                    "unbounded-queue-thread-pool", "queueless-thread-pool",
                                                    "blocking-queueless-thread-pool", "scheduled-thread-pool"})) {
    read_pool(element, element.required_attribute("name").nonempty(), pool_kind(element.name()),
              element.name().starts_with("blocking"));
  }
}

void PoolReader::read_jca(const Element& subsystem) {
  // From version 1.1 these pools have no attribute for it, and always block.
  const bool blocking = !subsystem.namespace_uri().ends_with(":1.0");
  for (const Element& manager : subsystem.children({"default-workmanager", "workmanager"})) {
    const std::string owner = manager.attribute("name").text_or("");
    for (const Element& element : manager.children({"short-running-threads", "long-running-threads"})) {
      const std::string name =
          manager.name() == "workmanager" ? fmt::format("{}/{}", owner, element.name()) : std::string{element.name()};
      read_pool(element, Name{name, element.location()}, PoolKind::bounded, blocking);
    }
  }
}

void PoolReader::read_ejb(const Element& subsystem) {
  for (const Element& element : subsystem.child("thread-pools").children("thread-pool")) {
    read_pool(element, element.required_attribute("name").nonempty(), PoolKind::unbounded, false);
  }
}

std::optional<int> PoolReader::read_size(const Element& setting, int least, int most) const {
  const Element count = setting.attribute("count");
  const Element per_cpu = setting.attribute("per-cpu");
  if (!per_cpu && !setting.namespace_uri().ends_with(":1.0")) {
    const auto whole = count.otherwise(setting).integer(least, most);
    return whole ? std::optional{static_cast<int>(*whole)} : std::nullopt;
  }
  if (!per_cpu) setting.required_attribute("count");
  const auto fixed = count ? count.decimal() : 0;
  const auto each = per_cpu ? per_cpu.decimal() : 0;
  if (!fixed || !each || (!count && !per_cpu)) return std::nullopt;
  const double sum = std::round(*fixed + *each * cpus_);
  if (sum >= least && sum <= most) return static_cast<int>(sum);
  diagnostics_.error(setting.location(), fmt::format("{} comes to {} on {} CPUs, but it must be from {} to {}",
                                                     setting.label(), sum, cpus_, least, most));
  return std::nullopt;
}

void PoolReader::read_sizes(const Element& element, ThreadPool& pool) const {
  const auto most = read_size(required_pool_setting(element, "max-threads"), 1, most_threads_in_a_pool);
  pool.core_threads = pool.max_threads = most.value_or(1);
  if (pool.kind != PoolKind::bounded) return;
  pool.queue_length = read_size(required_pool_setting(element, "queue-length"), 1, xml::int_max).value_or(1);
  const Element core = pool_setting(element, "core-threads");
  pool.core_threads = read_size(core, 0, most_threads_in_a_pool).value_or(pool.max_threads);
  if (most && pool.core_threads > *most) {
    diagnostics_.warning(
        core.location(),
        fmt::format("core-threads is above max-threads, which is raised from {} to {}", *most, pool.core_threads));
  }
  pool.max_threads = std::max(pool.max_threads, pool.core_threads);
  element.attribute("allow-core-timeout").read(pool.allow_core_timeout);
}

void PoolReader::read_pool(const Element& element, const std::optional<Name>& name, PoolKind kind, bool blocking) {
  ThreadPool pool{.name = name ? name->value : "",
                  .location = element.strict().location(),
                  .profile = profile_,
                  .kind = kind,
                  .blocking = blocking};
  read_sizes(element, pool);
  const Element keepalive = element.child("keepalive-time");
  pool.keepalive = read_keepalive(keepalive);
  pool.thread_factory =
      find_thread_factory(pool_reference(element, "thread-factory"), factories_)
          .value_or(ThreadFactory{.group_name = pool.name + "-threads", .thread_name_pattern = "%G - %t"});
  if (kind == PoolKind::bounded || kind == PoolKind::queueless) {
    element.attribute("blocking").read(pool.blocking);
    pool.handoff = pool_reference(element, "handoff-executor").nonempty();
    if (pool.handoff && pool.blocking) {
      diagnostics_.warning(pool.handoff->location, "a blocking pool waits for room, and never hands off");
      pool.handoff.reset();
    }
  } else {
    keepalive.leave_unused();  // all its threads are core threads
  }
  element.child("properties").leave_unused();
  if (!name) return;
  // JBoss lets pools of different kinds share a name. That is an error here, but each can still be explained.
  pool_names_.claim(*name);
  pools_.push_back(std::move(pool));
}

void PoolReader::finish(Domain& domain) {
  check_handoffs(pools_, domain.scheduling.work_managers, diagnostics_);
  std::ranges::copy(factories_, std::back_inserter(domain.thread_factories));
  std::ranges::move(pools_, std::back_inserter(domain.thread_pools));
}

}  // namespace reeve::descriptors::jboss
