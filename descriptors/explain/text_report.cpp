#include <fmt/format.h>

#include "descriptors/explain.hpp"
#include "descriptors/explain/work_manager_usage.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors {
namespace {

std::string describe_trigger(const StuckTrigger& trigger) {
  const auto& time = trigger.max_stuck_thread_time;
  return fmt::format("shuts down when {} of its threads are stuck{}{}", trigger.stuck_thread_count,
                     time ? fmt::format(" for {} s", time->count()) : "",
                     trigger.resume_when_unstuck ? ", and resumes when they are free" : "");
}

class TextReport {
 public:
  TextReport(const Domain* domain, std::span<const Resolution> applications) : usage_(domain, applications) {
    for (const Resolution& application : applications) add_application(application);
    if (!usage_.work_managers().empty()) heading("Work managers");
    for (const ResolvedWorkManager* manager : usage_.work_managers()) add_work_manager(*manager);
    if (domain != nullptr) add_domain(*domain);
    if (text_.empty()) text_ = "There are no components, work managers or thread pools here.\n";
  }

  std::string take() { return std::move(text_); }

 private:
  void line(std::size_t depth, std::string_view text) { text_ += fmt::format("{:{}}{}\n", "", depth * 2, text); }

  void heading(std::string_view text) {
    if (!text_.empty()) text_ += '\n';
    line(0, text);
  }

  void add_application(const Resolution& application) {
    if (application.components().empty()) return;
    heading("Application " + application.application());
    for (const Component& component : application.components()) {
      const std::string module = component.module == application.application() ? "" : component.module + "/";
      const Dispatch dispatch = application.dispatch(component.module, component.kind, component.name);
      line(1, fmt::format("{} {}{} -> {}", component.kind_name(), module, component.name, dispatch.name()));
      add_search(component, dispatch);
      if (dispatch.pool != nullptr) {
        line(2, describe(*dispatch.pool));
      } else {
        add_parts(*dispatch.work_manager);
      }
    }
  }

  void add_search(const Component& component, const Dispatch& dispatch) {
    if (const auto& policy = component.dispatch_policy) {
      line(2, fmt::format("{}{}", describe_policy(*policy),
                          dispatch.missing ? " is found nowhere, so the default is used" : ""));
    } else if (component.kind == ComponentKind::bean) {
      line(2, "no dispatch policy: a call stays on its caller's thread, and messages use the default");
    } else {
      line(2, "no dispatch policy, so the default is used");
    }
    if (dispatch.found_in == Scope::built_in) {
      line(2, "the built-in default");
    } else {
      line(2, fmt::format("{} found in the {} ({})", dispatch.pool != nullptr ? "thread pool" : "work manager",
                          to_string(dispatch.found_in), describe_location(dispatch.location())));
    }
    for (const HiddenDefinition& hidden : dispatch.hidden) {
      line(2, fmt::format("hides the {} of that name in the {} ({})", hidden.pool ? "thread pool" : "work manager",
                          to_string(hidden.scope), describe_location(hidden.location)));
    }
  }

  template <typename Part>
  void add_part(std::size_t depth, std::string_view lead, const Part& part, const ResolvedWorkManager& user) {
    std::string text = fmt::format("{}{}", lead, describe(part));
    if (part.defined) text += ", " + describe_location(part.location);
    const std::vector<std::string> shared_with = usage_.shared_with(part.id, user);
    if (!shared_with.empty()) text += "; shared with " + join(shared_with);
    line(depth, text);
  }

  void add_parts(const ResolvedWorkManager& manager) {
    if (manager.request_class) {
      add_part(2, "", *manager.request_class, manager);
      for (const ResolvedCase& item : manager.request_class->cases) {
        std::vector<std::string> caller;
        if (!item.user.empty()) caller.push_back("user " + item.user);
        if (!item.group.empty()) caller.push_back("group " + item.group);
        add_part(3, join(caller) + ": ", item.request_class, manager);
      }
    } else {
      line(2, fmt::format("its own fair share of {}", default_fair_share));
    }
    for (const auto* constraint : {&manager.min_threads, &manager.max_threads, &manager.capacity}) {
      if (*constraint) add_part(2, "", **constraint, manager);
    }
    const WorkManagerOptions& options = manager.options;
    if (options.share_by)
      line(2, describe_share_by(*options.share_by) + ", " + describe_location(options.share_by->location));
    if (options.max_queue_wait) line(2, fmt::format("work waits at most {} ms", options.max_queue_wait->count()));
    if (options.ignore_stuck_threads) line(2, "its threads never count as stuck");
    if (options.shutdown_trigger) line(2, describe_trigger(*options.shutdown_trigger));
  }

  void add_work_manager(const ResolvedWorkManager& manager) {
    line(1,
         fmt::format("{} ({}, {}){}", manager.id.name, describe_scope(manager.id), describe_location(manager.location),
                     manager.targets.empty() ? "" : ", targeted at " + join(manager.targets)));
    add_parts(manager);
    const std::vector<std::string> components = usage_.components_on(manager.id);
    if (!components.empty()) line(2, "runs " + join(components));
  }

  void add_pool(const ThreadPool& pool) {
    line(1, fmt::format("{} ({}{}): {}", pool.name, pool.profile.empty() ? "" : "profile " + pool.profile + ", ",
                        describe_location(pool.location), describe(pool)));
    if (pool.queue_length && pool.core_threads < pool.max_threads) {
      const std::int64_t queue = *pool.queue_length;
      line(2,
           fmt::format("growth starts only when the queue is full, with task {} at once; task {} finds the pool full",
                       pool.core_threads + queue + 1, pool.max_threads + queue + 1));
    }
    if (pool.kind == PoolKind::unbounded) {
      line(2, fmt::format("warning: {}", unbounded_pool_risk));
    }
    if (!pool.thread_factory.name.empty()) line(2, "thread factory " + pool.thread_factory.name);
  }

  void add_domain(const Domain& domain) {
    if (!domain.thread_pools.empty()) heading("Thread pools");
    for (const ThreadPool& pool : domain.thread_pools) add_pool(pool);

    if (!domain.data_sources.empty()) heading("Data sources");
    for (const DataSource& source : domain.data_sources) {
      line(1, fmt::format("{} ({}): {} to {} connections", source.name, describe_location(source.location),
                          source.initial_capacity, source.max_capacity));
    }
    if (!domain.clusters.empty()) heading("Clusters");
    for (const Cluster& cluster : domain.clusters) {
      line(1, fmt::format("{} ({}): {}{}; replicas {}", cluster.name, describe_location(cluster.location),
                          join(cluster.urls), cluster.tls ? " over TLS" : "", cluster.replicas));
    }
    if (!domain.destinations.empty()) heading("Destinations");
    for (const Destination& destination : domain.destinations) {
      std::string text = fmt::format("{}{} {}", destination.distributed ? "distributed " : "",
                                     destination.kind == DestinationKind::queue ? "queue" : "topic", destination.name);
      if (destination.redelivery_limit) {
        text += fmt::format(": redelivery limit {}, then {}", *destination.redelivery_limit,
                            destination.error_destination ? "to " + destination.error_destination->value : "dropped");
      }
      line(1, text);
    }
    if (!domain.app_deployments.empty()) heading("Deployments in config.xml");
    for (const AppDeployment& deployment : domain.app_deployments) {
      line(1, fmt::format("{} from {}{}", deployment.name, deployment.source_path.string(),
                          deployment.targets.empty() ? "" : ", targeted at " + join(deployment.targets)));
    }
    if (!domain.targeted_elsewhere.empty()) heading("Not on the server " + domain.server.name);
    for (const TargetedElsewhere& item : domain.targeted_elsewhere) {
      line(1, fmt::format("{} {}, targeted at {}", item.element, item.name, join(item.targets)));
    }
  }

  WorkManagerUsage usage_;
  std::string text_;
};

}  // namespace

std::string explain_text(const Domain* domain, std::span<const Resolution> applications) {
  return TextReport{domain, applications}.take();
}

}  // namespace reeve::descriptors
