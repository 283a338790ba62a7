// The part of the logging subsystem that a Logger calls: it finds a line's handlers, formats the line for each and
// queues it. It takes no lock that is common to all loggers.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/logging/log_output.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"

namespace reeve {

/// One configuration, compiled: where the lines of any category go. It does not change once it is shared.
struct LogTable {
  struct Target {
    LogLevel level;
    LogFormatter formatter;
    LogQueueing queueing;
    std::shared_ptr<LogOutput> output;
  };

  struct Row {
    LogLevel threshold = LogLevel::off;  ///< no target takes a line below this level
    std::vector<Target> targets;
  };

  /// The row of the nearest configured category that covers `category`, or else the root's.
  const Row& row_for(std::string_view category) const;

  Row root;
  std::map<std::string, Row, std::less<>> categories;
};

/// Thread-safe.
class LogCategory final : public LogChannel {
 public:
  /// Its lines count against `owner` in the queues. It discards them until it is given a table.
  LogCategory(std::string name, accounts::OwnerRef owner) : name_(std::move(name)), owner_(std::move(owner)) {
    threshold = LogLevel::off;
  }

  void set_table(std::shared_ptr<const LogTable> table) EXCLUDES(mutex_);

  void write(LogLevel level, std::string_view message) noexcept override { write_as(name_, level, message); }
  void write_under(std::string_view subcategory, LogLevel level, std::string_view message) noexcept override;

 private:
  void write_as(std::string_view category, LogLevel level, std::string_view message) EXCLUDES(mutex_);
  std::shared_ptr<const LogTable> table() EXCLUDES(mutex_);

  const std::string name_;
  const accounts::OwnerRef owner_;
  Mutex mutex_;
  std::shared_ptr<const LogTable> table_ GUARDED_BY(mutex_) = std::make_shared<const LogTable>();
};

}  // namespace reeve
