#include "descriptors/weblogic/message_source_reader.hpp"

#include "descriptors/text.hpp"
#include "descriptors/unique_names.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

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
    value.diagnostics().warning(name.location,
                                "selectors are not applied: the bean gets every message of a queue or topic");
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

  std::optional<Name> lookup;
  UniqueNames names{"activation-config-property", element.diagnostics()};
  std::vector<std::string> passed_on;
  const Element config = element.child("activation-config");
  for (const Element& property : config.children("activation-config-property")) {
    const auto name = names.admit(property.required("activation-config-property-name").nonempty());
    const Element value = property.required("activation-config-property-value");
    std::string text = value.text_or("");
    if (!name) continue;
    source.activation_config.emplace(name->value, std::move(text));
    if (!apply_activation_property(*name, value, source, lookup)) passed_on.push_back(name->value);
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
}

}  // namespace reeve::descriptors::weblogic
