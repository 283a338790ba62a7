// The state behind a StateCache, shared with its leases and tasks. Thread-safe. state_cache_core.cpp hands entries out,
// and state_eviction.cpp passivates and expires them.
//
// Each entry in memory is in one of four lists. An entry in `in_use_` belongs to one thread, and only that thread
// touches its value. An entry in any other list can be leased at once, so a lease never waits for a task that is still
// queued.
//
// The mutex is never held while the file is used or a value's code runs. The only locks taken under it are the alarm
// clock's and the accounts'.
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
  std::string id;
  std::unique_ptr<LiveState> value;  ///< null while its holder looks for it on disk
  WallTime last_used;
  std::size_t charge = 0;  ///< the bytes that it counts as in the application's account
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

  StateAccount& account() const { return table_->account(); }

  // An entry that these return is in use by the caller until release().
  StateEntry& create(std::unique_ptr<LiveState> value) EXCLUDES(mutex_);
  StateEntry* acquire(const std::string& id, TimePoint deadline) EXCLUDES(mutex_);
  void release(StateEntry& entry) EXCLUDES(mutex_);
  void resize(StateEntry& entry, std::size_t bytes) EXCLUDES(mutex_);
  void change_id(StateEntry& entry) EXCLUDES(mutex_);

  bool touch(std::string_view id) EXCLUDES(mutex_);
  bool remove(const std::string& id, TimePoint deadline) EXCLUDES(mutex_);
  std::size_t passivate_all(TimePoint deadline) EXCLUDES(mutex_);

 private:
  using Entries = std::list<StateEntry>;

  /// What happens to a value that has grown beyond the application's share of storage by the time that it is saved.
  enum class IfOverShare : std::uint8_t { keep_in_memory, write };

  StateEntry& claim(const std::string& id, TimePoint deadline) EXCLUDES(mutex_);
  bool activate(StateEntry& entry) EXCLUDES(mutex_);
  /// Destroys an entry that is in use. `outcome` is the counter to increase, if any.
  void discard(StateEntry& entry, std::uint64_t StateCacheCounters::* outcome) EXCLUDES(mutex_);
  bool has_expired(WallTime last_used) const EXCLUDES(mutex_);
  StateEntry& add_in_use(const std::string& id) REQUIRES(mutex_);
  void move_to(Entries& list, StateEntry& entry) REQUIRES(mutex_);
  void erase(StateEntry& entry) REQUIRES(mutex_);
  void set_charge(StateEntry& entry, std::size_t charge) const;
  void require_storage(std::size_t bytes) EXCLUDES(mutex_);
  [[noreturn]] void refuse(std::string_view reason) REQUIRES(mutex_);

  void schedule() REQUIRES(mutex_);
  void sweep() EXCLUDES(mutex_);
  void submit(const std::shared_ptr<threads::Executor>& executor, bool expiry) EXCLUDES(mutex_);
  void end_task(bool expiry, const std::string& failure) EXCLUDES(mutex_);
  void expire_on_disk() EXCLUDES(mutex_);
  void make_room_for_entry() EXCLUDES(mutex_);
  void make_room_for_bytes(std::size_t bytes) EXCLUDES(mutex_);
  void start_evicting(std::size_t bytes) EXCLUDES(mutex_);
  void write_batch_or_refuse() EXCLUDES(mutex_);
  bool write_batch(IfOverShare if_over_share = IfOverShare::keep_in_memory) EXCLUDES(mutex_);
  bool wait_for_other_writers() EXCLUDES(mutex_);
  StateEntry* next_to_evict() EXCLUDES(mutex_);
  bool save(StateEntry& entry, std::vector<StoredState>& states, IfOverShare if_over_share) EXCLUDES(mutex_);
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
  Entries to_evict_ GUARDED_BY(mutex_);               ///< the next worker will write or expire them
  Entries unsaveable_ GUARDED_BY(mutex_);             ///< saving them failed; they stay until they are used or expire
  std::size_t being_evicted_ GUARDED_BY(mutex_) = 0;  ///< entries in `in_use_` that a worker is writing out

  std::unique_ptr<io::Alarm> alarm_ GUARDED_BY(mutex_);  ///< null once closed
  WallTime alarm_time_ GUARDED_BY(mutex_) = WallTime::max();
  WallTime last_sweep_ GUARDED_BY(mutex_);
  WallTime retry_time_ GUARDED_BY(mutex_);  ///< no task is submitted before it
  std::size_t writing_tasks_ GUARDED_BY(mutex_) = 0;
  bool expiring_ GUARDED_BY(mutex_) = false;
  std::string last_failure_ GUARDED_BY(mutex_);  ///< so that a lasting failure is logged only once
};

}  // namespace reeve::resources
