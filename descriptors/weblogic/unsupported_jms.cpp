#include "descriptors/weblogic/unsupported_jms.hpp"

#include <string_view>

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::string_view no_unit_of_order = "messages stay in order only if one is handled at a time";
constexpr std::string_view no_sender = "a message does not say which user sent it";

// A module is targeted as a whole, so what targets one of its parts changes nothing.
void leave_targeting_unused(const Element& entity) {
  entity.leave_unused({"notes", "sub-deployment-name", "default-targeting-enabled"});
}

// For a queue, a topic or a template.
void classify_destination(const Element& destination) {
  leave_targeting_unused(destination);
  // Thresholds only log and slow down senders. The rest tune WebLogic's own transport, and the way in which it spreads
  // a distributed destination over several servers. Here that is one stream.
  destination.leave_unused({"thresholds", "messaging-performance-preference", "multicast", "saf-export-policy",
                            "load-balancing-policy", "unit-of-order-routing", "forward-delay",
                            "reset-delivery-count-on-forward", "incomplete-work-expiration-time"});
  for (const Element& overrides : destination.children("delivery-params-overrides")) {
    // Every message is persistent, and a priority matters only to a destination key.
    overrides.leave_unused({"priority", "delivery-mode", "template-bean"});
  }
  for (const Element& failure : destination.children("delivery-failure-params")) {
    failure.leave_unused({"expiration-logging-policy", "template-bean"});
  }
  for (const Element& logging : destination.children("message-logging-params")) {
    logging.leave_unused({"message-logging-format", "template-bean"});
    logging.warn_unsupported("message-logging-enabled", "sends and deliveries are not logged", {"false"});
  }
  for (const Element& subscriptions : destination.children("topic-subscription-params")) {
    subscriptions.warn_unsupported("messages-limit-override", "old messages are never discarded; use a <quota>",
                                   {"-1"});
  }
  destination.warn_unsupported("destination-key", "messages are delivered in the order in which they were sent");
  destination.warn_unsupported("attach-sender", no_sender, {"supports", "never"});
  destination.warn_unsupported("default-unit-of-order", no_unit_of_order, {"false"});
  destination.warn_unsupported("unit-of-work-handling-policy", "each message is delivered by itself", {"PassThrough"});
  destination.warn_unsupported("jms-create-destination-identifier", "look the destination up by its name or JNDI name");
  destination.warn_unsupported("forwarding-policy", "a subscription gets the messages that are sent on any server",
                               {"Replicated"});
  destination.warn_unsupported("group-params", "the <error-destination> of <delivery-failure-params> is used");
}

void classify_connection_factory(const Element& factory) {
  leave_targeting_unused(factory);
  // Senders and consumers are inside the server, so there is no connection to balance, slow down or make again.
  factory.leave_unused({"transaction-params", "flow-control-params", "load-balancing-params"});
  for (const Element& delivery : factory.children("default-delivery-params")) {
    delivery.leave_unused({"default-delivery-mode", "default-priority", "default-compression-threshold"});
    delivery.warn_unsupported("default-time-to-live", "senders use no factory; give the destination a <time-to-live>",
                              {"0"});
    delivery.warn_unsupported("default-time-to-deliver",
                              "senders use no factory; give the destination a <time-to-deliver>", {"0"});
    delivery.warn_unsupported("send-timeout", "a send to a full destination is refused at once", {"0", "10"});
    delivery.warn_unsupported("default-unit-of-order", no_unit_of_order, {""});
  }
  for (const Element& client : factory.children("client-params")) {
    client.leave_unused({"client-id-policy", "subscription-sharing-policy", "acknowledge-policy",
                         "allow-close-in-onMessage", "multicast-overrun-policy", "synchronous-prefetch-mode",
                         "reconnect-policy", "reconnect-blocking-millis", "total-reconnect-period-millis"});
    client.warn_unsupported("client-id", "a subscription is named after its application", {""});
  }
  for (const Element& security : factory.children("security-params")) {
    security.leave_unused({"security-policy"});
    security.warn_unsupported("attach-jmsx-user-id", no_sender, {"false"});
  }
}

}  // namespace

void report_unsupported_in_jms_module(const Element& root) {
  // These have an effect only through the elements that name them, which get a warning.
  root.leave_unused({"notes", "version", "destination-key", "saf-remote-context", "saf-error-handling"});
  root.warn_unsupported("foreign-server", "its destinations do not exist here; feed the bean from an adapter");
  root.warn_unsupported("saf-imported-destinations", "its destinations do not exist here, and nothing is forwarded");
  root.warn_unsupported("distributed-queue", "it does not exist here; use <uniform-distributed-queue>");
  root.warn_unsupported("distributed-topic", "it does not exist here; use <uniform-distributed-topic>");
  // The policy orders the senders that wait for room, and none waits.
  for (const Element& quota : root.children("quota")) quota.leave_unused({"notes", "policy"});
  for (const Element& destination :
       root.children({"template", "queue", "topic", "uniform-distributed-queue", "uniform-distributed-topic"})) {
    classify_destination(destination);
  }
  for (const Element& factory : root.children("connection-factory")) classify_connection_factory(factory);
}

}  // namespace reeve::descriptors::weblogic
