// The files that a web module may serve. Immutable.
//
// A deployed copy never changes, so its files are listed once, when the version starts. An event thread can then route
// a request without touching the disk, and a file's name is never built from text that a client sent.
#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace reeve::descriptors {
struct Module;
}

namespace reeve::containers {

struct StaticFile {
  std::string disk_path;
  std::string type;
  std::uint64_t size = 0;
  std::string entity_tag;
  std::time_t modified = 0;
  std::string last_modified;  ///< `modified` as an HTTP date
};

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

  /// `path` is what follows the context root. Null if there is none.
  const StaticFile* find(std::string_view path) const;
  const ByPath& all() const { return files_; }

 private:
  ByPath files_;
};

}  // namespace reeve::containers
