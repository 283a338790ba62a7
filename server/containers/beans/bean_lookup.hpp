// How clients reach a session bean: its global names, and the handle that a module holds. Thread-safe.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "server/containers/beans/session_bean.hpp"

namespace reeve::containers {

/// The names under which other applications find a bean.
std::vector<std::string> global_names(const std::string& application, const descriptors::Bean& bean);

/// Turns "shop" or "shop/Tax" into "shop/", a name that stands for every bean of that application. A stopped
/// application publishes it, because its libraries are not loaded and so the names of its beans are not all known.
inline std::string any_bean_of(const std::string& name) { return name.substr(0, name.find('/')) + "/"; }

Failure no_such_bean(const std::string& name);

/// The bean that has this global name now, with a pass. Throws Failure if there is none, or it is out of service.
NameTable<SessionBean>::Entry enter_bean(const NameTable<SessionBean>& beans, const std::string& name);

/// What lookup<Bean>() gives. Another application's bean is found anew at each call, so it follows a redeployment.
class BeanHandle final : public HandleTarget {
 public:
  explicit BeanHandle(SessionBean& own) : own_(&own) {}
  explicit BeanHandle(std::string global_name) : global_name_(std::move(global_name)) {}

  bool receive(Call& call) override;

 private:
  SessionBean* own_ = nullptr;
  std::string global_name_;
};

}  // namespace reeve::containers
