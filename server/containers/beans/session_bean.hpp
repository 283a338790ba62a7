// A session bean's container, and the way to it for its clients. Thread-safe; calls are for workers.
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
  bool is_stateful() const { return stateful_.has_value(); }
  bool is_in_service() const { return !module_.context().in_admin_mode; }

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

  std::string run(const BeanRequest& request, const CallerRef& caller, const Invocation* origin);
  void await(const std::shared_ptr<Job>& job, const Binding& binding, TimePoint deadline);
  void refuse_reentry(const std::string& instance) const;
  StatefulInstances& stateful();

  const Module& module_;
  const descriptors::Bean bean_;
  const Binding* policy_ = nullptr;
  InstancePool pool_;
  std::optional<StatefulInstances> stateful_;
};

/// The names under which other applications find a bean.
std::vector<std::string> global_names(const std::string& application, const descriptors::Bean& bean);

/// What a stopped application publishes for the beans that only its libraries know: that of APPLICATION or of
/// APPLICATION/EJB-NAME.
inline std::string any_bean_of(const std::string& name) { return name.substr(0, name.find('/')) + "/"; }

Failure no_such_bean(const std::string& name);

/// The bean that has this global name now, with a pass. Throws Failure if there is none, or it is out of service.
NameTable<SessionBean>::Entry enter_bean(const NameTable<SessionBean>& beans, const std::string& name);

/// What lookup<Bean>() gives. Another application's bean is found anew at each call, so it follows a redeployment.
class BeanResource final : public Resource {
 public:
  explicit BeanResource(SessionBean& own) : own_(&own) {}
  explicit BeanResource(std::string global_name) : global_name_(std::move(global_name)) {}

  bool receive(Call& call) override;

 private:
  SessionBean* own_ = nullptr;
  std::string global_name_;
};

}  // namespace reeve::containers
