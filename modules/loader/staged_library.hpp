// The first step of loading: a checked, private copy of a user's library.
//
//   StagedLibrary staged{file, folder, "shop/WEB-INF/lib/shop.so"};
//   try_library(staged, {"/proc/self/exe", "try-library"}, 10s);
//   DynamicLibrary library{std::move(staged)};
//
// Every step may block and throws LoadError. Different libraries may be loaded on different threads at once.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "modules/loader/load_error.hpp"

namespace reeve::loader {

/// Owns a copy that nobody else writes to and whose path this process has never loaded. Its GNU unique symbols are
/// rebound as weak, so that it shares no statics with another version and can be unloaded.
class StagedLibrary {
 public:
  /// Copies `file` into `folder`, which is created if need be, and checks the copy without running any of it. The
  /// other files in `file`'s folder are its siblings, which it must not depend on. Messages call it `display_name`.
  StagedLibrary(const std::filesystem::path& file, const std::filesystem::path& folder, std::string display_name);
  StagedLibrary(StagedLibrary&& other) noexcept;
  StagedLibrary& operator=(StagedLibrary&&) = delete;
  ~StagedLibrary();

  const std::filesystem::path& path() const { return path_; }
  const std::string& display_name() const { return display_name_; }

  /// For the operator, each starting with the display name.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Whether it starts threads of its own or is marked NODELETE. Such a library is never unloaded.
  bool stays_mapped() const { return stays_mapped_; }

  /// Leaves the copy on disk at destruction.
  void keep_file() { owns_file_ = false; }

 private:
  std::filesystem::path path_;
  std::string display_name_;
  std::vector<std::string> warnings_;
  bool stays_mapped_ = false;
  bool owns_file_ = true;
};

}  // namespace reeve::loader
