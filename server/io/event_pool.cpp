#include "server/io/event_pool.hpp"

#include <algorithm>

namespace reeve::io {

EventPool::EventPool(const EventPoolSettings& settings, const Logger& log) {
  ThreadFactory factory{settings.factory, log};
  while (loops_.size() < std::max<std::size_t>(settings.size, 1)) {
    loops_.push_back(std::make_unique<EventLoop>(factory, settings, log));
  }
}

void EventPool::set_overstay(Duration overstay) {
  for (const auto& loop : loops_) loop->set_overstay(overstay);
}

std::vector<EventLoopStatus> EventPool::status() const {
  std::vector<EventLoopStatus> all;
  all.reserve(loops_.size());
  for (const auto& loop : loops_) all.push_back(loop->status());
  return all;
}

void EventPool::stop() {
  for (const auto& loop : loops_) loop->stop();
}

}  // namespace reeve::io
