// The state behind a StateCache, shared with its leases and tasks. Thread-safe. state_cache_core.cpp hands entries out;
// state_eviction.cpp moves them to disk and expires them.
//
// Each entry is in one of four lists. One in `in_use_` belongs to a single thread, which alone touches its value; the
// others may be claimed at once, so a lease never waits for a task that is still queued. The mutex is never held
// across the store or a value's code, and only the alarm clock's is taken under it.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "server/resources/passivation/state_cache.hpp"
#include "server/resources/passivation/state_table.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

struct StateEntry {
  const std::string id;
  std::unique_ptr<LiveState> value;  ///< null while its holder looks for it on disk
  WallTime last_used;
  std::list<StateEntry>* list = nullptr;
  std::list<StateEntry>::iterator place;
};

class StateCacheCore : public std::enable_shared_from_this<StateCacheCore> {
 public:
  StateCacheCore(std::shared_ptr<StateTable> table, std::string name, io::AlarmClock& alarms, Logger log,
                 WallClock clock);

  void configure(StateCacheSettings settings) EXCLUDES(mutex_);
  void close() EXCLUDES(mutex_);
  StateCacheCounters counters() const EXCLUDES(mutex_);

  // An entry that these return is held, until release().
  StateEntry& create(std::unique_ptr<LiveState> value) EXCLUDES(mutex_);
  StateEntry* acquire(const std::string& id, TimePoint deadline) EXCLUDES(mutex_);
  void release(StateEntry& entry) EXCLUDES(mutex_);

  bool remove(const std::string& id, TimePoint deadline) EXCLUDES(mutex_);
  std::size_t passivate_all(TimePoint deadline) EXCLUDES(mutex_);

 private:
  using Entries = std::list<StateEntry>;

  StateEntry& claim(const std::string& id, TimePoint deadline) EXCLUDES(mutex_);
  bool activate(StateEntry& entry) EXCLUDES(mutex_);
  /// `outcome` is the counter that it goes to, if any.
  void discard(StateEntry& entry, std::uint64_t StateCacheCounters::* outcome) EXCLUDES(mutex_);
  bool has_expired(WallTime last_used) const EXCLUDES(mutex_);
  StateEntry& add_in_use(const std::string& id) REQUIRES(mutex_);
  void move_to(Entries& list, StateEntry& entry) REQUIRES(mutex_);
  void erase(StateEntry& entry) REQUIRES(mutex_);
  [[noreturn]] void refuse(std::string_view reason) REQUIRES(mutex_);

  void schedule() REQUIRES(mutex_);
  void sweep() EXCLUDES(mutex_);
  void submit(const std::shared_ptr<threads::Executor>& executor, bool expiry) EXCLUDES(mutex_);
  void end_task(bool expiry, const std::string& failure) EXCLUDES(mutex_);
  void expire_on_disk() EXCLUDES(mutex_);
  void make_room() EXCLUDES(mutex_);
  bool write_batch() EXCLUDES(mutex_);
  StateEntry* next_to_evict() EXCLUDES(mutex_);
  bool save(StateEntry& entry, std::vector<StoredState>& states) EXCLUDES(mutex_);
  bool is_over_size() const REQUIRES(mutex_);
  std::size_t tasks_wanted() const REQUIRES(mutex_);

  const std::shared_ptr<StateTable> table_;
  const std::string name_;
  io::AlarmClock& alarms_;
  const Logger log_;
  const WallClock clock_;

  mutable Mutex mutex_;
  Condition released_;
  StateCacheSettings settings_ GUARDED_BY(mutex_);
  StateCacheCounters counters_ GUARDED_BY(mutex_);  ///< all but `on_disk` are kept current
  std::unordered_map<std::string_view, StateEntry*> by_id_ GUARDED_BY(mutex_);
  Entries in_use_ GUARDED_BY(mutex_);
  Entries idle_ GUARDED_BY(mutex_);                   ///< least recently used first
  Entries to_evict_ GUARDED_BY(mutex_);               ///< to be written or expired by the next worker
  Entries unsaveable_ GUARDED_BY(mutex_);             ///< whose save() threw; left alone until they are used or expire
  std::size_t being_evicted_ GUARDED_BY(mutex_) = 0;  ///< of those held, the ones that are being written

  std::unique_ptr<io::Alarm> alarm_ GUARDED_BY(mutex_);  ///< null once closed
  WallTime alarm_time_ GUARDED_BY(mutex_) = WallTime::max();
  WallTime last_sweep_ GUARDED_BY(mutex_);
  WallTime retry_time_ GUARDED_BY(mutex_);  ///< no task is submitted before it
  std::size_t writing_tasks_ GUARDED_BY(mutex_) = 0;
  bool expiring_ GUARDED_BY(mutex_) = false;
  std::string last_failure_ GUARDED_BY(mutex_);  ///< so that one that lasts is logged once
};

}  // namespace reeve::resources
