// The files that a web module may serve. Immutable.
//
// A deployed copy never changes, so its files are listed once, when the version starts. An event thread can then route
// a request without touching the disk, and a file's name is never built from text that a client sent.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace reeve::descriptors {
struct Module;
}

namespace reeve::containers {

struct StaticFile {
  std::string place;  ///< on disk
  std::string type;
  std::uint64_t size = 0;
  std::string entity_tag;
  std::string last_modified;
};

/// A page held in memory, so that it can be sent without a worker.
struct FixedPage {
  std::string type;
  std::string text;
};

/// WEB-INF or META-INF, in any case.
bool is_reserved_folder(std::string_view name);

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
