// The half of StateCacheCore that takes entries out of memory.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "server/resources/passivation/state_cache_core.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::resources {
namespace {

// The entries of a batch are written in one commit. They cannot be leased until then, so a batch also has a time limit.
constexpr std::size_t batch_entries = 64;
constexpr Duration batch_time = std::chrono::milliseconds{10};

constexpr std::size_t most_writing_tasks = 4;
constexpr std::size_t most_picks_at_once = 4096;
constexpr Duration passivation_retry = std::chrono::seconds{1};

}  // namespace

bool StateCacheCore::is_over_size() const {
  return !idle_.empty() && counters_.in_memory - to_evict_.size() - being_evicted_ > settings_.cache_size;
}

std::size_t StateCacheCore::tasks_wanted() const {
  const std::size_t batches = std::min(most_writing_tasks, (to_evict_.size() + batch_entries - 1) / batch_entries);
  return batches - std::min(batches, writing_tasks_);
}

void StateCacheCore::schedule() {
  if (!alarm_) return;
  const Duration idle_limit = std::min(settings_.passivate_after, settings_.expire_after);
  WallTime due = WallTime::max();
  if (!idle_.empty()) due = wall_after(idle_.front().last_used, idle_limit);
  if (!unsaveable_.empty()) due = std::min(due, wall_after(unsaveable_.front().last_used, settings_.expire_after));
  if (!expiring_) due = std::min(due, wall_after(table_->oldest(), settings_.expire_after));
  // Entries that fall due one after another share a wake-up.
  due = std::max(due, last_sweep_ + std::min<Duration>(idle_limit / 8, std::chrono::seconds{1}));
  if (is_over_size() || tasks_wanted() != 0) due = {};
  due = std::max(due, retry_time_);

  // Every lease makes the due time later. Setting the alarm again each time would be costly, so it is left to ring
  // early, and sweep() then sets it again.
  if (due >= alarm_time_) return;
  alarm_time_ = due;
  alarm_->set(after(alarms_.now(), std::max(due - clock_(), Duration::zero())));
}

void StateCacheCore::sweep() {
  std::shared_ptr<threads::Executor> executor;
  std::size_t writers = 0;
  bool expiry = false;
  {
    const Lock lock{mutex_};
    const WallTime now = clock_();
    alarm_time_ = WallTime::max();
    if (!alarm_ || now < retry_time_) {
      schedule();
      return;
    }
    const auto front_is_past = [now](const Entries& list, Duration limit) {
      return !list.empty() && wall_after(list.front().last_used, limit) <= now;
    };
    const Duration idle_limit = std::min(settings_.passivate_after, settings_.expire_after);
    std::size_t picks = 0;
    for (; picks < most_picks_at_once && (is_over_size() || front_is_past(idle_, idle_limit)); ++picks) {
      move_to(to_evict_, idle_.front());
    }
    while (front_is_past(unsaveable_, settings_.expire_after)) move_to(to_evict_, unsaveable_.front());
    if (picks < most_picks_at_once) last_sweep_ = now;

    executor = settings_.executor;
    writers = tasks_wanted();
    writing_tasks_ += writers;
    expiry = !expiring_ && wall_after(table_->oldest(), settings_.expire_after) <= now;
    expiring_ = expiring_ || expiry;
    schedule();
  }
  for (; writers != 0; --writers) submit(executor, false);
  if (expiry) submit(executor, true);
}

void StateCacheCore::submit(const std::shared_ptr<threads::Executor>& executor, bool expiry) {
  const auto work = [self = shared_from_this(), expiry] {
    std::string failure;
    try {
      if (expiry) self->expire_on_disk();
      if (!expiry) self->write_batch();
    } catch (const std::exception& error) {
      failure = error.what();
    }
    self->end_task(expiry, failure);
  };
  threads::submit_function(executor, log_, (expiry ? "expiring " : "passivating ") + name_, work,
                           [self = shared_from_this(), expiry](threads::Refusal refusal) {
                             self->end_task(expiry, std::string{scheduler::describe(refusal)});
                           });
}

void StateCacheCore::end_task(bool expiry, const std::string& failure) {
  {
    const Lock lock{mutex_};
    if (expiry) expiring_ = false;
    if (!expiry) --writing_tasks_;
    if (!failure.empty()) retry_time_ = clock_() + passivation_retry;
    schedule();
    if (std::exchange(last_failure_, failure) == failure || failure.empty() || !alarm_) return;
  }
  log_.warn("{} cannot be {} for now, and nothing is lost: {}", name_, expiry ? "expired" : "passivated", failure);
}

void StateCacheCore::expire_on_disk() {
  for (std::int64_t erased = 1; erased != 0;) {
    WallTime cutoff;
    {
      const Lock lock{mutex_};
      cutoff = clock_() - settings_.expire_after;
    }
    erased = table_->erase_older(cutoff);
    const Lock lock{mutex_};
    table_->add_to_count(-erased);
    counters_.expired += erased;
  }
}

// The passivating tasks may be slow or still queued. So memory stays bounded only if the workers that add entries also
// help to write others out.
void StateCacheCore::make_room_for_entry() {
  for (;;) {
    {
      const Lock lock{mutex_};
      if (counters_.in_memory <= settings_.cache_size + settings_.cache_size / 8) return;
      while (is_over_size()) move_to(to_evict_, idle_.front());
      if (to_evict_.empty() && unsaveable_.size() > settings_.cache_size) {
        refuse(fmt::format("its cache of {} is full of entries that cannot be saved", settings_.cache_size));
      }
      if (to_evict_.empty()) return;  // the rest are in use, or are being written
    }
    write_batch_or_refuse();
  }
}

void StateCacheCore::make_room_for_bytes(std::size_t bytes) {
  // The wait has an end because a bean's passivate() may hang, or may itself be what is calling.
  const TimePoint stop_waiting = Clock::now() + std::chrono::seconds{1};
  while (const auto shortage = account().memory_shortage(bytes)) {
    for (const auto& cache : shortage->caches) cache->start_evicting(bytes);
    if (shortage->may_go_ahead) return;

    // A worker writes only entries of its own cache, since saving one may run its application's code.
    start_evicting(bytes);
    if (const Lock lock{mutex_}; to_evict_.empty()) {
      if (being_evicted_ == 0 && idle_.empty() && !unsaveable_.empty()) {
        refuse("its share of state-memory is full of entries that cannot be saved");
      }
      // If nothing is being written, the entries that remain are in use, and the share is passed until they are free.
      if (being_evicted_ == 0 || !released_.wait(mutex_, stop_waiting)) return;
      continue;
    }
    write_batch_or_refuse();
  }
}

/// Marks the least recently used entries for eviction, unless some are marked already.
void StateCacheCore::start_evicting(std::size_t bytes) {
  // Freeing a good part at once lets small entries share a commit.
  const std::size_t wanted = std::max(bytes, account().limits().memory / 128);
  const Lock lock{mutex_};
  if (!to_evict_.empty()) return;
  for (std::size_t marked = 0; marked < wanted && !idle_.empty();) {
    marked += idle_.front().charge;
    move_to(to_evict_, idle_.front());
  }
  schedule();
}

void StateCacheCore::write_batch_or_refuse() {
  try {
    write_batch();
  } catch (const sqlite::Error& error) {
    const Lock lock{mutex_};
    refuse(fmt::format("its cache is full and cannot be written out: {}", error.what()));
  }
}

std::size_t StateCacheCore::passivate_all(TimePoint deadline) {
  {
    const Lock lock{mutex_};
    while (!unsaveable_.empty()) move_to(to_evict_, unsaveable_.front());
  }
  try {
    for (bool in_time = true, more = true; more;) {
      {
        const Lock lock{mutex_};
        while (in_time && idle_.empty() && to_evict_.empty() && !in_use_.empty())
          in_time = released_.wait(mutex_, deadline);
        while (!idle_.empty()) move_to(to_evict_, idle_.front());
        more = !to_evict_.empty() && Clock::now() < deadline;
      }
      do {
        while (write_batch(IfOverShare::write)) continue;
      } while (wait_for_other_writers());
    }
  } catch (const sqlite::Error& error) {
    log_.error("{} cannot be passivated: {}", name_, error.what());
  }
  return counters().in_memory;
}

/// The passivating tasks take batches too, and the process may end as soon as passivate_all() returns. So their writes
/// are waited for whatever its deadline. Returns true if there is more to write, as there is after a write has failed.
bool StateCacheCore::wait_for_other_writers() {
  const TimePoint give_up = Clock::now() + std::chrono::seconds{10};  // a bean's passivate() may hang
  const Lock lock{mutex_};
  while (being_evicted_ > 0 && released_.wait(mutex_, give_up)) continue;
  return !to_evict_.empty();
}

StateEntry* StateCacheCore::next_to_evict() {
  const Lock lock{mutex_};
  if (to_evict_.empty()) return nullptr;
  StateEntry& entry = to_evict_.front();
  move_to(in_use_, entry);
  ++being_evicted_;
  return &entry;
}

/// Adds the entry to `states` and returns true. Otherwise it has expired or cannot be saved, and is no longer in use.
bool StateCacheCore::save(StateEntry& entry, std::vector<StoredState>& states, IfOverShare if_over_share) {
  if (has_expired(entry.last_used)) {
    entry.value.reset();
    const Lock lock{mutex_};
    --being_evicted_;
    --counters_.in_memory;
    ++counters_.expired;
    erase(entry);
    return false;
  }
  std::string failure = "an exception of unknown type";
  try {
    std::string bytes = entry.value->save();
    // Only now does it show how much a stateful bean has grown.
    if (const std::size_t charge = state_entry_overhead + bytes.size(); charge > entry.charge) {
      const auto refusal =
          if_over_share == IfOverShare::write ? std::nullopt : account().storage_refusal(charge - entry.charge);
      set_charge(entry, charge);
      if (refusal) throw StateRefused{*refusal};
    }
    states.push_back({entry.id, std::move(bytes), entry.last_used});
    return true;
  } catch (const std::exception& error) {
    failure = error.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): `failure` already says so
  }
  log_.warn("an entry of {} cannot be saved, and stays in memory: {}", name_, failure);
  const Lock lock{mutex_};
  --being_evicted_;
  ++counters_.failed;
  move_to(unsaveable_, entry);
  released_.notify_all();
  schedule();
  return false;
}

/// Returns false if `to_evict_` was empty.
bool StateCacheCore::write_batch(IfOverShare if_over_share) {
  std::vector<StateEntry*> entries;
  std::vector<StoredState> states;
  const TimePoint cut_off = Clock::now() + batch_time;
  StateEntry* next = next_to_evict();
  if (next == nullptr) return false;
  for (std::size_t bytes = 0; next != nullptr;) {
    if (save(*next, states, if_over_share)) {
      entries.push_back(next);
      bytes += states.back().bytes.size();
    }
    const bool has_room = entries.size() < batch_entries && bytes < state_batch_bytes && Clock::now() < cut_off;
    next = has_room ? next_to_evict() : nullptr;
  }

  try {
    if (!states.empty()) table_->put(states);
  } catch (...) {
    const Lock lock{mutex_};
    being_evicted_ -= entries.size();
    ++counters_.failed;
    for (StateEntry* entry : entries) move_to(to_evict_, *entry);
    released_.notify_all();
    schedule();
    throw;
  }
  for (StateEntry* entry : entries) entry->value.reset();
  const Lock lock{mutex_};
  being_evicted_ -= entries.size();
  counters_.in_memory -= entries.size();
  counters_.passivated += entries.size();
  table_->add_to_count(std::ssize(entries));
  for (StateEntry* entry : entries) erase(*entry);
  schedule();
  return true;
}

}  // namespace reeve::resources
