#include "descriptors/jboss/subsystems.hpp"

#include <fmt/format.h>

#include "descriptors/jboss/logging_reader.hpp"
#include "descriptors/jboss/pool_reader.hpp"
#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors::jboss {

using xml::Element;

namespace {

constexpr std::string_view namespace_start = "urn:jboss:domain:";

// "threads" for urn:jboss:domain:threads:1.1.
std::string_view subsystem_name(const Element& subsystem) {
  std::string_view uri = subsystem.namespace_uri();
  if (!uri.starts_with(namespace_start)) return {};
  uri.remove_prefix(namespace_start.size());
  return uri.substr(0, uri.find(':'));
}

void skip_subsystem(const Element& subsystem) {
  Nearest nearest{subsystem_name(subsystem)};
  nearest.consider("threads");
  nearest.consider("logging");
  if (subsystem.namespace_uri().starts_with("urn:") && !nearest.is_typo()) {
    subsystem.leave_unused();
    return;
  }
  subsystem.diagnostics().error(
      subsystem.location(), fmt::format("no subsystem has the namespace {}", quote(subsystem.namespace_uri())),
      R"(write xmlns="urn:jboss:domain:threads:1.1" or xmlns="urn:jboss:domain:logging:1.1")");
  subsystem.ignore();
}

}  // namespace

bool is_jboss_root(const Element& root) {
  return root.name() == "subsystem" || root.namespace_uri().starts_with(namespace_start);
}

void read_jboss_file(const Element& root, int cpus, Domain& domain) {
  if (root.name() == "subsystem") {
    read_subsystems({root}, "", cpus, domain);
    return;
  }
  for (const Element& profile : root.partly_read().child("profiles").otherwise(root).children("profile")) {
    read_subsystems(profile.children("subsystem"), profile.attribute("name").text_or(""), cpus, domain);
  }
}

void read_subsystems(const std::vector<Element>& subsystems, const std::string& profile, int cpus, Domain& domain) {
  if (subsystems.empty()) return;
  PoolReader pools{profile, cpus, subsystems.front().diagnostics()};
  for (const Element& subsystem : subsystems) {
    if (subsystem_name(subsystem) == "threads") pools.read_factories(subsystem);
  }
  std::optional<Location> logging;
  for (const Element& subsystem : subsystems) {
    const std::string_view name = subsystem_name(subsystem);
    if (name == "threads") {
      pools.read_threads(subsystem);
    } else if (name == "jca" || name == "connector") {
      pools.read_jca(subsystem.partly_read());
    } else if (name == "ejb3") {
      pools.read_ejb(subsystem.partly_read());
    } else if (name != "logging") {
      skip_subsystem(subsystem);
    } else if (logging) {
      subsystem.diagnostics().error(subsystem.location(), "the logging subsystem is repeated",
                                    "the first is at " + logging->to_string());
      subsystem.ignore();
    } else {
      logging = subsystem.location();
      domain.logging = read_logging(subsystem);
    }
  }
  pools.finish(domain);
}

}  // namespace reeve::descriptors::jboss
