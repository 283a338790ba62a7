#include "descriptors/weblogic/scheduling_reader.hpp"

#include <set>

#include <fmt/format.h>

#include "descriptors/text.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

// An inline definition holds elements. If there is only text, the author meant to refer to a definition by name.
bool holds_definition(const Element& use, std::string_view reference_element) {
  if (use.has_elements()) return true;
  use.reject("here it holds a definition", fmt::format("to refer to one by name, write <{}>", reference_element));
  return false;
}

std::optional<Name> read_config_reference(const Element& use) {
  if (!use.has_elements()) return use.reference();
  use.diagnostics().error(use.location(),
                          fmt::format("in config.xml, {} in a work manager holds only a name", use.label()),
                          "move the definition up into <self-tuning>, and put its name here");
  use.ignore();
  return std::nullopt;
}

std::optional<ShareBy> read_share_by(const Element& element) {
  constexpr std::string_view header_prefix = "header:";
  ShareBy share_by{.location = element.location()};
  element.strict().child("max-threads-each").read_limit(share_by.max_threads_each);
  element.child("capacity-each").read_limit(share_by.capacity_each);
  const Element key = element.required("key");
  const std::optional<Name> written = key.nonempty();
  if (!written) return std::nullopt;

  const std::string text = lower_case(written->value);
  if (text.starts_with(header_prefix)) {
    share_by.header = trim(std::string_view{written->value}.substr(header_prefix.size()));
    if (is_http_token(share_by.header)) return share_by;
    key.reject("'header:' must be followed by the name of a header", "for example, header:X-Tenant");
    return std::nullopt;
  }
  for (const ShareBy::Key kind : {ShareBy::Key::user, ShareBy::Key::tenant, ShareBy::Key::client_address}) {
    share_by.key = kind;
    if (text == share_by.key_text()) return share_by;
  }
  key.reject("it must be header:NAME, user, tenant or client-address");
  return std::nullopt;
}

}  // namespace

Targets read_targets(const Element& element) { return split(element.child("target").text_or(""), ','); }

std::optional<StuckTrigger> read_stuck_trigger(const Element& element) {
  StuckTrigger trigger{.stuck_thread_count = 0};
  element.strict().child("max-stuck-thread-time").read_limit(trigger.max_stuck_thread_time);
  element.required("stuck-thread-count").read(trigger.stuck_thread_count, 0);
  element.child("resume-when-unstuck").read(trigger.resume_when_unstuck);
  if (trigger.stuck_thread_count == 0) return std::nullopt;
  return trigger;
}

void SchedulingReader::read(const Element& parent) {
  for (const Kind kind : class_kinds) {
    // weblogic-application.xml leaves "-class" off the stand-alone ones.
    const std::string_view name = element_name(kind);
    const std::string_view short_name = grammar_ == Grammar::config ? name : name.substr(0, name.rfind('-'));
    for (const Element& element : parent.children({name, short_name})) read_class(element, kind, "");
  }
  for (const Kind kind : constraint_kinds) {
    for (const Element& element : parent.children(element_name(kind))) read_constraint(element, kind, "");
  }
  for (const Element& element : parent.children("work-manager")) read_work_manager(element);
}

template <typename Item>
void SchedulingReader::define(std::vector<Item>& items, Item item, Kind kind, const Element& element, bool is_inline) {
  const auto [entry, added] = definitions_.emplace(std::pair{kind, item.name}, Definition{items.size(), is_inline});
  if (added) {
    items.push_back(std::move(item));
    return;
  }
  const Item& first = items[entry->second.index];
  const std::string what = fmt::format("duplicate {} {}", element_name(kind), quote(item.name));
  const std::string where = "the first is at " + first.location.to_string();
  // WebLogic allows no stand-alone definitions in a module's descriptor, so people share a definition by repeating it.
  if (is_inline && entry->second.is_inline && first == item) {
    element.diagnostics().warning(item.location, what + ": the two are alike, and are one object that is shared",
                                  where + "; refer to it by name, or rename this one");
  } else {
    element.diagnostics().error(item.location, what, where);
  }
}

std::optional<Name> SchedulingReader::read_name_and_targets(const Element& element, const std::string& owner,
                                                            Targets& targets) const {
  const Element name = owner.empty() ? element.strict().required("name") : element.child("name");
  if (grammar_ == Grammar::config) {
    targets = read_targets(element);
    element.child("deployment-order").leave_unused();
  }
  if (!name && !owner.empty()) return Name{"(" + owner + ")", element.location()};
  return name.nonempty();
}

// WebLogic leaves a value out of config.xml when it is the default.
Element SchedulingReader::value(const Element& element, std::string_view name) const {
  return grammar_ == Grammar::config ? element.child(name) : element.required(name);
}

void SchedulingReader::read_work_manager(const Element& element) {
  WorkManager manager{.location = element.location()};
  const auto name = read_name_and_targets(element, "", manager.targets);
  manager.name = name ? name->value : "work manager";

  if (grammar_ == Grammar::config) {
    const Element use =
        element.one_of({"fair-share-request-class", "response-time-request-class", "context-request-class"});
    if (auto used = read_config_reference(use)) manager.request_class = {std::move(*used), kind_of_element(use.name())};
    manager.min_threads = read_config_reference(element.child("min-threads-constraint"));
    manager.max_threads = read_config_reference(element.child("max-threads-constraint"));
    manager.capacity = read_config_reference(element.child("capacity"));
    if (const Element scope = element.child("application-scope"); !scope.boolean().value_or(true)) {
      element.diagnostics().warning(scope.location(),
                                    "each application still gets its own instance of this work manager",
                                    "its request class and constraints are shared by all of them");
    }
    element.child("use-virtual-threads").leave_unused();
  } else {
    manager.request_class = read_class_use(element.one_of({"fair-share-request-class", "response-time-request-class",
                                                           "context-request-class", "request-class-name"}),
                                           manager.name);
    manager.min_threads =
        read_constraint_use(element.one_of({"min-threads-constraint", "min-threads-constraint-name"}), manager.name);
    manager.max_threads =
        read_constraint_use(element.one_of({"max-threads-constraint", "max-threads-constraint-name"}), manager.name);
    manager.capacity = read_constraint_use(element.one_of({"capacity", "capacity-name"}), manager.name);
  }

  WorkManagerOptions& options = manager.options;
  element.child("ignore-stuck-threads").read(options.ignore_stuck_threads);
  element.child("max-queue-wait-millis").read_limit(options.max_queue_wait);
  options.share_by = read_share_by(element.child("share-by"));
  const Element trigger = element.child("work-manager-shutdown-trigger");
  options.shutdown_trigger = read_stuck_trigger(trigger);
  if (options.shutdown_trigger && options.ignore_stuck_threads) {
    element.diagnostics().warning(trigger.location(), "this trigger never fires, since <ignore-stuck-threads> is true");
  }
  if (name) define(scope_.work_managers, std::move(manager), Kind::work_manager, element, false);
}

std::optional<ClassReference> SchedulingReader::read_class_use(const Element& use, const std::string& owner) {
  const std::optional<Kind> kind = kind_of_element(use.name());
  if (kind && !holds_definition(use, "request-class-name")) return std::nullopt;
  auto name = kind ? read_class(use, *kind, owner) : use.nonempty();
  if (!name) return std::nullopt;
  return ClassReference{std::move(*name), kind};
}

std::optional<Name> SchedulingReader::read_constraint_use(const Element& use, const std::string& owner) {
  const std::optional<Kind> kind = kind_of_element(use.name());
  if (!kind) return use.nonempty();
  if (!holds_definition(use, fmt::format("{}-name", use.name()))) return std::nullopt;
  return read_constraint(use, *kind, owner);
}

std::optional<Name> SchedulingReader::read_class(const Element& element, Kind kind, const std::string& owner) {
  RequestClass result{.kind = kind, .location = element.location(), .value_location = element.location()};
  auto name = read_name_and_targets(element, owner, result.targets);
  if (name) result.name = name->value;
  if (kind == Kind::context) {
    result.cases = read_cases(element, result.name);
  } else {
    const Element number = value(element, kind == Kind::fair_share ? "fair-share" : "goal-ms");
    if (kind == Kind::fair_share) {
      number.read(result.fair_share, 1, 1000);
    } else {
      number.read_limit(result.goal);
    }
    result.value_location = number.otherwise(element).value_location();
  }
  if (name) define(scope_.request_classes, std::move(result), kind, element, !owner.empty());
  return name;
}

std::vector<ContextCase> SchedulingReader::read_cases(const Element& element, const std::string& owner) {
  std::vector<ContextCase> cases;
  std::set<std::pair<std::string, std::string>> callers;
  for (const Element& item : element.children("context-case")) {
    ContextCase result{.user = item.child("user-name").text_or(""), .group = item.child("group-name").text_or("")};
    if (grammar_ == Grammar::config) {
      // A case exists wherever its class does.
      item.child("name").ignore();
      for (const Element& setting : item.children({"target", "deployment-order"})) setting.leave_unused();
    }
    const Element use =
        grammar_ == Grammar::config
            ? item.child("request-class-name")
            : item.one_of({"fair-share-request-class", "response-time-request-class", "request-class-name"});
    auto request_class = read_class_use(use, fmt::format("{}, case {}", owner, callers.size() + 1));
    if (!use)
      item.diagnostics().error(item.location(), "<context-case> needs a request class", "add <request-class-name>");
    if (result.user.empty() && result.group.empty()) {
      item.diagnostics().error(item.location(), "<context-case> needs <user-name> or <group-name>");
    } else if (!callers.emplace(result.user, result.group).second) {
      item.diagnostics().error(item.location(), "an earlier <context-case> is for the same caller");
    } else if (request_class) {
      result.request_class = std::move(*request_class);
      cases.push_back(std::move(result));
    }
  }
  return cases;
}

std::optional<Name> SchedulingReader::read_constraint(const Element& element, Kind kind, const std::string& owner) {
  Constraint result{.kind = kind, .location = element.location()};
  auto name = read_name_and_targets(element, owner, result.targets);
  if (kind == Kind::max_threads) {
    result.pool = element.child(grammar_ == Grammar::config ? "connection-pool-name" : "pool-name").reference();
    element.child("queue-size").read_limit(result.queue_size);
  }
  const Element count = result.pool ? element.child("count") : value(element, "count");
  count.read_limit(result.count);
  result.value_location =
      result.pool && !result.count ? result.pool->location : count.otherwise(element).value_location();
  if (name) {
    result.name = name->value;
    define(scope_.constraints, std::move(result), kind, element, !owner.empty());
  }
  return name;
}

}  // namespace reeve::descriptors::weblogic
