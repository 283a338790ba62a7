#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

/// A session bean as its clients see it, from lookup<Bean>(): by `ejb-name` within the application, and by `jndi-name`
/// or as `APPLICATION/EJB-NAME` from anywhere. Thread-safe.
class Bean {
 public:
  static constexpr reeve_resource_kind resource_kind = REEVE_BEAN;

  explicit Bean(detail::Resource resource, std::string id = {}) : resource_(std::move(resource)), id_(std::move(id)) {}

  /// Runs under the bean's dispatch policy, or on this thread if it has none. Throws Rejected if a limit refuses the
  /// call or the bean's application is stopped, NotFound, or an Error with the text of what the method threw.
  std::string call(std::string_view method, std::string_view argument = {}) const {
    return resource_.call(REEVE_BEAN_CALL, id_, method, argument).first<std::string>();
  }

  /// Makes an instance of a stateful bean, for one client. It lasts until it is removed or expires.
  Bean create() const { return instance(resource_.call(REEVE_BEAN_CREATE).first<std::string>()); }

  /// Unguessable. Keep it, in an HTTP session for example, to come back to the instance.
  const std::string& id() const { return id_; }
  Bean instance(std::string id) const { return Bean{resource_, std::move(id)}; }

  void remove() const { resource_.call(REEVE_BEAN_REMOVE, id_); }

 private:
  detail::Resource resource_;
  std::string id_;
};

}  // namespace reeve::inline v1
