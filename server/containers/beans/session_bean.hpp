// A session bean's container. Thread-safe; calls are for workers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/containers/beans/instance_pool.hpp"
#include "server/containers/beans/stateful_instances.hpp"

namespace reeve::containers {

struct BeanRequest {
  std::string instance;  ///< of a stateful bean
  std::string method;
  std::string argument;
};

/// Whoever calls it holds a pass of its application. Calls throw Failure.
class SessionBean {
 public:
  SessionBean(const Module& module, const Registration& registration, descriptors::Bean bean, bool stateful);

  const Module& module() const { return module_; }
  const descriptors::Bean& descriptor() const { return bean_; }
  bool is_in_service() const { return !module_.context().state.in_admin_mode(); }

  void start();
  void stop();

  /// Under the bean's dispatch policy, or on this thread if it has none.
  std::string call(BeanRequest request);

  /// For a caller outside any application, whose thread must not be left to the bean. A stateful bean that is given no
  /// instance gets a new one, which is returned beside the result.
  std::pair<std::string, std::string> call_from_outside(BeanRequest request, TimePoint deadline);

  std::string create_instance();
  void remove_instance(const std::string& id);

 private:
  class Job;
  struct Scope;

  std::string run(const BeanRequest& request, const Scope* calling_bean);
  void await(const std::shared_ptr<Job>& job, const Binding& binding, TimePoint deadline);
  void refuse_reentry(const std::string& instance) const;
  StatefulInstances& stateful();

  const Module& module_;
  const descriptors::Bean bean_;
  const Binding* policy_ = nullptr;
  InstancePool pool_;
  std::optional<StatefulInstances> stateful_;
};

}  // namespace reeve::containers
