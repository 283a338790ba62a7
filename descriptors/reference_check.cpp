#include "descriptors/reference_check.hpp"

#include <array>

#include <fmt/format.h>

#include "descriptors/linked_scope.hpp"
#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors {
namespace {

class ReferenceCheck {
 public:
  ReferenceCheck(const Domain* domain, const Resolution& resolution, Diagnostics& diagnostics)
      : domain_(domain), resolution_(resolution), diagnostics_(diagnostics) {}

  void check(const Module& module) {
    check_policy(module.name, module.dispatch_policy);
    for (const Servlet& servlet : module.servlets) check_policy(module.name, servlet.dispatch_policy);
    check(module.name, module.naming);
    if (module.sessions.shared_store) check_session_store(module.sessions.shared_store->data_source);
    for (const Bean& bean : module.beans) {
      check_policy(module.name, bean.dispatch_policy);
      check(module.name, bean.naming);
      check(bean.messages);
    }
  }

  void check(std::string_view module, const Naming& naming) {
    for (const ResourceReference& reference : naming.references) {
      switch (reference.kind) {
        case ReferenceKind::work_manager: check_policy(module, reference.target); break;
        case ReferenceKind::data_source: require_data_source(domain_, reference.target, diagnostics_); break;
        case ReferenceKind::destination: require_destination(reference.target); break;
        case ReferenceKind::connection_factory: check_factory(reference.target); break;
        // Timer managers are made on demand, and a bean may be in an application that is deployed later.
        case ReferenceKind::timer_manager:
        case ReferenceKind::bean:
        case ReferenceKind::other: break;
      }
    }
  }

 private:
  void check_policy(std::string_view module, const std::optional<Name>& policy) {
    if (!policy || !resolution_.find(module, policy->value).missing || diagnostics_.full(Severity::warning)) return;
    std::string suggestion = why_left_out(domain_, {"work-manager"}, policy->value);
    Nearest nearest{policy->value};
    for (const ResolvedWorkManager& manager : resolution_.work_managers()) {
      if (manager.id.scope == Scope::built_in) continue;
      if (manager.id.scope != Scope::module || manager.id.module == module) {
        nearest.consider(manager.id.name);
      } else if (manager.id.name == policy->value) {
        suggestion =
            fmt::format("only the module {} can use its own; move it to weblogic-application.xml", manager.id.module);
      }
    }
    for (const ThreadPool& pool : resolution_.thread_pools()) nearest.consider(pool.name);
    diagnostics_.warning(policy->location,
                         fmt::format("there is no work manager {}{}, so the default is used", quote(policy->value),
                                     domain_ == nullptr ? " here, and no domain was given" : ""),
                         suggestion.empty() ? nearest.suggestion() : suggestion);
  }

  void check_session_store(const Name& data_source) {
    if (data_source.value.empty()) {
      diagnostics_.error(data_source.location, "sessions are to be kept in a database, but no data source is named",
                         "add <persistent-store-pool>");
    } else {
      require_data_source(domain_, data_source, diagnostics_);
    }
  }

  const Destination* require_destination(const Name& name) {
    const Destination* found = domain_ != nullptr ? domain_->destinations.by_any_name(name.value) : nullptr;
    if (found != nullptr) return found;
    const bool suggest = domain_ != nullptr && !diagnostics_.full(Severity::error);
    report_not_in_domain(domain_, "queue or topic", name,
                         suggest ? suggest_resource(name.value, domain_->destinations) : "", diagnostics_);
    return nullptr;
  }

  void check_factory(const Name& name) {
    static constexpr std::array<std::string_view, 5> built_in{
        "weblogic.jms.ConnectionFactory", "weblogic.jms.XAConnectionFactory", "javax.jms.QueueConnectionFactory",
        "javax.jms.TopicConnectionFactory", "java:comp/DefaultJMSConnectionFactory"};
    if (domain_ == nullptr || contains(built_in, name.value) ||
        domain_->connection_factories.by_any_name(name.value) != nullptr) {
      return;
    }
    diagnostics_.warning(name.location,
                         fmt::format("there is no connection factory {}, so the defaults are used", quote(name.value)),
                         suggest_resource(name.value, domain_->connection_factories));
  }

  void check(const MessageSource& source) {
    if (source.resource_adapter) return;  // the adapter gives the other settings their meaning
    if (source.connection_factory) check_factory(*source.connection_factory);
    if (!source.destination) return;
    const Destination* destination = require_destination(*source.destination);
    if (destination != nullptr && source.destination_kind.value_or(destination->kind) != destination->kind) {
      diagnostics_.error(
          source.destination->location,
          fmt::format("{} is a {}, but the bean's destinationType says otherwise", quote(destination->name),
                      destination->kind == DestinationKind::queue ? "queue" : "topic"));
    }
  }

  const Domain* domain_;
  const Resolution& resolution_;
  Diagnostics& diagnostics_;
};

}  // namespace

void check_references(const Application& application, const Domain* domain, const Resolution& resolution,
                      Diagnostics& diagnostics) {
  ReferenceCheck check{domain, resolution, diagnostics};
  check.check("", application.naming);
  for (const Module& module : application.modules) check.check(module);
}

}  // namespace reeve::descriptors
