#include <fmt/format.h>

#include "descriptors/weblogic/component_list.hpp"
#include "descriptors/weblogic/module_reader.hpp"
#include "descriptors/weblogic/naming_reader.hpp"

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

// False for a property that means nothing to the server. `lookup` takes those that outrank "destination".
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

void read_message_source(const Element& element, Bean& bean) {
  MessageSource& source = bean.messages;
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
}

void read_declared_bean(const Element& element, Bean& bean) {
  bean.location = element.location();
  bean.class_name = element.child("ejb-class").text_or(bean.name);
  bean.naming = read_naming(element);
  if (element.name() == "message-driven") {
    bean.kind = BeanKind::message_driven;
    read_message_source(element, bean);
    return;
  }
  bean.kind = element.child("session-type")
                  .choice<BeanKind>({{"Stateless", BeanKind::stateless}, {"Stateful", BeanKind::stateful}});
  bean.jndi_names = element.texts("mapped-name");
}

void read_free_pool(const Element& pool, Bean& bean) {
  std::optional<int> most = bean.max_beans_in_free_pool;
  pool.child("max-beans-in-free-pool").read_limit(most);
  bean.max_beans_in_free_pool = most.value_or(xml::int_max);
  const Element initial = pool.child("initial-beans-in-free-pool");
  initial.read(bean.initial_beans_in_free_pool, 0);
  if (bean.initial_beans_in_free_pool > bean.max_beans_in_free_pool) {
    initial.reject(fmt::format("the pool's maximum is {}", bean.max_beans_in_free_pool),
                   "raise <max-beans-in-free-pool>");
    bean.initial_beans_in_free_pool = bean.max_beans_in_free_pool;
  }
}

void read_kind_descriptor(const Element& descriptor, Bean& bean) {
  BeanKind kind = BeanKind::message_driven;
  if (descriptor.name() == "stateless-session-descriptor") kind = BeanKind::stateless;
  if (descriptor.name() == "stateful-session-descriptor") kind = BeanKind::stateful;
  if (bean.kind.value_or(kind) != kind) {
    descriptor.diagnostics().error(
        descriptor.location(),
        fmt::format("{} does not fit the kind of the bean {}", descriptor.label(), quote(bean.name)),
        "it is declared at " + bean.location.to_string());
    descriptor.ignore();
    return;
  }
  bean.kind = kind;
  if (kind == BeanKind::stateful) {
    const Element cache = descriptor.child("stateful-session-cache");
    cache.child("max-beans-in-cache").read(bean.cache.max_beans_in_cache, 0);
    cache.child("idle-timeout-seconds").read_limit(bean.cache.idle_timeout);
    cache.child("session-timeout-seconds").read_limit(bean.cache.session_timeout);
    return;
  }
  read_free_pool(descriptor.child("pool"), bean);
  if (kind != BeanKind::message_driven) return;
  const auto take = [&](std::string_view name, std::optional<Name>& setting) {
    if (auto written = descriptor.child(name).reference()) setting = std::move(written);
  };
  take("destination-jndi-name", bean.messages.destination);
  take("connection-factory-jndi-name", bean.messages.connection_factory);
  take("resource-adapter-jndi-name", bean.messages.resource_adapter);
}

void read_weblogic_bean(const Element& element, Bean& bean) {
  bean.dispatch_policy = element.child("dispatch-policy").reference();
  for (const Element& written : element.children({"jndi-name", "local-jndi-name"})) {
    const auto name = written.reference();
    if (name && !contains(bean.jndi_names, name->value)) bean.jndi_names.push_back(name->value);
  }
  if (const Element descriptor = element.one_of(
          {"stateless-session-descriptor", "stateful-session-descriptor", "message-driven-descriptor"})) {
    read_kind_descriptor(descriptor, bean);
  }
  read_naming_targets(element, bean.naming);
}

void refuse_method_permissions(const Element& assembly) {
  for (const Element& element : assembly.children({"method-permission", "exclude-list"})) {
    if (!element.child("unchecked")) {
      assembly.diagnostics().error(element.location(), element.label() + " cannot be enforced",
                                   "check the caller in the bean, and remove it");
    }
    element.ignore();
  }
}

}  // namespace

std::vector<Bean> read_beans(const Element& ejb_jar, const Element& weblogic_ejb_jar) {
  std::vector<Bean> result;
  ComponentList<Bean> beans{"bean", result, ejb_jar.diagnostics()};
  const Element declarations = ejb_jar.child("enterprise-beans");
  for (const Element& element : declarations.children({"session", "message-driven"})) {
    if (Bean* bean = beans.declare(element.required("ejb-name").nonempty())) {
      read_declared_bean(element, *bean);
    } else {
      element.ignore();
    }
  }
  for (const Element& entity : declarations.children("entity")) {
    ejb_jar.diagnostics().warning(entity.location(), "there are no entity beans, so this one is left out");
    entity.ignore();
  }
  refuse_method_permissions(ejb_jar.child("assembly-descriptor"));

  UniqueNames described{"weblogic-enterprise-bean", ejb_jar.diagnostics()};
  for (const Element& element : weblogic_ejb_jar.children("weblogic-enterprise-bean")) {
    const auto name = described.admit(element.required("ejb-name").nonempty());
    if (!name) {
      element.ignore();
    } else if (element.child("entity-descriptor")) {
      element.leave_unused();
    } else {
      read_weblogic_bean(element, beans.mention(*name));
    }
  }
  return result;
}

}  // namespace reeve::descriptors::weblogic
