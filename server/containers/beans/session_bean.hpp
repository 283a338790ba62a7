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

/// A caller must hold a pass of one of the application's gates. Calls throw Failure.
class SessionBean {
 public:
  SessionBean(const Module& module, const Registration& registration, descriptors::Bean bean, bool stateful);

  const Module& module() const { return module_; }
  const descriptors::Bean& descriptor() const { return bean_; }
  /// Null if the bean has no dispatch policy, so that calls run on the caller's thread.
  const Binding* policy() const { return policy_; }
  bool is_in_service() const { return !module_.context().state.in_admin_mode(); }

  void start();
  void stop();

  /// Runs the method under the bean's dispatch policy, or on the calling thread if it has none, and waits for it.
  std::string call(BeanRequest request);

  /// For callers outside any application, such as `reeve call`. The method always runs on one of the application's
  /// workers, so the caller can give up at `deadline`. Returns the result and the instance's id. If the bean is
  /// stateful and the request names no instance, a new one is created.
  std::pair<std::string, std::string> call_from_outside(BeanRequest request, TimePoint deadline);

  std::string create_instance();
  void remove_instance(const std::string& id);

 private:
  class Job;
  struct Scope;

  std::string run(const BeanRequest& request, const Scope* calling_bean);
  std::string invoke(const BeanRequest& request);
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
