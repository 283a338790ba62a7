#include "descriptors/weblogic/plan_editor.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "descriptors/config_editor.hpp"
#include "descriptors/text.hpp"
#include "descriptors/weblogic/plan.hpp"
#include "descriptors/xml/reader.hpp"
#include "descriptors/xml/text_editor.hpp"

namespace reeve::descriptors::weblogic {
namespace {

struct SchedulingDescriptor {
  std::string_view root;
  std::vector<std::string_view> files;  // the first that exists is read
};

std::vector<SchedulingDescriptor> descriptors_of(PlanTarget::Owner owner) {
  if (owner == PlanTarget::Owner::application) return {{"weblogic-application", {"META-INF/weblogic-application.xml"}}};
  return {{"weblogic-web-app", {"WEB-INF/weblogic.xml"}},
          {"weblogic-ejb-jar", {"META-INF/weblogic-ejb-jar.xml", "WEB-INF/weblogic-ejb-jar.xml"}}};
}

// One step of a plan's path, which tells the element from its siblings by its name.
std::string path_step_for(const xml::Node& node) {
  std::vector<std::string> conditions;
  for (const std::string_view key : {"name", "user-name", "group-name"}) {
    const std::string_view text = node.text_of(key);
    const char mark = text.find('"') == std::string_view::npos ? '"' : '\'';
    if (!text.empty()) conditions.push_back(fmt::format("{0}={1}{2}{1}", key, mark, text));
  }
  return conditions.empty() ? "/" + node.name : fmt::format("/{}/[{}]", node.name, join(conditions, ","));
}

bool is_definition_of(const xml::Node& node, const xml::Node& parent, const PlanTarget& target) {
  // weblogic-application.xml leaves "-class" off a request class that stands alone.
  if (node.name != element_name(target.kind) && node.name + "-class" != element_name(target.kind)) return false;
  // A definition without a name of its own is known by its work manager's, in parentheses.
  if (node.find("name") == nullptr) return fmt::format("({})", parent.text_of("name")) == target.name;
  return node.text_of("name") == target.name;
}

// The definitions below `parent`, by path. A definition that is shared is repeated in each work manager that uses it.
void find_definitions(const xml::Node& parent, const std::string& path, const PlanTarget& target,
                      std::map<std::string, const xml::Node*>& found) {
  for (const xml::Node& node : parent.children) {
    if (node.attribute || node.nil) continue;
    const std::string its_path = path + path_step_for(node);
    if (is_definition_of(node, parent, target)) found.emplace(its_path, &node);
    find_definitions(node, its_path, target, found);
  }
}

bool has_descendant(const xml::Node* node, const std::vector<std::string>& names) {
  for (const std::string& name : names) node = node != nullptr ? node->find(name) : nullptr;
  return node != nullptr;
}

class PlanEditor {
 public:
  PlanEditor(std::string_view plan, const PlanTarget& target, const Environment& environment)
      : editor_(plan, "plan.xml"), target_(target), environment_(environment) {}

  std::string bytes() const { return editor_.bytes(); }

  void set(const std::string& setting) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw EditError{quote(setting) + " is not of the form key=value"};
    const std::string key{trim(setting.substr(0, equals))};
    const std::string value{trim(setting.substr(equals + 1))};
    const std::vector<std::string> elements = split(key, '.');
    if (elements.empty() || elements.back() == "name" ||
        key.find_first_not_of("abcdefghijklmnopqrstuvwxyz-.") != std::string::npos) {
      throw EditError{quote(key) + " is not a setting that can be changed in an application's descriptors"};
    }

    const std::string variable =
        fmt::format("{} {} {} of {}", element_name(target_.kind), target_.name, key,
                    target_.owner == PlanTarget::Owner::module ? "module " + target_.owner_name : owner_kind());
    const bool was_set = forget(variable);
    if (!value.empty()) {
      assign(variable, elements, value);
    } else if (!was_set) {
      throw EditError{
          fmt::format("an empty value takes back what 'reeve config set' has set, and {} was not set", key)};
    }
  }

 private:
  std::string owner_kind() const {
    return target_.owner == PlanTarget::Owner::application ? "the application" : "the module";
  }

  // The descriptor as the plan leaves it.
  std::optional<xml::Node> planned_tree(const SchedulingDescriptor& descriptor) const {
    Diagnostics reported_when_it_is_read;
    xml::Reader reader{environment_, reported_when_it_is_read};
    std::optional<xml::Node> tree;
    for (const std::string_view file : descriptor.files) {
      if (!tree && exists(target_.folder / file)) tree = reader.load(target_.folder / file, std::string{file});
    }
    Plan plan{reader.adopt(xml::parse_bytes(bytes(), "plan.xml", SourceRole::plan, reported_when_it_is_read))};
    plan.apply(tree, descriptor.root, target_.owner_name, target_.owner == PlanTarget::Owner::lone_module);
    return tree;
  }

  // A plan may call a lone module by any name, but only by one.
  std::string module_name() const {
    for (const xml::Node& module : editor_.root().children) {
      if (target_.owner != PlanTarget::Owner::lone_module || module.name != "module-override") continue;
      for (const xml::Node& descriptor : module.children) {
        const bool assigns = descriptor.find("variable-assignment") != nullptr;
        if (assigns && !descriptor.text_of("root-element").ends_with("application"))
          return std::string{module.text_of("module-name")};
      }
    }
    return target_.owner_name;
  }

  void assign(const std::string& variable, const std::vector<std::string>& elements, const std::string& value) {
    bool is_defined = false;
    for (const SchedulingDescriptor& descriptor : descriptors_of(target_.owner)) {
      const std::optional<xml::Node> tree = planned_tree(descriptor);
      std::map<std::string, const xml::Node*> definitions;
      if (tree) find_definitions(*tree, "/" + tree->name, target_, definitions);
      for (const auto& [path, definition] : definitions) {
        // If a later version drops the definition, `replace` fails. `add` would bring back a part of it.
        add_override(descriptor.root, variable, path + "/" + join(elements, "/"),
                     has_descendant(definition, elements) ? "replace" : "add");
        is_defined = true;
      }
    }
    if (!is_defined) {
      throw EditError{fmt::format("the descriptors of {} do not spell out the name {}, so a plan cannot find it",
                                  target_.owner_name, quote(target_.name))};
    }
    if (variables() == nullptr) editor_.append(editor_.root(), "variable-definition");
    editor_.append(*variables(), "variable");
    editor_.append(variables()->children.back(), "name", variable);
    editor_.append(variables()->children.back(), "value", value);
  }

  // Each assignment has a module-override of its own, at the end of the plan. So it applies last, and is easy to
  // remove.
  void add_override(std::string_view root, const std::string& variable, const std::string& path,
                    std::string_view operation) {
    const std::string module = module_name();
    append_to_last(0, "module-override");
    append_to_last(1, "module-name", module);
    append_to_last(1, "module-descriptor");
    append_to_last(2, "root-element", root);
    append_to_last(2, "variable-assignment");
    append_to_last(3, "name", variable);
    append_to_last(3, "xpath", path);
    append_to_last(3, "operation", operation);
  }

  // The parent is found by going from the root to the last child, `depth` times.
  void append_to_last(int depth, std::string_view name, std::string_view text = {}) {
    const xml::Node* parent = &editor_.root();
    for (; depth > 0; --depth) parent = &parent->children.back();
    editor_.append(*parent, name, text);
  }

  const xml::Node* variables() const { return editor_.root().find("variable-definition"); }

  // Removes what assign() has added. Returns whether there was anything.
  bool forget(const std::string& variable) {
    const auto assigns_it = [&variable](const xml::Node& module) {
      const xml::Node* descriptor = module.find("module-descriptor");
      const xml::Node* assignment = descriptor != nullptr ? descriptor->find("variable-assignment") : nullptr;
      return assignment != nullptr && assignment->text_of("name") == variable;
    };
    while (remove_child(&editor_.root(), assigns_it)) continue;
    return remove_child(variables(), [&variable](const xml::Node& node) { return node.text_of("name") == variable; });
  }

  template <typename Predicate>
  bool remove_child(const xml::Node* parent, const Predicate& matches) {
    if (parent == nullptr) return false;
    const auto found = std::ranges::find_if(parent->children, matches);
    if (found == parent->children.end()) return false;
    editor_.remove(*found);
    return true;
  }

  xml::TextEditor editor_;
  const PlanTarget& target_;
  const Environment& environment_;
};

}  // namespace

std::string plan_with_settings(std::string_view plan, const PlanTarget& target, std::span<const std::string> settings,
                               const Environment& environment) {
  if (settings.empty()) throw EditError{"there is nothing to set: give key=value"};
  PlanEditor editor{plan, target, environment};
  for (const std::string& setting : settings) editor.set(setting);
  return editor.bytes();
}

}  // namespace reeve::descriptors::weblogic
