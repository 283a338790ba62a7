// What `why` looks at: snapshots of the resources, and the few live parts in which it looks a name up.
#pragma once

#include <vector>

#include "server/accounts/statement.hpp"
#include "server/domain/running_domain.hpp"

namespace reeve::admin {

struct Situation {
  domain::DomainState state;
  std::vector<deployment::VersionRef> versions;  ///< each application's newest first
  std::vector<threads::ThreadSnapshot> threads;
  std::vector<accounts::Statement> shared_resources;
  std::vector<resources::DataSourceStatus> data_sources;
  std::vector<resources::DestinationStatus> destinations;
  resources::AuthenticatorCounters sign_ins;

  const deployment::ApplicationTable& applications;
  const containers::NameTable<containers::WebModule>& context_roots;
  const containers::NameTable<containers::SessionBean>& beans;
  const deployment::Executors& own_executors;
  std::shared_ptr<threads::Executor> background;
};

Situation collect_situation(domain::RunningDomain& domain);

}  // namespace reeve::admin
