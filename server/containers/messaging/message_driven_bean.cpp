#include "server/containers/messaging/message_driven_bean.hpp"

#include <utility>

#include "server/resources/cluster/work_exchange.hpp"
#include "server/resources/messaging/broker.hpp"

namespace reeve::containers {

MessageDrivenBean::MessageDrivenBean(const Module& module, const Registration& registration,
                                     const descriptors::Bean& bean)
    : module_(module),
      bean_(bean),
      binding_(
          module.context().dispatcher.bind(module.name(), bean.dispatch_policy ? bean.dispatch_policy->value : "")),
      pool_(registration, bean) {}

void MessageDrivenBean::attach(Consumers& consumers, const descriptors::ConnectionFactory& factory) {
  resources::ConsumerSettings settings;
  settings.destination = bean_.messages.destination.value_or(descriptors::Name{}).value;
  settings.label = context().application + "/" + bean_.name;
  settings.subscription = settings.label + member_suffix(settings.destination);
  settings.durable = bean_.messages.durable;
  settings.prefetch = factory.messages_maximum.value_or(0);
  settings.redelivery_delay = factory.default_redelivery_delay;
  settings.handler = [this](const resources::Message& message) { handle(message); };
  consumers.attach(std::move(settings), binding_, pool_.limit());
}

std::string MessageDrivenBean::member_suffix(const std::string& destination) const {
  const Services& services = context().services;
  const auto settings = services.broker.find(destination);
  const bool is_shared = services.work_exchange != nullptr && settings && settings->distributed;
  if (!is_shared || !bean_.messages.wants_copy_on_each_server()) return {};
  return "@" + services.work_exchange->cluster().settings().server;
}

void MessageDrivenBean::handle(const resources::Message& message) {
  const CallScope scope{CallContext::current().with_naming(&bean_.naming)};
  pool_.use([&message](const ModuleObject& instance) {
    return instance.call(REEVE_CONSUME, message.body, message.properties, message.id, message.delivery_count);
  });
}

}  // namespace reeve::containers
