// Lets several threads share one commit, and so one sync of the disk. Thread-safe.
//
// One thread at a time is the commit leader. It runs the changes of all waiting threads in one transaction while they
// sleep. Threads that arrive too late for that transaction form the next group.
//
// Everyone in a group waits for the whole transaction. So that a flood of large messages does not hold up other
// destinations, a group takes only about 1 MiB of sends, and 1 MiB of deliveries, for each destination.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "server/sqlite/sqlite.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class GroupCommit {
 public:
  /// About how much a change reads or writes, and for which destination.
  struct Cost {
    std::string_view destination;
    std::uint64_t bytes;
  };

  /// The leader calls `after_transaction` at the end of each transaction, with whether it was committed.
  GroupCommit(sqlite::Database& database, std::function<void(bool committed)> after_transaction)
      : database_(database), after_transaction_(std::move(after_transaction)) {}

  /// Returns once `change` has been committed. `change` runs on the leader's thread.
  ///
  /// A change may refuse by throwing MessagingError before it has written anything, which does not affect the others.
  /// Any other exception rolls the whole group back. Each change is then run again in a transaction of its own, and
  /// those that still fail throw MessagingError.
  void run(sqlite::Durability durability, const std::function<void()>& change, Cost cost = {}) EXCLUDES(mutex_);

  /// The threads that have not joined a group yet.
  std::size_t waiting() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return waiting_.size();
  }

 private:
  struct Writer {
    const sqlite::Durability durability;
    const std::function<void()>& change;
    const Cost cost;
    std::exception_ptr failure;
    Mutex mutex;  ///< one for each writer, so that a group that wakes does not contend for a single lock
    Condition woken;
    bool done GUARDED_BY(mutex) = false;
    bool is_leader GUARDED_BY(mutex) = false;
  };

  struct Group {
    /// Returns false if the writer's destination already has its part of the group.
    bool try_add(Writer& writer);

    std::vector<Writer*> writers;
    /// Durability tells a destination's sends from its deliveries.
    std::map<std::pair<std::string_view, sqlite::Durability>, std::uint64_t> bytes;
  };

  void lead(Writer& leader) EXCLUDES(mutex_);
  bool add_waiting_writers(Group& group, sqlite::Durability durability) EXCLUDES(mutex_);
  std::exception_ptr try_transaction(sqlite::Durability durability, const std::function<void()>& changes);

  sqlite::Database& database_;
  const std::function<void(bool)> after_transaction_;

  mutable Mutex mutex_;
  std::deque<Writer*> waiting_ GUARDED_BY(mutex_);
  bool has_leader_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::resources
