#include "server/admin/why/situation.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "server/domain/shared_resources.hpp"

namespace reeve::admin {

Situation collect_situation(domain::RunningDomain& domain) {
  const domain::Runtime& runtime = domain.runtime();
  std::vector<deployment::VersionRef> versions = domain.life_cycle().table().versions();
  // An application's newer versions come before its older ones. Applications keep their order.
  std::map<std::string, std::size_t> first_seen;
  for (const deployment::VersionRef& version : versions) first_seen.emplace(version->name(), first_seen.size());
  std::ranges::reverse(versions);
  std::ranges::stable_sort(versions, {}, [&](const auto& version) { return first_seen.at(version->name()); });
  return {.state = domain.state(),
          .versions = std::move(versions),
          .threads = runtime.workers.snapshot(),
          .shared_resources = domain::shared_resources(domain),
          .data_sources = runtime.data_sources.status(),
          .destinations = runtime.broker.status(),
          .sign_ins = runtime.authenticator.counters(),
          .applications = domain.life_cycle().table(),
          .context_roots = runtime.web_router.routes(),
          .beans = runtime.beans,
          .own_executors = runtime.own_executors,
          .background = runtime.background};
}

}  // namespace reeve::admin
