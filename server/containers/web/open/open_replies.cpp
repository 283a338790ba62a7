#include "server/containers/web/open/open_replies.hpp"

#include <vector>

namespace reeve::containers {

void OpenReplies::add(const std::shared_ptr<OpenReply>& reply) {
  std::optional<VersionEnd> end;
  {
    const Lock lock{mutex_};
    replies_.add(reply);
    end = end_;
  }
  if (end) reply->version_ends(*end);
}

void OpenReplies::announce(VersionEnd end) {
  std::vector<std::shared_ptr<OpenReply>> replies;
  {
    const Lock lock{mutex_};
    if (end_ >= end) return;
    end_ = end;
    replies = replies_.living();
  }
  for (const auto& reply : replies) reply->version_ends(end);
}

}  // namespace reeve::containers
