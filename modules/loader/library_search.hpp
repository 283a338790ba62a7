// Finds the file of a library that another one needs. Nothing here runs a library's code.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "modules/loader/elf_file.hpp"

namespace reeve::loader {

struct LibraryFile {
  std::filesystem::path path;
  ElfFacts facts;
};

/// Empty unless the file is a shared library for this machine.
std::optional<LibraryFile> read_library(const std::filesystem::path& path);

/// Whether `name` is part of the C or C++ runtime, which every process has and which always comes from the system.
bool is_runtime_library(std::string_view name);

/// An entry of a run path, with $ORIGIN replaced by `origin`.
std::filesystem::path expand_origin(std::string entry, const std::filesystem::path& origin);

/// Looks for the library `name` among the application's own files: beside `needer`, by file name or soname, and then in
/// the folders of its run path that lie inside `application`.
std::optional<LibraryFile> find_in_application(const LibraryFile& needer, const std::string& name,
                                               const std::filesystem::path& application);

/// Looks for it as a build tree would hold it: at `name` if that is a path, in the run path, and beside `needer`. Empty
/// if it is not found, or is found in one of the system's folders.
std::optional<LibraryFile> find_outside_system(const LibraryFile& needer, const std::string& name);

}  // namespace reeve::loader
