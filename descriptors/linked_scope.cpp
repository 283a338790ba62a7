#include "descriptors/linked_scope.hpp"

#include <fmt/format.h>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors {
namespace {

constexpr std::size_t most_cases_in_use = 100'000;

ResolvedClass undefined_class(const ClassReference& reference) {
  return {{.scope = Scope::domain, .kind = reference.kind.value_or(class_kinds.front()), .name = reference.name.value},
          reference.name.location,
          false};
}

}  // namespace

std::string why_left_out(const Domain* domain, std::initializer_list<std::string_view> elements,
                         std::string_view name) {
  if (domain == nullptr) return {};
  for (const TargetedElsewhere& item : domain->targeted_elsewhere) {
    if (item.name == name && contains(elements, item.element)) {
      return fmt::format("config.xml targets it at {}, which leaves out the server {}", join(item.targets),
                         domain->server.name);
    }
  }
  return {};
}

void report_not_in_domain(const Domain* domain, std::string_view what, const Name& name, std::string suggestion,
                          Diagnostics& diagnostics) {
  if (domain != nullptr) {
    diagnostics.error(name.location, fmt::format("there is no {} {}", what, quote(name.value)), std::move(suggestion));
  } else {
    diagnostics.warning(
        name.location,
        fmt::format("the {} {} is not defined here, so the domain must define it", what, quote(name.value)),
        suggestion.empty() ? "check against a domain with --domain" : std::move(suggestion));
  }
}

const DataSource* require_data_source(const Domain* domain, const Name& name, Diagnostics& diagnostics) {
  std::string suggestion;
  if (domain != nullptr) {
    if (const DataSource* source = domain->data_sources.by_any_name(name.value)) return source;
    suggestion = why_left_out(domain, {"jdbc-system-resource"}, name.value);
    if (suggestion.empty() && !diagnostics.full(Severity::error)) {
      suggestion = suggest_resource(name.value, domain->data_sources);
    }
  }
  report_not_in_domain(domain, "data source", name, std::move(suggestion), diagnostics);
  return nullptr;
}

LinkedScope::LinkedScope(Identity owner, const Scheduling& scheduling, const LinkedScope* outer, const Domain* domain,
                         Diagnostics& diagnostics)
    : owner_(std::move(owner)), outer_(outer), domain_(domain), diagnostics_(diagnostics) {
  for (const Constraint& constraint : scheduling.constraints) add_constraint(constraint);
  for (const RequestClass& declared : scheduling.request_classes) {
    classes_[{declared.kind, declared.name}] = {
        {identity(declared.kind, declared.name), declared.value_location, true, declared.fair_share, declared.goal},
        {}};
  }
  for (const RequestClass& declared : scheduling.request_classes) link_cases(declared);
  for (const WorkManager& manager : scheduling.work_managers) add_work_manager(manager);
}

Identity LinkedScope::identity(Kind kind, const std::string& name) const {
  return {owner_.scope, owner_.application, owner_.module, kind, name};
}

void LinkedScope::add_constraint(const Constraint& constraint) {
  ResolvedConstraint resolved{.id = identity(constraint.kind, constraint.name),
                              .location = constraint.value_location,
                              .count = constraint.count,
                              .queue_size = constraint.queue_size};
  if (constraint.pool) {
    resolved.pool = constraint.pool->value;
    if (const DataSource* source = require_data_source(domain_, *constraint.pool, diagnostics_)) {
      resolved.data_source = source->name;
      resolved.count = std::min(source->max_capacity, constraint.count.value_or(source->max_capacity));
    }
  }
  constraints_.emplace(Key{constraint.kind, constraint.name}, std::move(resolved));
}

void LinkedScope::link_cases(const RequestClass& context) {
  for (const ContextCase& item : context.cases) {
    const ResolvedClass* found = follow(item.request_class);
    const ResolvedClass target = found != nullptr ? *found : undefined_class(item.request_class);
    if (target.id.kind == Kind::context) {
      diagnostics_.error(item.request_class.name.location,
                         fmt::format("{} is a context class, which a case cannot choose", quote(target.id.name)),
                         "name a fair-share or response-time class");
    } else {
      classes_[{context.kind, context.name}].cases.push_back({item.user, item.group, target});
    }
  }
}

// Each work manager has its own copy of its class's cases, so a small file could ask for very many.
bool LinkedScope::count_cases(const WorkManager& manager, std::size_t cases) const {
  const LinkedScope* outermost = this;
  while (outermost->outer_ != nullptr) outermost = outermost->outer_;
  outermost->cases_in_use_ += cases;
  if (cases == 0 || outermost->cases_in_use_ <= most_cases_in_use) return true;
  diagnostics_.error(manager.location,
                     fmt::format("with {}, the work managers have more than {} context cases in all",
                                 quote(manager.name), most_cases_in_use),
                     "a class's cases count once for each work manager that names it");
  return false;
}

void LinkedScope::add_work_manager(const WorkManager& manager) {
  ResolvedWorkManager resolved{.id = identity(Kind::work_manager, manager.name),
                               .location = manager.location,
                               .targets = manager.targets,
                               .min_threads = follow(Kind::min_threads, manager.min_threads),
                               .max_threads = follow(Kind::max_threads, manager.max_threads),
                               .capacity = follow(Kind::capacity, manager.capacity),
                               .options = manager.options};
  if (manager.request_class) {
    const ResolvedRequestClass* found = follow(*manager.request_class);
    if (found == nullptr) {
      resolved.request_class = ResolvedRequestClass{undefined_class(*manager.request_class), {}};
    } else if (count_cases(manager, found->cases.size())) {
      resolved.request_class = *found;
    }
  }
  const auto count = [](const std::optional<ResolvedConstraint>& limit) { return limit ? limit->count : std::nullopt; };
  const auto least = count(resolved.min_threads);
  const auto most = count(resolved.max_threads);
  if (least && most && *least > *most) {
    diagnostics_.warning(
        manager.location,
        fmt::format("the work manager {} has a minimum of {} threads but a maximum of {}; the maximum wins",
                    quote(manager.name), *least, *most));
  }
  work_managers_.push_back(std::move(resolved));
}

const ResolvedRequestClass* LinkedScope::follow(const ClassReference& reference) const {
  const std::span<const Kind> kinds =
      reference.kind ? std::span{&*reference.kind, 1} : std::span<const Kind>{class_kinds};
  for (const LinkedScope* scope = this; scope != nullptr; scope = scope->outer_) {
    std::vector<const ResolvedRequestClass*> matches;
    for (const Kind kind : kinds) {
      const auto found = scope->classes_.find({kind, reference.name.value});
      if (found != scope->classes_.end()) matches.push_back(&found->second);
    }
    if (matches.size() > 1) {
      diagnostics_.error(reference.name.location,
                         fmt::format("{} names both a {} and a {}", quote(reference.name.value),
                                     element_name(matches[0]->id.kind), element_name(matches[1]->id.kind)),
                         "rename one of them");
    }
    if (!matches.empty()) return matches.front();
  }
  report_undefined(kinds, reference.name);
  return nullptr;
}

std::optional<ResolvedConstraint> LinkedScope::follow(Kind kind, const std::optional<Name>& name) const {
  if (!name) return std::nullopt;
  for (const LinkedScope* scope = this; scope != nullptr; scope = scope->outer_) {
    const auto found = scope->constraints_.find({kind, name->value});
    if (found != scope->constraints_.end()) return found->second;
  }
  report_undefined({&kind, 1}, *name);
  return ResolvedConstraint{{.scope = Scope::domain, .kind = kind, .name = name->value}, name->location, false};
}

void LinkedScope::report_undefined(std::span<const Kind> kinds, const Name& name) const {
  if (diagnostics_.full(domain_ != nullptr ? Severity::error : Severity::warning)) return;
  Nearest nearest{name.value};
  std::string suggestion;
  const auto consider = [&](const Key& key) {
    if (contains(kinds, key.first)) {
      nearest.consider(key.second);
    } else if (key.second == name.value) {
      suggestion = fmt::format("that is the name of a {}", element_name(key.first));
    }
  };
  for (const LinkedScope* scope = this; scope != nullptr; scope = scope->outer_) {
    for (const auto& [key, value] : scope->classes_) consider(key);
    for (const auto& [key, value] : scope->constraints_) consider(key);
  }
  for (const Kind kind : kinds) {
    if (std::string why = why_left_out(domain_, {element_name(kind)}, name.value); !why.empty())
      suggestion = std::move(why);
  }
  report_not_in_domain(domain_, kinds.size() == 1 ? element_name(kinds.front()) : "request class", name,
                       suggestion.empty() ? nearest.suggestion() : suggestion, diagnostics_);
}

}  // namespace reeve::descriptors
