#include "server/deployment/configuration/changes.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "descriptors/explain.hpp"
#include "descriptors/resolution.hpp"
#include "descriptors/text.hpp"

namespace reeve::deployment {
namespace {

using descriptors::Domain;
using descriptors::Server;

std::string shown(const std::string& text) { return text.empty() ? "none" : text; }
std::string shown(const std::vector<std::string>& texts) { return shown(descriptors::join(texts)); }
std::string shown(const descriptors::Name& name) { return name.value; }
std::string shown(std::integral auto number) { return fmt::format("{}", number); }
std::string shown(std::chrono::seconds span) { return fmt::format("{} s", span.count()); }
std::string shown(std::chrono::milliseconds span) { return fmt::format("{} ms", span.count()); }
template <typename Value>
std::string shown(const std::optional<Value>& value) {
  return value ? shown(*value) : "none";
}

class ChangeList;

void compare_details(ChangeList& list, const std::string& of, const descriptors::WorkManager& before,
                     const descriptors::WorkManager& after);
void compare_details(ChangeList& list, const std::string& of, const descriptors::DataSource& before,
                     const descriptors::DataSource& after);
void compare_details(ChangeList& list, const std::string& of, const descriptors::Destination& before,
                     const descriptors::Destination& after);
void compare_details(ChangeList& /*list*/, const std::string& /*of*/, const auto& /*before*/, const auto& /*after*/) {}

class ChangeList {
 public:
  template <typename Value>
  void setting(std::string_view name, const Value& before, const Value& after) {
    if (before != after) lines.push_back(fmt::format("{}: {} -> {}", name, shown(before), shown(after)));
  }

  /// Says only that it has changed. It is for a value that has no short form, or that holds secrets.
  template <typename Value>
  void section(std::string_view name, const Value& before, const Value& after) {
    if (before != after) lines.push_back(fmt::format("{}: changed", name));
  }

  /// Compares two lists. `title` gives an item's unique name, and `summary` its main values in a few words. Its other
  /// values are compared by compare_details().
  template <typename Items, typename Title, typename Summary>
  void items(const Items& before, const Items& after, Title title, Summary summary) {
    std::map<std::string, const typename Items::value_type*> earlier;
    for (const auto& item : before) earlier[title(item)] = &item;
    for (const auto& item : after) {
      const auto old = earlier.extract(title(item));
      if (!old) {
        lines.push_back(fmt::format("{}: added ({})", title(item), summary(item)));
        continue;
      }
      const std::size_t known = lines.size();
      setting(title(item), summary(*old.mapped()), summary(item));
      compare_details(*this, title(item) + " ", *old.mapped(), item);
      if (lines.size() == known) section(title(item), *old.mapped(), item);
    }
    for (const auto& [name, item] : earlier) lines.push_back(name + ": removed");
  }

  std::vector<std::string> lines;
};

void compare_details(ChangeList& list, const std::string& of, const descriptors::WorkManager& before,
                     const descriptors::WorkManager& after) {
  list.setting(of + "max-queue-wait-millis", before.options.max_queue_wait, after.options.max_queue_wait);
  list.setting(of + "ignore-stuck-threads", before.options.ignore_stuck_threads, after.options.ignore_stuck_threads);
  list.section(of + "work-manager-shutdown-trigger", before.options.shutdown_trigger, after.options.shutdown_trigger);

  const auto key_of = [](const auto& share_by) { return share_by ? share_by->key_text() : ""; };
  list.setting(of + "share-by.key", key_of(before.options.share_by), key_of(after.options.share_by));
  const descriptors::ShareBy earlier = before.options.share_by.value_or(descriptors::ShareBy{});
  const descriptors::ShareBy later = after.options.share_by.value_or(descriptors::ShareBy{});
  list.setting(of + "share-by.max-threads-each", earlier.max_threads_each, later.max_threads_each);
  list.setting(of + "share-by.capacity-each", earlier.capacity_each, later.capacity_each);
}

void compare_details(ChangeList& list, const std::string& of, const descriptors::DataSource& before,
                     const descriptors::DataSource& after) {
  list.setting(of + "jndi-name", descriptors::join(before.jndi_names), descriptors::join(after.jndi_names));
  list.section(of + "url", before.url, after.url);
  list.section(of + "user or password", std::tie(before.user, before.password, before.password_file),
               std::tie(after.user, after.password, after.password_file));
  list.section(of + "properties", before.properties, after.properties);
  list.setting(of + "initial-capacity", before.initial_capacity, after.initial_capacity);
  list.setting(of + "connection-reserve-timeout-seconds", before.reserve_timeout, after.reserve_timeout);
  list.setting(of + "test-connections-on-reserve", before.test_on_reserve, after.test_on_reserve);
  list.setting(of + "seconds-to-trust-an-idle-pool-connection", before.trust_idle_for, after.trust_idle_for);
  list.setting(of + "test-frequency-seconds", before.test_idle_after, after.test_idle_after);
  list.section(of + "test-table-name", before.test_query, after.test_query);
  list.setting(of + "highest-num-waiters", before.max_waiters, after.max_waiters);
  list.section(of + "init-sql", before.init_sql, after.init_sql);
  list.setting(of + "statement-timeout", before.statement_timeout, after.statement_timeout);
  list.setting(of + "max-result-size", before.max_result_size, after.max_result_size);
  list.setting(of + "statement-cache-size", before.statement_cache_size, after.statement_cache_size);
}

void compare_details(ChangeList& list, const std::string& of, const descriptors::Destination& before,
                     const descriptors::Destination& after) {
  list.setting(of + "jndi-name", descriptors::join(before.jndi_names), descriptors::join(after.jndi_names));
  list.section(of + "kind", std::tie(before.kind, before.distributed), std::tie(after.kind, after.distributed));
  list.setting(of + "redelivery-delay", before.redelivery_delay, after.redelivery_delay);
  list.setting(of + "max-redelivery-delay", before.max_redelivery_delay, after.max_redelivery_delay);
  list.setting(of + "time-to-deliver", before.time_to_deliver, after.time_to_deliver);
  list.setting(of + "time-to-live", before.time_to_live, after.time_to_live);
  list.section(of + "expiration-policy", before.expiration_policy, after.expiration_policy);
  list.setting(of + "error-destination", before.error_destination, after.error_destination);
  list.setting(of + "bytes-maximum", before.bytes_maximum, after.bytes_maximum);
  list.setting(of + "maximum-message-size", before.maximum_message_size, after.maximum_message_size);
}

auto titled(std::string_view element) {
  return [element](const auto& item) { return fmt::format("{} {}", element, item.name); };
}

std::string class_summary(const descriptors::RequestClass& request_class) {
  if (request_class.kind == descriptors::Kind::fair_share) return "fair-share " + shown(request_class.fair_share);
  if (request_class.kind == descriptors::Kind::response_time) return "goal " + shown(request_class.goal);
  std::vector<std::string> cases;
  cases.reserve(request_class.cases.size());
  for (const auto& each : request_class.cases) {
    cases.push_back(fmt::format("{}={}", each.user.empty() ? "group:" + each.group : "user:" + each.user,
                                each.request_class.name.value));
  }
  return shown(descriptors::join(cases));
}

std::string constraint_summary(const descriptors::Constraint& constraint) {
  return (constraint.pool ? "data source " + constraint.pool->value : "count " + shown(constraint.count)) +
         (constraint.queue_size ? ", queue-size " + shown(constraint.queue_size) : "");
}

std::string work_manager_summary(const descriptors::WorkManager& manager) {
  std::vector<std::string> parts;
  if (manager.request_class) parts.push_back("class " + manager.request_class->name.value);
  if (manager.min_threads) parts.push_back("minimum " + manager.min_threads->value);
  if (manager.max_threads) parts.push_back("maximum " + manager.max_threads->value);
  if (manager.capacity) parts.push_back("capacity " + manager.capacity->value);
  return parts.empty() ? "no class or constraint" : descriptors::join(parts);
}

/// Compares the settings of the server and of its cluster, and sorts their changes by when they take effect.
class ServerChanges {
 public:
  ServerChanges(const Domain& old, const Domain& now) {
    const Server& before = old.server;
    const Server& after = now.server;
    // Each setting is declared by one line: its name, when a change takes effect, and the path to its member.
    const auto setting = [&](std::string_view name, ChangeList& when, auto... path) {
      when.setting(name, (before.*....*path), (after.*....*path));
    };
    const auto section = [&](std::string_view name, ChangeList& when, auto... path) {
      when.section(name, (before.*....*path), (after.*....*path));
    };
    using descriptors::Administration;
    using descriptors::EventPool;
    using descriptors::OverloadProtection;

    at_restart.section("cluster", old.cluster, now.cluster);
    setting("listen-address", at_restart, &Server::listen_address);
    setting("listen-port", at_restart, &Server::listen_port);
    compare_tls(before.ssl.value_or(descriptors::Ssl{}), after.ssl.value_or(descriptors::Ssl{}));
    setting("accept-backlog", at_restart, &Server::accept_backlog);
    section("web-server", at_once, &Server::web);
    section("tracing", at_once, &Server::tracing);

    setting("self-tuning-thread-pool-size-min", at_once, &Server::pool_size_min);
    setting("self-tuning-thread-pool-size-max", at_once, &Server::pool_size_max);
    setting("idle-thread-timeout-secs", at_once, &Server::idle_thread_timeout);
    section("self-tuning-thread-factory", at_restart, &Server::self_tuning_thread_factory);
    setting("housekeeping-dispatch-policy", at_restart, &Server::housekeeping_dispatch_policy);
    setting("graceful-shutdown-timeout", at_once, &Server::graceful_shutdown_timeout);
    setting("stuck-thread-max-time", at_once, &Server::stuck_thread_max_time);
    setting("stuck-thread-timer-interval", at_once, &Server::stuck_thread_timer_interval);

    setting("shared-capacity-for-work-managers", at_once, &Server::overload, &OverloadProtection::shared_capacity);
    setting("max-timers", at_once, &Server::overload, &OverloadProtection::max_timers);
    setting("max-handles", at_once, &Server::overload, &OverloadProtection::max_handles);
    setting("max-state-memory", at_restart, &Server::overload, &OverloadProtection::max_state_memory);
    section("server-failure-trigger", at_once, &Server::overload, &OverloadProtection::failure_trigger);
    section("failure-action", at_once, &Server::overload, &OverloadProtection::failure_action);

    setting("event-pool size", at_restart, &Server::event_pool, &EventPool::size);
    section("event-pool threads", at_restart, &Server::event_pool, &EventPool::thread_factory);
    setting("overstay-millis", at_once, &Server::event_pool, &EventPool::overstay);

    setting("administration listen-address", at_restart, &Server::administration, &Administration::listen_address);
    setting("administration listen-port", at_restart, &Server::administration, &Administration::listen_port);
    setting("administration ssl-enabled", at_restart, &Server::administration, &Administration::ssl_enabled);
    setting("administrators-group", at_once, &Server::administration, &Administration::administrators_group);
    setting("monitors-group", at_once, &Server::administration, &Administration::monitors_group);
    setting("host-name", at_once, &Server::administration, &Administration::host_names);
    setting("shutdown-delay-secs", at_once, &Server::administration, &Administration::shutdown_delay);
  }

  ChangeList at_once;
  ChangeList at_restart;

 private:
  /// The certificate is compared by its content, in live_changes().
  void compare_tls(const descriptors::Ssl& before, const descriptors::Ssl& after) {
    at_restart.setting("listen-port-enabled", !before.is_only_listener, !after.is_only_listener);
    at_restart.setting("ssl listen-port", before.listen_port, after.listen_port);
  }
};

std::string place_of(const descriptors::Dispatch& dispatch) {
  if (dispatch.pool != nullptr) return "thread pool " + dispatch.name();
  if (dispatch.found_in == descriptors::Scope::built_in) return "the built-in default";
  return fmt::format("{} ({})", dispatch.name(), to_string(dispatch.found_in));
}

}  // namespace

std::vector<std::string> scheduling_changes(const descriptors::Scheduling& old, const descriptors::Scheduling& now) {
  const auto by_kind = [](const auto& item) { return titled(element_name(item.kind))(item); };
  ChangeList list;
  list.items(old.request_classes, now.request_classes, by_kind, class_summary);
  list.items(old.constraints, now.constraints, by_kind, constraint_summary);
  list.items(old.work_managers, now.work_managers, titled("work-manager"), work_manager_summary);
  return std::move(list.lines);
}

std::vector<std::string> live_changes(const Configuration& before, const Configuration& after) {
  const Domain& old = before.domain;
  const Domain& now = after.domain;
  ChangeList list{scheduling_changes(old.scheduling, now.scheduling)};
  list.items(old.thread_pools, now.thread_pools, titled("thread pool"),
             [](const auto& pool) { return describe(pool); });
  list.items(old.data_sources, now.data_sources, titled("data source"),
             [](const auto& source) { return "max-capacity " + shown(source.max_capacity); });
  list.items(old.destinations, now.destinations, titled("destination"), [](const auto& destination) {
    return fmt::format("quota {}, redelivery-limit {}", shown(destination.messages_maximum),
                       shown(destination.redelivery_limit));
  });
  list.items(old.connection_factories, now.connection_factories,
             titled("for beans that start from now on, connection factory"),
             [](const auto& factory) { return "messages-maximum " + shown(factory.messages_maximum); });
  list.items(
      before.users, after.users, [](const auto& user) { return "user " + user.first; },
      [](const auto& user) { return "groups " + shown(descriptors::join(user.second.groups)); });
  list.section("logging", old.logging, now.logging);
  if (before.certificate && after.certificate) {
    list.setting("certificate", before.certificate->summary(), after.certificate->summary());
  }
  std::ranges::move(ServerChanges{old, now}.at_once.lines, std::back_inserter(list.lines));
  return std::move(list.lines);
}

std::vector<std::string> restart_changes(const Domain& old, const Domain& now) {
  return ServerChanges{old, now}.at_restart.lines;
}

void compare_resolutions(const descriptors::Application& application,
                         const std::vector<std::pair<std::string, std::string>>& looked_up, const Domain& before,
                         const Domain& after, std::vector<Move>& moves, descriptors::Diagnostics& diagnostics) {
  descriptors::Diagnostics known;
  descriptors::Diagnostics found;
  const descriptors::Resolution old{application, &before, known};
  const descriptors::Resolution now{application, &after, found};

  std::set<std::pair<std::string, std::string>> known_problems;
  for (const auto& each : known.sorted()) known_problems.emplace(each.location.to_string(), each.message);
  for (const auto& each : found.sorted()) {
    if (!known_problems.contains({each.location.to_string(), each.message})) diagnostics.add(each);
  }

  std::set<std::pair<std::string, std::string>> compared;
  const auto compare = [&](const std::string& module, const std::string& policy, std::string component) {
    compared.emplace(module, policy);
    Move move{application.name, module, std::move(component), place_of(old.find(module, policy)),
              place_of(now.find(module, policy))};
    if (move.from != move.to) moves.push_back(std::move(move));
  };
  for (const descriptors::Component& component : now.components()) {
    if (!component.dispatch_policy && component.kind == descriptors::ComponentKind::bean) continue;
    compare(component.module, component.dispatch_policy.value_or(descriptors::Name{}).value, component.name);
  }
  for (const auto& [module, policy] : looked_up) {
    if (!compared.contains({module, policy})) compare(module, policy, policy.empty() ? "*" : "lookup of " + policy);
  }
}

}  // namespace reeve::deployment
