#include "server/resources/passivation/state_cache_core.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "server/support/errors.hpp"
#include "server/support/random.hpp"
#include "server/threads/reported_wait.hpp"

namespace reeve::resources {
namespace {

constexpr std::size_t state_id_bytes = 16;

}  // namespace

StateCacheCore::StateCacheCore(std::shared_ptr<StateTable> table, std::string name, io::AlarmClock& alarms, Logger log,
                               WallClock clock)
    : table_(std::move(table)),
      name_(std::move(name)),
      alarms_(alarms),
      log_(std::move(log)),
      clock_(std::move(clock)),
      alarm_(std::make_unique<io::Alarm>(alarms, [this] { sweep(); })) {}

void StateCacheCore::configure(StateCacheSettings settings) {
  REEVE_INVARIANT(settings.executor && settings.restore);
  const Lock lock{mutex_};
  std::swap(settings_, settings);
  retry_time_ = {};
  schedule();
}

void StateCacheCore::close() {
  Entries values;
  std::unique_ptr<io::Alarm> alarm;
  const Lock lock{mutex_};
  alarm.swap(alarm_);
  for (Entries* list : {&idle_, &to_evict_, &unsaveable_}) values.splice(values.end(), *list);
  for (auto& entry : values) {
    by_id_.erase(entry.id);
    set_charge(entry, 0);
  }
  counters_.in_memory -= values.size();
}

StateCacheCounters StateCacheCore::counters() const {
  const Lock lock{mutex_};
  StateCacheCounters counters = counters_;
  counters.on_disk = table_->count();
  return counters;
}

StateEntry& StateCacheCore::create(std::unique_ptr<LiveState> value) {
  const std::string id = random_hex(state_id_bytes);
  const std::size_t charge = state_entry_overhead + value->size();
  require_storage(charge);
  make_room_for_entry();
  make_room_for_bytes(charge);
  const Lock lock{mutex_};
  if (counters_.in_memory + table_->count() >= settings_.max_entries) {
    refuse(fmt::format("the limit of {} is reached", settings_.max_entries));
  }
  StateEntry& entry = add_in_use(id);
  entry.value = std::move(value);
  set_charge(entry, charge);
  ++counters_.in_memory;
  ++counters_.created;
  return entry;
}

StateEntry* StateCacheCore::acquire(const std::string& id, TimePoint deadline) {
  if (id.size() != 2 * state_id_bytes) return nullptr;
  StateEntry& entry = claim(id, deadline);
  try {
    if (entry.value ? !has_expired(entry.last_used) : activate(entry)) return &entry;
  } catch (...) {
    discard(entry, nullptr);
    throw;
  }
  discard(entry, entry.value ? &StateCacheCounters::expired : nullptr);
  return nullptr;
}

bool StateCacheCore::activate(StateEntry& entry) {
  const auto stored = table_->read(entry.id);
  if (!stored || has_expired(stored->last_used)) return false;
  make_room_for_entry();
  make_room_for_bytes(state_entry_overhead + stored->bytes.size());
  const auto restore = [this] {
    const Lock lock{mutex_};
    return settings_.restore;
  }();
  auto value = restore(stored->bytes);
  if (!value || !table_->erase(entry.id)) return false;
  set_charge(entry, state_entry_overhead + std::max(value->size(), stored->bytes.size()));
  entry.value = std::move(value);
  const Lock lock{mutex_};
  table_->add_to_count(-1);
  ++counters_.in_memory;
  ++counters_.activated;
  return true;
}

bool StateCacheCore::touch(std::string_view id) {
  const Lock lock{mutex_};
  const auto found = by_id_.find(id);
  if (found == by_id_.end() || found->second->list == &in_use_) return false;
  StateEntry& entry = *found->second;
  const WallTime now = clock_();
  if (wall_after(entry.last_used, settings_.expire_after) <= now) return false;
  entry.last_used = now;
  move_to(idle_, entry);
  schedule();
  return true;
}

bool StateCacheCore::remove(const std::string& id, TimePoint deadline) {
  StateEntry& entry = claim(id, deadline);
  bool found = entry.value != nullptr;
  try {
    if (!found && table_->erase(id)) {
      table_->add_to_count(-1);
      found = true;
    }
  } catch (...) {
    discard(entry, nullptr);
    throw;
  }
  discard(entry, found ? &StateCacheCounters::removed : nullptr);
  return found;
}

StateEntry& StateCacheCore::claim(const std::string& id, TimePoint deadline) {
  const Lock lock{mutex_};
  for (bool in_time = true;;) {
    const auto found = by_id_.find(id);
    if (found == by_id_.end()) return add_in_use(id);
    if (found->second->list != &in_use_) {
      move_to(in_use_, *found->second);
      return *found->second;
    }
    if (!in_time) throw StateBusy{name_ + ": another call is still using this entry"};
    const threads::ReportedWait wait{threads::WaitKind::held_state, name_};
    in_time = released_.wait(mutex_, deadline);
  }
}

void StateCacheCore::release(StateEntry& entry) {
  {
    const Lock lock{mutex_};
    if (alarm_) {
      entry.last_used = clock_();
      move_to(idle_, entry);
      released_.notify_all();
      schedule();
      return;
    }
  }
  discard(entry, nullptr);
}

void StateCacheCore::resize(StateEntry& entry, std::size_t bytes) {
  const std::size_t charge = state_entry_overhead + bytes;
  if (charge > entry.charge) {
    if (const std::size_t most = account().limits().entry; bytes > most) {
      throw std::length_error{
          fmt::format("an entry of {} would have {} bytes, and the limit is {}", name_, bytes, most)};
    }
    require_storage(charge - entry.charge);
    make_room_for_bytes(charge - entry.charge);
  }
  set_charge(entry, charge);
}

// A leased entry is not on disk, so only the index has its id.
void StateCacheCore::change_id(StateEntry& entry) {
  std::string id = random_hex(state_id_bytes);
  const Lock lock{mutex_};
  auto indexed = by_id_.extract(entry.id);
  entry.id = std::move(id);
  indexed.key() = entry.id;
  by_id_.insert(std::move(indexed));
  released_.notify_all();
}

void StateCacheCore::set_charge(StateEntry& entry, std::size_t charge) const {
  const auto change = static_cast<std::int64_t>(charge) - static_cast<std::int64_t>(entry.charge);
  entry.charge = charge;
  if (change != 0) account().add_in_memory(change);
}

void StateCacheCore::require_storage(std::size_t bytes) {
  if (const std::optional<std::string> refusal = account().storage_refusal(bytes)) {
    const Lock lock{mutex_};
    refuse(*refusal);
  }
}

void StateCacheCore::discard(StateEntry& entry, std::uint64_t StateCacheCounters::* outcome) {
  const bool had_value = entry.value != nullptr;
  entry.value.reset();
  const Lock lock{mutex_};
  if (had_value) --counters_.in_memory;
  if (outcome != nullptr) ++(counters_.*outcome);
  erase(entry);
}

bool StateCacheCore::has_expired(WallTime last_used) const {
  const Lock lock{mutex_};
  return wall_after(last_used, settings_.expire_after) <= clock_();
}

StateEntry& StateCacheCore::add_in_use(const std::string& id) {
  const auto place = in_use_.insert(in_use_.end(), StateEntry{id});
  place->list = &in_use_;
  place->place = place;
  by_id_.emplace(place->id, &*place);
  return *place;
}

void StateCacheCore::move_to(Entries& list, StateEntry& entry) {
  list.splice(list.end(), *std::exchange(entry.list, &list), entry.place);
}

void StateCacheCore::erase(StateEntry& entry) {
  set_charge(entry, 0);
  by_id_.erase(entry.id);
  in_use_.erase(entry.place);
  released_.notify_all();
}

void StateCacheCore::refuse(std::string_view reason) {
  ++counters_.refused;
  throw StateRefused{fmt::format("{} has no room for another entry: {}", name_, reason)};
}

}  // namespace reeve::resources
