// One line of the log, before it is formatted. It holds only views.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <span>
#include <string_view>

#include "server/support/log.hpp"
#include "server/support/log_fields.hpp"
#include "server/support/trace_context.hpp"

namespace reeve {

/// What a log line can say about the work that wrote it.
struct LogContext {
  std::string_view thread;
  std::string_view application;
  std::string_view work_manager;
  TraceId trace;
  SpanId span = 0;
  std::span<const LogField> fields;

  /// That of the calling thread. It is valid until the thread's call context changes.
  static LogContext current();
};

struct LogRecord {
  std::chrono::system_clock::time_point time;
  LogLevel level = LogLevel::info;
  std::string_view category;
  std::string_view message;
  LogContext context;
};

/// An application's own lines have the category "app.NAME", or one below it.
inline constexpr std::string_view application_category_prefix = "app.";

inline std::string_view name_of(LogLevel level) {
  constexpr std::array<std::string_view, 7> names{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF"};
  return names.at(static_cast<std::size_t>(level));
}

}  // namespace reeve
