// The names that a domain's applications would hold in a server. With them `check` finds the conflicts that a deploy
// would find, by the same code. Not thread-safe.
#pragma once

#include <deque>
#include <string>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"
#include "server/deployment/lifecycle/published_names.hpp"

namespace reeve::deployment {

class OfflineNames {
 public:
  /// Reports each context root, bean name and session cookie that the application shares with one that was added
  /// before, and then adds it. It replaces an application of the same name, as a redeploy does.
  void add(const descriptors::Application& application, descriptors::Diagnostics& diagnostics);

  /// Whether an application other than `asker` has a bean of that name, or may register one that it does not declare.
  bool may_have_bean(const std::string& name, const std::string& asker) const;

 private:
  containers::NameTable<containers::WebModule> routes_;
  containers::NameTable<containers::SessionBean> beans_;
  std::deque<Deployed> applications_;
};

}  // namespace reeve::deployment
