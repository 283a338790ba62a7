#include "server/containers/web/refusal_log.hpp"

#include <algorithm>

namespace reeve::containers {

void RefusalLog::count(std::string_view application, std::string_view work_manager, std::string_view reason) {
  const Lock lock{mutex_};
  if (counts_.empty()) {
    since_ = clock_.now();
    alarm_.set(std::max(since_ + first_line_after, quiet_until_));
  }
  // An application can make up reasons without end.
  std::tuple key{application, work_manager, reason.substr(0, longest_reason)};
  if (counts_.size() >= most_lines && !counts_.contains(key)) std::get<2>(key) = "other reasons";
  if (const auto known = counts_.find(key); known != counts_.end()) {
    ++known->second;
  } else {
    counts_.emplace(key, 1);
  }
}

void RefusalLog::write() {
  const Lock lock{mutex_};
  const TimePoint now = clock_.now();
  for (const auto& [key, count] : std::exchange(counts_, {})) {
    const auto& [application, work_manager, reason] = key;
    log_.warn("{}: '{}' refused {} request{} in {:.0f} s: {}", application, work_manager, count, count == 1 ? "" : "s",
              to_seconds(now - since_), reason);
  }
  quiet_until_ = now + between_lines;
}

}  // namespace reeve::containers
