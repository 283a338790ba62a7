#include "descriptors/weblogic/naming_reader.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "descriptors/unique_names.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

std::optional<Name> read_environment_name(const Element& element) {
  constexpr std::string_view prefix = "java:comp/env/";
  auto name = element.nonempty();
  if (name && name->value.starts_with(prefix)) name->value.erase(0, prefix.size());
  return name;
}

// Only the last word of a type is compared, so that javax, jakarta and reeve:: spellings all work.
std::string last_word_of_type(std::string_view type) { return lower_case(type.substr(type.find_last_of(".:") + 1)); }

ReferenceKind reference_kind(std::string_view type) {
  const std::string word = last_word_of_type(type);
  if (word == "workmanager" || word == "managedexecutorservice") return ReferenceKind::work_manager;
  if (word == "timermanager") return ReferenceKind::timer_manager;
  if (word == "datasource" || word == "xadatasource") return ReferenceKind::data_source;
  if (word == "queue" || word == "topic" || word == "destination") return ReferenceKind::destination;
  return word.ends_with("connectionfactory") ? ReferenceKind::connection_factory : ReferenceKind::other;
}

void read_reference(const Element& element, std::string_view name_element, std::string_view type_element,
                    UniqueNames& names, Naming& naming) {
  const auto name = names.admit(read_environment_name(element.required(name_element)));
  const bool bean = element.name().starts_with("ejb");
  const Element type = element.child(type_element);
  ResourceReference reference{.location = element.location(), .type = type.text_or("")};
  reference.kind = bean ? ReferenceKind::bean : reference_kind(reference.type);
  if (reference.kind == ReferenceKind::other && !reference.type.empty()) {
    element.diagnostics().warning(
        type.value_location(), "nothing here has the type " + quote(reference.type),
        "there are WorkManager, TimerManager, DataSource, Queue, Topic and ConnectionFactory");
  }
  for (const Element& java : element.children({"res-auth", "res-sharing-scope", "message-destination-usage"})) {
    java.leave_unused();
  }

  std::optional<Name> target;
  for (const std::string_view source : {bean ? "ejb-link" : "message-destination-link", "mapped-name", "lookup-name"}) {
    if (auto written = element.child(source).reference()) target = std::move(written);
  }
  if (!name) return;
  reference.name = name->value;
  reference.target = target.value_or(*name);
  reference.target.value.erase(0, reference.target.value.find('#') + 1);  // a link may be billing.jar#Invoices
  naming.references.push_back(std::move(reference));
}

struct EntryRule {
  EntryType type = EntryType::string;
  std::int64_t most = 0;
};

std::optional<std::string> read_entry_value(const Element& value, const EntryRule& rule) {
  if (rule.type == EntryType::boolean) {
    const auto truth = value.boolean();
    return truth ? std::optional{fmt::to_string(*truth)} : std::nullopt;
  }
  if (rule.type == EntryType::integer) {
    const auto number = value.integer(-rule.most - 1, rule.most);
    return number ? std::optional{std::to_string(*number)} : std::nullopt;
  }
  auto text = value.text();
  if (!text || rule.type == EntryType::string) return text;
  double number = 0;
  const char* const end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, number);
  if (error == std::errc{} && stop == end && std::isfinite(number)) return text;
  value.reject("it must be a number");
  return std::nullopt;
}

void read_entry(const Element& element, UniqueNames& names, Naming& naming) {
  static const std::map<std::string, EntryRule> rules{
      {"", {}},
      {"string", {}},
      {"character", {}},
      {"class", {}},
      {"boolean", {EntryType::boolean}},
      {"byte", {EntryType::integer, std::numeric_limits<std::int8_t>::max()}},
      {"short", {EntryType::integer, std::numeric_limits<std::int16_t>::max()}},
      {"integer", {EntryType::integer, xml::int_max}},
      {"long", {EntryType::integer, std::numeric_limits<std::int64_t>::max()}},
      {"float", {EntryType::floating}},
      {"double", {EntryType::floating}}};
  const auto name = names.admit(read_environment_name(element.required("env-entry-name")));
  const Element type = element.child("env-entry-type");
  const auto rule = rules.find(last_word_of_type(type.text_or("")));
  if (rule == rules.end()) {
    type.reject("it must be java.lang.String, Character, Class, Boolean, Byte, Short, Integer, Long, Float or Double");
    element.ignore();
    return;
  }
  const Element written = element.child("env-entry-value");
  auto value = read_entry_value(written, rule->second);
  if (name && value)
    naming.entries.push_back({name->value, written.value_location(), rule->second.type, std::move(*value)});
}

}  // namespace

Naming read_naming(const Element& parent) {
  Naming naming;
  UniqueNames names{"name in java:comp/env", parent.diagnostics()};
  for (const Element& element : parent.children("env-entry")) read_entry(element, names, naming);
  for (const Element& element : parent.children("resource-ref")) {
    read_reference(element, "res-ref-name", "res-type", names, naming);
  }
  for (const Element& element : parent.children("resource-env-ref")) {
    read_reference(element, "resource-env-ref-name", "resource-env-ref-type", names, naming);
  }
  for (const Element& element : parent.children("message-destination-ref")) {
    read_reference(element, "message-destination-ref-name", "message-destination-type", names, naming);
  }
  for (const Element& element : parent.children({"ejb-ref", "ejb-local-ref"})) {
    read_reference(element, "ejb-ref-name", "ejb-ref-type", names, naming);
  }
  return naming;
}

void read_naming_targets(const Element& parent, Naming& naming) {
  std::map<std::string, std::size_t> positions;
  for (const ResourceReference& reference : naming.references) positions.emplace(reference.name, positions.size());
  std::map<std::string, Name> described;
  // Before WebLogic 9 they were wrapped in reference-descriptor.
  for (const Element& holder : {parent, parent.child("reference-descriptor")}) {
    for (const Element& element : holder.children({"resource-description", "resource-env-description",
                                                   "ejb-reference-description", "ejb-local-reference-description"})) {
      const Element written =
          element.one_of({"res-ref-name", "resource-env-ref-name", "res-env-ref-name", "ejb-ref-name"});
      if (!written) element.diagnostics().error(element.location(), element.label() + " needs the name of a reference");
      const auto name = read_environment_name(written);
      const auto target = element.child("jndi-name").nonempty();
      if (!name || !target) continue;
      if (const Name& first = described.emplace(name->value, *target).first->second; first.value != target->value) {
        element.diagnostics().error(target->location,
                                    fmt::format("{} is already bound to {}", quote(name->value), quote(first.value)),
                                    "the first is at " + first.location.to_string());
        continue;
      }
      const auto [position, added] = positions.emplace(name->value, naming.references.size());
      if (added) {
        naming.references.push_back({name->value, element.location(),
                                     element.name().starts_with("ejb") ? ReferenceKind::bean : ReferenceKind::other});
      }
      naming.references[position->second].target = *target;
    }
  }
}

}  // namespace reeve::descriptors::weblogic
