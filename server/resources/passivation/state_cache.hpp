// Per-client state that moves between memory and disk: HTTP sessions and stateful beans. Thread-safe.
//
// An entry is either in memory or on disk, never both, so an old copy can never come back. To use an entry, take a
// lease on it; there is one at a time. An entry is passivated, which means written to disk, when it has been idle for
// long, or is the least recently used of a cache that has too many entries or too many bytes. An alarm on the event
// thread chooses these entries, and workers save, write and destroy them.
//
// Functions that may block or run a value's code are marked "workers only".
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "server/io/alarm.hpp"
#include "server/resources/passivation/state_store.hpp"
#include "server/support/log.hpp"
#include "server/support/wall_clock.hpp"
#include "server/threads/executor.hpp"

namespace reeve::resources {

/// An entry's value. It is saved and destroyed with no lock held, and never on an event thread.
class LiveState {
 public:
  virtual ~LiveState() = default;

  /// If this throws, the value stays in memory. It also stays, and is used again, if the bytes cannot be written.
  virtual std::string save() = 0;

  /// The bytes that it takes in the server's memory, if that is known. It is asked when the value is created or
  /// restored. After that, use StateLease::resize(). A restored value counts as at least the size of its saved bytes.
  virtual std::size_t size() const { return 0; }
};

struct StateCacheSettings {
  /// The number of entries in memory. Tasks on `executor` passivate those beyond it. If they fall behind by an eighth
  /// of it, a worker that creates or restores an entry must first passivate others itself.
  std::size_t cache_size = 1000;
  std::size_t max_entries = 1'000'000;                  ///< in memory and on disk together
  Duration passivate_after = std::chrono::minutes{10};  ///< without use; Duration::max() for never
  Duration expire_after = std::chrono::hours{1};        ///< likewise
  std::shared_ptr<threads::Executor> executor;          ///< for passivation and expiry

  /// Runs on the worker that leases. If it throws, so does the lease, and the entry stays on disk.
  std::function<std::unique_ptr<LiveState>(std::string_view bytes)> restore;
};

struct StateCacheCounters {
  std::uint64_t in_memory = 0;
  std::uint64_t on_disk = 0;
  std::uint64_t created = 0;
  std::uint64_t removed = 0;
  std::uint64_t expired = 0;
  std::uint64_t passivated = 0;
  std::uint64_t activated = 0;
  std::uint64_t refused = 0;
  std::uint64_t failed = 0;  ///< saves and writes
};

/// There is no room for another entry, or for one to grow.
class StateRefused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Someone else held the entry until the deadline.
class StateBusy : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class StateCacheCore;
struct StateEntry;

/// Sole use of one entry. It may move between threads and outlive its cache. Ending it does not block.
class StateLease {
 public:
  StateLease(std::shared_ptr<StateCacheCore> core, StateEntry& entry);
  StateLease(StateLease&& other) noexcept = default;
  StateLease& operator=(StateLease other) noexcept;
  ~StateLease();

  const std::string& id() const;
  LiveState& value() const;

  /// The bytes that the value is counted as.
  std::size_t size() const;

  /// Call it before changing the value's size. To make room, it may passivate other entries. Throws StateRefused, or
  /// std::length_error if `bytes` is more than one entry may have. Workers only.
  void resize(std::size_t bytes) const;

  /// Gives the entry a new id. Whoever asks or waits for the old one finds nothing.
  void change_id() const;

 private:
  std::shared_ptr<StateCacheCore> core_;
  StateEntry* entry_;
};

class StateCache {
 public:
  /// Finds what earlier caches of this application and `kind` left in the store. Entries age by the store's clock,
  /// unless `clock` is given.
  StateCache(StateStore& store, const std::string& application, const std::string& kind, StateCacheSettings settings,
             io::AlarmClock& alarms, Logger log = {}, WallClock clock = {});
  /// Destroys the values that are still in memory; leased ones when their leases end. Does not wait. Workers only.
  ~StateCache();
  StateCache(const StateCache&) = delete;
  StateCache& operator=(const StateCache&) = delete;

  /// A new entry under an unguessable id of 32 hexadecimal digits. Throws StateRefused. Workers only.
  StateLease create(std::unique_ptr<LiveState> value);

  /// Empty if there is no such entry, or it has expired. Throws StateBusy, StateRefused, what `restore` throws, or
  /// the store's error; the entry is then as it was. Workers only.
  std::optional<StateLease> lease(const std::string& id, TimePoint deadline = never);

  /// Counts as a use of the entry, so that its idle time starts again. It does not block, and so may be called on an
  /// event thread. Returns false, and does nothing, unless the entry is in memory, not leased and not expired.
  bool touch(std::string_view id);

  /// Does not restore the entry first. False if there is none. Throws StateBusy or the store's error. Workers only.
  bool remove(const std::string& id, TimePoint deadline = never);

  /// Writes everything out on the calling thread, waiting for leases until `deadline`. Returns how many entries stay
  /// in memory. If that is 0, no value's code is running any more. The cache stays usable. Workers only.
  std::size_t passivate_all(TimePoint deadline = never);

  void configure(StateCacheSettings settings);

  StateCacheCounters counters() const;

 private:
  std::shared_ptr<StateCacheCore> core_;
};

}  // namespace reeve::resources
