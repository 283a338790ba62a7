#include "server/containers/component_check.hpp"

#include <set>
#include <string>

#include <fmt/format.h>
#include <reeve/operations.h>

#include "server/containers/beans/bean_lookup.hpp"
#include "server/containers/web/filter_list.hpp"
#include "server/containers/web/servlet_list.hpp"

namespace reeve::containers {
namespace {

class ComponentCheck {
 public:
  ComponentCheck(const descriptors::Application& application, descriptors::Diagnostics& diagnostics)
      : application_(application), diagnostics_(diagnostics) {}

  void check_module(const descriptors::Module& module, const std::vector<RegisteredClass>& classes) {
    std::set<const RegisteredClass*> declared;
    for (const descriptors::Bean& bean : module.beans) {
      const RegisteredClass* registered = find_class(classes, bean.class_name, kinds_of_class_for(bean));
      if (registered != nullptr) check_declared_bean(bean, *registered);
      declared.insert(registered);
    }
    for (const RegisteredClass& each : classes) {
      if (!declared.contains(&each)) check_undeclared_class(module, each);
      // A deployment has stopped at this already, when it loaded the second library.
      if (const RegisteredClass* first = find_class(classes, each.class_name, {each.kind}); first != &each) {
        diagnostics_.error({}, describe_second_registration(each, *first));
      }
    }
    if (!module.web) return;
    check_servlets(module, classes, diagnostics_);
    check_filters(module, classes, diagnostics_);
  }

  /// This and the next need every module to have been checked.
  void check_adapters() const {
    for (const descriptors::Name& name : wanted_adapters_) {
      if (adapters_.contains(name.value)) continue;
      diagnostics_.error(name.location,
                         fmt::format("no library of this application registers an adapter '{}'", name.value));
    }
  }

  std::vector<descriptors::Name> beans_of_others() const {
    std::vector<descriptors::Name> targets;
    const auto add = [&](const descriptors::Naming& naming) {
      for (const descriptors::ResourceReference& reference : naming.references) {
        const std::string& name = reference.target.value;  // which may start with a module, as in billing.jar#Tax
        if (reference.kind == descriptors::ReferenceKind::bean &&
            !session_beans_.contains(name.substr(name.find('#') + 1))) {
          targets.push_back(reference.target);
        }
      }
    };
    for (const descriptors::Module& module : application_.modules) {
      add(module.naming);
      for (const descriptors::Bean& bean : module.beans) add(bean.naming);
    }
    return targets;
  }

 private:
  void check_declared_bean(const descriptors::Bean& bean, const RegisteredClass& registered) {
    if (registered.kind != REEVE_MESSAGE_DRIVEN) {
      add_session_bean(bean);
      if (bean.kind != descriptors::BeanKind::stateful || registered.kind == REEVE_PASSIVATING_BEAN) return;
      diagnostics_.error(bean.location,
                         fmt::format("bean '{}' is stateful, but its class cannot be passivated", bean.name),
                         "give the class 'std::string passivate()' and 'void activate(std::string_view)'");
    } else if (const auto& adapter = bean.messages.resource_adapter) {
      wanted_adapters_.push_back(*adapter);
    } else if (!bean.messages.destination) {
      diagnostics_.error(bean.location, fmt::format("message-driven bean '{}' has no destination", bean.name),
                         "give it a destination-jndi-name in weblogic-ejb-jar.xml");
    }
  }

  void check_undeclared_class(const descriptors::Module& module, const RegisteredClass& registered) {
    const std::string& name = registered.class_name;
    if (registered.kind == REEVE_SESSION_BEAN || registered.kind == REEVE_PASSIVATING_BEAN) {
      add_session_bean({.name = name});
    } else if (registered.kind == REEVE_ADAPTER) {
      adapters_.insert(name);
    } else if (registered.kind == REEVE_MESSAGE_DRIVEN) {
      diagnostics_.warning(descriptors::Location{registered.library},
                           fmt::format("message-driven bean '{}' will get no messages", name),
                           "declare it in ejb-jar.xml, with a destination");
    } else if ((registered.kind == REEVE_FILTER || registered.kind == REEVE_AUTHENTICATOR) && !module.web) {
      diagnostics_.error(descriptors::Location{registered.library},
                         fmt::format("'{}' would guard nothing, since its module has no WEB-INF", name),
                         "put the library in the WEB-INF/lib of the module that it is to guard");
    } else if ((registered.kind == REEVE_SERVLET || registered.is_route()) && !module.web) {
      diagnostics_.warning(descriptors::Location{registered.library},
                           fmt::format("servlet '{}' is not served, since its module has no WEB-INF", name),
                           "put the library in WEB-INF/lib");
    }
  }

  void add_session_bean(const descriptors::Bean& bean) {
    session_beans_.insert(bean.name);
    for (const std::string& name : global_names(application_.name, bean)) session_beans_.insert(name);
  }

  const descriptors::Application& application_;
  descriptors::Diagnostics& diagnostics_;
  std::set<std::string> session_beans_;  ///< every name by which one is found
  std::set<std::string> adapters_;
  std::vector<descriptors::Name> wanted_adapters_;
};

}  // namespace

std::vector<descriptors::Name> check_components(const descriptors::Application& application,
                                                const ClassesByModule& classes, descriptors::Diagnostics& diagnostics) {
  ComponentCheck check{application, diagnostics};
  bool knows_all_classes = true;
  for (std::size_t i = 0; i < application.modules.size(); ++i) {
    const descriptors::Module& module = application.modules[i];
    const auto& registered = classes.at(i);
    if (registered) check.check_module(module, *registered);
    // `check` accepts a module whose library has not been written yet.
    knows_all_classes = knows_all_classes && registered && (!module.libraries.empty() || module.beans.empty());
  }
  if (!knows_all_classes) return {};
  check.check_adapters();
  return check.beans_of_others();
}

void report_missing_bean(const descriptors::Name& target, descriptors::Diagnostics& diagnostics) {
  diagnostics.error(target.location, fmt::format("there is no bean '{}'", target.value),
                    "correct the ejb-link, or deploy the application that has the bean first");
}

}  // namespace reeve::containers
