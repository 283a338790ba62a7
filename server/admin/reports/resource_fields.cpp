#include "server/admin/reports/reports.hpp"
#include "server/resources/cluster/work_exchange.hpp"

namespace reeve::admin {
namespace {

json::object consumer_json(const containers::ConsumerReport& consumer) {
  const resources::ConsumerStatus& status = consumer.status;
  return {{"name", status.label},          {"work_manager", consumer.work_manager},
          {"consuming", status.consuming}, {"waiting", status.waiting},
          {"limit", status.limit},         {"limited_by", consumer.limited_by},
          {"paused", status.paused},       {"held_back", status.held_back},
          {"handled", status.handled},     {"failed", status.failed}};
}

json::object subscription_json(const resources::SubscriptionStatus& subscription) {
  return {{"name", subscription.name}, {"durable", subscription.durable}, {"depth", subscription.backlog.depth}};
}

json::object data_source_json(const resources::DataSourceStatus& status) {
  const auto holder_json = [](const resources::DataSourceStatus::Holder& holder) {
    return json::object{{"holder", holder.label}, {"age_ms", to_milliseconds(holder.age)}};
  };
  return {{"name", status.name},
          {"jndi_names", array_of(status.jndi_names)},
          {"url", status.url},
          {"state", name_of(status.state)},
          {"reason", status.reason},
          {"max_capacity", status.max_capacity},
          {"in_use", status.holders.size()},
          {"idle", status.idle},
          {"waiting", status.waiting},
          {"holders", array_of(status.holders, holder_json)},
          {"leases", status.leases},
          {"timeouts", status.timeouts},
          {"connects", status.connects},
          {"failed_connects", status.failed_connects}};
}

}  // namespace

json::array queues_report(domain::RunningDomain& domain) {
  std::map<std::string, json::array> consumers;
  for (const deployment::VersionRef& version : domain.life_cycle().table().versions()) {
    for (const auto& each : version->application().consumers())
      consumers[each.destination].push_back(consumer_json(each));
  }
  return array_of(domain.runtime().broker.status(), [&](const resources::DestinationStatus& status) {
    return json::object{{"name", status.name},
                        {"jndi_names", array_of(status.jndi_names)},
                        {"kind", status.kind == resources::DestinationKind::queue ? "queue" : "topic"},
                        {"configured", status.configured},
                        {"subject", status.subject},
                        {"trouble", status.trouble},
                        {"paused", status.paused},
                        {"depth", status.backlog.depth},
                        {"in_flight", status.backlog.in_flight},
                        {"delayed", status.backlog.delayed},
                        {"bytes", status.backlog.bytes},
                        {"sent", status.sent},
                        {"acknowledged", status.acknowledged},
                        {"redelivered", status.redelivered},
                        {"dead", status.dead},
                        {"subscriptions", array_of(status.subscriptions, subscription_json)},
                        {"consumers", consumers[status.name]}};
  });
}

json::value cluster_report(domain::RunningDomain& domain) {
  const auto& cluster = domain.runtime().cluster;
  if (!cluster) return nullptr;
  const auto member_json = [&](const resources::Member& member) {
    return json::object{{"name", member.server},
                        {"process", member.process},
                        {"self", member.process == cluster->process()},
                        {"silent_ms", to_milliseconds(Clock::now() - member.heard)},
                        {"remote_work", array_of(resources::WorkExchange::kinds_of(member))}};
  };
  const resources::LinkStatus link = cluster->link().status();
  return json::object{{"name", cluster->settings().name},
                      {"connected", link.connected},
                      {"url", link.url},
                      {"reason", link.reason},
                      {"max_payload", link.max_payload},
                      {"members", array_of(cluster->members(), member_json)}};
}

json::array data_sources_report(domain::RunningDomain& domain) {
  return array_of(domain.runtime().data_sources.status(), data_source_json);
}

}  // namespace reeve::admin
