#include "server/resources/users/attempt_queue.hpp"

#include <algorithm>
#include <utility>

namespace reeve::resources {

std::shared_ptr<Attempt> AttemptQueue::push(std::shared_ptr<Attempt> attempt) {
  std::uint64_t last = turn_;
  std::size_t alike = 0;
  for (const auto& other : waiting_) {
    const bool same_peer = other->peer == attempt->peer;
    const bool same_user = other->credentials.user == attempt->credentials.user;
    if (same_peer || same_user) last = other->turn;
    if (same_peer && same_user) ++alike;
  }
  if (alike >= most_per_peer_and_user_) return attempt;

  attempt->turn = last + 1;
  const auto place = std::ranges::upper_bound(waiting_, attempt->turn, {}, &Attempt::turn);
  waiting_.insert(place, std::move(attempt));
  if (waiting_.size() <= capacity_) return nullptr;
  auto latest = std::move(waiting_.back());
  waiting_.pop_back();
  return latest;
}

std::shared_ptr<Attempt> AttemptQueue::pop() {
  if (waiting_.empty()) return nullptr;
  auto first = std::move(waiting_.front());
  waiting_.erase(waiting_.begin());
  turn_ = first->turn;
  return first;
}

}  // namespace reeve::resources
