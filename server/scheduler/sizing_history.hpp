// The most recent sizing decisions. Not thread-safe.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <vector>

#include "server/scheduler/status.hpp"

namespace reeve::scheduler {

class SizingHistory {
 public:
  void note(SizingDecision::Reason reason, TimePoint now, std::size_t threads, double load) {
    SizingDecision& entry = entry_for(reason, now);
    entry.last = now;
    ++entry.times;
    entry.threads = threads;
    entry.load = load;
  }

  std::vector<SizingDecision> recent() const { return {entries_.begin(), entries_.end()}; }

 private:
  static constexpr std::size_t kept = 64;
  static constexpr Duration same_episode = std::chrono::seconds(1);

  SizingDecision& entry_for(SizingDecision::Reason reason, TimePoint now) {
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      if (entry->reason == reason && now - entry->last < same_episode) return *entry;
    }
    if (entries_.size() == kept) entries_.pop_front();
    return entries_.emplace_back(SizingDecision{.reason = reason, .first = now});
  }

  std::deque<SizingDecision> entries_;
};

}  // namespace reeve::scheduler
