#include "descriptors/weblogic/message_source_reader.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include "descriptors/text.hpp"
#include "descriptors/unique_names.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::string_view no_selectors = "selectors are not applied: the bean gets every message of a queue or topic";
constexpr std::string_view own_destinations = "the bean reads from this domain's own queues and topics";
constexpr std::string_view own_subscription = "the subscription is named APPLICATION/BEAN, and no other bean shares it";
constexpr std::string_view kept_subscription = "the subscription stays until 'reeve queue unsubscribe' ends it";
constexpr std::string_view no_suspension = "a bean that keeps failing is not suspended; set a <redelivery-delay>";

// An activation property that WebLogic acts on, and Reeve does not.
struct UnsupportedProperty {
  std::string_view name;  // in lower case
  std::string_view consequence;
  std::string_view harmless_value;
};

constexpr std::array<UnsupportedProperty, 10> unsupported_properties{{
    {"providerurl", own_destinations, ""},
    {"destinationresourcelink", "name the destination with destinationLookup", ""},
    {"connectionfactoryresourcelink", "name the factory with connectionFactoryLookup", ""},
    {"clientid", own_subscription, ""},
    {"jmsclientid", own_subscription, ""},
    {"subscriptionname", own_subscription, ""},
    {"durablesubscriptiondeletion", kept_subscription, "false"},
    {"initsuspendseconds", no_suspension, "0"},
    {"maxsuspendseconds", no_suspension, "0"},
    {"maxmessagesintransaction", "each message is acknowledged by itself", "1"},
}};

void read_distribution(const Element& element, MessageSource& source) {
  source.distribution =
      element.lenient()
          .choice<TopicDistribution>({{"One-Copy-Per-Application", TopicDistribution::one_per_application},
                                      {"One-Copy-Per-Server", TopicDistribution::one_per_server},
                                      {"Compatibility", TopicDistribution::one_per_server_unless_durable}})
          .value_or(source.distribution);
}

// Returns false if the property is harmless to ignore.
bool warn_if_unsupported(const Name& name, const Element& value) {
  const auto found = std::ranges::find(unsupported_properties, lower_case(name.value), &UnsupportedProperty::name);
  const std::string text = lower_case(value.text_or(""));
  if (found == unsupported_properties.end() || text.empty() || text == found->harmless_value) return false;
  value.diagnostics().warning(name.location,
                              fmt::format("{} is not supported: {}", quote(name.value), found->consequence));
  return true;
}

void read_destination_kind(const Element& element, MessageSource& source) {
  const std::string type = lower_case(element.text_or(""));
  if (type.ends_with("queue")) {
    source.destination_kind = DestinationKind::queue;
  } else if (type.ends_with("topic")) {
    source.destination_kind = DestinationKind::topic;
  } else if (!type.empty()) {
    element.reject("it must be javax.jms.Queue or javax.jms.Topic");
  }
}

void read_durability(const Element& element, MessageSource& source) {
  source.durable = element.choice<bool>({{"Durable", true}, {"NonDurable", false}}).value_or(source.durable);
}

// Returns false for a property that the server does not use. The two properties that take precedence over
// "destination" are stored in `lookup`.
bool apply_activation_property(const Name& name, const Element& value, MessageSource& source,
                               std::optional<Name>& lookup) {
  const std::string key = lower_case(name.value);
  if (key == "destination") {
    source.destination = value.reference();
  } else if (key == "destinationlookup" || key == "destinationjndiname") {
    lookup = value.reference();
  } else if (key == "destinationtype") {
    read_destination_kind(value, source);
  } else if (key == "subscriptiondurability") {
    read_durability(value, source);
  } else if (key == "connectionfactorylookup" || key == "connectionfactoryjndiname") {
    source.connection_factory = value.reference();
  } else if (key == "resourceadapterjndiname") {
    source.resource_adapter = value.reference();
  } else if (key == "messageselector" && value.reference()) {
    value.diagnostics().warning(name.location, std::string{no_selectors});
  } else if (key == "topicmessagesdistributionmode") {
    read_distribution(value, source);
  } else {
    return false;
  }
  return true;
}

}  // namespace

MessageSource read_message_source(const Element& element) {
  MessageSource source;
  source.destination = element.child("mapped-name").reference();
  read_destination_kind(element.child("message-destination-type"), source);
  const Element before_ejb_2_1 = element.child("message-driven-destination");
  read_destination_kind(before_ejb_2_1.child("destination-type"), source);
  read_durability(before_ejb_2_1.child("subscription-durability"), source);

  element.warn_unsupported("message-selector", no_selectors, {""});
  element.warn_unsupported("message-destination-link", "give the bean a <destination-jndi-name> or a <mapped-name>");
  // A message is always acknowledged when its handler returns, which both of the modes allow.
  element.leave_unused({"acknowledge-mode", "messaging-type"});

  std::optional<Name> lookup;
  UniqueNames names{"activation-config-property", element.diagnostics()};
  std::vector<std::pair<Name, Element>> unused;
  const Element config = element.child("activation-config");
  for (const Element& property : config.children("activation-config-property")) {
    const auto name = names.admit(property.required("activation-config-property-name").nonempty());
    const Element value = property.required("activation-config-property-value");
    std::string text = value.text_or("");
    if (!name) continue;
    source.activation_config.emplace(name->value, std::move(text));
    if (!apply_activation_property(*name, value, source, lookup)) unused.emplace_back(*name, value);
  }
  std::vector<std::string> passed_on;
  for (const auto& [name, value] : unused) {
    // An adapter gives the properties a meaning of its own.
    if (source.resource_adapter || !warn_if_unsupported(name, value)) passed_on.push_back(name.value);
  }
  if (!passed_on.empty()) {
    element.diagnostics().note(config.location(),
                               "unused by the server, and only passed to the bean or its adapter: " + join(passed_on));
  }
  if (lookup) source.destination = std::move(lookup);
  return source;
}

void read_message_driven_descriptor(const Element& descriptor, MessageSource& source) {
  const auto take = [&](std::string_view name, std::optional<Name>& setting) {
    if (auto written = descriptor.child(name).reference()) setting = std::move(written);
  };
  take("destination-jndi-name", source.destination);
  take("connection-factory-jndi-name", source.connection_factory);
  take("resource-adapter-jndi-name", source.resource_adapter);

  // These are about connecting to a JMS provider and polling it, and a bean here is fed by the server itself.
  descriptor.leave_unused({"jms-polling-interval-seconds", "use81-style-polling", "distributed-destination-connection",
                           "generate-unique-jms-client-id", "security-plugin"});
  descriptor.warn_unsupported("initial-context-factory", own_destinations, {"weblogic.jndi.WLInitialContextFactory"});
  descriptor.warn_unsupported("provider-url", own_destinations, {""});
  descriptor.warn_unsupported("destination-resource-link", "give the bean a <destination-jndi-name>");
  descriptor.warn_unsupported("connection-factory-resource-link", "give the bean a <connection-factory-jndi-name>");
  descriptor.warn_unsupported("jms-client-id", own_subscription, {""});
  descriptor.warn_unsupported("durable-subscription-deletion", kept_subscription, {"false"});
  descriptor.warn_unsupported("max-messages-in-transaction", "each message is acknowledged by itself", {"1"});
  descriptor.warn_unsupported("init-suspend-seconds", no_suspension, {"0"});
  descriptor.warn_unsupported("max-suspend-seconds", no_suspension, {"0"});
}

}  // namespace reeve::descriptors::weblogic
