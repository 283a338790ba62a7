// Reads domains, applications and single descriptors. Bad input never throws: it becomes diagnostics, and the result
// holds what could be read. Nothing is shared between calls, so any thread may read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"
#include "descriptors/model/domain.hpp"

namespace reeve::descriptors {

// Gives the value of a variable, for ${name:default}.
using Environment = std::function<std::optional<std::string>(const std::string& name)>;

std::optional<std::string> process_environment(const std::string& name);

struct DomainOptions {
  std::optional<std::string> server;  // the server to configure; what is targeted at others is left out
  bool serving = false;               // without `server`: choose the only server, and refuse several
  int cpus = 1;                       // the number that a pool's per-cpu sizes are multiplied by
  Environment environment = process_environment;
  std::string display_prefix;  // put before "config/config.xml" in locations
  // Read in place of the bytes of config.xml, to check an edit before it is written.
  std::optional<std::string> config_text;
  // Optional. If it returns bytes for the path of a data source or a JMS module, they are read in place of the file.
  std::function<std::optional<std::string>(const std::filesystem::path&)> resource_text;
};

struct ApplicationOptions {
  std::string name;  // empty: the folder's or file's, without .ear, .war, .jar or .so
  std::optional<std::filesystem::path> plan;
  std::string plan_display_name;  // empty: the plan's file name
  Environment environment = process_environment;
  std::string display_prefix;  // put before "WEB-INF/weblogic.xml" in locations
};

enum class PathKind : std::uint8_t { domain, application };

// Which of the two readers takes this path. Domains are folders with config/config.xml, and files whose root element
// is that of config.xml, a JBoss file, a data source or a JMS module.
PathKind classify(const std::filesystem::path& path);

// `path` is a domain's folder, or one file.
Domain read_domain(const std::filesystem::path& path, const DomainOptions& options, Diagnostics& diagnostics);

// `path` is a folder of modules, a lone module, a bare library, or one descriptor or plan.
Application read_application(const std::filesystem::path& path, const ApplicationOptions& options,
                             Diagnostics& diagnostics);

}  // namespace reeve::descriptors
