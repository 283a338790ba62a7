// Changes the server's private copy of a shared library, so that the dynamic linker keeps it apart from the server's
// libraries and from other versions. The file must have passed inspect_elf(). Errors are LoadErrors that do not yet
// name the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "modules/loader/elf_file.hpp"

namespace reeve::loader {

enum class OwnSymbols : std::uint8_t {
  all,     ///< for a module
  strong,  ///< for a library that shares the statics of inline functions and templates with its module
};

/// Makes the library use its own definitions, even where a library that was loaded earlier has the same symbols. It
/// does so by marking them as protected. The allocator's functions are left alone, since memory crosses between
/// libraries.
///
/// It also rebinds GNU unique symbols as weak. The dynamic linker binds a unique symbol once for the whole process,
/// even under RTLD_LOCAL, and never unloads its library.
void bind_own_symbols(int fd, const ElfFacts& facts, OwnSymbols which);

struct NameChanges {
  std::map<std::string, std::string> needed;  ///< from the old name to the new
  std::optional<std::string> soname;
  std::optional<std::string> run_path;
};

/// Replaces names in the dynamic section. An entry that the library lacks is not added.
void change_names(int fd, const NameChanges& changes);

}  // namespace reeve::loader
