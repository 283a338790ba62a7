// A message-driven bean's container: its pool of instances, under its dispatch policy. Thread-safe.
#pragma once

#include <string>

#include "descriptors/model/resources.hpp"
#include "server/containers/beans/instance_pool.hpp"
#include "server/containers/messaging/consumers.hpp"

namespace reeve::containers {

class MessageDrivenBean {
 public:
  MessageDrivenBean(const Module& module, const Registration& registration, const descriptors::Bean& bean);

  ApplicationContext& context() const { return module_.context(); }
  const descriptors::Bean& descriptor() const { return bean_; }
  const Binding& binding() const { return binding_; }
  std::size_t limit() const { return consumer_limit(binding_, pool_.limit()).count; }

  void start() { pool_.fill(); }
  void stop() { pool_.clear(); }

  /// Feeds the bean from the destination that it names. Throws Failure.
  void attach(Consumers& consumers, const descriptors::ConnectionFactory& factory);

  /// On a worker. Throws what the bean threw, as a Failure.
  void handle(const resources::Message& message);

 private:
  /// Members share a subscription by giving it the same name. This is "@SERVER" if each must have its own.
  std::string member_suffix(const std::string& destination) const;

  const Module& module_;
  const descriptors::Bean& bean_;
  const Binding& binding_;
  InstancePool pool_;
};

}  // namespace reeve::containers
