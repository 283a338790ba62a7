#include "descriptors/weblogic/plan.hpp"

#include <set>

#include <fmt/format.h>

#include "descriptors/spelling.hpp"
#include "descriptors/unique_names.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;
using xml::Node;

namespace {

// Each assignment searches its whole descriptor and may copy its value to many elements, so both are limited.
constexpr std::size_t most_assignments = 2000;
constexpr std::size_t longest_plan_value = std::size_t{64} << 10U;
constexpr std::size_t bytes_counted_for_element = xml::max_file_size / xml::max_nodes;

bool is_application_root(std::string_view root) { return root == "application" || root == "weblogic-application"; }

bool fits_step(const Node& node, const PlanStep& step) {
  return !node.attribute && node.name == step.element &&
         std::ranges::all_of(step.keys, [&](const auto& key) { return node.text_of(key.first) == key.second; });
}

Node node_from_plan(std::string name, std::string text, const Location& location) {
  return {.name = std::move(name), .text = std::move(text), .location = location, .text_location = location};
}

// The plan's own expressions are expanded by now, and must not be expanded again.
std::string escape_expressions(std::string text) {
  for (std::size_t at = text.find("${"); at != std::string::npos; at = text.find("${", at + 3)) text.insert(at, "$");
  return text;
}

// Applies the steps from `depth` on, below `parent`. Returns whether the path led anywhere. It stops once
// `bytes_added` has passed what a descriptor may have.
bool assign(Node& parent, const Plan::Assignment& assignment, std::size_t depth, std::size_t& bytes_added) {
  if (bytes_added > xml::max_file_size) return false;
  const auto add = [&](Node& to, const std::string& name, const std::string& text) -> Node& {
    bytes_added += bytes_counted_for_element + name.size() + text.size();
    return to.children.emplace_back(node_from_plan(name, text, assignment.location));
  };
  const PlanStep& step = assignment.path[depth];
  const auto fits = [&](const Node& node) { return fits_step(node, step); };
  const bool last = depth + 1 == assignment.path.size();
  if (last && assignment.operation == Plan::Operation::remove) return std::erase_if(parent.children, fits) > 0;

  if (std::ranges::none_of(parent.children, fits)) {
    if (assignment.operation != Plan::Operation::add) return false;
    Node& added = add(parent, step.element, "");
    for (const auto& [key, text] : step.keys) add(added, key, text);
  }
  parent.nil = false;
  if (last && step.keys.empty()) {
    std::erase_if(parent.children, fits);
    for (const std::string& value : assignment.values.value) {
      add(parent, step.element, escape_expressions(value)).text_location = assignment.values.location;
    }
  }
  if (last) return true;
  bool reached = false;
  for (Node& child : parent.children) {
    if (fits(child) && assign(child, assignment, depth + 1, bytes_added)) reached = true;
  }
  return reached;
}

// A param-value or env-entry-value may be a password, so it is not shown.
std::string describe_assignment(const Plan::Assignment& assignment, const std::string& module) {
  const std::string place = fmt::format("{} in {}", quote(assignment.written_path), quote(module));
  if (assignment.operation == Plan::Operation::remove) return "the plan removes " + place;
  const PlanStep& last = assignment.path.back();
  if (!last.keys.empty()) return "the plan adds " + place;
  if (last.element.ends_with("value") || last.element.find("password") != std::string::npos)
    return fmt::format("the plan sets {} to the value at {}", place, assignment.values.location.to_string());
  return fmt::format("the plan sets {} to {}", place, quote(join(assignment.values.value)));
}

}  // namespace

std::string without_archive_suffix(std::string_view name) {
  for (const std::string_view suffix : {".war", ".jar", ".ear", ".so"}) {
    if (name.size() > suffix.size() && name.ends_with(suffix))
      return std::string{name.substr(0, name.size() - suffix.size())};
  }
  return std::string{name};
}

Plan::Plan(const Element& root) : diagnostics_(root.diagnostics()) {
  for (const Element& element : root.children({"application-name", "version"})) element.ignore();
  root.child("config-root").leave_unused();
  if (const Element global = root.attribute("global-variables"); global.boolean().value_or(false))
    global.leave_unused();
  read_variables(root.child("variable-definition"));
  for (const Element& element : root.children("module-override")) {
    Name module = element.strict().required("module-name").nonempty().value_or(Name{});
    module.value = without_archive_suffix(module.value);
    element.child("module-type").ignore();
    for (const Element& descriptor : element.children("module-descriptor")) read_descriptor(descriptor, module);
  }
}

void Plan::read_variables(const Element& definition) {
  UniqueNames names{"variable", diagnostics_};
  for (const Element& variable : definition.strict().children("variable")) {
    const auto name = names.admit(variable.required("name").nonempty());
    const Element value = variable.child("value");
    auto text = value.text();
    if (text && text->size() > longest_plan_value) {
      diagnostics_.error(value.location(),
                         fmt::format("a variable may have at most {} KiB", longest_plan_value >> 10U));
      text.reset();
    }
    if (name) variables_.emplace(name->value, text ? std::optional{Name{*text, value.value_location()}} : std::nullopt);
  }
}

void Plan::read_descriptor(const Element& element, const Name& module) {
  Override result{module, element.required("root-element").text_or(""), element.location()};
  // A module has only one descriptor with each root element, so the uri is not needed to find it.
  for (const Element& unneeded : element.children({"uri", "hash-code"})) unneeded.ignore();
  element.attribute("external").ignore();
  for (const Element& written : element.children("variable-assignment")) {
    if (++assignments_ > most_assignments) {
      if (assignments_ == most_assignments + 1) {
        diagnostics_.error(written.location(), fmt::format("a plan may have at most {} assignments", most_assignments));
      }
      written.ignore();
      continue;
    }
    auto assignment = read_assignment(written);
    if (!assignment) continue;
    if (assignment->path.front().element == result.root) {
      result.assignments.push_back(std::move(*assignment));
    } else {
      diagnostics_.error(assignment->location, "this path does not start at the root element " + quote(result.root));
    }
  }
  if (!result.assignments.empty()) overrides_.push_back(std::move(result));
}

std::optional<Plan::Assignment> Plan::read_assignment(const Element& element) const {
  element.child("origin").ignore();
  const auto name = element.required("name").nonempty();
  const Element xpath = element.required("xpath");
  const auto text = xpath.text();
  const auto operation =
      element.child("operation")
          .choice<Operation>({{"add", Operation::add}, {"replace", Operation::replace}, {"remove", Operation::remove}});
  if (!name || !text) return std::nullopt;
  auto path = parse_plan_path(*text);
  if (!path) {
    xpath.reject("it must be a path to an element",
                 R"(for example /weblogic-web-app/work-manager/[name="W"]/capacity/count)");
    return std::nullopt;
  }
  Assignment assignment{std::move(*path), *text, xpath.value_location(), operation.value_or(Operation::add)};
  if (assignment.operation == Operation::remove) return assignment;

  const auto variable = variables_.find(name->value);
  if (variable == variables_.end()) {
    if (diagnostics_.full(Severity::error)) return std::nullopt;
    Nearest nearest{name->value};
    for (const auto& [known, value] : variables_) nearest.consider(known);
    diagnostics_.error(name->location, "the plan defines no variable " + quote(name->value), nearest.suggestion());
    return std::nullopt;
  }
  const std::optional<Name>& value = variable->second;
  if (!value) return std::nullopt;
  assignment.values = {parse_plan_value(value->value), value->location};
  return assignment;
}

void Plan::apply(std::optional<Node>& tree, std::string_view root, std::string_view module, bool lone) {
  std::set<std::string_view> modules;
  for (const Override& item : overrides_) {
    if (!is_application_root(item.root)) modules.insert(item.module.value);
  }
  const bool any_name = is_application_root(root) || (lone && modules.size() == 1);
  for (Override& item : overrides_) {
    if (item.root != root || (!any_name && item.module.value != module)) continue;
    item.applied = true;
    if (!tree) tree = node_from_plan(item.root, "", item.location);
    for (const Assignment& assignment : item.assignments) {
      if (bytes_added_ > xml::max_file_size) break;
      const bool reached = assign(*tree, assignment, 1, bytes_added_);
      if (bytes_added_ > xml::max_file_size) {
        diagnostics_.error(assignment.location,
                           fmt::format("a plan may add at most {} MiB to the descriptors", xml::max_file_size >> 20U));
      } else if (reached) {
        diagnostics_.note(assignment.location, describe_assignment(assignment, item.module.value));
      } else if (assignment.operation == Operation::replace) {
        diagnostics_.error(assignment.location, "there is nothing at this path to replace",
                           "the operation add would create it");
      } else {
        diagnostics_.warning(assignment.location, "there is nothing at this path to remove");
      }
    }
  }
}

void Plan::report_unapplied(const std::vector<std::string>& modules) const {
  for (const Override& item : overrides_) {
    if (item.applied) continue;
    if (contains(modules, item.module.value) || is_application_root(item.root)) {
      diagnostics_.error(item.location, fmt::format("the plan changes a descriptor with the root {}, which is not read",
                                                    quote(item.root)));
    } else {
      diagnostics_.error(item.module.location, "the application has no module " + quote(item.module.value),
                         "its modules are " + join(modules));
    }
  }
}

}  // namespace reeve::descriptors::weblogic
