// Which handlers get a category's lines, and from which level. It opens nothing. Immutable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/logging/log_queue.hpp"
#include "server/logging/log_settings.hpp"

namespace reeve {

/// One way for a line to reach a destination. Every destination has a queue already, so an async handler adds no second
/// one. It only sets the length and the overflow action for the lines that come through it.
struct LogRoute {
  LogLevel level = LogLevel::trace;
  const LogHandlerSettings* handler = nullptr;  ///< points into LogRouting::settings()
  LogQueueing queueing;
};

class LogRouting {
 public:
  /// Throws std::runtime_error for a name that is unknown or repeated, or async handlers that form a loop.
  explicit LogRouting(LogSettings settings);

  const LogSettings& settings() const { return settings_; }
  LogLevel level_of(std::string_view category) const;
  std::vector<LogRoute> routes_of(std::string_view category) const;

 private:
  /// The configured categories that are `category` or lie above it, nearest first.
  std::vector<const LogCategorySettings*> covering_categories(std::string_view category) const;
  void follow(const std::string& handler, LogRoute route, std::vector<LogRoute>& routes, std::size_t depth = 0) const;

  const LogSettings settings_;
};

}  // namespace reeve
