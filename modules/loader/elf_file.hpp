// Reads what the loader needs from a shared library without running any of it. Internal to the loader: errors are
// LoadErrors that do not yet name the file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace reeve::loader {

struct ElfFacts {
  std::string soname;
  std::vector<std::string> needed;
  bool exports_entry = false;
  bool starts_threads = false;
  bool is_nodelete = false;
  std::vector<std::uint64_t> unique_bindings;  ///< where the binding of each GNU unique symbol lies in the file

  bool stays_mapped() const { return starts_threads || is_nodelete; }
};

/// Throws unless `fd` is a whole shared library for this machine.
ElfFacts inspect_elf(int fd);

/// The dynamic linker binds a GNU unique symbol once for the whole process, even under RTLD_LOCAL, and never unloads
/// its library. A weak one stays the library's own.
void rebind_unique_as_weak(int fd, const ElfFacts& facts);

}  // namespace reeve::loader
