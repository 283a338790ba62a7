#include "server/resources/messaging/group_commit.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "server/resources/messaging/message.hpp"

namespace reeve::resources {

bool GroupCommit::Group::try_add(Writer& writer) {
  constexpr std::uint64_t bytes_for_each_destination = std::uint64_t{1} << 20;
  std::uint64_t& taken = bytes[{writer.cost.destination, writer.durability}];
  if (taken >= bytes_for_each_destination) return false;
  taken += writer.cost.bytes;
  writers.push_back(&writer);
  return true;
}

void GroupCommit::run(sqlite::Durability durability, const std::function<void()>& change, Cost cost) {
  Writer self{durability, change, cost};
  bool leads = false;
  {
    const Lock lock{mutex_};
    leads = !std::exchange(has_leader_, true);
    if (!leads) waiting_.push_back(&self);
  }
  if (!leads) {
    const Lock lock{self.mutex};
    while (!self.done && !self.is_leader) self.woken.wait(self.mutex);
    leads = self.is_leader;
  }
  if (leads) lead(self);
  if (self.failure) std::rethrow_exception(self.failure);
}

void GroupCommit::lead(Writer& leader) {
  const auto apply = [](Writer& writer) {
    try {
      writer.failure = nullptr;
      writer.change();
    } catch (const MessagingError&) {
      writer.failure = std::current_exception();
    }
  };
  Group group;
  const std::vector<Writer*>& writers = group.writers;
  group.try_add(leader);
  add_waiting_writers(group, sqlite::Durability::power_loss);
  const auto durability = std::ranges::max(writers, {}, &Writer::durability)->durability;
  const auto failure = try_transaction(durability, [&] {
    for (std::size_t next = 0; next < writers.size() || add_waiting_writers(group, durability); ++next)
      apply(*writers[next]);
  });
  if (failure && writers.size() == 1) {
    leader.failure = failure;
  } else if (failure) {
    for (Writer* writer : writers) {
      if (const auto own = try_transaction(writer->durability, [&] { apply(*writer); })) writer->failure = own;
    }
  }

  // Wake the group before choosing the next leader, so that a thread that writes again at once can join the next group.
  for (Writer* writer : writers) {
    const Lock lock{writer->mutex};
    writer->done = true;
    writer->woken.notify_one();
  }
  Writer* successor = nullptr;
  {
    const Lock lock{mutex_};
    has_leader_ = !waiting_.empty();
    if (!has_leader_) return;
    successor = waiting_.front();
    waiting_.pop_front();
  }
  const Lock lock{successor->mutex};
  successor->is_leader = true;
  successor->woken.notify_one();
}

bool GroupCommit::add_waiting_writers(Group& group, sqlite::Durability durability) {
  const Lock lock{mutex_};
  // The group cannot grow for ever, because each thread sleeps once it has joined.
  const std::size_t before = group.writers.size();
  std::vector<Writer*> left_waiting;
  for (Writer* writer : waiting_) {
    if (writer->durability > durability || !group.try_add(*writer)) left_waiting.push_back(writer);
  }
  waiting_.assign(left_waiting.begin(), left_waiting.end());
  return group.writers.size() != before;
}

std::exception_ptr GroupCommit::try_transaction(sqlite::Durability durability, const std::function<void()>& changes) {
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
  after_transaction_(!failure);
  return failure;
}

}  // namespace reeve::resources
