// The server's event threads, each with a loop of its own. Thread-safe.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "server/io/event_loop.hpp"

namespace reeve::io {

class EventPool {
 public:
  /// Throws std::system_error.
  explicit EventPool(const EventPoolSettings& settings = {}, const Logger& log = {});

  std::size_t size() const { return loops_.size(); }
  EventLoop& loop(std::size_t index) { return *loops_.at(index); }

  void set_overstay(Duration overstay);
  std::vector<EventLoopStatus> status() const;
  void stop();

 private:
  std::vector<std::unique_ptr<EventLoop>> loops_;
};

}  // namespace reeve::io
