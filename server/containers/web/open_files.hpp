// Keeps a module's most recently served static files open, as far as its version's account allows. Thread-safe.
//
// A deployed copy never changes, so an open file never has to be checked again.
#pragma once

#include <memory>
#include <utility>

#include "server/containers/quota.hpp"
#include "server/containers/web/static_files.hpp"
#include "server/support/lru_map.hpp"
#include "server/support/mutex.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::containers {

/// Readers give their own offsets, so any number can use it at once. It stays open for them after it has left the
/// cache.
using OpenFile = std::shared_ptr<const UniqueFd>;

class OpenFiles {
 public:
  explicit OpenFiles(std::shared_ptr<Quota> quota) : quota_(std::move(quota)) {}

  /// Blocks, and may throw.
  OpenFile open(const StaticFile& file) EXCLUDES(mutex_);

 private:
  struct Entry {
    OpenFile file;
    Quota::Permit permit;
  };

  const std::shared_ptr<Quota> quota_;
  Mutex mutex_;  ///< it comes before the quota's
  LruMap<const StaticFile*, Entry> entries_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
