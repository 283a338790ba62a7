// The folder in which `reeve run` and a test's server keep their state when none is named.
#pragma once

#include <cstdint>
#include <filesystem>

#include "server/support/unique_fd.hpp"

namespace reeve::cli {

/// Whether the file system of an existing folder lets libraries be loaded from it.
bool allows_libraries(const std::filesystem::path& folder);

class TemporaryFolder {
 public:
  enum class Preferred : std::uint8_t {
    disk,
    memory,  ///< /dev/shm comes first if it is large. Syncing to a disk takes most of a short-lived server's time
  };

  /// Makes a private folder under $TMPDIR, or else under the first usual place that will do. It also removes the
  /// folders there whose processes were killed before they could. Throws if no place will do.
  explicit TemporaryFolder(Preferred preferred);
  ~TemporaryFolder() { remove(); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

  /// For a process that ends without running destructors.
  void remove() const;

 private:
  std::filesystem::path path_;
  UniqueFd lock_;  ///< tells other processes that the folder is in use
};

}  // namespace reeve::cli
