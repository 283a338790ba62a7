#include "server/resources/cluster/pending_requests.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "server/support/random.hpp"

namespace reeve::resources {

PendingRequests::PendingRequests() : inbox_("_INBOX." + random_hex(12) + ".") {}

PendingRequests::Batch::Batch(PendingRequests& pending, std::span<const NatsMessage> requests)
    : pending_(pending), replies_(requests.size()) {
  keys_.reserve(requests.size());
  const Lock lock{pending.mutex_};
  for (const NatsMessage& request : requests) {
    const bool is_pull = request.subject.starts_with(pull_subject_prefix);
    keys_.push_back(is_pull ? request.subject.substr(pull_subject_prefix.size())
                            : std::to_string(++pending.last_number_));
    pending.waiting_.emplace(keys_.back(), Waiting{this, keys_.size() - 1});
  }
}

PendingRequests::Batch::~Batch() {
  const Lock lock{pending_.mutex_};
  withdraw();
}

void PendingRequests::Batch::withdraw() {
  pending_.mutex_.assume_held();
  for (const std::string& key : std::exchange(keys_, {})) {
    const auto [first, last] = pending_.waiting_.equal_range(key);
    const auto own = std::find_if(first, last, [this](const auto& each) { return each.second.batch == this; });
    if (own != last) pending_.waiting_.erase(own);
  }
}

std::vector<NatsReply> PendingRequests::Batch::wait(std::size_t count, Duration timeout) {
  const Lock lock{pending_.mutex_};
  TimePoint deadline = Clock::now() + timeout;
  for (bool in_time = true; received_ < count && !is_cancelled_ && in_time;) {
    const std::size_t before = received_;
    in_time = changed_.wait(pending_.mutex_, deadline) || received_ != before;
    if (received_ != before) deadline = Clock::now() + timeout;
  }
  withdraw();
  return std::move(replies_);
}

bool PendingRequests::deliver(const NatsMessage& reply) {
  constexpr int no_responders = 503;
  const auto ack = read_ack_subject(reply.reply);
  if (!ack && !reply.subject.starts_with(inbox_)) return false;
  const std::string key = ack ? fmt::format("{}.{}", ack->stream, ack->consumer) : reply.subject.substr(inbox_.size());
  NatsReply result{!ack && reply.status == no_responders ? NatsReply::Kind::nobody_listens : NatsReply::Kind::answer,
                   reply};

  const Lock lock{mutex_};
  const auto oldest = waiting_.lower_bound(key);
  if (oldest == waiting_.end() || oldest->first != key) return false;
  const auto [batch, request] = waiting_.extract(oldest).mapped();
  batch->replies_[request] = std::move(result);
  ++batch->received_;
  batch->changed_.notify_one();
  return true;
}

void PendingRequests::cancel_all() {
  const Lock lock{mutex_};
  for (const auto& [key, waiting] : waiting_) {
    waiting.batch->is_cancelled_ = true;
    waiting.batch->changed_.notify_one();
  }
}

}  // namespace reeve::resources
