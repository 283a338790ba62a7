#include <array>
#include <cstdlib>

#include <fmt/format.h>

#include "descriptors/jboss/subsystems.hpp"
#include "descriptors/read.hpp"
#include "descriptors/text.hpp"
#include "descriptors/weblogic/config_reader.hpp"
#include "descriptors/weblogic/jdbc_reader.hpp"
#include "descriptors/weblogic/resource_readers.hpp"
#include "descriptors/weblogic/unsupported.hpp"

namespace reeve::descriptors {

std::optional<std::string> process_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

PathKind classify(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) {
    return std::filesystem::exists(path / "config/config.xml", error) ? PathKind::domain : PathKind::application;
  }
  static constexpr std::array<std::string_view, 5> roots{"domain", "server", "subsystem", "jdbc-data-source",
                                                         "weblogic-jms"};
  Diagnostics reported_by_the_reader;
  const auto tree = xml::Reader{{}, reported_by_the_reader}.load(path, "");
  const bool domain = tree ? contains(roots, tree->name) : path.filename() == "config.xml";
  return domain ? PathKind::domain : PathKind::application;
}

Domain read_domain(const std::filesystem::path& path, const DomainOptions& options, Diagnostics& diagnostics) {
  std::error_code error;
  const bool lone_file = std::filesystem::is_regular_file(path, error);
  const std::filesystem::path file =
      std::filesystem::absolute(lone_file ? path : path / "config/config.xml", error).lexically_normal();
  const weblogic::ConfigFolder folder{file.parent_path(), options.display_prefix + (lone_file ? "" : "config/")};
  const std::string name = folder.display_name + file.filename().string();

  xml::Reader reader{options.environment, diagnostics};
  const xml::Element root = reader.adopt(
      options.config_text ? xml::parse_bytes(*options.config_text, name, SourceRole::descriptor, diagnostics)
                          : reader.load(file, name),
      lone_file ? "" : "domain");
  Domain domain;
  if (!root) return domain;
  if (jboss::is_jboss_root(root)) {
    jboss::read_jboss_file(root, options.cpus, domain);
  } else if (root.name() == "domain") {
    domain = weblogic::read_config(root, folder, options, reader);
    weblogic::report_unsupported_in_config(root);
  } else if (root.name() == "jdbc-data-source") {
    domain.data_sources.push_back(weblogic::read_data_source(root, file.parent_path().parent_path().parent_path()));
  } else if (root.name() == "weblogic-jms") {
    weblogic::read_jms_module(root, domain);
    weblogic::check_resource_names(domain, diagnostics);
  } else {
    diagnostics.error(root.location(), fmt::format("{} is not the root of config.xml or of a JBoss file", root.label()),
                      "a JBoss file is known by its namespace, urn:jboss:domain:...");
    root.ignore();
  }
  reader.report_unused();
  return domain;
}

}  // namespace reeve::descriptors
