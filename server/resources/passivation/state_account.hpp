// How applications share the bytes of sessions and stateful beans. Thread-safe. No other lock is taken under its mutex.
//
// There are two resources. `state-memory` counts the entries that are in memory, and an application that is short of it
// passivates entries. `state-storage` counts all entries, in memory or on disk, and an application that is short of it
// is refused new state. Passivation therefore needs no storage that has not been granted already.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/accounts/shared_resource.hpp"
#include "server/support/mutex.hpp"
#include "server/support/weak_list.hpp"

namespace reeve::resources {

class StateCacheCore;

struct StateLimits {
  std::size_t memory = std::size_t{128} << 20U;
  std::size_t storage = std::size_t{8} << 30U;
  std::size_t entry = std::size_t{16} << 20U;  ///< the most that StateLease::resize() allows
};

/// What every entry is charged on top of its value: its id and its places in the indexes, in memory or on disk.
inline constexpr std::size_t state_entry_overhead = 256;

class StateResources {
 public:
  explicit StateResources(const StateLimits& limits);

  std::vector<accounts::Statement> statements() const EXCLUDES(mutex_);

 private:
  friend class StateAccount;

  const StateLimits limits_;
  mutable Mutex mutex_;
  accounts::SharedResource memory_ GUARDED_BY(mutex_);
  accounts::SharedResource storage_ GUARDED_BY(mutex_);
};

/// One application's use of both resources. State outlives a version, so all its versions share the account.
class StateAccount {
 public:
  struct MemoryShortage {
    /// The caches that should passivate entries: those of a larger borrower, or else the application's own.
    std::vector<std::shared_ptr<StateCacheCore>> caches;
    /// Whether the bytes may be taken without waiting for that.
    bool may_go_ahead = false;
  };

  StateAccount(std::shared_ptr<StateResources> resources, const std::string& application);
  ~StateAccount();
  StateAccount(const StateAccount&) = delete;
  StateAccount& operator=(const StateAccount&) = delete;

  const StateLimits& limits() const { return resources_->limits_; }

  void add_cache(const std::shared_ptr<StateCacheCore>& cache);

  /// These record what is held, and refuse nothing.
  void add_in_memory(std::int64_t bytes);
  void add_on_disk(std::int64_t bytes);

  /// Returns why the application may not store `bytes` more, and counts a refusal. Returns nothing if it may.
  std::optional<std::string> storage_refusal(std::size_t bytes);

  /// Returns nothing if the application may have `bytes` more in memory.
  std::optional<MemoryShortage> memory_shortage(std::size_t bytes);

 private:
  struct MemoryAccount : accounts::Account {
    using Account::Account;

    WeakList<StateCacheCore> caches;
  };

  const std::shared_ptr<StateResources> resources_;
  // They are behind pointers so that they can be opened and closed under the mutex.
  std::unique_ptr<MemoryAccount> memory_ GUARDED_BY(resources_->mutex_);
  std::unique_ptr<accounts::Account> storage_ GUARDED_BY(resources_->mutex_);
};

}  // namespace reeve::resources
