// An operator's walk through one queue of the embedded store: a browse, a move or a purge.
//
// It takes one batch of messages in each transaction, so other destinations wait for no more than a batch. A move of a
// batch is atomic, so a crash leaves each message in exactly one place.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "server/resources/messaging/delivery_transaction.hpp"

namespace reeve::resources {

class QueueWalk {
 public:
  /// Runs its argument in a transaction, as GroupCommit::run() does. So the argument may be run again after a rollback.
  using Commit = std::function<void(const std::function<void()>&)>;

  QueueWalk(MessageTables& tables, DeliveryTransaction& transaction, std::shared_ptr<SubscriptionState> queue,
            WallClock clock, Commit commit)
      : tables_(tables),
        transaction_(transaction),
        queue_(std::move(queue)),
        clock_(std::move(clock)),
        commit_(std::move(commit)) {}

  /// As in MessageStore.
  void browse(Selection& selection, Listing& listing);
  void remove(Selection& selection, const Disposal& disposal, Removal& removal);

 private:
  /// Goes through the queue once, and leaves out the messages whose sequence is above `newest`.
  void remove_once(std::int64_t newest, Selection& selection, const Disposal& disposal, Removal& removal);

  MessageTables& tables_;
  DeliveryTransaction& transaction_;
  const std::shared_ptr<SubscriptionState> queue_;
  const WallClock clock_;
  const Commit commit_;
};

}  // namespace reeve::resources
