#include "server/containers/web/open_files.hpp"

#include <fcntl.h>

#include <cerrno>
#include <optional>

#include "server/containers/boundary/call.hpp"
#include "server/support/errors.hpp"

namespace reeve::containers {

OpenFile OpenFiles::open(const StaticFile& file) {
  if (const Lock lock{mutex_}; const Entry* entry = entries_.find(&file)) return entry->file;

  UniqueFd fd{::open(file.disk_path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW)};
  // The version may have been swept while the request waited. Once the file is open, that no longer matters.
  if (!fd && errno == ENOENT) throw Failure{REEVE_REJECTED, "the version's files have been removed"};
  if (!fd) throw_errno("cannot open " + file.disk_path);
  OpenFile opened = std::make_shared<const UniqueFd>(std::move(fd));

  const Lock lock{mutex_};
  if (entries_.find(&file) != nullptr) return opened;  // another thread has opened it meanwhile
  std::optional<Quota::Permit> permit = quota_->try_take();
  if (!permit && entries_.size() > 0) permit = entries_.take_oldest().permit;
  if (permit) entries_.add(&file, {opened, std::move(*permit)});
  return opened;
}

}  // namespace reeve::containers
