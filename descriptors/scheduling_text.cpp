#include "descriptors/scheduling_text.hpp"

#include <sstream>

#include <boost/algorithm/string/replace.hpp>
#include <pugixml.hpp>

#include "descriptors/text.hpp"
#include "descriptors/weblogic/scheduling_reader.hpp"
#include "descriptors/xml/reader.hpp"

namespace reeve::descriptors {
namespace {

pugi::xml_node add_element(pugi::xml_node parent, std::string_view name) {
  return parent.append_child(std::string{name}.c_str());
}

// An empty text adds nothing.
void add_value(pugi::xml_node parent, std::string_view name, const std::string& text) {
  if (!text.empty()) add_element(parent, name).text() = boost::replace_all_copy(text, "${", "$${").c_str();
}

void add_value(pugi::xml_node parent, std::string_view name, std::optional<int> number) {
  if (number) add_value(parent, name, std::to_string(*number));
}

void add_value(pugi::xml_node parent, std::string_view name, std::optional<std::chrono::milliseconds> span) {
  if (span) add_value(parent, name, std::to_string(span->count()));
}

void add_value(pugi::xml_node parent, std::string_view name, const std::optional<Name>& reference) {
  if (reference) add_value(parent, name, reference->value);
}

pugi::xml_node add_definition(pugi::xml_node parent, Kind kind, const std::string& name) {
  const pugi::xml_node definition = add_element(parent, element_name(kind));
  add_value(definition, "name", name);
  return definition;
}

Kind kind_of_class(const ClassReference& reference, std::span<const Scheduling* const> scopes) {
  if (reference.kind) return *reference.kind;
  for (const Scheduling* scope : scopes) {
    if (const RequestClass* found = find_named(scope->request_classes, reference.name.value)) return found->kind;
  }
  return Kind::fair_share;
}

void add_request_class(pugi::xml_node parent, const RequestClass& request_class) {
  const pugi::xml_node node = add_definition(parent, request_class.kind, request_class.name);
  if (request_class.kind == Kind::fair_share) add_value(node, "fair-share", request_class.fair_share);
  add_value(node, "goal-ms", request_class.goal);
  for (const ContextCase& each : request_class.cases) {
    const pugi::xml_node context_case = add_element(node, "context-case");
    add_value(context_case, "user-name", each.user);
    add_value(context_case, "group-name", each.group);
    add_value(context_case, "request-class-name", each.request_class.name.value);
  }
}

void add_work_manager(pugi::xml_node parent, const WorkManager& manager, std::span<const Scheduling* const> scopes) {
  const pugi::xml_node node = add_definition(parent, Kind::work_manager, manager.name);
  if (const auto& used = manager.request_class)
    add_value(node, element_name(kind_of_class(*used, scopes)), used->name.value);
  add_value(node, element_name(Kind::min_threads), manager.min_threads);
  add_value(node, element_name(Kind::max_threads), manager.max_threads);
  add_value(node, element_name(Kind::capacity), manager.capacity);
  add_value(node, "max-queue-wait-millis", manager.options.max_queue_wait);
  if (const auto& share_by = manager.options.share_by) {
    const pugi::xml_node keys = add_element(node, "share-by");
    add_value(keys, "key", share_by->key_text());
    add_value(keys, "max-threads-each", share_by->max_threads_each);
    add_value(keys, "capacity-each", share_by->capacity_each);
  }
}

}  // namespace

std::string scheduling_text(std::span<const Scheduling* const> scopes) {
  pugi::xml_document document;
  const pugi::xml_node tuning = document.append_child("domain").append_child("self-tuning");
  const Scheduling& scope = *scopes.front();
  for (const RequestClass& request_class : scope.request_classes) add_request_class(tuning, request_class);
  for (const Constraint& constraint : scope.constraints) {
    const pugi::xml_node node = add_definition(tuning, constraint.kind, constraint.name);
    add_value(node, "count", constraint.count);
    add_value(node, "connection-pool-name", constraint.pool);
    add_value(node, "queue-size", constraint.queue_size);
  }
  for (const WorkManager& manager : scope.work_managers) add_work_manager(tuning, manager, scopes);
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration);
  return text.str();
}

Scheduling read_scheduling_text(std::string_view text, Diagnostics& diagnostics) {
  xml::Reader reader{{}, diagnostics};
  const xml::Element root = reader.adopt(xml::parse_bytes(text, "", SourceRole::descriptor, diagnostics), "domain");
  Scheduling scope;
  weblogic::SchedulingReader{weblogic::Grammar::config, scope}.read(root.child("self-tuning"));
  return scope;
}

}  // namespace reeve::descriptors
