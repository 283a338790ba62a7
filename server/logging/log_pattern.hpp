// JBoss's pattern formatter. Immutable once built.
//
// No text can forge a line of the log: control characters are escaped, and a message's later lines are indented.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/logging/date_pattern.hpp"
#include "server/support/log.hpp"

namespace reeve {

/// What a log line can say about the thread that wrote it.
struct LogContext {
  std::string_view thread;
  std::string_view application;
  std::string_view work_manager;
};

struct LogRecord {
  std::chrono::system_clock::time_point time;
  LogLevel level = LogLevel::info;
  std::string_view category;
  std::string_view message;
  LogContext context;
};

class LogPattern {
 public:
  /// Throws std::invalid_argument, which names the bad token.
  explicit LogPattern(std::string_view pattern);

  /// Always ends with a newline.
  std::string format(const LogRecord& record) const;

 private:
  struct Field {
    char conversion = 0;  ///< 0 for literal text
    std::string argument;
    std::optional<DatePattern> date;
    std::size_t segments = 0;  ///< of a category; 0 for all
    std::size_t min_width = 0;
    std::size_t max_width = std::string::npos;
    bool pad_right = false;
    bool keep_end = false;
  };

  static Field take_field(std::string_view& rest);
  static std::string text_of(const Field& field, const LogRecord& record);

  std::vector<Field> fields_;
};

/// What is wrong with a formatter's pattern, naming the bad token; nothing if it is valid.
std::optional<std::string> log_pattern_error(std::string_view pattern);

}  // namespace reeve
