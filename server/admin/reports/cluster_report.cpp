#include "server/admin/reports/cluster_report.hpp"

#include "server/admin/api/replies.hpp"
#include "server/resources/cluster/work_exchange.hpp"

namespace reeve::admin {

json::value cluster_report(resources::Cluster* cluster) {
  if (cluster == nullptr) return nullptr;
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

}  // namespace reeve::admin
