#include "server/containers/state_caches.hpp"

#include <exception>

namespace reeve::containers {

std::shared_ptr<resources::StateCache> StateCaches::open(const std::string& application, const std::string& kind,
                                                         resources::StateCacheSettings settings) {
  settings.executor = housekeeping_;
  if (auto known = caches_of(application)[kind]) {
    known->configure(std::move(settings));
    return known;
  }
  auto cache = std::make_shared<resources::StateCache>(store_, application, kind, std::move(settings), alarms_, log_);
  const Lock lock{mutex_};
  return applications_[application].try_emplace(kind, cache).first->second;
}

void StateCaches::passivate(const std::string& application, TimePoint deadline) {
  for (const auto& [kind, cache] : caches_of(application)) {
    if (const std::size_t left = cache->passivate_all(deadline); left > 0) {
      log_.warn("{}: {} entries of {} could not be written to disk", application, left, kind);
    }
  }
  try {
    store_.record_clock();
  } catch (const std::exception& error) {
    log_.warn("the system's clock has been set, and that could not be recorded, so sessions may expire early: {}",
              error.what());
  }
}

void StateCaches::passivate_idle(const std::string& application, std::string_view kind_prefix) {
  for (const auto& [kind, cache] : caches_of(application)) {
    if (kind.starts_with(kind_prefix)) cache->passivate_all(Clock::now());
  }
}

void StateCaches::drop(const std::string& application) {
  store_.drop_application(application);
  const Caches destroyed_after_the_lock = caches_of(application);
  const Lock lock{mutex_};
  applications_.erase(application);
}

std::map<std::string, resources::StateCacheCounters> StateCaches::counters(const std::string& application) const {
  std::map<std::string, resources::StateCacheCounters> counters;
  for (const auto& [kind, cache] : caches_of(application)) counters[kind] = cache->counters();
  return counters;
}

StateCaches::Caches StateCaches::caches_of(const std::string& application) const {
  const Lock lock{mutex_};
  const auto found = applications_.find(application);
  return found == applications_.end() ? Caches{} : found->second;
}

}  // namespace reeve::containers
