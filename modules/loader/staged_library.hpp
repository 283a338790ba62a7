// The first step of loading: checked, private copies of a module's library and of the application's libraries that it
// needs.
//
//   LibraryStager stager{application, folder, Destination::server_process};
//   StagedLibrary staged = stager.stage(application / "WEB-INF/lib/shop.so");
//   try_library(staged, {"/proc/self/exe", "try-library"}, 10s);
//   DynamicLibrary library{std::move(staged)};
//
// Nobody else writes to a copy, and this process has never loaded its path. A copy names the other copies that it needs
// by their full paths, so two versions never get each other's libraries, whatever their names.
//
// Every step may block and throws LoadError. Different stagers may be used on different threads at once.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "modules/loader/library_search.hpp"
#include "modules/loader/load_error.hpp"
#include "modules/loader/mapping.hpp"

namespace reeve::loader {

/// The process in which the libraries will be loaded.
enum class Destination : std::uint8_t { server_process, own_process };

/// A file that is removed at destruction, unless it is to be kept.
struct LibraryCopy {
  LibraryCopy() = default;
  ~LibraryCopy();
  LibraryCopy(const LibraryCopy&) = delete;
  LibraryCopy& operator=(const LibraryCopy&) = delete;

  std::filesystem::path original;
  std::filesystem::path path;
  bool is_kept = false;
};

class StagedLibrary {
 public:
  const std::filesystem::path& path() const { return copy_->path; }

  /// Its path within the application, for messages.
  const std::string& display_name() const { return display_name_; }

  /// For the operator, each starting with the display name.
  const std::vector<std::string>& warnings() const { return warnings_; }

  const Retention& retention() const { return retention_; }

  /// These leave copies on disk at destruction, for libraries that stay mapped.
  void keep_file() { copy_->is_kept = true; }
  void keep_needed_files();

 private:
  friend class LibraryStager;
  StagedLibrary() = default;

  std::shared_ptr<LibraryCopy> copy_;
  std::vector<std::shared_ptr<LibraryCopy>> needed_copies_;
  std::string display_name_;
  std::vector<std::string> warnings_;
  Retention retention_;
};

/// Stages the libraries of one start of one application. Not thread-safe.
class LibraryStager {
 public:
  /// The copies go into `folder`, which is created if need be.
  LibraryStager(std::filesystem::path application, std::filesystem::path folder, Destination destination)
      : application_(std::move(application)), folder_(std::move(folder)), destination_(destination) {}

  /// Copies a module's library and checks the copy, without running any of it.
  StagedLibrary stage(const std::filesystem::path& file);

 private:
  std::vector<std::string> redirect_names(int copy, const LibraryFile& library, const std::filesystem::path& soname);
  std::filesystem::path stage_needed(const LibraryFile& library);

  const std::filesystem::path application_;
  const std::filesystem::path folder_;
  const Destination destination_;
  std::vector<std::shared_ptr<LibraryCopy>> needed_copies_;
};

}  // namespace reeve::loader
