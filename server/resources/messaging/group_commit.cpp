#include "server/resources/messaging/group_commit.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "server/resources/messaging/message.hpp"

namespace reeve::resources {

void GroupCommit::run(sqlite::Durability durability, const std::function<void()>& change) {
  Member self{durability, change};
  bool leads = false;
  {
    const Lock lock{mutex_};
    leads = !std::exchange(turn_taken_, true);
    if (!leads) waiting_.push_back(&self);
  }
  if (!leads) {
    const Lock lock{self.mutex};
    while (!self.done && !self.has_turn) self.woken.wait(self.mutex);
    leads = self.has_turn;
  }
  if (leads) lead(self);
  if (self.failure) std::rethrow_exception(self.failure);
}

void GroupCommit::lead(Member& leader) {
  const auto apply = [](Member& member) {
    try {
      member.failure = nullptr;
      member.change();
    } catch (const MessagingError&) {
      member.failure = std::current_exception();
    }
  };
  Group group{&leader};
  gather(group, sqlite::Durability::power_loss);
  const auto durability = std::ranges::max(group, {}, &Member::durability)->durability;
  const auto failure = attempt(durability, [&] {
    for (std::size_t next = 0; next < group.size() || gather(group, durability); ++next) apply(*group[next]);
  });
  if (failure && group.size() == 1) {
    leader.failure = failure;
  } else if (failure) {
    for (Member* member : group) {
      if (const auto own = attempt(member->durability, [&] { apply(*member); })) member->failure = own;
    }
  }

  // The group is woken before the turn passes, so that those who come straight back are in time for the next.
  for (Member* member : group) {
    const Lock lock{member->mutex};
    member->done = true;
    member->woken.notify_one();
  }
  Member* successor = nullptr;
  {
    const Lock lock{mutex_};
    turn_taken_ = !waiting_.empty();
    if (!turn_taken_) return;
    successor = waiting_.front();
    waiting_.pop_front();
  }
  const Lock lock{successor->mutex};
  successor->has_turn = true;
  successor->woken.notify_one();
}

bool GroupCommit::gather(Group& group, sqlite::Durability durability) {
  const Lock lock{mutex_};
  const std::size_t before = group.size();
  // This ends, since a thread that has joined the group cannot come again.
  while (!waiting_.empty() && waiting_.front()->durability <= durability) {
    group.push_back(waiting_.front());
    waiting_.pop_front();
  }
  return group.size() != before;
}

std::exception_ptr GroupCommit::attempt(sqlite::Durability durability, const std::function<void()>& changes) {
  std::exception_ptr failure;
  try {
    database_.transact(durability, changes);
  } catch (const std::exception& error) {
    const auto* from_sqlite = dynamic_cast<const sqlite::Error*>(&error);
    const bool full = from_sqlite != nullptr && from_sqlite->disk_full();
    failure = std::make_exception_ptr(MessagingError{
        full ? MessagingError::Cause::disk_full : MessagingError::Cause::store_failed,
        fmt::format("{}: {}", full ? "the message store's disk is full" : "the message store failed", error.what())});
  }
  ended_(!failure);
  return failure;
}

}  // namespace reeve::resources
