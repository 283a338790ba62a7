// The half of StateCacheCore that takes entries out of memory.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "server/resources/passivation/state_cache_core.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::resources {
namespace {

// A batch shares one commit. Its entries cannot be leased until then, so it is also cut short by time.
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

  // Each lease puts the time off. Rather than follow it, the alarm rings early once and is set again then.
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

// The tasks may be slow or queued, so memory is bounded only if those who fill it also help to empty it.
void StateCacheCore::make_room() {
  for (;;) {
    {
      const Lock lock{mutex_};
      if (counters_.in_memory <= settings_.cache_size + settings_.cache_size / 8) return;
      while (is_over_size()) move_to(to_evict_, idle_.front());
      if (to_evict_.empty() && unsaveable_.size() > settings_.cache_size) {
        refuse(fmt::format("its cache of {} is full of entries that cannot be saved", settings_.cache_size));
      }
      if (to_evict_.empty()) return;  // the rest are in use, or on their way out
    }
    try {
      write_batch();
    } catch (const sqlite::Error& error) {
      const Lock lock{mutex_};
      refuse(fmt::format("its cache is full and cannot be written out: {}", error.what()));
    }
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
      while (write_batch()) continue;
    }
  } catch (const sqlite::Error& error) {
    log_.error("{} cannot be passivated: {}", name_, error.what());
  }
  return counters().in_memory;
}

StateEntry* StateCacheCore::next_to_evict() {
  const Lock lock{mutex_};
  if (to_evict_.empty()) return nullptr;
  StateEntry& entry = to_evict_.front();
  move_to(in_use_, entry);
  ++being_evicted_;
  return &entry;
}

/// Adds the entry to `states`, or else lets go of it.
bool StateCacheCore::save(StateEntry& entry, std::vector<StoredState>& states) {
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
    states.push_back({entry.id, entry.value->save(), entry.last_used});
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

/// False if nothing was picked.
bool StateCacheCore::write_batch() {
  std::vector<StateEntry*> entries;
  std::vector<StoredState> states;
  const TimePoint cut_off = Clock::now() + batch_time;
  StateEntry* next = next_to_evict();
  if (next == nullptr) return false;
  while (next != nullptr) {
    if (save(*next, states)) entries.push_back(next);
    next = entries.size() < batch_entries && Clock::now() < cut_off ? next_to_evict() : nullptr;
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
