#include "server/deployment/offline_names.hpp"

#include <memory>

#include "descriptors/shared_cookies.hpp"
#include "server/containers/beans/bean_lookup.hpp"

namespace reeve::deployment {

void OfflineNames::add(const descriptors::Application& application, descriptors::Diagnostics& diagnostics) {
  for (const Deployed& other : applications_) {
    descriptors::report_shared_cookies(application, *other.descriptor, diagnostics);
  }
  Deployed& added = applications_.emplace_back();
  added.manifest.name = application.name;
  added.descriptor = std::make_shared<const descriptors::Application>(application);

  const NameTables tables{.routes = routes_, .beans = beans_};
  const PublishedNames names{added};
  descriptors::Diagnostics conflicts;
  names.check(tables, conflicts);
  if (!conflicts.has_errors()) names.publish(tables);
  diagnostics.append(conflicts);
}

bool OfflineNames::may_have_bean(const std::string& name, const std::string& asker) const {
  return beans_.rival_for(name, asker) || beans_.rival_for(containers::any_bean_of(name), asker);
}

}  // namespace reeve::deployment
