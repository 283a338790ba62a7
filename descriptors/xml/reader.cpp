#include "descriptors/xml/reader.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors::xml {
namespace {

// True for what only documents a descriptor and sets nothing.
bool is_documentation(const Node& node) {
  static constexpr std::array<std::string_view, 4> elements{"description", "display-name", "icon", "notes"};
  static constexpr std::array<std::string_view, 3> attributes{"id", "version", "metadata-complete"};
  return node.nil || (node.attribute ? contains(attributes, node.name) : contains(elements, node.name));
}

bool restricts_access(std::string_view name) {
  static constexpr std::array<std::string_view, 6> names{"security-constraint", "filter",
                                                         "filter-mapping",      "method-permission",
                                                         "exclude-list",        "deny-uncovered-http-methods"};
  return contains(names, name);
}

// Says where an element belongs that is often misplaced. Empty for any other element.
std::string_view proper_place(std::string_view name) {
  if (name == "self-tuning" || name == "subsystem") return "it belongs directly in <domain>, in config.xml";
  if (name == "shared-capacity-for-work-managers" || name == "max-timers" || name == "max-handles" ||
      name == "max-state-memory") {
    return "it belongs in a <server>'s <overload-protection>";
  }
  if (name == "overload-response-code" || name == "max-post-size" || name == "max-post-memory" ||
      name == "max-reply-memory" || name == "max-header-size" || name == "max-connections" || name == "trusted-proxy") {
    return "it belongs in a <server>'s <web-server>";
  }
  if (name == "event-pool" || name == "overload-protection" || name.starts_with("self-tuning-thread-") ||
      name.starts_with("stuck-thread-max") || name == "housekeeping-dispatch-policy") {
    return "it belongs directly in <server>, in config.xml";
  }
  if (name == "cors" || name == "fallback" || name == "cache-control" || name == "async-descriptor") {
    return "it belongs directly in <weblogic-web-app>, in weblogic.xml";
  }
  if (name == "gzip-compression") return "it belongs in <container-descriptor>, in weblogic.xml";
  if (name == "persistent-store-type" || name == "persistent-store-pool") {
    return "it belongs in <session-descriptor>, in weblogic.xml";
  }
  if (name == "share-by") return "it belongs in a <work-manager>";
  if (name == "time-to-live" || name == "time-to-deliver" || name == "redelivery-delay" ||
      name == "max-redelivery-delay") {
    return "it belongs in a queue's or topic's <delivery-params-overrides>";
  }
  if (name == "redelivery-limit" || name == "expiration-policy" || name == "error-destination") {
    return "it belongs in a queue's or topic's <delivery-failure-params>";
  }
  if (name == "isolation") return "it belongs directly in the root of a weblogic descriptor";
  if (name == "wl-dispatch-policy") return "it belongs directly in <weblogic-web-app>";
  if (name == "dispatch-policy") {
    return "it belongs in <servlet-descriptor> or <weblogic-enterprise-bean>; a module's is <wl-dispatch-policy>";
  }
  if (!kind_of_element(name)) return {};
  return "it belongs in <self-tuning> of config.xml, or directly in the root of a weblogic descriptor";
}

bool has_content(const Node& node) {
  return !node.text.empty() || (!node.children.empty() && !node.children.back().attribute);
}

class UnusedReport {
 public:
  explicit UnusedReport(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  void visit(const Node& node, Severity unknown) {
    unknown = node.marks.unknown.value_or(unknown);
    if (!node.marks.text_read && !node.text.empty() && !node.attribute) {
      diagnostics_.add({std::max(unknown, Severity::warning), node.text_location,
                        fmt::format("<{}> takes no text", node.name), expected_in(node)});
    }
    for (const Node& child : node.children) {
      if (child.marks.no_effect) {
        count(child);
      } else if (child.marks.read) {
        visit(child, unknown);
      } else if (child.nil && has_content(child)) {
        diagnostics_.warning(child.location, fmt::format("<{}> is nil, so what it holds is unused", child.name),
                             "remove xsi:nil");
      } else if (!is_documentation(child)) {
        report(child, node, unknown);
      }
    }
  }

  void sum_up() {
    if (count_ == 0) return;
    constexpr std::size_t most_listed = 12;
    std::string more;
    if (names_.size() > most_listed) {
      more = fmt::format(" and {} more kinds", names_.size() - most_listed);
      names_.resize(most_listed);
    }
    diagnostics_.note(
        first_, fmt::format("{} unused {}: {}{}", count_, count_ == 1 ? "setting" : "settings", join(names_), more));
  }

 private:
  static std::string expected_in(const Node& parent) {
    if (parent.marks.asked.empty()) return {};
    return fmt::format("<{}> takes {}", parent.name, fmt::join(parent.marks.asked, ", "));
  }

  void report(const Node& node, const Node& parent, Severity unknown) {
    const bool strict = unknown == Severity::error;
    Nearest nearest{node.name};
    const bool known = contains(parent.marks.asked, node.name);
    for (const std::string_view asked : parent.marks.asked) nearest.consider(asked);
    const bool typo = !known && nearest.is_typo();
    const std::string what = node.attribute ? "attribute " + node.name : "element <" + node.name + ">";

    if (strict || typo) {
      const Severity severity = strict || restricts_access(nearest.name()) ? Severity::error : Severity::warning;
      std::string suggestion = typo ? "did you mean " + nearest.name() + "?" : expected_in(parent);
      if (known) suggestion = node.attribute ? "write it as an element" : "write it as an attribute";
      diagnostics_.add({severity, node.location, fmt::format("unknown {} in <{}>", what, parent.name), suggestion});
    } else if (!node.attribute && node.name == "security-constraint") {
      diagnostics_.error(node.location, fmt::format("<security-constraint> would not be enforced in <{}>", parent.name),
                         "it belongs directly in <web-app>, in web.xml");
    } else if (!node.attribute && !proper_place(node.name).empty()) {
      diagnostics_.warning(node.location, fmt::format("<{}> has no effect in <{}>", node.name, parent.name),
                           std::string{proper_place(node.name)});
    } else if (unknown == Severity::warning) {
      if (warned_.emplace(parent.name, node.name).second) {
        diagnostics_.warning(node.location,
                             fmt::format("the {} in <{}> is not supported, and is ignored", what, parent.name));
      }
    } else {
      count(node);
    }
  }

  void count(const Node& node) {
    if (count_++ == 0) first_ = node.location;
    if (seen_.insert(node.name).second) names_.push_back(node.name);
  }

  Diagnostics& diagnostics_;
  std::size_t count_ = 0;
  Location first_;
  std::set<std::string_view> seen_;
  std::vector<std::string> names_;
  std::set<std::pair<std::string_view, std::string_view>> warned_;  // parent and child
};

}  // namespace

std::optional<Node> Reader::load(const std::filesystem::path& path, const std::string& name, SourceRole role) const {
  const auto bytes = read_file(path, name, diagnostics());
  return bytes ? parse_bytes(*bytes, name, role, diagnostics()) : std::nullopt;
}

Element Reader::adopt(std::optional<Node> tree, std::string_view root) {
  if (!tree) return absent();
  if (!root.empty() && tree->name != root) {
    diagnostics().error(tree->location,
                        fmt::format("the root element is <{}>, but this file needs <{}>", tree->name, root));
    return absent();
  }
  return {&trees_.emplace_back(std::move(*tree)), context_};
}

void Reader::report_unused() const {
  for (const Node& tree : trees_) {
    UnusedReport report{diagnostics()};
    report.visit(tree, Severity::warning);
    report.sum_up();
  }
}

}  // namespace reeve::descriptors::xml
