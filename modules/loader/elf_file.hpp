// Reads what the loader needs from a shared library without running any of it. Errors are LoadErrors that do not yet
// name the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "modules/base/unique_fd.hpp"

namespace reeve::loader {

struct ElfFacts {
  std::string soname;
  std::vector<std::string> needed;
  std::vector<std::string> run_path;  ///< the folders of DT_RUNPATH and DT_RPATH, as written
  std::vector<std::string> imports;   ///< the symbols that it uses and does not define
  bool exports_entry = false;
  bool is_nodelete = false;

  bool imports_with_prefix(std::string_view prefix) const;
  bool starts_threads() const;
};

/// Throws unless `file` is a regular file that can be read.
UniqueFd open_regular(const std::filesystem::path& file);

/// Throws unless `fd` is a whole shared library for this machine.
ElfFacts inspect_elf(int fd);

}  // namespace reeve::loader
