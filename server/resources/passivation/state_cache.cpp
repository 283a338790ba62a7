#include "server/resources/passivation/state_cache.hpp"

#include <utility>

#include "server/resources/passivation/state_cache_core.hpp"

namespace reeve::resources {

StateLease::StateLease(std::shared_ptr<StateCacheCore> core, StateEntry& entry)
    : core_(std::move(core)), entry_(&entry) {}

StateLease& StateLease::operator=(StateLease other) noexcept {
  std::swap(core_, other.core_);
  std::swap(entry_, other.entry_);
  return *this;
}

StateLease::~StateLease() {
  if (core_) core_->release(*entry_);
}

const std::string& StateLease::id() const { return entry_->id; }

LiveState& StateLease::value() const { return *entry_->value; }

std::size_t StateLease::size() const { return entry_->charge - state_entry_overhead; }

void StateLease::resize(std::size_t bytes) const { core_->resize(*entry_, bytes); }

void StateLease::change_id() const { core_->change_id(*entry_); }

StateCache::StateCache(StateStore& store, const std::string& application, const std::string& kind,
                       StateCacheSettings settings, io::AlarmClock& alarms, Logger log, WallClock clock)
    : core_(std::make_shared<StateCacheCore>(store.table(application, kind), kind + " of " + application, alarms,
                                             std::move(log), clock ? std::move(clock) : store.clock())) {
  core_->account().add_cache(core_);
  core_->configure(std::move(settings));
}

StateCache::~StateCache() { core_->close(); }

StateLease StateCache::create(std::unique_ptr<LiveState> value) { return {core_, core_->create(std::move(value))}; }

std::optional<StateLease> StateCache::lease(const std::string& id, TimePoint deadline) {
  StateEntry* entry = core_->acquire(id, deadline);
  if (entry == nullptr) return std::nullopt;
  return StateLease{core_, *entry};
}

bool StateCache::touch(std::string_view id) { return core_->touch(id); }

bool StateCache::remove(const std::string& id, TimePoint deadline) { return core_->remove(id, deadline); }

std::size_t StateCache::passivate_all(TimePoint deadline) { return core_->passivate_all(deadline); }

void StateCache::configure(StateCacheSettings settings) { core_->configure(std::move(settings)); }

StateCacheCounters StateCache::counters() const { return core_->counters(); }

}  // namespace reeve::resources
