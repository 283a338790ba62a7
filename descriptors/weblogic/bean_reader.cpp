#include <fmt/format.h>

#include "descriptors/weblogic/component_list.hpp"
#include "descriptors/weblogic/message_source_reader.hpp"
#include "descriptors/weblogic/module_reader.hpp"
#include "descriptors/weblogic/naming_reader.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

void read_declared_bean(const Element& element, Bean& bean) {
  bean.location = element.location();
  bean.class_name = element.child("ejb-class").text_or(bean.name);
  bean.naming = read_naming(element);
  if (element.name() == "message-driven") {
    bean.kind = BeanKind::message_driven;
    bean.messages = read_message_source(element);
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
  if (kind == BeanKind::message_driven) read_message_driven_descriptor(descriptor, bean.messages);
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
