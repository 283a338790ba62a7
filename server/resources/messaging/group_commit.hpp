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
  GroupCommit(sqlite::Database& database, std::function<void(bool committed)> ended)
      : database_(database), ended_(std::move(ended)) {}

  /// Returns once `change` is committed; it runs on whichever thread has the turn. To refuse, it throws MessagingError
  /// before it has changed anything. Any other failure rolls the group back and each change is run again alone, so
  /// that only the guilty fail. They throw MessagingError too.
  void run(sqlite::Durability durability, const std::function<void()>& change) EXCLUDES(mutex_);

 private:
  struct Member {
    const sqlite::Durability durability;
    const std::function<void()>& change;
    std::exception_ptr failure;
    Mutex mutex;  ///< its own, so that a whole group can wake without queueing for one lock
    Condition woken;
    bool done GUARDED_BY(mutex) = false;
    bool has_turn GUARDED_BY(mutex) = false;
  };
  using Group = std::vector<Member*>;

  void lead(Member& leader) EXCLUDES(mutex_);
  bool gather(Group& group, sqlite::Durability durability) EXCLUDES(mutex_);
  std::exception_ptr attempt(sqlite::Durability durability, const std::function<void()>& changes);

  sqlite::Database& database_;
  const std::function<void(bool)> ended_;

  Mutex mutex_;
  std::deque<Member*> waiting_ GUARDED_BY(mutex_);
  bool turn_taken_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::resources
