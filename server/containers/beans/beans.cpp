#include "server/containers/beans/beans.hpp"

#include <algorithm>
#include <set>

#include "server/containers/beans/bean_lookup.hpp"

namespace reeve::containers {

void Beans::assemble(const std::deque<Module>& modules) {
  for (const Module& module : modules) {
    std::set<const Registration*> declared;
    for (const descriptors::Bean& bean : module.descriptor().beans) {
      const Registration* registration = module.find(bean.class_name, kinds_of_class_for(bean));
      if (registration != nullptr) add_declared(module, bean, *registration);
      declared.insert(registration);
    }
    for (const Registration& each : module.registrations()) {
      if (declared.contains(&each)) continue;
      if (each.kind == REEVE_SESSION_BEAN || each.kind == REEVE_PASSIVATING_BEAN) {
        session_beans_.emplace_back(module, each, descriptors::Bean{.name = each.class_name},
                                    each.kind == REEVE_PASSIVATING_BEAN);
      }
    }
  }
  add_adapters(modules);
}

void Beans::add_declared(const Module& module, const descriptors::Bean& bean, const Registration& registration) {
  if (registration.kind == REEVE_MESSAGE_DRIVEN) {
    message_driven_beans_.emplace_back(module, registration, bean);
    return;
  }
  const bool can_passivate = registration.kind == REEVE_PASSIVATING_BEAN;
  const bool stateful = bean.kind ? bean.kind == descriptors::BeanKind::stateful : can_passivate;
  session_beans_.emplace_back(module, registration, bean, stateful);
}

void Beans::add_adapters(const std::deque<Module>& modules) {
  for (MessageDrivenBean& bean : message_driven_beans_) {
    const auto& name = bean.descriptor().messages.resource_adapter;
    if (!name) continue;
    const Registration* adapter = nullptr;
    for (const Module& module : modules) {
      if (adapter == nullptr) adapter = module.find(name->value, {REEVE_ADAPTER});
    }
    if (adapter != nullptr) adapters_.push_back(std::make_shared<Adapter>(*adapter, bean));
  }
}

void Beans::start(Consumers& consumers, const descriptors::Domain& domain) {
  for (SessionBean& bean : session_beans_) bean.start();
  for (MessageDrivenBean& bean : message_driven_beans_) {
    bean.start();
    const descriptors::MessageSource& source = bean.descriptor().messages;
    if (source.resource_adapter) continue;
    const auto* factory =
        source.connection_factory ? domain.connection_factories.by_any_name(source.connection_factory->value) : nullptr;
    bean.attach(consumers, factory != nullptr ? *factory : descriptors::ConnectionFactory{});
  }
}

void Beans::start_adapters() const {
  for (const auto& adapter : adapters_) adapter->start();
}

void Beans::wake_adapters() const {
  for (const auto& adapter : adapters_) adapter->wake();
}

void Beans::stop() {
  for (MessageDrivenBean& bean : message_driven_beans_) bean.stop();
  for (SessionBean& bean : session_beans_) bean.stop();
}

SessionBean* Beans::find(const Module& from, std::string_view name) {
  std::string preferred = from.name();
  if (const std::size_t hash = name.find('#'); hash != std::string_view::npos) {
    preferred = std::filesystem::path{name.substr(0, hash)}.stem();
    name.remove_prefix(hash + 1);
  }
  SessionBean* found = nullptr;
  for (SessionBean& bean : session_beans_) {
    const auto names = global_names(from.context().application, bean.descriptor());
    if (bean.descriptor().name != name && std::ranges::find(names, name) == names.end()) continue;
    if (found == nullptr || bean.module().name() == preferred) found = &bean;
  }
  return found;
}

NameTable<SessionBean>::Names Beans::published_names() {
  NameTable<SessionBean>::Names names;
  for (SessionBean& bean : session_beans_) {
    for (std::string& name : global_names(bean.module().context().application, bean.descriptor())) {
      names.emplace(std::move(name), &bean);
    }
  }
  return names;
}

}  // namespace reeve::containers
