#include "server/deployment/lifecycle/published_names.hpp"

#include "server/containers/beans/bean_lookup.hpp"

namespace reeve::deployment {

PublishedNames::PublishedNames(const Deployed& application) : application_(application) {
  if (application.running) {
    routes_ = application.running->application().routes();
    beans_ = application.running->application().bean_names();
    return;
  }
  if (!application.descriptor) return;
  beans_.emplace(containers::any_bean_of(application.manifest.name), nullptr);
  for (const descriptors::Module& module : application.descriptor->modules) {
    if (module.web) routes_.emplace(module.context_root.value, nullptr);
    for (const descriptors::Bean& bean : module.beans) {
      if (bean.kind == descriptors::BeanKind::message_driven) continue;
      for (std::string& name : containers::global_names(application.manifest.name, bean)) {
        beans_.emplace(std::move(name), nullptr);
      }
    }
  }
}

void PublishedNames::check(const NameTables& tables, descriptors::Diagnostics& diagnostics) const {
  if (!application_.descriptor) return;
  const std::string& name = application_.manifest.name;
  for (const descriptors::Module& module : application_.descriptor->modules) {
    const auto& [root, location] = module.context_root;
    const auto rival = module.web ? tables.routes.rival_for(root, name) : std::nullopt;
    if (!rival) continue;
    diagnostics.error(location, fmt::format("the context root {} belongs to {}", root.empty() ? "/" : root, *rival),
                      "give one of them another context-root, or undeploy " + *rival);
  }
  for (const auto& [bean, target] : beans_) {
    if (const auto rival = tables.beans.rival_for(bean, name)) {
      diagnostics.error({}, fmt::format("the bean name '{}' belongs to {}", bean, *rival), "change a jndi-name");
    }
  }
}

void PublishedNames::publish(const NameTables& tables) const {
  containers::Gate* gate = application_.running ? &application_.running->application().gate() : nullptr;
  tables.beans.publish(application_.manifest.name, beans_, gate);
  tables.routes.publish(application_.manifest.name, routes_, gate, application_.descriptor);
}

}  // namespace reeve::deployment
