// Opens a library in this process, the same way for the trial and for the server. Internal to modules/: errors are
// LoadErrors that do not yet name the file.
#pragma once

#include <filesystem>

#include <reeve/abi.h>

namespace reeve::loader {

struct Mapping {
  void* handle = nullptr;  ///< for dlclose
  const reeve_module* module = nullptr;
};

/// With `keep_mapped`, dlclose leaves it mapped.
Mapping map_module(const std::filesystem::path& copy, bool keep_mapped);

}  // namespace reeve::loader
