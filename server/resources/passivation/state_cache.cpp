#include "server/resources/passivation/state_cache.hpp"

#include <utility>

#include "server/resources/passivation/state_keeper.hpp"

namespace reeve::resources {

StateLease::StateLease(std::shared_ptr<StateKeeper> keeper, StateEntry& entry)
    : keeper_(std::move(keeper)), entry_(&entry) {}

StateLease& StateLease::operator=(StateLease other) noexcept {
  std::swap(keeper_, other.keeper_);
  std::swap(entry_, other.entry_);
  return *this;
}

StateLease::~StateLease() {
  if (keeper_) keeper_->release(*entry_);
}

const std::string& StateLease::id() const { return entry_->id; }

LiveState& StateLease::value() const { return *entry_->value; }

StateCache::StateCache(StateStore& store, const std::string& application, const std::string& kind,
                       StateCacheSettings settings, io::AlarmClock& alarms, Logger log, WallClock clock)
    : keeper_(std::make_shared<StateKeeper>(store.shelf(application, kind), kind + " of " + application, alarms,
                                            std::move(log), std::move(clock))) {
  keeper_->configure(std::move(settings));
}

StateCache::~StateCache() { keeper_->close(); }

StateLease StateCache::create(std::unique_ptr<LiveState> value) { return {keeper_, keeper_->create(std::move(value))}; }

std::optional<StateLease> StateCache::lease(const std::string& id, TimePoint deadline) {
  StateEntry* entry = keeper_->acquire(id, deadline);
  if (entry == nullptr) return std::nullopt;
  return StateLease{keeper_, *entry};
}

bool StateCache::remove(const std::string& id, TimePoint deadline) { return keeper_->remove(id, deadline); }

std::size_t StateCache::passivate_all(TimePoint deadline) { return keeper_->passivate_all(deadline); }

void StateCache::configure(StateCacheSettings settings) { keeper_->configure(std::move(settings)); }

StateCacheCounters StateCache::counters() const { return keeper_->counters(); }

}  // namespace reeve::resources
