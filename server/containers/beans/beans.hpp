// All of an application's beans. It does not change between start() and stop().
#pragma once

#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "descriptors/model/domain.hpp"
#include "server/containers/beans/session_bean.hpp"
#include "server/containers/messaging/adapter.hpp"
#include "server/containers/messaging/message_driven_bean.hpp"

namespace reeve::containers {

class Beans {
 public:
  /// Pairs the descriptors' beans with those that the libraries register. check_components() must have found no error.
  void assemble(const std::deque<Module>& modules);

  /// Builds the first instances and attaches the consumers. Throws Failure.
  void start(Consumers& consumers, const descriptors::Domain& domain);
  void start_adapters() const;
  void wake_adapters() const;
  void stop();

  /// By `ejb-name` or `jndi-name`, in `from` first. An `ejb-link` may put a module before the name: `billing.jar#Tax`.
  SessionBean* find(const Module& from, std::string_view name);

  NameTable<SessionBean>::Names published_names();

 private:
  void add_declared(const Module& module, const descriptors::Bean& bean, const Registration& registration);
  void add_adapters(const std::deque<Module>& modules);

  std::deque<SessionBean> session_beans_;
  std::deque<MessageDrivenBean> message_driven_beans_;
  std::vector<std::shared_ptr<Adapter>> adapters_;
};

}  // namespace reeve::containers
