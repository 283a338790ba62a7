// The rule for which process a module runs in. One that needs only the C and C++ runtime can share the server's. One
// that brings process-wide state should not: it needs another shared library, starts threads or programs, or calls
// select().
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "modules/loader/library_search.hpp"

namespace reeve::loader {

/// What the libraries ask of the process that they run in.
struct ProcessNeeds {
  /// Why they should have a process of their own, such as "WEB-INF/lib/shop.so needs libcurl.so.4". Empty if they need
  /// only the C and C++ runtime.
  std::string reason;
  /// Libraries that work only if they are loaded as the process starts: sanitizer runtimes, and allocators.
  std::vector<std::string> preload;
  bool has_shadow_memory = false;  ///< a sanitizer reserves terabytes of address space
};

/// Adds what one library of the application in the folder `application` needs. The first reason is kept.
void add_needs_of(const LibraryFile& library, const std::filesystem::path& application, ProcessNeeds& needs);

}  // namespace reeve::loader
