#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "server/support/errors.hpp"

namespace reeve::testing {

/// A fresh folder that is removed with all that is in it.
class TempFolder {
 public:
  TempFolder() {
    std::string name = std::filesystem::temp_directory_path() / "reeve-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw_errno("cannot create " + name);
    path_ = name;
  }
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace reeve::testing
