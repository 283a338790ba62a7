#include "server/resources/users/attempt_queue.hpp"

#include <algorithm>
#include <utility>

namespace reeve::resources {

std::shared_ptr<Attempt> AttemptQueue::push(const accounts::OwnerRef& application, std::shared_ptr<Attempt> attempt) {
  OwnAttempts& own = applications_.of(application);
  std::uint64_t last_turn = own.current_turn;
  std::size_t with_same_peer_and_user = 0;
  for (const auto& other : own.waiting) {
    const bool same_peer = other->peer == attempt->peer;
    const bool same_user = other->credentials.user == attempt->credentials.user;
    if (same_peer || same_user) last_turn = other->turn;
    if (same_peer && same_user) ++with_same_peer_and_user;
  }
  if (with_same_peer_and_user >= most_per_peer_and_user_) return attempt;

  OwnAttempts* gives_way = nullptr;
  if (!own.may_take()) {
    gives_way = applications_.larger_borrower(own, 1, [](const OwnAttempts& /*other*/) { return true; });
    if (gives_way == nullptr) gives_way = &own;
  }
  attempt->turn = last_turn + 1;
  const auto place = std::ranges::upper_bound(own.waiting, attempt->turn, {}, &Attempt::turn);
  own.waiting.insert(place, std::move(attempt));
  own.take();
  if (gives_way == nullptr) return nullptr;

  auto last = std::move(gives_way->waiting.back());
  gives_way->waiting.pop_back();
  gives_way->give_back();
  gives_way->count_refusal();
  return last;
}

std::shared_ptr<Attempt> AttemptQueue::pop() {
  applications_.close_unused();
  OwnAttempts* next = nullptr;
  applications_.for_each([&next](OwnAttempts& each) {
    if (!each.waiting.empty() && (next == nullptr || each.last_served < next->last_served)) next = &each;
  });
  if (next == nullptr) return nullptr;

  auto first = std::move(next->waiting.front());
  next->waiting.erase(next->waiting.begin());
  next->give_back();
  next->current_turn = first->turn;
  next->last_served = ++taken_;
  return first;
}

}  // namespace reeve::resources
