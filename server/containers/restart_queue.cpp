#include "server/containers/restart_queue.hpp"

#include <algorithm>
#include <chrono>

namespace reeve::containers {
namespace {

/// Looking for expired waiters visits them all, so it is done no more often than this.
constexpr Duration between_expiries = std::chrono::milliseconds(10);

}  // namespace

void RestartQueue::wait(Waiter& waiter, const Binding::QueueLimits& limits) {
  std::optional<scheduler::Refusal> refusal;
  if (const Lock lock{mutex_}; !is_closed_) {
    std::size_t& count = counts_[limits.name];
    if (!waiter.is_wanted()) {
      refusal = scheduler::Refusal::abandoned;
    } else if (count >= limits.most_requests) {
      refusal = limits.when_full;
    } else {
      const TimePoint deadline = after(clock_.now(), limits.longest_wait);
      places_[&waiter] = entries_.insert(entries_.end(), {&waiter, deadline, &count});
      ++count;
      if (deadline < next_expiry_) alarm_.set(next_expiry_ = deadline);
      return;
    }
  }
  waiter.resume(refusal);
}

bool RestartQueue::withdraw(Waiter& waiter) {
  std::list<Entry> withdrawn;
  const Lock lock{mutex_};
  const auto place = places_.find(&waiter);
  if (place == places_.end() || waiter.is_wanted()) return false;
  move_out(place->second, withdrawn);
  return true;
}

void RestartQueue::resume_all() {
  std::list<Entry> resumed;
  {
    const Lock lock{mutex_};
    while (!entries_.empty()) move_out(entries_.begin(), resumed);
  }
  for (const Entry& entry : resumed) entry.waiter->resume(std::nullopt);
}

void RestartQueue::close() {
  {
    const Lock lock{mutex_};
    is_closed_ = true;
  }
  resume_all();
}

std::size_t RestartQueue::size() const {
  const Lock lock{mutex_};
  return entries_.size();
}

void RestartQueue::expire() {
  std::list<Entry> expired;
  {
    const Lock lock{mutex_};
    const TimePoint now = clock_.now();
    next_expiry_ = never;
    for (auto next = entries_.begin(); next != entries_.end();) {
      const auto entry = next++;
      if (entry->deadline <= now) {
        move_out(entry, expired);
      } else {
        next_expiry_ = std::min(next_expiry_, std::max(entry->deadline, now + between_expiries));
      }
    }
    alarm_.set(next_expiry_);
  }
  for (const Entry& entry : expired) entry.waiter->resume(scheduler::Refusal::expired);
}

void RestartQueue::move_out(std::list<Entry>::iterator entry, std::list<Entry>& into) {
  --*entry->count;
  places_.erase(entry->waiter);
  into.splice(into.end(), entries_, entry);
}

}  // namespace reeve::containers
