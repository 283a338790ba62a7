// An open destination: a stream, or a file that may roll over. For one thread at a time. Its functions block, and
// throw std::runtime_error when the system refuses.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "server/logging/date_pattern.hpp"
#include "server/logging/log_settings.hpp"

namespace spdlog::sinks {
class sink;
}

namespace reeve {

class LogSink {
 public:
  explicit LogSink(LogDestination destination);

  /// Throws if a sink could not be opened on `destination`. It leaves no new file behind.
  static void check(const LogDestination& destination);

  /// `time` decides which period's file gets the line.
  void write(std::chrono::system_clock::time_point time, std::string_view line);
  void flush();

 private:
  void open();
  void roll_over_if_due(std::chrono::system_clock::time_point time);

  const LogDestination destination_;
  const DatePattern suffix_;
  std::chrono::sys_seconds latest_{};  ///< the time of a periodic file's newest line; zero while it is empty
  std::shared_ptr<spdlog::sinks::sink> sink_;
};

}  // namespace reeve
