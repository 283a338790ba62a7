#include "descriptors/config_editor.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"
#include "descriptors/xml/text_editor.hpp"

namespace reeve::descriptors {
namespace {

std::vector<std::string> editable_keys(Kind kind) {
  switch (kind) {
    case Kind::work_manager:
      return {"fair-share-request-class",
              "response-time-request-class",
              "context-request-class",
              "min-threads-constraint",
              "max-threads-constraint",
              "capacity",
              "max-queue-wait-millis",
              "ignore-stuck-threads",
              "share-by.key",
              "share-by.max-threads-each",
              "share-by.capacity-each",
              "work-manager-shutdown-trigger.max-stuck-thread-time",
              "work-manager-shutdown-trigger.stuck-thread-count",
              "work-manager-shutdown-trigger.resume-when-unstuck",
              "target",
              "notes"};
    case Kind::fair_share: return {"fair-share", "target", "notes"};
    case Kind::response_time: return {"goal-ms", "target", "notes"};
    case Kind::context: return {"target", "notes"};
    case Kind::max_threads: return {"count", "connection-pool-name", "queue-size", "target", "notes"};
    case Kind::min_threads:
    case Kind::capacity: break;
  }
  return {"count", "target", "notes"};
}

// "user:ann" or "group:staff".
std::string case_key(const xml::Node& context_case) {
  const std::string_view user = context_case.text_of("user-name");
  return user.empty() ? fmt::format("group:{}", context_case.text_of("group-name")) : fmt::format("user:{}", user);
}

class ConfigFile {
 public:
  explicit ConfigFile(std::string_view bytes) : editor_(bytes, "config.xml") {
    if (editor_.root().name != "domain") throw EditError{"the root element of config.xml is not <domain>"};
  }

  std::string bytes() const { return editor_.bytes(); }

  std::vector<const xml::Node*> entries(std::optional<Kind> kind) const {
    std::vector<const xml::Node*> found;
    for (const xml::Node& section : editor_.root().children) {
      if (section.name != "self-tuning" || section.nil) continue;
      for (const xml::Node& node : section.children) {
        if (node.attribute || node.nil) continue;
        const auto its_kind = kind_of_element(node.name);
        if (its_kind && (!kind || its_kind == kind)) found.push_back(&node);
      }
    }
    return found;
  }

  const xml::Node& entry(Kind kind, std::string_view name) const {
    Nearest nearest{name};
    for (const xml::Node* node : entries(kind)) {
      if (node->text_of("name") == name) return *node;
      nearest.consider(node->text_of("name"));
    }
    const std::string suggestion = nearest.suggestion();
    throw EditError{fmt::format("config.xml has no {} {}{}{}", element_name(kind), quote(name),
                                suggestion.empty() ? "" : "; ", suggestion)};
  }

  void create(Kind kind, std::string_view name) {
    if (name.empty() || trim(name) != name) throw EditError{"a name cannot be empty, or start or end with a space"};
    for (const xml::Node* node : entries(kind)) {
      if (node->text_of("name") != name) continue;
      throw EditError{
          fmt::format("the {} {} already exists, at {}", element_name(kind), quote(name), node->location.to_string())};
    }
    const auto section = [&]() -> const xml::Node& { return added_child(editor_.root(), "self-tuning"); };
    while (editor_.root().find("self-tuning") != nullptr && section().nil) editor_.remove(section());
    if (editor_.root().find("self-tuning") == nullptr) editor_.append(editor_.root(), "self-tuning");
    editor_.append(section(), element_name(kind));
    editor_.append(section().children.back(), "name", name);
  }

  void set_all(Kind kind, std::string_view name, std::span<const std::string> settings) {
    std::vector<std::string> keys;
    for (const std::string& setting : settings) {
      set(kind, name, setting);
      const std::string key{trim(setting.substr(0, setting.find('=')))};
      std::erase(keys, key);
      keys.push_back(key);
    }
    if (kind == Kind::context) order_cases(name, keys);
  }

  void set(Kind kind, std::string_view name, const std::string& setting) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw EditError{quote(setting) + " is not of the form key=value"};
    const std::string key{trim(setting.substr(0, equals))};
    const std::string value{trim(setting.substr(equals + 1))};
    if (kind == Kind::context && (key.starts_with("user:") || key.starts_with("group:"))) {
      set_case(name, key, value);
      return;
    }
    const std::vector<std::string> keys = editable_keys(kind);
    if (!contains(keys, key)) {
      throw EditError{fmt::format("a {} has no setting {}; it takes {}{}", element_name(kind), quote(key),
                                  kind == Kind::context ? "user:NAME, group:NAME, " : "", join(keys))};
    }
    const std::vector<std::string> path = split(key, '.');
    if (path.size() == 2) {
      set_nested(kind, name, path, value);
      return;
    }
    // A work manager has one request class, so a new one takes the place of the old.
    if (key.ends_with("-request-class") && !value.empty()) {
      for (const Kind other : class_kinds) {
        if (element_name(other) != key) set_child(entry(kind, name), element_name(other), "");
      }
    }
    set_child(entry(kind, name), key, value);
  }

  void erase(Kind kind, std::string_view name) {
    const xml::Node& deleted = entry(kind, name);
    std::vector<std::string> users;
    find_uses(editor_.root(), editor_.root(), kind, name, users);
    if (!users.empty()) {
      throw EditError{fmt::format("the {} {} is in use by {}", element_name(kind), quote(name), join(users))};
    }
    editor_.remove(deleted);
  }

 private:
  static const xml::Node& added_child(const xml::Node& parent, std::string_view name) {
    const xml::Node* child = parent.find(name);
    if (child == nullptr) throw EditError{fmt::format("<{}> could not be added to config.xml", name)};
    return *child;
  }

  void set_child(const xml::Node& parent, std::string_view name, std::string_view value) {
    const xml::Node* child = parent.find(name);
    if (child == nullptr) {
      if (!value.empty()) editor_.append(parent, name, value);
    } else if (value.empty()) {
      editor_.remove(*child);
    } else {
      editor_.set_text(*child, value);
    }
  }

  void set_nested(Kind kind, std::string_view name, const std::vector<std::string>& path, const std::string& value) {
    if (const xml::Node* old = entry(kind, name).find(path[0]); old != nullptr && old->nil) editor_.remove(*old);
    if (entry(kind, name).find(path[0]) == nullptr) editor_.append(entry(kind, name), path[0]);
    set_child(added_child(entry(kind, name), path[0]), path[1], value);
    if (const xml::Node& holder = added_child(entry(kind, name), path[0]); holder.children.empty())
      editor_.remove(holder);
  }

  void set_case(std::string_view name, const std::string& key, const std::string& value) {
    const auto context = [&]() -> const xml::Node& { return entry(Kind::context, name); };
    for (const xml::Node& node : context().children) {
      if (node.name != "context-case" || case_key(node) != key) continue;
      if (value.empty()) {
        editor_.remove(node);
      } else {
        set_child(node, "request-class-name", value);
      }
      return;
    }
    if (value.empty()) return;
    const std::size_t colon = key.find(':');
    editor_.append(context(), "context-case");
    editor_.append(context().children.back(), "name", key);
    editor_.append(context().children.back(), key.substr(0, colon) + "-name", key.substr(colon + 1));
    editor_.append(context().children.back(), "request-class-name", value);
  }

  // Moves cases forward until those that have these keys stand in this order. The first case that matches a caller
  // wins.
  void order_cases(std::string_view name, std::vector<std::string> keys) {
    const auto find_case = [&](const std::string& key) -> const xml::Node* {
      const std::vector<xml::Node>& children = entry(Kind::context, name).children;
      const auto found = std::ranges::find_if(
          children, [&](const xml::Node& node) { return node.name == "context-case" && case_key(node) == key; });
      return found != children.end() ? &*found : nullptr;
    };
    std::erase_if(keys, [&](const std::string& key) { return find_case(key) == nullptr; });
    for (std::size_t next = keys.size(); next > 1; --next) {
      const xml::Node* first = find_case(keys[next - 2]);
      const xml::Node* second = find_case(keys[next - 1]);
      if (first > second) editor_.move_before(*first, *second);
    }
  }

  static bool refers_to(const xml::Node& node, const xml::Node& parent, Kind kind) {
    if (kind == Kind::work_manager) {
      return node.name == "housekeeping-dispatch-policy" || node.name == "handoff-executor" ||
             (parent.name == "handoff-executor" && node.name == "name");
    }
    return (parent.name == "work-manager" && node.name == element_name(kind)) ||
           (node.name == "request-class-name" && (kind == Kind::fair_share || kind == Kind::response_time));
  }

  // `owner` is the nearest element around that has a name.
  static void find_uses(const xml::Node& parent, const xml::Node& owner, Kind kind, std::string_view name,
                        std::vector<std::string>& users) {
    for (const xml::Node& node : parent.children) {
      if (node.text == name && refers_to(node, parent, kind)) {
        users.push_back(owner.name == "domain" ? "a setting at " + node.location.to_string()
                                               : fmt::format("the {} {} ({})", owner.name, quote(owner.text_of("name")),
                                                             node.location.to_string()));
      }
      find_uses(node, kind_of_element(node.name) || node.name == "server" ? node : owner, kind, name, users);
    }
  }

  xml::TextEditor editor_;
};

ConfigEntry entry_of(const xml::Node& node, Kind kind) {
  ConfigEntry entry{kind, std::string{node.text_of("name")}, node.location.line()};
  for (const xml::Node& child : node.children) {
    if (child.attribute || child.nil || child.name == "name") continue;
    if (child.name == "context-case") {
      entry.settings.emplace_back(case_key(child), child.text_of("request-class-name"));
      continue;
    }
    if (!child.text.empty()) entry.settings.emplace_back(child.name, child.text);
    for (const xml::Node& nested : child.children) {
      if (!nested.attribute && !nested.nil) entry.settings.emplace_back(child.name + "." + nested.name, nested.text);
    }
  }
  return entry;
}

}  // namespace

std::string config_create(std::string_view config, Kind kind, std::string_view name,
                          std::span<const std::string> settings) {
  ConfigFile file{config};
  file.create(kind, name);
  file.set_all(kind, name, settings);
  return file.bytes();
}

std::string config_set(std::string_view config, Kind kind, std::string_view name,
                       std::span<const std::string> settings) {
  if (settings.empty()) throw EditError{"there is nothing to set: give key=value"};
  ConfigFile file{config};
  file.set_all(kind, name, settings);
  return file.bytes();
}

std::string config_delete(std::string_view config, Kind kind, std::string_view name) {
  ConfigFile file{config};
  file.erase(kind, name);
  return file.bytes();
}

std::vector<ConfigEntry> config_show(std::string_view config, std::optional<Kind> kind, std::string_view name) {
  const ConfigFile file{config};
  if (kind && !name.empty()) return {entry_of(file.entry(*kind, name), *kind)};
  std::vector<ConfigEntry> result;
  for (const xml::Node* node : file.entries(kind)) {
    const auto its_kind = kind_of_element(node->name);
    if (its_kind && (name.empty() || node->text_of("name") == name)) result.push_back(entry_of(*node, *its_kind));
  }
  if (result.empty() && !name.empty()) throw EditError{"nothing in config.xml is named " + quote(name)};
  return result;
}

}  // namespace reeve::descriptors
