#include "server/domain/shared_resources.hpp"

#include <algorithm>
#include <iterator>

#include "server/domain/running_domain.hpp"

namespace reeve::domain {

std::vector<accounts::Statement> shared_resources(RunningDomain& domain) {
  std::vector<accounts::Statement> all;
  // The pools
  std::ranges::move(domain.runtime().pool.statements(), std::back_inserter(all));
  for (const auto& pool : domain.runtime().limits.pools())
    std::ranges::move(pool->statements(), std::back_inserter(all));

  // HTTP
  std::ranges::move(domain.runtime().http_budget->statements(), std::back_inserter(all));

  // The containers and the log
  std::ranges::move(domain.runtime().services.counted_resources->statements(), std::back_inserter(all));
  all.push_back(domain.runtime().authenticator.statement());
  all.push_back(domain.runtime().logging.statement());
  if (const auto spans = domain.runtime().tracer.statement()) all.push_back(*spans);
  for (const accounts::Statement& state : domain.runtime().state_caches.statements()) all.push_back(state);

  // Applications' own processes
  std::ranges::move(domain.runtime().process_resources.statements(), std::back_inserter(all));

  // Data sources
  for (const accounts::Statement& source : domain.runtime().data_sources.statements()) all.push_back(source);

  return all;
}

}  // namespace reeve::domain
