// Lets threads share commits. One of them at a time has the turn: it runs everyone's changes in one transaction while
// the others sleep, and those that arrive meanwhile make up the next. Thread-safe.
#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <vector>

#include "server/sqlite/sqlite.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class GroupCommit {
 public:
  /// `ended` is called within the turn after each transaction, with whether it was committed.
  GroupCommit(sqlite::Database& database, std::function<void(bool committed)> after_transaction)
      : database_(database), after_transaction_(std::move(after_transaction)) {}

  /// Returns once `change` is committed; it runs on whichever thread has the turn. To refuse, it throws MessagingError
  /// before it has changed anything. Any other failure rolls the group back and each change is run again alone, so
  /// that only the guilty fail. They throw MessagingError too.
  void run(sqlite::Durability durability, const std::function<void()>& change) EXCLUDES(mutex_);

 private:
  struct Writer {
    const sqlite::Durability durability;
    const std::function<void()>& change;
    std::exception_ptr failure;
    Mutex mutex;  ///< its own, so that a whole group can wake without queueing for one lock
    Condition woken;
    bool done GUARDED_BY(mutex) = false;
    bool is_leader GUARDED_BY(mutex) = false;
  };
  using Group = std::vector<Writer*>;

  void lead(Writer& leader) EXCLUDES(mutex_);
  bool add_waiting_writers(Group& group, sqlite::Durability durability) EXCLUDES(mutex_);
  std::exception_ptr try_transaction(sqlite::Durability durability, const std::function<void()>& changes);

  sqlite::Database& database_;
  const std::function<void(bool)> after_transaction_;

  Mutex mutex_;
  std::deque<Writer*> waiting_ GUARDED_BY(mutex_);
  bool has_leader_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::resources
