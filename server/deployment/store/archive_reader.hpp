// Reads the entries of a zip, tar or tar.gz file in order. Every failure is an exception that names the file. Blocks.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "server/deployment/store/libarchive.hpp"

namespace reeve::deployment {

class ArchiveReader {
 public:
  explicit ArchiveReader(std::filesystem::path file);

  /// Returns null after the last entry.
  archive_entry* next();

  /// Reads on in the current entry, and returns 0 at its end.
  la_ssize_t read(std::vector<char>& buffer);

  /// After next() has returned null: throws if the file is damaged or cut in a way that libarchive does not notice.
  void verify_whole() const;

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  la_ssize_t check(la_ssize_t result) const;

  const std::filesystem::path file_;
  const std::unique_ptr<archive, int (*)(archive*)> archive_{libarchive().archive_read_new(),
                                                             libarchive().archive_read_free};
};

}  // namespace reeve::deployment
