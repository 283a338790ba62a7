// The files that a web module may serve. Immutable.
//
// A deployed copy never changes, so its files are listed once, when the version starts. An event thread can then route
// a request without touching the disk, and a file's name is never built from text that a client sent.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "descriptors/model/application.hpp"

namespace reeve::containers {

struct StaticFile {
  std::string disk_path;
  std::string type;
  std::uint64_t size = 0;
  std::string entity_tag;
  std::time_t modified = 0;
  std::string last_modified;  ///< `modified` as an HTTP date
  /// The files beside it that have its name with .br and with .gz, in a module that compresses. Either may be null.
  const StaticFile* brotli = nullptr;
  const StaticFile* gzip = nullptr;
  bool is_copy =
      false;  ///< it is one of those, so it has no path of its own, which the original's constraints would miss
};

/// `own_types` are the module's content types, by extension.
StaticFile describe_file(const std::filesystem::path& path, const struct stat& status,
                         const descriptors::Parameters& own_types);

/// A page held in memory, so that it can be sent without a worker.
struct FixedPage {
  std::string type;
  std::string text;
};

/// Whether a path within a module starts with /WEB-INF or /META-INF, in any case.
bool is_in_reserved_folder(std::string_view path);

/// The file at `path` within the module, if it can be an error page. It may be under WEB-INF, but it must not be a JSP
/// page or a library, or have more than 1 MiB. Blocks, and may throw.
std::optional<FixedPage> read_error_page(const descriptors::Module& module, std::string_view path);

class StaticFiles {
 public:
  using ByPath = std::map<std::string, StaticFile, std::less<>>;

  /// Leaves out reserved folders, hidden names, links, the module's libraries and JSP sources. Blocks, and may throw.
  explicit StaticFiles(const descriptors::Module& module);
  StaticFiles(const StaticFiles&) = delete;
  StaticFiles& operator=(const StaticFiles&) = delete;

  /// `path` is what follows the context root. Null if there is none.
  const StaticFile* find(std::string_view path) const;
  const ByPath& all() const { return files_; }

 private:
  ByPath files_;
};

}  // namespace reeve::containers
