#include "server/containers/messaging/message_driven_bean.hpp"

#include <utility>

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
  settings.subscription = settings.label;
  settings.durable = bean_.messages.durable;
  settings.prefetch = factory.messages_maximum.value_or(0);
  settings.redelivery_delay = factory.default_redelivery_delay;
  settings.handler = [this](const resources::Message& message) { handle(message); };
  consumers.attach(std::move(settings), binding_, pool_.limit());
}

void MessageDrivenBean::handle(const resources::Message& message) {
  const CallScope scope{CallContext::current().with_naming(&bean_.naming)};
  pool_.use([&message](const ModuleObject& instance) {
    return instance.call(REEVE_CONSUME, message.body, message.properties, message.id, message.delivery_count);
  });
}

}  // namespace reeve::containers
