// Opens a library in this process, the same way for the trial and for the server. Internal to modules/: errors are
// LoadErrors that do not yet name the file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <reeve/abi.h>

namespace reeve::loader {

struct Mapping {
  void* handle = nullptr;  ///< for dlclose
  const reeve_module* module = nullptr;
};

/// What dlclose must leave mapped.
struct Retention {
  bool keeps_module = false;
  /// Libraries that the module needs. They may have started a thread or registered a callback, which nobody would stop.
  std::vector<std::string> kept_libraries{};
};

Mapping map_module(const std::filesystem::path& copy, const Retention& retention);

}  // namespace reeve::loader
