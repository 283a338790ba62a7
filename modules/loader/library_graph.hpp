// An application's modules and the libraries that they need, read from the files without running them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "modules/loader/library_search.hpp"
#include "modules/loader/process_rule.hpp"

namespace reeve::loader {

enum class LibraryRole : std::uint8_t {
  module,  ///< it exports the entry point, or is so damaged that nobody can tell
  needed,  ///< a module needs it, directly or through another library
  unused,
};

/// A library that a module finds outside the application, and not in the system's folders.
struct OutsideLibrary {
  std::filesystem::path source;
  std::filesystem::path destination;  ///< beside the library that needs it
};

class LibraryGraph {
 public:
  /// `files` are the libraries that lie in the modules' library folders, inside the folder `application`.
  LibraryGraph(std::filesystem::path application, const std::vector<std::filesystem::path>& files);

  LibraryRole role_of(const std::filesystem::path& file) const;

  ProcessNeeds process_needs() const;

  /// `original_of` says where a file of the application was copied from, since a run path may be relative to that.
  std::vector<OutsideLibrary> outside_libraries(
      const std::function<std::filesystem::path(const std::filesystem::path&)>& original_of) const;

 private:
  const std::filesystem::path application_;
  std::vector<LibraryFile> used_;  ///< the modules, and then what they need of the application's own libraries
  std::set<std::filesystem::path> helpers_;  ///< those of `files` that are libraries but not modules
};

}  // namespace reeve::loader
